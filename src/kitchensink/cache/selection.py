"""The first cache stage: a range of a file's entries becomes a shard of selected events."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.atomic import PathLike
from kitchensink._utils.progress import create_progress_bar
from kitchensink.cache.histograms import build_histogram_record
from kitchensink.cache.jets import write_jets
from kitchensink.cache.shards import (
    CATEGORY_COLUMN,
    get_shard_range,
    read_stored_shard,
    write_shard,
)
from kitchensink.cache.shared import SharedCache
from kitchensink.events.categories import CATEGORY
from kitchensink.events.normalisation import Normalisation
from kitchensink.features.dijet_files import DijetFile
from kitchensink.features.file_classes import import_file_class
from kitchensink.features.input_files import InputFile
from kitchensink.features.names import get_weight_name
from kitchensink.io.histograms import read_histogram


class ShardSpec(TypedDict):
    """Shard `index` of `count` equal ranges of a file's entries.

    It can have further keys for `InputFile.configure_shard`.
    """

    key: str | None  # the table, if the file contains several
    index: int
    count: int
    role: str  # "signal" takes the rows whose label is not 0, and "unlabelled" takes all
    labels: str | None  # the path of a master key
    layout: NotRequired[str]  # the argument of `import_file_class`; by default "dijet"
    friends: NotRequired[list[str]]  # the other files that hold friend trees
    is_table: NotRequired[bool]
    settings: NotRequired[dict[str, Any]]  # the fields of a TableSettings
    normalization: NotRequired[Normalisation]
    inspected: NotRequired[dict[str, Any]]  # the fields of an InputFile
    renames: NotRequired[dict[str, str]]  # stored names, where they differ from the file's


class JetSettings(TypedDict):
    radius: float
    trigger_pt: float


@dataclass(frozen=True)
class _RoleFilter:
    """Selects a sample's events from a labelled file. This is the only use of truth labels."""

    role: str
    master_key: NDArray[np.float64] | None

    @classmethod
    def from_shard(cls, shard: ShardSpec, event_count: int) -> Self:
        if not shard["labels"]:
            return cls(shard["role"], None)
        from kitchensink.io.lhco import read_master_key

        return cls(shard["role"], read_master_key(shard["labels"], event_count))

    def select_rows(self, entry: np.ndarray, label: np.ndarray | None) -> NDArray[np.intp]:
        label = label if self.master_key is None else self.master_key[entry]
        if label is None or self.role == "unlabelled":
            return np.arange(len(entry))
        return np.flatnonzero((label != 0) == (self.role == "signal"))


def _build_record(file: InputFile, shard: ShardSpec, cut_flow: Counter[str]) -> dict[str, Any]:
    totals = file.generator
    if shard["role"] != "unlabelled":  # a master key labels only the stored events
        totals = (
            {} if shard["labels"] else file.get_totals(shard["role"] if file.labelled else None)
        )
    file.count_generated(shard["index"], cut_flow, totals)
    cross_section = file.generator.get("cross_section_pb")
    return {"file": file.path, "cut_flow": cut_flow, "cross_section_pb": cross_section}


def _write_empty_shard(file: InputFile, shard: ShardSpec, target: PathLike) -> None:
    """Write no rows. A file that a skim has emptied still counts its generated events."""
    record = _build_record(file, shard, Counter()) | {
        "selection": shard.get("settings", {}).get("selection", []),
        "normalization": shard.get("normalization"),
        "is_empty_file": True,
    }
    write_shard(target, {"entry": np.empty(0, np.int64), "mjj": np.empty(0)}, record)


def _write_histogram_shard(file: InputFile, shard: ShardSpec, target: PathLike) -> None:
    record = build_histogram_record(read_histogram(file.path, file.key))
    record |= {"file": file.path, "normalization": shard.get("normalization")}
    write_shard(target, {"entry": np.empty(0, np.int64), "mjj": np.empty(0)}, record)


