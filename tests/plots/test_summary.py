"""The summary page, from small tables."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kitchensink.plots.labels import Labels
from kitchensink.plots.summary.inputs import SummaryInputs
from kitchensink.plots.summary.markup import MAX_TABLE_ROWS, render_label
from kitchensink.plots.summary.page import render_summary
from tests.helpers.workflow import LABEL

SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
RESULT = {"center": 3500, "global_pvalue": 0.0062, "global_significance": 2.5}
RESULT |= {"classifier_significance": 3.1, "inclusive_significance": 0.4, "searched_events": 9000}
RESULT |= {"observed": 30, "expected": 15.5, "expected_error": 2, "is_simulation": False}
RESULT |= {"injected_signal": np.nan, "injected_events": 0}
RESULT |= {"tagger_significance": np.nan, "selected_by": "classifier"}
WINDOWS = {"classifier_significance": [3.1, np.nan], "inclusive_significance": [0.4, 0.1]}
WINDOWS |= {"tagger_significance": [np.nan, np.nan]}
WINDOWS |= {"cause": [np.nan, "classifier: too few events"]}
WINDOWS |= {"planned_tests": [4, 2], "lost_tests": [0, 1]}
for name in ("classifier", "tagger", "inclusive"):
    RESULT[f"wide_{name}_significance"] = WINDOWS[f"wide_{name}_significance"] = np.nan
EXCESS = {"mass": 3810, "mass_error": 12, "local_significance": 7.1, "global_significance": 6.8}
EXCESS |= {"status": "rejected", "cause": "a step explains it", "is_wide": False, "test": "tagger"}
LIMIT = {"signal": "s", "mass": 3500, "test": "classifier", "luminosity_fb": 138}
for name, value in {"observed": 7, "expected": 4, "inclusive_expected": 90}.items():
    LIMIT |= {f"{name}_events": value, f"{name}_pb": value / 1000}
for name, value in {"expected_minus1": 3, "expected_plus1": 6}.items():
    LIMIT |= {f"{name}_events": value, f"{name}_pb": value / 1000}


def build_inputs(**tables):
    for stage in ("search", "closure", "validation"):
        tables.setdefault(f"{stage}_excesses", {"status": []})
    return SummaryInputs(
        tables={name: pd.DataFrame(table) for name, table in tables.items()},
        figures={},
        labels=Labels({}),
        dilepton_labels=Labels({}),
        name="run",
        is_blind=False,
        roles={"data": "unlabelled", "s": "signal"},
        selection=[],
        centers=[3500, 3800],
        mass_unit="GeV",
        feature_count=4,
        dilepton_luminosity_fb=150,
    )


def test_rejected_excess_and_lost_tests_are_shown():
    tables = {"search_result": [RESULT], "search_windows": WINDOWS, "search_excesses": [EXCESS]}
    text = render_text(build_inputs(**tables))
    assert f"Rejected excess at 3810 ± 12 GeV: local 7.1{SIGMA} (tagger)" in text
    assert "not counted, since a step explains it" in text
    assert "Lost tests 1 of 6" in text


def render_text(inputs):
    """Return the page's visible text, with single spaces between elements."""
    body = render_summary(inputs).partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_a_search_shows_its_data_checks_result_and_limits_in_order():
    cut_flow = {"sample": ["data", "s"], "read": [12000, 50], "in_range": [9000, 40]}
    result = RESULT | {"blinding": "unblinded", "earlier_results": 2}
    text = render_text(
        build_inputs(
            cut_flow=cut_flow, search_result=[result], search_windows=WINDOWS, limits=[LIMIT]
        )
    )
    expected = [
        "with the frozen settings",
        "data unlabelled 12,000 9,000 Signal samples 1 Hypotheses 2, at 3500 to 3800 GeV",
        "Classifier passed at 1 of 2 hypotheses Inclusive fit passed at 2 of 2 hypotheses",
        f"Global significance 2.5{SIGMA} (p = 0.0062), at 3500 GeV",
        "30 observed, 15.5 ± 2.0 expected Earlier results 2",
        "s 3500 GeV 0.007 0.004 [0.003, 0.006] 0.09",
    ]
    assert re.search(".*".join(map(re.escape, expected)), text), text


def test_a_blind_page_names_an_earlier_result():
    checks = [{"check": "earlier_results", "status": "failed", "detail": "See results/d."}]
    text = render_text(replace(build_inputs(blind_checks=checks), is_blind=True))
    assert "The analysis is blind. See results/d." in text
    assert "have not been searched" not in text


