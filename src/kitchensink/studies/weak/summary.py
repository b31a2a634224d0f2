"""Tidy tables from the stored ROC curves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kitchensink.io.stored import load_arrays
from kitchensink.stats.roc import Roc
from kitchensink.stats.sensitivity import (
    Interval,
    compute_maximum,
    compute_mean,
    compute_quantile,
    compute_regrets,
    sigma_min,
    solve_sigma_min,
)
from kitchensink.templates import TEMPLATES

_POINT_COLUMNS = ["template", "signal", "feature_set", "injection"]
_QUANTILE_BY_SUFFIX = {"": 0.5, "_low": 0.16, "_high": 0.84}
_CURVE_POINTS = 60

type GridPoint = tuple[str, str, str, int | str]  # _POINT_COLUMNS; the injection or "adaptive"


def _select_weakly_supervised(table: pd.DataFrame) -> pd.DataFrame:
    supervised = [name for name in table.template.unique() if TEMPLATES[name].is_supervised]
    return table[~table.template.isin(supervised)]


def _iter_curves(stored: Mapping[str, NDArray[np.number]]) -> Iterator[Roc]:
    offsets = np.cumsum(stored["sizes"])[:-1]
    parts: list[Iterable] = [
        np.split(stored["background"], offsets),
        np.split(stored["signal"], offsets),
        stored["auc"],
    ]
    if "effective_background" in stored:
        parts.append(np.split(stored["effective_background"], offsets))
    return (Roc(*curve) for curve in zip(*parts, strict=True))


def _iter_injections(
    points: Sequence[GridPoint], paths: Sequence[str]
) -> Iterator[tuple[dict[str, object], float, list[Roc], NDArray[np.number]]]:
    """Yield each injection's labels, signal count, curves and CPU times, file by file."""
    for point, path in zip(points, paths, strict=True):
        labels, stored = dict(zip(_POINT_COLUMNS, point, strict=True)), load_arrays(path)
        if "excluded_features" in stored:
            labels["excluded_features"] = ", ".join(stored["excluded_features"])
        curves = list(_iter_curves(stored))
        injections = stored.get("injections", np.full(len(curves), point[-1]))
        for injection in np.unique(injections).tolist():
            indices = np.flatnonzero(injections == injection)
            yield (
                labels | {"injection": injection},
                injection * float(stored["region_share"]),
                [curves[index] for index in indices],
                stored["seconds"][indices],
            )


def _build_efficiency_grid(curves: Sequence[Roc], min_background: int) -> NDArray[np.float64]:
    """Space background efficiencies from the lowest that is valid in all `curves` to 1."""
    lowest = (min_background + 1) / curves[0].background[-1]
    if curves[0].effective_background is not None:
        lowest = max(roc.compute_efficiencies(min_background)[0].min() for roc in curves)
    return np.geomspace(lowest, 1, _CURVE_POINTS)


