"""Tables that describe the events which the best hypothesis's cut selects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kitchensink.events.table import EventTable
from kitchensink.events.window import MassWindow
from kitchensink.features.names import MASSES, list_stored_names
from kitchensink.search.excess_properties import (
    JET_MASS_NAMES,
    build_property_table,
    read_jet_masses,
    read_standard_quantities,
)
from kitchensink.search.hypothesis_tests.base import ScoredEvents
from kitchensink.stats.poisson import FloatArray, compute_poisson_interval

FEATURE_COLUMNS = ["feature", "mean_quantile", "sideband_mean_quantile"]
DISTRIBUTION_COLUMNS = [
    "feature",
    "low",
    "high",
    "observed",
    "sidebands",
    "unselected",
    "observed_low",
    "observed_high",
    "excess",
    "excess_error",
]
_MAX_ROWS = 5000  # of each set of events, spread evenly over it
_SHOWN_FEATURES = 6
_MAX_HISTOGRAMS = 12
_MAX_SHOWN_CORRELATION = 0.9  # between two shown features
_BIN_COUNT = 24


def _subsample(mask: NDArray[np.bool]) -> NDArray[np.intp]:
    indices = np.flatnonzero(mask)
    return indices[:: 1 + len(indices) // _MAX_ROWS]


def build_event_table(
    events: EventTable, scored: ScoredEvents, weights: FloatArray, window: MassWindow | None
) -> pd.DataFrame:
    """List the `scored` events, most anomalous first. Scores of different folds do not compare."""
    selected = events.take(scored.rows)
    table = pd.DataFrame(dict(selected.identifiers)).assign(
        **dict(zip(JET_MASS_NAMES, read_jet_masses(selected).T.astype(np.float32), strict=True)),
        mjj=selected.mass,
        signal_region=window.is_in_signal_region(selected.mass) if window else False,
        score=scored.score,
        efficiency=scored.efficiency,
        signal_weight=weights,
    )
    return table.sort_values(["efficiency", "score"], ascending=[True, False], ignore_index=True)


def _compute_quantiles(
    reference: NDArray[np.float32], values: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Return the mid-rank quantile of `values[event, feature]` among those of `reference`."""
    ranks = [
        np.searchsorted(ordered, column, "left") + np.searchsorted(ordered, column, "right")
        for ordered, column in zip(np.sort(reference.T, axis=1), values.T, strict=True)
    ]
    return np.transpose(ranks) / (2 * len(reference))


def _choose_features(order: NDArray[np.intp], quantiles: NDArray[np.float64]) -> list[int]:
    """Take features in `order`, but for near copies of one that is taken already."""
    centered = quantiles - quantiles.mean(axis=0)
    centered /= np.linalg.norm(centered, axis=0).clip(min=1e-12)
    chosen: list[int] = []
    for index in order:
        if (np.abs(centered[:, index] @ centered[:, chosen]) < _MAX_SHOWN_CORRELATION).all():
            chosen.append(int(index))
        if len(chosen) == _SHOWN_FEATURES:
            break
    return chosen


def _build_histogram(
    name: str, value_sets: Sequence[FloatArray], totals: Sequence[float], weights: FloatArray
) -> pd.DataFrame:
    """Scale each of the three `value_sets` to its total. `weights` are those of the first two."""
    bounds = [np.quantile(values, [0.01, 0.99]) for values in value_sets if len(values)]
    low, high = float(np.min(bounds)), float(np.max(bounds))
    spacing = np.geomspace if 0 < 100 * low < high and name not in JET_MASS_NAMES else np.linspace
    edges = spacing(low, high if high > low else low + 1, _BIN_COUNT + 1)
    counts = [
        np.histogram(values.clip(low, high), edges)[0] * total / max(len(values), 1)
        for values, total in zip(value_sets, totals, strict=True)
    ]
    selected = np.concatenate(value_sets[:2]).clip(low, high)
    excess, variance = (np.histogram(selected, edges, weights=weights**k)[0] for k in (1, 2))
    columns = [name, edges[:-1], edges[1:], *counts, *compute_poisson_interval(counts[0])]
    columns += [excess, np.sqrt(variance.clip(min=0))]
    return pd.DataFrame(dict(zip(DISTRIBUTION_COLUMNS, columns, strict=True)))


def build_feature_tables(
    events: EventTable,
    names: Sequence[str],
    scored: ScoredEvents,
    is_selected: NDArray[np.bool],
    weights: FloatArray,
    window: MassWindow,
    expected_count: float,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the tables `features`, `distributions` and `properties` of `ScanResult`.

    `weights` are the signal weights of the `scored` events. In the histograms, the selected
    sideband events and the signal region's events before the cut are scaled to `expected_count`.
    """
    in_region = window.is_in_signal_region(events.mass[scored.rows])
    masks = is_selected & in_region, is_selected & ~in_region, in_region
    index_sets = list(map(_subsample, masks))
    boundaries = np.cumsum([len(indices) for indices in index_sets])[:-1]
    rows = scored.rows[np.concatenate(index_sets)]
    values = events.take(rows).read_features(names)
    *selected_quantiles, quantiles = np.split(
        _compute_quantiles(values[boundaries[-1] :], values), boundaries
    )
    means = [
        part.mean(axis=0) if len(part) else np.full(len(names), np.nan)
        for part in selected_quantiles
    ]
    order = np.argsort(-np.abs(means[0] - 0.5), kind="stable")
    features = pd.DataFrame(dict(zip(FEATURE_COLUMNS, [names, *means], strict=True))).iloc[order]

    weights = np.concatenate(
        [
            weights[indices] * mask.sum() / max(len(indices), 1)
            for indices, mask in zip(index_sets[:2], masks, strict=False)
        ]
    )
    source_order = np.argsort(rows[: len(weights)])
    properties = build_property_table(events.take(rows[source_order]), weights[source_order])
    unique_rows, inverse = np.unique(rows, return_inverse=True)
    standard = read_standard_quantities(events.take(unique_rows), properties)
    quantities = {name: column[inverse] for name, column in standard.items()}
    # Single N-subjettiness values and EFPs are shown only if there is nothing more familiar.
    omitted = {*standard, *MASSES, *list_stored_names()} if standard else set()
    order = order[[names[index] not in omitted for index in order]]
    for index in _choose_features(order, quantiles):
        quantities[names[index]] = values[:, index].astype(float)
    totals = float(masks[0].sum()), expected_count, expected_count
    histograms = [
        _build_histogram(name, np.split(column, boundaries), totals, weights)
        for name, column in list(quantities.items())[:_MAX_HISTOGRAMS]
    ]
    return features.reset_index(drop=True), pd.concat(histograms, ignore_index=True), properties
