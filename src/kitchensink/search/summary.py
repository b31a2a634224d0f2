"""From the tests of all hypotheses to the global p-value and the tables."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr, ndtri_exp

from kitchensink.events.table import EventTable
from kitchensink.features.column_report import ColumnReport, list_column_rows
from kitchensink.search import excess
from kitchensink.search.checks import Check
from kitchensink.search.classifier_test import ScoredEvents
from kitchensink.search.results import ScanResult
from kitchensink.search.spectrum_tables import (
    build_fit_spectrum,
    build_full_spectrum,
    build_selected_spectrum,
)
from kitchensink.search.testing import HypothesisResult

# By whether the classifier or the taggers give a p-value, and whether the inclusive test does.
_STATUSES = {
    (True, True): "tested",
    (True, False): "classifier only",
    (False, True): "inclusive only",
    (False, False): "not testable",
}
_TESTS = ("classifier", "tagger", "inclusive")
_SPECTRUM_COLUMNS = [
    *("stage", "center", "working_point", "low", "high", "signal_region", "inclusive", "observed"),
    *("observed_low", "observed_high", "expected", "expected_error", "fitted_signal", "pull"),
]


def correct_for_trials(significance: float, test_count: int) -> tuple[float, float]:
    """Return Bonferroni's p-value for the best of `test_count` tests, and its significance.

    >>> [round(value, 4) for value in correct_for_trials(3.0, 10)]
    [0.0135, 2.2115]
    """
    if np.isnan(significance):
        return np.nan, np.nan
    log_pvalue = min(log_ndtr(-significance) + np.log(test_count), 0.0)
    return float(np.exp(log_pvalue)), max(-float(ndtri_exp(log_pvalue)), 0.0) + 0.0


def _choose_ranking(result: HypothesisResult) -> str:
    """Return the test whose selected events the tables describe: the more significant one."""
    is_tagger_better = result.tagger.significance > np.nan_to_num(
        result.classifier.significance, nan=-np.inf
    )
    return "tagger" if is_tagger_better else "classifier"


def _build_row(result: HypothesisResult, tests: Sequence[str]) -> dict[str, object]:
    hypothesis, classifier, tagger, inclusive = result
    significances = {test: getattr(result, test).significance for test in _TESTS}
    pvalue, significance = correct_for_trials(np.fmax.reduce([*significances.values()]), len(tests))
    causes = {test: getattr(result, test).cause for test in _TESTS}
    window = getattr(result, _choose_ranking(result)).window
    window_low, window_high = window.mass_range if window else (np.nan, np.nan)
    return {
        **{name: getattr(hypothesis, name) for name in ("center", "resolution", "width")},
        "status": _STATUSES[not (classifier.cause and tagger.cause), not inclusive.cause],
        "cause": "; ".join(
            f"{test}: {cause}" for test, cause in causes.items() if cause and test in tests
        ),
        "significance": significance,
        "local_pvalue": pvalue,
        **{f"{test}_significance": value for test, value in significances.items()},
        **{f"{test}_pvalue": ndtr(-value) for test, value in significances.items()},
        "log_evalue": classifier.log_evalue,
        "inclusive_signal": inclusive.fit.signal.sum() if inclusive.fit else np.nan,
        "window_low": window_low,
        "window_high": window_high,
        **dict.fromkeys(
            ("working_point", "events", "observed", "expected", "expected_error"), np.nan
        ),
        "selected_by": _choose_ranking(result) if window else "",
        "tagger_selection": tagger.selection,
    }


def _build_column_table(results: Sequence[HypothesisResult], report: ColumnReport) -> pd.DataFrame:
    centers: dict[str, list[float]] = defaultdict(list)
    for result in results:
        for name in result.classifier.excluded:
            centers[name].append(result.hypothesis.center)
    rows = list_column_rows(report)
    for row in rows:
        if count := len(excluded_at := centers[str(row["column"])]):
            span = " to ".join(dict.fromkeys(f"{bound(excluded_at):g}" for bound in (min, max)))
            row["is_feature"] = count < len(results)
            row["reason"] = f"reveals the mass ({count} of {len(results)} hypotheses, at {span})"
    return pd.DataFrame(rows, columns=["column", "is_feature", "reason"])


def summarise_scan(
    events: EventTable,
    results: Sequence[HypothesisResult],
    names: Sequence[str],
    tests: Sequence[str],
    column_report: ColumnReport,
    working_points: Sequence[float],
) -> ScanResult:
    """Combine the `results` of the planned `tests` on `events`, whose features are `names`.

    A test that is not testable still counts as a trial, since that outcome depends on the data.
    """
    rows, spectra = [], [build_full_spectrum(events.mass, results[0].hypothesis)]
    for result in results:
        rows.append(row := _build_row(result, tests))
        if result.inclusive.fit:
            spectra.append(build_fit_spectrum(result.inclusive.fit, result.hypothesis))
        ranking = getattr(result, _choose_ranking(result))
        if (scored := ranking.events) and (window := ranking.window):
            best_cut = ranking.best_efficiency
            point = min(working_points, key=lambda point: abs(np.log(point / best_cut)))
            mass, is_selected = events.mass[scored.rows], scored.efficiency <= point
            spectra.append(selected := build_selected_spectrum(mass, is_selected, window, point))
            totals = selected.loc[
                selected.signal_region, ["inclusive", "observed", "expected", "expected_error"]
            ].sum()
            row |= {"working_point": point, **totals.rename({"inclusive": "events"}).to_dict()}
    table = pd.DataFrame(rows)
    largest = table[[f"{test}_significance" for test in _TESTS]].max(axis=None)

    best_index = int(table.significance.fillna(-np.inf).argmax())
    best_result, best_row = results[best_index], table.iloc[best_index]
    best = getattr(best_result, _choose_ranking(best_result))
    features = pd.DataFrame(columns=excess.FEATURE_COLUMNS)
    distributions = pd.DataFrame(columns=excess.DISTRIBUTION_COLUMNS)
    selected_events = ScoredEvents(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))
    if best.events and best.window:
        is_selected = best.events.efficiency <= best_row.working_point
        selected_events = ScoredEvents(*(values[is_selected] for values in best.events))
        used = [name for name in names if name not in best_result.classifier.excluded]
        features, distributions = excess.build_feature_tables(
            events, used, best.events, is_selected, best.window, best_row.expected
        )
    checks = [
        (result.hypothesis.center, *check)
        for result in results
        for test in _TESTS
        for check in getattr(result, test).checks
    ]
    return ScanResult(
        *correct_for_trials(largest, len(tests) * len(results)),
        table,
        pd.concat(spectra, ignore_index=True).reindex(columns=_SPECTRUM_COLUMNS),
        features,
        distributions,
        excess.build_event_table(events, selected_events, best.window),
        pd.DataFrame(checks, columns=["center", *Check._fields]),
        _build_column_table(results, column_report),
    )
