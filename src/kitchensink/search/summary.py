"""From the trials of a scan to the global p-value and the tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from kitchensink.features.column_report import ColumnReport, list_column_rows
from kitchensink.search import selected_events, spectrum_tables
from kitchensink.search.checks import Check
from kitchensink.search.excess_properties import compute_signal_weights
from kitchensink.search.excesses import build_excess_table
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import Outcome, list_test_names
from kitchensink.search.hypothesis_tests.base import ScoredEvents
from kitchensink.search.results import ScanResult, create_property_table
from kitchensink.search.settings import SearchData
from kitchensink.search.trials import Trial, correct_for_trials
from kitchensink.stats.spectra.building import build_efficiency_model

# By whether the inclusive test gives a p-value for a narrow peak, and whether another test does.
_STATUSES = {
    (True, True): "tested",
    (False, True): "classifier only",
    (True, False): "inclusive only",
    (False, False): "not testable",
}
_PEAK_WIDTH_FACTORS = np.array([0.5, 2.0])  # of the resolution, for the peak that is drawn
_CUT_COLUMNS = ["working_point", "events", "observed", "expected", "expected_error"]


def _find_best(trials: Sequence[Trial]) -> Trial | None:
    return max(
        trials, key=lambda t: np.nan_to_num(t.outcome.significance, nan=-np.inf), default=None
    )


def _find_ranking(trials: Sequence[Trial]) -> Trial | None:
    """Return the trial whose selected events the tables describe: the most significant one."""
    return _find_best([trial for trial in trials if trial.outcome.events])


def _sum_fitted_signal(outcome: Outcome) -> float:
    if not outcome.spectrum:
        return np.nan
    stages = np.array(outcome.spectrum["stage"])
    return float(np.sum(outcome.spectrum["fitted_signal"], where=stages == stages[-1]))


def _build_row(trials: Sequence[Trial], trial_count: float) -> dict[str, object]:
    """Describe the `trials` of one center, which bears `trial_count` of the scan's trials."""
    outcomes = defaultdict(Outcome, {"wide_" * h.is_wide + test: o for h, test, o in trials})
    names = [prefix + name for prefix in ("", "wide_") for name in list_test_names()]
    best, ranking = _find_best(trials), _find_ranking(trials)
    assert best is not None
    pvalue, significance = correct_for_trials(best.outcome.significance, trial_count)
    tested = {t.test for t in trials if not t.hypothesis.is_wide and not t.outcome.cause}
    causes: dict[bool, list[str]] = {False: [], True: []}
    for hypothesis, test, outcome in trials:
        causes[hypothesis.is_wide] += [f"{test}: {outcome.cause}"] if outcome.cause else []
    window = ranking.outcome.window if ranking else None
    window_low, window_high = window.mass_range if window else (np.nan, np.nan)
    return {
        **{name: getattr(trials[0].hypothesis, name) for name in ("center", "resolution", "width")},
        "status": _STATUSES["inclusive" in tested, bool(tested - {"inclusive"})],
        "cause": "; ".join(causes[False]),
        "wide_cause": "; ".join(causes[True]),
        "significance": significance,
        "local_pvalue": pvalue,
        "is_wide": best.hypothesis.is_wide,
        **{f"{name}_significance": outcomes[name].significance for name in names},
        **{f"{name}_pvalue": ndtr(-outcomes[name].significance) for name in list_test_names()},
        "planned_tests": len(trials),
        "lost_tests": sum(map(len, causes.values())),
        "log_evalue": outcomes["classifier"].log_evalue,
        "inclusive_signal": _sum_fitted_signal(outcomes["inclusive"]),
        "window_low": window_low,
        "window_high": window_high,
        **dict.fromkeys(_CUT_COLUMNS, np.nan),
        "selected_by": ranking.test if ranking else "",
        "tagger_selection": outcomes[
            "wide_" * bool(ranking and ranking.hypothesis.is_wide) + "tagger"
        ].selection,
    }


def _get_peak_shape(ranking: Trial) -> Hypothesis:
    """Return the hypothesis with the fitted mass and width of its excess, if it has one."""
    hypothesis, _, outcome = ranking
    if not outcome.peak or outcome.cause:
        return hypothesis
    width = float(np.clip(outcome.peak.width, *(hypothesis.resolution * _PEAK_WIDTH_FACTORS)))
    return hypothesis._replace(center=outcome.peak.mass, resolution=width)


def build_selected_spectrum(
    data: SearchData, ranking: Trial, working_points: Sequence[float]
) -> tuple[float, pd.DataFrame | None]:
    """Fit the events of the tightest cut, from the one that suits the excess, that has enough."""
    hypothesis, _, outcome = ranking
    assert outcome.events and outcome.window
    best = min(working_points, key=lambda point: abs(np.log(point / outcome.best_efficiency)))
    mass, region = data.events.mass[outcome.events.rows], outcome.window.signal_region
    shape = _get_peak_shape(ranking)
    for point in sorted(point for point in working_points if point >= best):
        is_selected = outcome.events.efficiency <= point
        if model := build_efficiency_model(mass, is_selected, *shape[:2], region):
            # The test's efficiency is a power law. With one more coefficient it could be a peak.
            model = replace(model, spare_order=0)
            spectrum = pd.DataFrame(
                spectrum_tables.build_fit_spectrum("selected", model, hypothesis)
            )
            return point, spectrum.assign(working_point=point, inclusive=model.spectrum.exposure)
    return best, None


