"""Tidy tables of the semi-supervised study.

A detector's results come in blocks, each with the `setting` and `model` number of its rows.
"""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from kitchensink.io.stored import load_arrays
from kitchensink.outliers.scaling import Standardiser
from kitchensink.outliers.types import DetectorSpec
from kitchensink.stats.combination import compute_pvalue
from kitchensink.stats.two_sample import STATISTICS
from kitchensink.studies.outliers.evaluation import (
    GLOBAL_STATISTIC,
    compute_signal_aucs,
    get_example_row,
)
from kitchensink.studies.outliers.scenarios import EvaluationEvents, Scenario
from kitchensink.studies.outliers.types import StoredArrays

type Blocks = Mapping[str, Sequence[StoredArrays]]
type Detectors = Mapping[str, DetectorSpec]
GLOBAL_DETECTOR = "global"
SIGNIFICANCE_LEVEL = 0.05
_SETTING_COLUMNS = ["detector", "parameter", "setting"]
_SCENARIO_COLUMNS = ["mode", "sample", "s_over_sqrt_b"]


def build_row_labels(name: str, detector: DetectorSpec, block: StoredArrays) -> pd.DataFrame:
    """Return the detector, parameter and setting of each row of `block`."""
    parameter = detector["parameter"] or ""
    settings = [str(value) if parameter else "" for value in block["setting"]]
    return pd.DataFrame({"detector": name, "parameter": parameter, "setting": settings})


def _aggregate_models(
    rows: list[pd.DataFrame], group_columns: list[str], value_column: str
) -> pd.DataFrame:
    """Return the mean and standard deviation of `value_column` over each setting's models."""
    if not rows:
        return pd.DataFrame(
            columns=[*_SETTING_COLUMNS, *group_columns, value_column, f"{value_column}_std"]
        )
    grouped = pd.concat(rows).groupby([*_SETTING_COLUMNS, *group_columns], sort=False)[value_column]
    return pd.DataFrame(
        {value_column: grouped.mean(), f"{value_column}_std": grouped.std()}
    ).reset_index()


def find_best_features(arrays: StoredArrays) -> pd.DataFrame:
    """Find each signal's best feature in either direction, among the inputs and derived ones."""
    events = EvaluationEvents(arrays)
    prefixes = [prefix for prefix in ("", "reference_") if f"{prefix}x" in arrays]
    names = np.concatenate([arrays[f"{prefix}features"] for prefix in prefixes])
    aucs = np.hstack([compute_signal_aucs(arrays[f"{prefix}x"].T, events) for prefix in prefixes])
    aucs = 0.5 + np.abs(aucs - 0.5)
    columns = {"best_feature": names[aucs.argmax(axis=1)], "best_feature_auc": aucs.max(axis=1)}
    return pd.DataFrame(columns, list(events.get_groups("signal")))


def build_auc_table(tests: Blocks, detectors: Detectors, arrays: StoredArrays) -> pd.DataFrame:
    """Tabulate the AUCs, with that of each signal's best single feature."""
    best_features = find_best_features(arrays)
    signals = best_features.index.tolist()
    rows = [
        build_row_labels(name, detectors[name], block).assign(signal=signal, auc=aucs)
        for name, blocks in tests.items()
        for block in blocks
        for signal, aucs in zip(signals, block["auc"], strict=True)
    ]
    return _aggregate_models(rows, ["signal"], "auc").join(best_features, on="signal")


