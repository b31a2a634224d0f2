"""The inputs and the tables of the jobs that scan channels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from kitchensink.features.channel_events import ObjectTable
from kitchensink.features.object_settings import ChannelSection
from kitchensink.search.channels.results import ChannelScanResult, load_channel_result
from kitchensink.search.channels.scanning import ChannelScanner
from kitchensink.search.options import SearchOptions
from kitchensink.studies.search.events import load_search_events


def load_scanner(job: Any) -> tuple[ChannelScanner, dict[str, ChannelSection]]:
    """Read the inputs `data` and `signal`, and the params `settings`, `mixture` and `channels`."""
    settings, mixture = job.params.settings, job.params.mixture
    events = load_search_events(job.input.data, job.input.signal, **mixture)
    table, options = ObjectTable(events, **settings["table"]), SearchOptions(**settings["options"])
    scanner = ChannelScanner(table, options, mixture["seed"], job.threads, settings["unit"])
    return scanner, {name: ChannelSection(**item) for name, item in job.params.channels.items()}


def merge_results(paths: Sequence[str], names: Sequence[str]) -> ChannelScanResult:
    """Merge the results at `paths`, with their channels in the order of `names`."""
    outcomes = {n: item for p in paths for n, item in load_channel_result(p).outcomes.items()}
    return ChannelScanResult({name: outcomes[name] for name in names})


def build_tables(
    result: ChannelScanResult, names: Iterable[str], description: Mapping[str, object]
) -> dict[str, pd.DataFrame]:
    """Build the tables `names`. Those of a ScanResult are the best channel's, but `excesses`."""
    best = result.results[result.best_channel]
    label = {"mass_label": f"Mass in {result.best_channel}"}
    tables = {
        "result": result.build_headline().assign(**{**description, **label}),
        "windows": best.table,
        "channel_windows": result.table,
        **{name: getattr(result, name) for name in ("excesses", "channels", "known_particles")},
    }
    return {name: tables[name] if name in tables else getattr(best, name) for name in names}
