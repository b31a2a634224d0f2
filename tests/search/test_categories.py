"""Categories that are fitted together, in the search and in the limits."""

import numpy as np
import pandas as pd
import pyhf
import pytest
from scipy.special import ndtri
from scipy.stats import chi2

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.histograms import Histogram
from kitchensink.search import (
    compute_model_independent_limits,
    compute_upper_limit,
    scan,
    scan_histogram,
)
from kitchensink.stats.spectra.joint import compute_free_significance
from tests.helpers import spectra
from validation.categories import EDGES, build_years, integrate_peak


def get_significance(counts, **options):
    result = scan_histogram(EDGES, counts, 3500, wide_peaks=False, **options)
    return result.best.inclusive_significance


def test_free_significance_equals_toys_and_the_closed_form():
    toys = (np.random.default_rng(0).normal(size=(400_000, 3)).clip(min=0) ** 2).sum(axis=1)
    expected = -ndtri((toys > 5).mean())
    assert compute_free_significance(np.array([2.0, 1, -3])) == pytest.approx(expected, abs=0.01)
    expected = -ndtri(chi2.sf(50, 1) / 2 + chi2.sf(50, 2) / 4)
    assert compute_free_significance(np.array([5.0, 5])) == pytest.approx(expected)
    assert compute_free_significance(np.array([60.0, 80])) == pytest.approx(100, abs=0.1)


def test_equal_categories_add_in_quadrature():
    counts = build_years(1e6, 2000)[0].round()
    assert get_significance([counts] * 4) == pytest.approx(2 * get_significance(counts), rel=0.02)


def test_years_with_other_thresholds_lose_no_test_and_beat_either_year():
    rng = np.random.default_rng(0)
    table = scan_histogram(EDGES, rng.poisson(build_years(1e5, 0)), mass_range=(2900, 4500)).table
    assert table.lost_tests.sum() == 0
    counts = build_years(1e6, 3000).round()
    assert get_significance(counts) > max(map(get_significance, counts)) + 0.5
    result = scan_histogram(EDGES, counts, 3500, categories=[2016, 2017])
    assert result.excesses.signal_count[0] == pytest.approx(3000, rel=0.1)
    rows = result.spectra[~result.spectra.is_wide]
    assert set(rows.category[rows.stage == "category"]) == {"2016", "2017"}
    total = rows[rows.stage == "inclusive"]
    np.testing.assert_allclose(total.observed, total.expected + total.fitted_signal, rtol=0.03)


def test_a_signal_in_a_small_category_is_found_without_its_fractions():
    peak = 150 * integrate_peak(EDGES[:-1], EDGES[1:])
    counts = np.array([build_years(1e6, 0)[0], build_years(1e4, 0)[0] + peak])
    counts = np.random.default_rng(0).poisson(counts)
    alone = get_significance(counts[1])
    assert get_significance(counts.sum(axis=0)) < 3
    assert alone - 0.7 < get_significance(counts) < alone + 0.5
    known = get_significance(counts, signal_fractions={0: 0, 1: 1})
    assert known == pytest.approx(alone, abs=0.1)


def test_classifier_pools_the_years_that_cover_its_window():
    """The second year has another jet mass calibration, and starts within the widest window."""
    rng = np.random.default_rng(0)
    first, second = (spectra.generate_background(rng, 8000, spectra.WIDE_RANGE) for _ in range(2))
    first, second = spectra.add_signal(rng, first, 4), spectra.add_signal(rng, second, 4)
    second = second[second.mjj > 3000].assign(mj1=lambda table: 1.15 * table.mj1)
    table = pd.concat([first, second], ignore_index=True)
    years = np.repeat([2016, 2017], [len(first), len(second)])
    options = {"wide_peaks": False, "n_members": 4, "n_folds": 4, "n_toys": 200}
    result = scan(table.mjj, table.drop(columns="mjj"), 3500, categories=years, **options)
    assert result.best.classifier_significance > 5
    assert result.events.mjj.min() >= 3000
    assert (result.events.category.astype(int) == years[result.events.row]).all()
    assert set(result.events.category) == {"2016", "2017"}


def test_combined_limit_improves_with_each_year_and_opens_in_pyhf():
    counts = build_years(1e5, 0)[0].round()
    signal = np.random.default_rng(0).normal(3500, 140, 5000)
    one, two = (
        compute_upper_limit(Histogram.from_edges(EDGES, values), None, signal, None, 3500)
        for values in (counts, [counts, counts])
    )
    assert two.expected[2] == pytest.approx(np.sqrt(2) * one.expected[2], rel=0.05)
    workspace = pyhf.Workspace(two.workspace)
    assert workspace.channels == ["0", "1"]
    model = workspace.model()
    cls = pyhf.infer.hypotest(1.0, workspace.data(model), model)
    assert float(cls) == pytest.approx(0.05, abs=0.01)


def test_limit_counts_the_luminosity_of_a_year_below_its_threshold():
    edges = np.arange(1000, 9001, 10.0)
    counts = (-1e7 * np.diff((edges / 1000) ** -5.0)).round()
    inputs = counts, [counts, 3 * counts * (edges[:-1] >= 3000)]
    one, both = (
        compute_model_independent_limits(Histogram.from_edges(edges, values), 2000, widths=[1])
        for values in inputs
    )
    assert both.observed_events[0] == pytest.approx(4 * one.observed_events[0], rel=0.02)


def test_blind_limit_of_categories_ignores_where_hidden_events_are():
    counts = build_years(1e5, 0).round()
    moved = counts.copy()
    moved[:, EDGES.searchsorted([3400, 3600])] += [-50, 50]
    first, second = (
        compute_model_independent_limits(
            Histogram.from_edges(EDGES, v), 3500, widths=[1], blind=True
        )
        for v in (counts, moved)
    )
    assert first.expected_events[0] > 0
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"categories": [1, 2]}, InputError, "Give 1000 labels"),
        ({"categories": [None] + [1] * 999}, InputError, "has no category"),
        ({"categories": np.arange(1000)}, InputError, "limit is 100"),
        ({"categories": [1, 2] * 500, "signal_fractions": {1: 1}}, ConfigError, "are 1, 2"),
    ],
)
def test_invalid_categories_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        scan(np.linspace(2000, 5000, 1000), None, 3500, **options)