def _build_column_table(groups: Sequence[Sequence[Trial]], report: ColumnReport) -> pd.DataFrame:
    centers: dict[str, list[float]] = defaultdict(list)
    for hypothesis, _, outcome in (trial for trials in groups for trial in trials):
        for name in () if hypothesis.is_wide else outcome.excluded:
            centers[name].append(hypothesis.center)
    rows = list_column_rows(report)
    for row in rows:
        if count := len(excluded_at := centers[str(row["column"])]):
            span = " to ".join(dict.fromkeys(f"{bound(excluded_at):g}" for bound in (min, max)))
            row["is_feature"] = count < len(groups)
            row["reason"] = f"reveals the mass ({count} of {len(groups)} hypotheses, at {span})"
    return pd.DataFrame(rows, columns=["column", "is_feature", "reason"])


def _tabulate_selected_events(
    data: SearchData,
    trials: Sequence[Trial],
    names: Sequence[str],
    row: pd.Series,
    spectra: pd.DataFrame,
) -> dict[str, pd.DataFrame]:
    """Build the tables of the selected events for the center of `trials`, by name."""
    features = pd.DataFrame(columns=selected_events.FEATURE_COLUMNS)
    distributions = pd.DataFrame(columns=selected_events.DISTRIBUTION_COLUMNS)
    properties = create_property_table()
    selected = ScoredEvents(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))
    ranking, weights = _find_ranking(trials), np.empty(0)
    outcome = ranking.outcome if ranking else Outcome()
    if ranking and outcome.events and outcome.window:
        is_selected = outcome.events.efficiency <= row.working_point
        selected = ScoredEvents(*(values[is_selected] for values in outcome.events))
        mass = data.events.mass[outcome.events.rows]
        bins = spectra[(spectra.stage == "selected") & (spectra.center == row.center)]
        weights = np.full(len(mass), np.nan)
        if len(bins):
            weights = compute_signal_weights(mass, bins, _get_peak_shape(ranking))
        excluded = {name for trial in trials for name in trial.outcome.excluded}
        if used := [name for name in names if name not in excluded]:
            features, distributions, properties = selected_events.build_feature_tables(
                data.events,
                used,
                outcome.events,
                is_selected,
                weights,
                outcome.window,
                row.expected,
            )
        weights = weights[is_selected]
    return {
        "features": features,
        "distributions": distributions,
        "events": selected_events.build_event_table(data.events, selected, weights, outcome.window),
        "properties": properties,
    }


def summarise_scan(
    data: SearchData,
    groups: Sequence[Sequence[Trial]],
    names: Sequence[str],
    column_report: ColumnReport,
    working_points: Sequence[float],
) -> ScanResult:
    """Combine the trials of each center, for events whose features are `names`.

    A lost test still counts as a trial, since that outcome depends on the data.
    """
    trials = [trial for group in groups for trial in group]
    spectra = [spectrum_tables.build_full_spectrum(data.masses, trials[0].hypothesis)]
    rows = [_build_row(group, len(trials) / len(groups)) for group in groups]
    for row, group in zip(rows, groups, strict=True):
        spectra += [pd.DataFrame(t.outcome.spectrum) for t in group if t.outcome.spectrum]
        if ranking := _find_ranking(group):
            row["working_point"], selected = build_selected_spectrum(data, ranking, working_points)
            if selected is not None:
                spectra.append(selected)
                region = selected[selected.signal_region].rename(columns={"inclusive": "events"})
                row |= region[_CUT_COLUMNS[1:]].sum().to_dict()
    table, best = pd.DataFrame(rows), _find_best(trials)
    assert best is not None
    best_index = int(table.significance.fillna(-np.inf).argmax())
    checks = [
        (hypothesis.center, hypothesis.is_wide, test, *check)
        for hypothesis, test, outcome in trials
        for check in outcome.checks
    ]
    all_spectra = (
        pd.concat(spectra, ignore_index=True)
        .reindex(columns=spectrum_tables.COLUMNS)
        .assign(
            is_wide=lambda rows: rows.is_wide.eq(True),
            family=lambda rows: rows.family.astype("str").fillna(""),
            category=lambda rows: rows.category.astype("str").fillna(""),
        )
    )
    selected_tables = _tabulate_selected_events(
        data, groups[best_index], names, table.iloc[best_index], all_spectra
    )
    return ScanResult(
        *correct_for_trials(best.outcome.significance, len(trials)),
        table,
        all_spectra,
        checks=pd.DataFrame(checks, columns=["center", "is_wide", "test", *Check._fields]),
        columns=_build_column_table(groups, column_report),
        excesses=build_excess_table(data, trials),
        **selected_tables,  # type: ignore[arg-type]
    )
