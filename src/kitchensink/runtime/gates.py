"""The checks that a blind analysis passes before a job may show a mass spectrum."""

import csv
from collections.abc import Sequence

from kitchensink.errors import ConfigError
from kitchensink.events.overlap import has_shared_events
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.seen_events import list_shard_features, read_fingerprints

REASON_OPTIONS = '`--reason "..."` (with plain Snakemake, `--config unblind_reason="..."`)'
_CONTROL_TITLES = {"closure": "closure test", "validation": "validation region"}
_MAX_CONTROL_SIGNIFICANCE = 3


def check_sample_is_not_searched(
    sample: str, shard_paths: Sequence[str], searched_paths: Sequence[str]
) -> None:
    """Raise ConfigError if the shards of `sample` share events with the searched ones."""
    names = list_shard_features([*searched_paths, *shard_paths])
    if has_shared_events(
        *(read_fingerprints(paths, names) for paths in (shard_paths, searched_paths))
    ):
        raise ConfigError(
            f"search.blind is true, and the sample {sample} has searched events, so its results "
            "would reveal them. Remove that sample, or give it other files."
        )


def check_control_results(store: ProvenanceStore) -> None:
    """Raise ConfigError if the closure test or the validation region shows an excess.

    The result of a region that has since been removed from the config counts too.
    """
    for name, title in _CONTROL_TITLES.items():
        if not (path := store.directory / "tables" / f"{name}_result.csv").exists():
            continue
        with path.open(encoding="utf-8", newline="") as file:
            significance = float(next(csv.DictReader(file))["global_significance"] or 0)
        if significance >= _MAX_CONTROL_SIGNIFICANCE:
            raise ConfigError(
                f"The analysis stays blind, since its {title} shows {significance:.1f} sigma "
                f"({path}), so the search may find a false excess. Correct the settings, or "
                f"record why you unblind regardless with {REASON_OPTIONS}."
            )
