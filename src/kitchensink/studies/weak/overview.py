"""Tables that describe the dijet samples before any training."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kitchensink.cache.events import load_sample
from kitchensink.stats.unweighting import count_effective_events
from kitchensink.studies.weak.pools import EventPools
from kitchensink.studies.weak.samples import SampleSizes

_PREFERRED_FEATURES = [
    *("mj1", "delta_mj", "tau21_j1", "tau21_j2", "tau32_j2"),
    *("tau_2_b1_j1", "tau_6_b1_j2", "efp_7_j1", "efp_7_j2"),
]
_HISTOGRAM_BINS = 40


class SignalDescription(TypedDict):
    """A signal's table entries from the config, and the paths of its feature shards."""

    prongs: str
    masses: str
    shards: Sequence[str]


def _count_events(
    rows: NDArray[np.intp], weights: NDArray[np.float64] | None = None
) -> tuple[int, float]:
    return len(rows), len(rows) if weights is None else count_effective_events(weights)


def build_event_counts(
    main_paths: Sequence[str],
    extra_paths: Sequence[str],
    signal_paths: Mapping[str, str],
    injections: Mapping[str, int],
    sizes: SampleSizes,
    uses_sidebands: bool,
) -> pd.DataFrame:
    """Tabulate the size of each set. Raises TooFewEventsError unless all can be drawn.

    Weighted samples add the column `effective_events`.
    """
    counts, is_weighted = {}, False
    for name, path in signal_paths.items():
        pools = EventPools.open(main_paths, extra_paths, path, name, sizes)
        pools.check_sizes(injections[name], uses_sidebands)
        signal = pools.signal_split
        counts[name, "test"] = _count_events(signal.test, signal.get_weights(signal.test))
        counts[name, "injectable"] = (
            _count_events(signal.list_injectable_rows()[0])
            if injections[name]
            else _count_events(signal.region, signal.get_weights(signal.region))
        )
        is_weighted |= signal.weights is not None or pools.background_split.weights is not None
    split = pools.background_split
    background = {
        "data": _count_events(split.data),
        "sidebands": _count_events(split.sidebands),
        "template": _count_events(split.template, split.get_weights(split.template)),
        "test": _count_events(split.test, split.get_weights(split.test)),
    }
    if len(split.outer):
        background["spectrum"] = _count_events(np.union1d(split.sidebands, split.outer))
    if split.accepted_count is not None:
        background["unweighted"] = split.accepted_count, split.accepted_count
    rows = [("(background)", name, *values) for name, values in background.items()]
    rows += [(*key, *values) for key, values in counts.items()]
    table = pd.DataFrame(rows, columns=["sample", "set", "events", "effective_events"])
    return table if is_weighted else table.drop(columns="effective_events")


def _compute_region_fraction(shards: Sequence[str], sizes: SampleSizes) -> tuple[float, float]:
    """Compute the fraction of a sample's weight in the signal region, and its standard error."""
    sample = load_sample(shards, (-np.inf, np.inf))
    is_in_region = sizes.window.is_in_signal_region(sample.events.mass)
    if (weights := sample.events.weights) is None:
        fraction = is_in_region.sum() / sample.selected_count
        return fraction, np.sqrt(fraction * (1 - fraction) / sample.selected_count)
    fraction = weights[is_in_region].sum() / sample.selected_weight
    residuals = weights * (is_in_region - fraction) / sample.selected_weight
    return fraction, np.sqrt(np.square(residuals).sum())


def build_signal_table(
    signals: Mapping[str, SignalDescription], sizes: SampleSizes
) -> pd.DataFrame:
    """Tabulate the fraction of triggered events in the signal region (dijet paper, Table 1)."""
    rows = []
    for name, signal in signals.items():
        sample = load_sample(signal["shards"], sizes.window.mass_range)
        sample.check_not_empty(name)
        fraction, error = _compute_region_fraction(signal["shards"], sizes)
        rows.append(
            {
                "signal": name,
                "prongs": signal["prongs"],
                "masses": signal["masses"],
                "triggered": sample.selected_count,
                "region_share": fraction,
                "region_share_error": error,
            }
        )
    return pd.DataFrame(rows)


def _select_features(names_by_sample: Sequence[Sequence[str]]) -> list[str]:
    """Select the preferred features that all samples have, padded with other common features."""
    common = [
        name for name in names_by_sample[0] if all(name in names for names in names_by_sample)
    ]
    preferred = [name for name in _PREFERRED_FEATURES if name in common]
    return list(dict.fromkeys(preferred + common))[: len(_PREFERRED_FEATURES)]


def build_feature_histograms(
    samples: Mapping[str, Sequence[str]], sizes: SampleSizes
) -> pd.DataFrame:
    """Histogram selected features in the signal region. The first sample is the background."""
    events = {}
    for name, shards in samples.items():
        sample = load_sample(shards, sizes.signal_region)
        sample.check_not_empty(name)
        events[name] = sample.events
    features = _select_features([table.features.names for table in events.values()])
    tables = {name: table.read_features(features) for name, table in events.items()}
    histograms = []
    for index, feature in enumerate(features):
        ranges = np.array(
            [np.quantile(table[:, index], [0.002, 0.995]) for table in tables.values()], float
        )
        low, high = ranges.min(), max(ranges.max(), ranges.min() + 1e-9)
        is_logarithmic = feature.startswith("efp_") and low > 0
        edges = (np.geomspace if is_logarithmic else np.linspace)(low, high, _HISTOGRAM_BINS + 1)
        for name, table in tables.items():
            weights = events[name].weights
            total = len(table) if weights is None else weights.sum()
            fractions = np.histogram(table[:, index], edges, weights=weights)[0] / total
            bins = {"low": edges[:-1], "high": edges[1:], "share": fractions}
            histograms.append(pd.DataFrame({"feature": feature, "sample": name} | bins))
    return pd.concat(histograms)