def build_r2_table(
    scores: Mapping[str, Sequence[str]],
    detectors: Detectors,
    arrays: StoredArrays,
    standardiser: Standardiser,
) -> pd.DataFrame:
    """Tabulate R^2 = 1 - squared error / variance, both summed over the standardised features."""
    events, groups, rows = EvaluationEvents(arrays), [], []
    for role in ("background", "signal"):
        for name, event_rows in events.get_groups(role).items():
            standardised = standardiser.transform(arrays["x"][event_rows])
            weights = events.weights[event_rows]
            centred = standardised - np.average(standardised, axis=0, weights=weights)
            groups.append(
                (name, role, event_rows, weights / max(weights @ (centred**2).sum(axis=1), 1e-300))
            )
    for name, paths in scores.items():
        for block in map(
            load_arrays, paths if detectors[name]["algorithm"] == "autoencoder" else []
        ):
            labels = build_row_labels(name, detectors[name], block)
            for sample, role, event_rows, scaled_weights in groups:
                rows.append(
                    labels.assign(
                        sample=sample,
                        role=role,
                        r2=1 - block["scores"][:, event_rows] @ scaled_weights,
                    )
                )
    return _aggregate_models(rows, ["sample", "role"], "r2")


def _build_scenario_table(tests: Blocks) -> pd.DataFrame:
    first = next(iter(tests.values()))[0]
    return pd.DataFrame({name: first[name] for name in Scenario._fields})


def compute_global_statistic(tests: Blocks) -> np.ndarray:
    """Return the maximum [scenario, permutation] over all detectors, settings and models."""
    return np.max([block["evidence"] for blocks in tests.values() for block in blocks], axis=0)


def build_pvalue_table(
    tests: Blocks, detectors: Detectors, events: EvaluationEvents, luminosity: float
) -> pd.DataFrame:
    """Tabulate the global p-values, then each setting's median over its models and experiments.

    `power` is the fraction of the experiments and models whose p-value is at most 0.05.
    """
    scenarios = _build_scenario_table(tests)
    labels = {
        "detector": GLOBAL_DETECTOR,
        "parameter": "",
        "setting": "",
        "statistic": GLOBAL_STATISTIC,
    }
    rows = [scenarios.assign(**labels, p=compute_pvalue(compute_global_statistic(tests)))]
    for name, blocks in tests.items():
        for block in blocks:
            scenario_statistics = scenarios.merge(
                pd.Series(STATISTICS, name="statistic"), how="cross"
            )
            block_rows = scenario_statistics.merge(
                build_row_labels(name, detectors[name], block), how="cross"
            )
            rows.append(block_rows.assign(p=block["pvalues"].ravel()))
    model_pvalues = pd.concat(rows).assign(rejects=lambda table: table.p <= SIGNIFICANCE_LEVEL)
    grouped = model_pvalues.groupby(
        [*_SCENARIO_COLUMNS, *_SETTING_COLUMNS, "statistic"], sort=False, dropna=False
    )
    columns = {
        "pvalue": grouped.p.median(),
        "pvalue_mean": grouped.p.mean(),
        "pvalue_std": grouped.p.std(),
    }
    table = pd.DataFrame(columns | {"power": grouped.rejects.mean()}).reset_index()
    is_pseudo_experiment = table["mode"] == "pseudo_experiment"
    used_luminosity = np.where(
        is_pseudo_experiment, luminosity * events.luminosity_fraction, luminosity
    )
    note = f"luminosity capped from {luminosity:g}/fb at what the simulation supports"
    return table.assign(
        luminosity=np.where(table["mode"] == "recorded", np.nan, used_luminosity),
        note=np.where(used_luminosity < luminosity, note, ""),
    )


