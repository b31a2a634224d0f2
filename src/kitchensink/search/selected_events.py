"""Tables that describe the events which the best hypothesis's cut selects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kitchensink.events.table import EventTable
from kitchensink.events.window import MassWindow
from kitchensink.features.names import MASSES
from kitchensink.search.hypothesis_tests.base import ScoredEvents
from kitchensink.stats.poisson import compute_poisson_interval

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
]
_MAX_ROWS = 5000  # of each set of events, spread evenly over it
_SHOWN_FEATURES = 6
_MAX_SHOWN_CORRELATION = 0.9  # between two shown features
_BIN_COUNT = 24


def _subsample(rows: NDArray[np.intp]) -> NDArray[np.intp]:
    return rows[:: 1 + len(rows) // _MAX_ROWS]


def build_event_table(
    events: EventTable, scored: ScoredEvents, window: MassWindow | None
) -> pd.DataFrame:
    """List the `scored` events: the signal region's first, each part most anomalous first."""
    selected = events.take(scored.rows)
    jet_masses = np.full((len(selected), 2), np.nan, dtype=np.float32)
    if set(MASSES) <= set(events.features.names):
        jet_masses = selected.read_features(MASSES).cumsum(axis=1)
    table = pd.DataFrame(dict(selected.identifiers)).assign(
        mj1=jet_masses[:, 0],
        mj2=jet_masses[:, 1],
        mjj=selected.mass,
        signal_region=window.is_in_signal_region(selected.mass) if window else False,
        score=scored.score,
        efficiency=scored.efficiency,
    )
    order = ["signal_region", "efficiency", "score"]
    return table.sort_values(order, ascending=[False, True, False], ignore_index=True)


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


def build_feature_tables(
    events: EventTable,
    names: Sequence[str],
    scored: ScoredEvents,
    is_selected: NDArray[np.bool],
    window: MassWindow,
    expected_count: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each feature's mean quantile, most shifted first, and histograms of the first few.

    In the histograms, the selected sideband events and the signal region's events before the cut
    are each scaled to `expected_count`.
    """
    in_region = window.is_in_signal_region(events.mass[scored.rows])
    masks = is_selected & in_region, is_selected & ~in_region, in_region
    row_sets = [_subsample(scored.rows[mask]) for mask in masks]
    values = events.take(np.concatenate(row_sets)).read_features(names)
    boundaries = np.cumsum([len(rows) for rows in row_sets])[:-1]
    value_sets = np.split(values, boundaries)
    *selected_quantiles, quantiles = np.split(
        _compute_quantiles(value_sets[-1], values), boundaries
    )
    means = [
        part.mean(axis=0) if len(part) else np.full(len(names), np.nan)
        for part in selected_quantiles
    ]
    order = np.argsort(-np.abs(means[0] - 0.5), kind="stable")
    features = pd.DataFrame(dict(zip(FEATURE_COLUMNS, [names, *means], strict=True))).iloc[order]

    # Jet masses say most about a resonance's daughters, however little they are shifted.
    order = order[np.argsort([names[index] not in MASSES for index in order], kind="stable")]
    histograms, totals = [], (float(masks[0].sum()), expected_count, expected_count)
    for index in _choose_features(order, quantiles):
        limits = [np.quantile(part[:, index], [0.01, 0.99]) for part in value_sets if len(part)]
        low, high = float(np.min(limits)), float(np.max(limits))
        spacing = np.geomspace if 0 < 100 * low < high else np.linspace
        edges = spacing(low, high if high > low else low + 1, _BIN_COUNT + 1)
        counts = [
            np.histogram(part[:, index].clip(low, high), edges)[0] * total / max(len(part), 1)
            for part, total in zip(value_sets, totals, strict=True)
        ]
        columns = [
            names[index],
            edges[:-1],
            edges[1:],
            *counts,
            *compute_poisson_interval(counts[0]),
        ]
        histograms.append(pd.DataFrame(dict(zip(DISTRIBUTION_COLUMNS, columns, strict=True))))
    return features.reset_index(drop=True), pd.concat(histograms, ignore_index=True)