def test_a_blind_page_has_no_result_and_no_observed_limit():
    checks = [{"check": "input_events", "status": "passed", "detail": "No event is repeated."}]
    limit = LIMIT | {"luminosity_fb": np.nan}
    inputs = build_inputs(blind_checks=checks, closure_result=[RESULT], limits=[limit])
    text = render_text(replace(inputs, is_blind=True))
    assert re.search("The analysis is blind.*kitchensink unblind", text)
    assert "Input events passed. No event is repeated. Closure test Global significance" in text
    assert "Result Withheld until unblinding. Expected upper limits" in text
    assert text.endswith("s 3500 GeV 4 [3, 6] 90")
    assert "Observed" not in text


def test_a_closure_test_is_the_result_only_without_a_search():
    result = RESULT | {"global_pvalue": np.nan}
    text = render_text(build_inputs(closure_result=[result], closure_windows=WINDOWS))
    assert "Result of the closure test No p-value" in text


@pytest.mark.parametrize(("significance", "is_warning"), [(2.9, False), (3, True), (np.nan, True)])
def test_a_validation_region_with_an_excess_or_no_result_is_highlighted(significance, is_warning):
    inputs = build_inputs(validation_result=[RESULT | {"global_significance": significance}])
    assert ('class="warning"' in render_summary(inputs)) == is_warning


def test_user_text_is_escaped():
    result = RESULT | {"changes_after_unblinding": LABEL, "injected_signal": "s"}
    inputs = build_inputs(
        cut_flow=[{"sample": LABEL, "read": 1, "in_range": 1}],
        search_result=[result | {"injected_events": 5}],
        search_windows=WINDOWS,
        limits=[LIMIT],
    )
    inputs = replace(inputs, labels=Labels({"s": LABEL}), selection=[LABEL], mass_unit=LABEL)
    assert "</script>" not in render_summary(replace(inputs, name=LABEL))
    text = render_text(inputs)
    for prefix in ("Changed after unblinding:", "Selection", "5 injected events of", "3500"):
        assert f"{prefix} {LABEL}" in text


def test_only_valid_math_becomes_an_image():
    markup = render_label(r"$a < b$ and $\oops{<$")
    assert markup.startswith('<img class="math" alt="$a &lt; b$"')
    assert markup.endswith(r"> and $\oops{&lt;$")


def test_omitted_and_missing_limits_are_counted():
    limits = [LIMIT] * (MAX_TABLE_ROWS + 2) + [LIMIT | {"test": "none"}]
    text = render_text(build_inputs(limits=limits))
    assert text.count("3500 GeV") == MAX_TABLE_ROWS
    assert "2 more in limits.csv Signals without a limit: 1." in text


def test_the_reach_keeps_its_bounds():
    reach = {"signal": ["s"] * 4 + ["distant"], "mass": 3500, "target": [3, 5, 3, 5, 5]}
    reach |= {"method": ["search", "search", "inclusive", "inclusive", "search"]}
    reach |= {"events": [40, 70, 200, 300, np.nan], "cross_section_pb": np.nan}
    reach |= {"events_bound": ["exact", "exact", "exact", "lower", np.nan]}
    text = render_text(build_inputs(reach=reach))
    assert "s 3500 GeV 40 70 > 300 Signals without a reach: 1." in text


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("recorded", "Test mode: recorded.*b 0.5$"), ("weighted", "S/√B = 8. 150 fb.*a 0.01 b 0.5$")],
)
def test_the_dilepton_study_names_its_test_mode(mode, expected):
    pvalues = {"detector": "global", "mode": ["weighted", "weighted", mode], "sample": [*"aab"]}
    pvalues |= {"s_over_sqrt_b": [2, 8, 8], "pvalue": [0.3, 0.01, 0.5]}
    assert re.search(expected, render_text(build_inputs(pvalues=pvalues)))


@pytest.mark.parametrize(("byte_count", "is_embedded"), [(100, True), (1_000_000, False)])
def test_an_oversized_figure_is_omitted(byte_count, is_embedded):
    inputs = replace(build_inputs(limits=[LIMIT]), figures={"upper_limits": bytes(byte_count)})
    assert ('alt="Figure upper_limits"' in render_summary(inputs)) == is_embedded