def build_power_table(pvalues: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the power of the global test, of the best setting and of the median setting."""
    pseudo_experiments = pvalues[
        (pvalues["mode"] == "pseudo_experiment") & (pvalues.statistic == GLOBAL_STATISTIC)
    ]
    rows = []
    for (sample, strength), scenario_rows in pseudo_experiments.groupby(
        ["sample", "s_over_sqrt_b"], sort=False
    ):
        settings = scenario_rows[scenario_rows.detector != GLOBAL_DETECTOR]
        best = settings.loc[settings.power.idxmax()]
        global_power = scenario_rows.power[scenario_rows.detector == GLOBAL_DETECTOR].iloc[0]
        rows.append(
            (
                sample,
                strength,
                global_power,
                best.power,
                settings.power.median(),
                best.detector,
                best.setting,
                best["mode"],
                best.luminosity,
            )
        )
    powers = ["global_power", "best_power", "median_power"]
    columns = ["sample", "s_over_sqrt_b", *powers, "detector", "setting", "mode", "luminosity"]
    return pd.DataFrame(rows, columns=columns)


def get_example_block_index(blocks: Sequence[StoredArrays]) -> int:
    """Return the index of the block with the last setting's first model."""
    return max(index for index, block in enumerate(blocks) if 0 in block["model"])


def build_null_table(tests: Blocks, reference: float, luminosity: float) -> pd.DataFrame:
    """Tabulate the statistics of each example model and the global test.

    Permutation 0 is the observed assignment.
    """
    scenarios, rows = _build_scenario_table(tests), []
    is_shown = ((scenarios["mode"] == "weighted") & (scenarios.s_over_sqrt_b == reference)) | (
        scenarios["mode"] == "recorded"
    )
    nulls = {
        name: blocks[get_example_block_index(blocks)]["null"] for name, blocks in tests.items()
    }
    for name, null in (nulls | {GLOBAL_DETECTOR: compute_global_statistic(tests)}).items():
        for index in np.flatnonzero(is_shown):
            values: dict[str, object] = {
                "permutation": np.arange(null.shape[1]),
                "value": null[index],
            }
            mode = scenarios["mode"][index]
            values |= {"mode": mode, "luminosity": np.nan if mode == "recorded" else luminosity}
            rows.append(
                pd.DataFrame({"sample": scenarios["sample"][index], "detector": name, **values})
            )
    return (
        pd.concat(rows)
        if rows
        else pd.DataFrame(
            columns=["sample", "detector", "permutation", "value", "mode", "luminosity"]
        )
    )


def build_score_histograms(
    name: str,
    detector: DetectorSpec,
    block: StoredArrays,
    events: EvaluationEvents,
) -> pd.DataFrame:
    """Histogram the example model's scores for each sample, with overflow in the outer bins."""
    example_row = get_example_row(block)
    scores = block["scores"][example_row].astype(np.float64)
    low, high = np.quantile(scores, [0.0005, 0.9995])
    is_logarithmic = low > 0 and high > 50 * low
    edges = (
        np.geomspace(low, high, 41)
        if is_logarithmic
        else np.linspace(low, max(high, low + 1e-6), 41)
    )
    groups = {"background": {"background": events.background}}
    groups |= {role: events.get_groups(role) for role in ("signal", "unlabelled")}
    labels = build_row_labels(name, detector, block).iloc[example_row].to_dict()
    rows = []
    for role, samples in groups.items():
        for sample, event_rows in samples.items():
            counts = np.histogram(
                scores[event_rows].clip(low, high), edges, weights=events.weights[event_rows]
            )[0]
            bins = {"low": edges[:-1], "high": edges[1:], "share": counts / counts.sum()}
            rows.append(pd.DataFrame(labels | {"sample": sample, "role": role} | bins))
    return pd.concat(rows)


def build_trial_table(
    collections: Mapping[str, Sequence[str]], detectors: Detectors
) -> pd.DataFrame:
    """Tabulate the Optuna trials of each stored collection."""
    rows = []
    for name, paths in collections.items():
        for value, path in zip(detectors[name]["values"], paths, strict=True):
            for trial_number, trial in enumerate(
                json.loads(str(load_arrays(path, "trials")["trials"]))
            ):
                outcome = {
                    "trial": trial_number,
                    "loss": trial["loss"],
                    "pruned": trial["loss"] is None,
                }
                rows.append({"detector": name, "setting": value, **outcome, **trial["parameters"]})
    return (
        pd.DataFrame(rows)
        if rows
        else pd.DataFrame(columns=["detector", "setting", "trial", "loss"])
    )
