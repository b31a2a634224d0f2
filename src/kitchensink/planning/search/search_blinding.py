"""Whether an analysis is unblinded, and which settings its unblinding freezes."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from kitchensink._utils.seeds import compute_digest
from kitchensink.planning.config.root import Config
from kitchensink.planning.inputs.networks import hash_networks
from kitchensink.planning.inputs.shards import SampleShards
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.unblinding import SourceId, UnblindingLog

# Keys of --config that make a request, and are no part of the config.
UNBLIND_KEY, REASON_KEY = "unblind", "unblind_reason"
UNBLIND_COMMANDS = "`kitchensink unblind`, or add `--config unblind=true` to Snakemake's arguments"
_FROZEN_SECTIONS = (
    *("seed", "plugins", "column_roles", "column_units", "columns", "selection"),
    *("jets", "features", "networks", "objects", "channels", "search", "limits"),
)
# These change no number of the search. The last three only say how to interpret it.
_UNFROZEN_KEYS = {
    *("features.shard_events", "search.blind", "search.mass_label", "search.mass_unit"),
    *("search.closure_samples", "search.validation", "search.scored_signals", "limits.signals"),
    "limits.theory",
}
_FROZEN_SAMPLE_KEYS = {"role", "files", "public", "simulate", "key", "labels", "cross_section_pb"}


def _iter_settings(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in values.items():
        if (key := prefix + name) in _UNFROZEN_KEYS:
            continue
        if isinstance(value, dict):
            yield from _iter_settings(value, f"{key}.")
        elif value is not None:
            yield key, value


def collect_frozen_settings(
    config: Config, samples: Sequence[str], classifier: Mapping[str, object]
) -> dict[str, object]:
    """The settings of a search of `samples` with the resolved `classifier`, by dotted key."""
    values = config.to_dict()
    sections = {name: values.get(name) for name in _FROZEN_SECTIONS}
    sections["networks (hash)"] = hash_networks(config)
    sections["samples"] = {
        name: {
            key: value
            for key, value in values["samples"][name].items()
            if key in _FROZEN_SAMPLE_KEYS
        }
        for name in samples
    }
    return dict(_iter_settings(sections)) | {"feature set (hash)": compute_digest(classifier)}


def list_source_ids(shards: SampleShards, samples: Sequence[str]) -> list[SourceId]:
    """Identify the non-empty files of `samples` by their content."""
    sources = [source for source in shards.list_sources(samples) if source.event_count]
    return [[source.metadata.get("content", source.path), source.key] for source in sources]


def find_unblinding_time(
    config: Config, shards: SampleShards, searched: Sequence[str], is_unblinding: bool
) -> str | None:
    """Return the time of the unblinding that applies to the `searched` samples' files, if any."""
    log = UnblindingLog(ProvenanceStore.from_name(config.name))
    if record := log.find_by_sources(sources := list_source_ids(shards, searched)):
        return record["time"]
    if is_unblinding:
        request = log.read_request()  # a cluster job plans the run again
        if request and request["sources"] == sources:
            return request["time"]
        return datetime.now(UTC).isoformat(timespec="milliseconds")
    # A search that is not blind runs on other files too, and is flagged as changed.
    records = [] if config.search and config.search.blind else log.list_records()
    return records[-1]["time"] if records else None
