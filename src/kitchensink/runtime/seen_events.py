"""The record of the events whose masses have been searched, in `results/<name>/history/seen/`.

Each file holds the fingerprints of one set of events, and is named `<search type>-<key>.npz`. The
records of all runs in the directory are read together, so a new `name` hides nothing.
"""

import contextlib
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from kitchensink._utils.seeds import compute_digest
from kitchensink.cache.histograms import join_histograms
from kitchensink.cache.shards import CATEGORY_COLUMN, read_shard_columns, read_shard_record
from kitchensink.errors import InputError
from kitchensink.events.overlap import EventFingerprints, has_shared_events
from kitchensink.io.stored import check_archive, load_arrays, save_arrays
from kitchensink.runtime.provenance import ProvenanceStore

SEARCH_TYPES = ("search", "closure", "validation")
_FEATURE_COUNT = 4


def list_shard_features(paths: Sequence[str]) -> list[str]:
    """Return the names of the features that all shards at `paths` have, in their stored order."""
    records = [read_shard_record(path) for path in paths]
    omitted = {
        "file",
        "entry",
        "mjj",
        CATEGORY_COLUMN,
        *(record.get("weight_column") for record in records),
    }
    shared = set.intersection(*(set(record["columns"]) for record in records)) - omitted
    return [name for name in records[0]["columns"] if name in shared]


def read_fingerprints(paths: Sequence[str], names: Sequence[str]) -> EventFingerprints:
    """Read the masses and the first few features of `names` from the shards at `paths`."""
    if histogram := join_histograms([read_shard_record(path) for path in paths]):
        # Histograms with the same edges differ in their cumulative counts.
        values = (histogram.counts.cumsum() * histogram.high)[histogram.counts > 0]
        return EventFingerprints(values.astype(np.float32), {})
    names = ["mjj", *names[:_FEATURE_COUNT]]
    shards = [read_shard_columns(path, names) for path in paths]
    columns = {
        name: np.concatenate([shard[name] for shard in shards], dtype=np.float32) for name in names
    }
    return EventFingerprints(columns.pop("mjj"), columns)


def _load_fingerprints(path: Path) -> EventFingerprints:
    try:
        with path.open("rb") as file:
            check_archive(file)
    except zipfile.BadZipFile as error:
        raise InputError(
            f"{path}: the record of searched events is corrupt ({error}). Restore it, or delete "
            "it, after which no result is flagged for those events."
        ) from error
    arrays = load_arrays(path)
    features = dict(zip(arrays["names"].tolist(), arrays["features"], strict=True))
    return EventFingerprints(arrays["mass"], features)


def get_seen_path(store: ProvenanceStore, search_type: str, shard_paths: Sequence[str]) -> Path:
    key = compute_digest([store.read_record(path).get("key") for path in shard_paths])
    return store.directory / "history" / "seen" / f"{search_type}-{key}.npz"


def save_seen_events(path: Path, shard_paths: Sequence[str]) -> None:
    if not path.exists():
        mass, features = read_fingerprints(shard_paths, list_shard_features(shard_paths))
        with contextlib.suppress(FileNotFoundError):  # a concurrent job writes the same file
            save_arrays(path, mass=mass, names=list(features), features=list(features.values()))


def list_seen_paths(store: ProvenanceStore, is_blinded: bool) -> list[str]:
    """List the records of all runs, or without `is_blinded` only those of this run's searches."""
    if is_blinded:
        return sorted(map(str, store.directory.parent.glob("*/history/seen/[!.]*.npz")))
    return sorted(map(str, store.directory.glob("history/seen/search-*.npz")))


def filter_overlapping(seen_paths: Iterable[str], shard_paths: Sequence[str]) -> list[str]:
    """Return the records among `seen_paths` that share events with the shards at `shard_paths`."""
    available, overlapping = list_shard_features(shard_paths), []
    for path in filter(Path.exists, map(Path, seen_paths)):
        seen = _load_fingerprints(path)
        names = [name for name in seen.features if name in available]
        if has_shared_events(seen, read_fingerprints(shard_paths, names)):
            overlapping.append(str(path))
    return overlapping


def get_search_type(seen_path: str) -> str:
    return Path(seen_path).name.partition("-")[0]


def get_history_directory(seen_path: str) -> str:
    """Return the directory that keeps the results on the events of the record `seen_path`."""
    return str(Path(seen_path).parents[1] / get_search_type(seen_path))