def _write_table_shard(file: InputFile, shard: ShardSpec, target: PathLike) -> None:
    """Write the features of the selected rows of a table."""
    assert file.layout is not None
    features, renames = file.layout["features"], shard.get("renames", {})
    role_filter, cut_flow = _RoleFilter.from_shard(shard, file.n_events), Counter[str]()
    chunks: dict[str, list[np.ndarray]] = {name: [] for name in ["entry", "mjj", *features]}
    start, stop = get_shard_range(file.n_events, shard["index"], shard["count"])
    weight_chunks = []
    for table in file.iter_tables(start, stop, role_filter.select_rows, cut_flow):
        chunks["entry"].append(table.identifiers["entry"])
        chunks["mjj"].append(table.mass)
        if CATEGORY in table.identifiers:
            chunks.setdefault(CATEGORY_COLUMN, []).append(table.identifiers[CATEGORY].astype(str))
        for name in file.layout.get("identifiers", []):
            chunks.setdefault(name, []).append(table.identifiers[name])
        if table.weights is not None:
            weight_chunks.append(table.weights)
        for name, values in zip(features, table.read_features(features).T, strict=True):
            chunks[name].append(values)
    columns = {renames.get(name, name): np.concatenate(arrays) for name, arrays in chunks.items()}
    if weight_column := get_weight_name(columns) if weight_chunks else None:
        columns[weight_column] = np.concatenate(weight_chunks)
    record = _build_record(file, shard, cut_flow) | {
        "selection": file.settings.get("selection", []),
        "cuts": file.list_cuts(),
        "weight_column": weight_column,
        "weight_source": file.layout["weight"],
        "normalization": shard.get("normalization"),
    }
    write_shard(target, columns, record)


def _write_particle_shard(
    file: DijetFile, shard: ShardSpec, jets: JetSettings, target: PathLike
) -> None:
    """Cluster the particles, and write the two leading jets of each triggered event."""
    start, stop = get_shard_range(file.n_events, shard["index"], shard["count"])
    role_filter, cut_flow = _RoleFilter.from_shard(shard, file.n_events), Counter[str]()
    chunks = []
    with create_progress_bar(f"Clustering {file.path}", stop - start, "events") as bar:
        for events in file.iter_particles(start, stop):
            selected = events.take(role_filter.select_rows(events.entry, events.label))
            chunks.append(
                file.select_dijets(selected, jets["radius"], jets["trigger_pt"], cut_flow)
            )
            bar.update(len(events.entry))
    write_jets(target, chunks, _build_record(file, shard, cut_flow))


def _write_shard(path: PathLike, shard: ShardSpec, jets: JetSettings, target: PathLike) -> None:
    file_class = import_file_class(shard.get("layout", "dijet"))
    if inspected := shard.get("inspected"):  # avoids a pass over the whole table in each shard
        file = file_class(**inspected)
    else:
        settings = file_class.settings_class(**shard.get("settings", {}))
        file = file_class.inspect(path, shard["key"], settings)
    if file.layout is None and (file.n_events or not shard.get("is_table")):
        assert isinstance(file, DijetFile)
        _write_particle_shard(file, shard, jets, target)
    elif file.n_events == 0:
        _write_empty_shard(file, shard, target)
    elif file.layout and file.layout.get("is_histogram"):
        _write_histogram_shard(file, shard, target)
    else:
        _write_table_shard(file.configure_shard(shard), shard, target)


def write_selected_shard(
    path: PathLike,
    shard: ShardSpec,
    jets: JetSettings,
    target: PathLike,
    cache: SharedCache | None = None,
    code_hash: str = "",
) -> bool:
    """Write one shard of `path` to `target`: its two jets, or its table of objects or features.

    Jets are taken from `cache` if it has them for the same file content, settings and `code_hash`.
    Return whether it had them.
    """
    if cache is None or shard.get("is_table"):
        _write_shard(path, shard, jets, target)
        return False

    def locate_entry() -> Path:
        files = path, *shard.get("friends", []), shard["labels"]
        checksums = [cache.compute_checksum(file) for file in files if file]
        events: list[object] = [shard["key"], shard["index"], shard["count"], shard["role"]]
        events += [shard.get("inspected", {}).get(key) for key in ("branches", "has_unit_weights")]
        return cache.get_path("jets", checksums, Path(path).suffix, events, jets, code_hash)

    entry_path = locate_entry()
    if (cached := cache.read_entry(entry_path, read_stored_shard)) is not None:
        write_shard(target, cached.columns, cached.record | {"file": str(path)})
        return True
    _write_shard(path, shard, jets, target)
    if locate_entry() == entry_path:  # otherwise the file changed while it was read
        cache.write_entry(entry_path, lambda entry: write_shard(entry, *read_stored_shard(target)))
    return False
