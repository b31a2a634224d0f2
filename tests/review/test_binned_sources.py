"""The review of a histogram with categories."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.events.histograms import Histogram
from kitchensink.search.options import SearchOptions
from kitchensink.search.review import criteria
from kitchensink.search.review.experiments import NULL_COLUMNS, Experiments
from kitchensink.search.review.post_fit import build_peak_workspace, fit_workspace
from kitchensink.search.review.source import ReviewSource
from kitchensink.search.scanning import prepare_search
from validation.categories import EDGES, build_years

OPTIONS = SearchOptions(centers=[3500])
HYPOTHESIS = OPTIONS.build_hypotheses()[0][0]


def prepare_counts(counts):
    return prepare_search(Histogram.from_edges(EDGES, counts), None, [HYPOTHESIS], OPTIONS, {})[:2]


def test_experiments_on_a_huge_histogram_are_calibrated():
    data, settings = prepare_counts(np.random.default_rng(0).poisson(build_years(1e9, 0)))
    experiments = Experiments.from_source(ReviewSource("data", data, settings), HYPOTHESIS)
    assert list(experiments.spectra) == ["0", "1"]
    null = pd.DataFrame(experiments.iter_null_rows(2), columns=NULL_COLUMNS)
    assert null.significance.count() == 20 and criteria.check_null(null).status == "passed"


def test_injections_are_shared_among_the_categories():
    data, settings = prepare_counts(build_years(1e5, 0).round())
    experiments = Experiments.from_source(ReviewSource("data", data, settings), HYPOTHESIS)
    table = experiments.tabulate_injections([0.1])
    assert (table.recovered / table.injected).median() == pytest.approx(1, abs=0.1)


def test_scrambling_reads_only_the_total_of_each_category():
    counts = build_years(1e5, 0).round()
    moved = counts.copy()
    moved[:, EDGES.searchsorted([3000, 3500])] += [-50, 50]
    sources = []
    for values in (counts, moved):
        data, settings = prepare_counts(values)
        sources.append(ReviewSource.from_scrambled(data, [HYPOTHESIS], settings).data.histograms)
    for index, label in enumerate(sources[0]):
        np.testing.assert_array_equal(*(source[label].counts for source in sources))
        assert sources[0][label].counts.sum() == counts[index].sum()


def test_post_fit_has_every_category():
    data, _ = prepare_counts(build_years(1e5, 2000).round())
    spectrum, impacts = fit_workspace(*build_peak_workspace(data, 3500, 140, 0.02))
    assert set(spectrum.category) == {"0", "1"}
    assert impacts.signal_count[0] == pytest.approx(2000, rel=0.05)
