"""The searched events or histogram, with their categories."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kitchensink._utils.seeds import create_rng
from kitchensink.cache.histograms import join_histograms
from kitchensink.cache.shards import read_shard_record
from kitchensink.events.histograms import Histogram
from kitchensink.events.table import EventTable
from kitchensink.studies.search.events import draw_signal_masses, load_search_events


def load_histogram(
    paths: Sequence[str], categories: Mapping[str, str] | None = None
) -> Histogram | None:
    """Return None for shards of events. `categories` has the label of each path, if any."""
    labels = [(categories or {}).get(str(path)) for path in paths]
    return join_histograms([read_shard_record(path) for path in paths], labels)


def _inject_masses(histogram: Histogram, masses: np.ndarray, rng: np.random.Generator) -> Histogram:
    """Add each mass to one of the bins that contain it, chosen in proportion to their densities."""
    density = (histogram.counts + 0.5) / (histogram.high - histogram.low)
    edges, counts = np.union1d(histogram.low, histogram.high), histogram.counts.copy()
    for edge, count in zip(edges, np.histogram(masses, edges)[0], strict=False):
        if count and (weights := density * (histogram.low <= edge) * (edge < histogram.high)).any():
            counts += rng.multinomial(count, weights / weights.sum())
    return replace(histogram, counts=counts)


def load_search_input(
    data_paths: Sequence[str], signal_paths: Sequence[str], **mixture: Any
) -> EventTable | Histogram:
    """Call `load_search_events`, unless the data are a histogram."""
    if not (histogram := load_histogram(data_paths, mixture.get("categories"))):
        return load_search_events(data_paths, signal_paths, **mixture)
    if not mixture["n_signal"]:
        return histogram
    masses = draw_signal_masses(signal_paths, mixture["n_signal"], mixture["seed"])
    return _inject_masses(histogram, masses, create_rng(mixture["seed"], "search categories"))