def build_run_tables(
    points: Sequence[GridPoint], paths: Sequence[str], data_events: int, min_background: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate the metrics of each repeat, and each point's median ROC curve with its 68% band."""
    runs, curves = [], []
    for labels, signal_count, rocs, seconds in _iter_injections(points, paths):
        background_count = data_events - signal_count
        grid = _build_efficiency_grid(rocs, min_background)
        efficiencies = [roc.find_signal_efficiencies(grid) for roc in rocs]
        for repeat, roc in enumerate(rocs):
            metrics = {
                "repeat": repeat,
                "s_over_sqrt_b": signal_count / np.sqrt(background_count),
                "auc": roc.auc,
                "max_sic": roc.compute_max_sic(min_background),
                "significance": roc.compute_max_significance(
                    signal_count, background_count, min_background
                ),
                "max_sic_capped": roc.is_max_sic_capped(min_background),
                "cpu_seconds": seconds[repeat],
            }
            runs.append(labels | metrics)
        band = {
            f"signal_efficiency{suffix}": np.quantile(efficiencies, q, axis=0)
            for suffix, q in _QUANTILE_BY_SUFFIX.items()
        }
        curves.append(pd.DataFrame(labels | {"background_efficiency": grid} | band))
    return pd.DataFrame(runs), pd.concat(curves, ignore_index=True)


def compute_bands(runs: pd.DataFrame) -> pd.DataFrame:
    """Compute the median and the 16th and 84th percentiles over the repeats."""
    grouped = runs.groupby([*_POINT_COLUMNS, "s_over_sqrt_b"], sort=False)
    columns = {
        f"{name}{suffix}": grouped[name].quantile(q)
        for name in ("max_sic", "significance", "auc")
        for suffix, q in _QUANTILE_BY_SUFFIX.items()
    }
    columns["max_sic_capped"] = grouped.max_sic_capped.mean() >= 0.5
    return pd.DataFrame(columns).reset_index()


def _to_columns(name: str, interval: Interval) -> dict[str, float | str]:
    return {name: interval.value, f"{name}_bound": interval.bound}


def _compute_sigma_min_band(curve: pd.DataFrame, target: float) -> dict[str, Interval]:
    """Compute sigma_min by column suffix. The upper significance gives the lower sigma_min."""
    return {
        suffix: sigma_min(curve.s_over_sqrt_b, curve[f"significance{opposite_suffix}"], target)
        for suffix, opposite_suffix in (("", ""), ("_low", "_high"), ("_high", "_low"))
    }


def _aggregate_signals(name: str, values: Sequence[Interval]) -> dict[str, float | str]:
    mean_columns = _to_columns(f"avg_{name}", compute_mean(values))
    return mean_columns | _to_columns(f"max_{name}", compute_maximum(values))


def build_sensitivity_tables(
    summary: pd.DataFrame,
    signals: Sequence[str],
    feature_sets: Sequence[str],
    targets: Sequence[float],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate sigma_min and regret per signal, and their mean and maximum (dijet paper, Table 3).

    Regret and the aggregates include only `signals` and `feature_sets`.
    """
    signal_rows, aggregate_rows = [], []
    by_template = _select_weakly_supervised(summary).groupby("template", sort=False)
    for (template, template_table), target in product(by_template, targets):
        labels = {"template": template, "target": target}
        sigma_mins: dict[str, list[Interval]] = defaultdict(list)
        regrets: dict[str, list[Interval]] = defaultdict(list)
        for signal, signal_table in template_table.groupby("signal", sort=False):
            bands = {
                str(name): _compute_sigma_min_band(curve, target)
                for name, curve in signal_table.groupby("feature_set", sort=False)
            }
            compared = [name for name in feature_sets if name in bands and signal in signals]
            medians = [bands[name][""] for name in compared]
            signal_regrets = dict(zip(compared, compute_regrets(medians), strict=True))
            for name, band in bands.items():
                row = labels | {"signal": signal, "feature_set": name}
                for suffix, interval in band.items():
                    row |= _to_columns(f"sigma_min{suffix}", interval)
                if name in signal_regrets:
                    row |= _to_columns("regret", signal_regrets[name])
                    sigma_mins[name].append(band[""])
                    regrets[name].append(signal_regrets[name])
                signal_rows.append(row)
        aggregate_rows += [
            labels
            | {"feature_set": name}
            | _aggregate_signals("sigma_min", sigma_mins[name])
            | _aggregate_signals("regret", regrets[name])
            for name in regrets
        ]
    return pd.DataFrame(signal_rows), pd.DataFrame(aggregate_rows)


def build_supervised_limits(
    points: Sequence[GridPoint],
    paths: Sequence[str],
    data_events: int,
    min_background: int,
    targets: Sequence[float],
) -> pd.DataFrame:
    """Tabulate sigma_min of supervised templates, whose scores do not depend on the injection."""
    rows = []
    for (template, signal, feature_set, _), path in zip(points, paths, strict=True):
        if not TEMPLATES[template].is_supervised:
            continue
        labels = {"template": template, "signal": signal, "feature_set": feature_set}
        curves = list(_iter_curves(load_arrays(path)))
        for target in targets:
            values = [solve_sigma_min(roc, data_events, min_background, target) for roc in curves]
            row: dict[str, float | str] = {**labels}
            for suffix, q in _QUANTILE_BY_SUFFIX.items():
                row |= _to_columns(f"sigma_min{suffix}", compute_quantile(values, q))
            rows.append(row | {"target": target})
    return pd.DataFrame(rows)


def build_training_cost(runs: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each feature set's median training CPU time, and its speed-up over the slowest."""
    by_feature_set = _select_weakly_supervised(runs).groupby("feature_set", sort=False)
    cost = by_feature_set.cpu_seconds.median().reset_index()
    return cost.assign(times_cheaper=cost.cpu_seconds.max() / cost.cpu_seconds)
