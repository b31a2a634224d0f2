"""The search of histograms."""

import hist
import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import InputError
from kitchensink.io import Histogram, read_histogram
from kitchensink.search import compute_model_independent_limits, scan_histogram
from validation.categories import EDGES, PUBLISHED, build_years, measure_binning


@pytest.mark.parametrize("seed", range(3))
def test_fine_bins_give_the_significance_of_their_events(seed):
    assert abs(measure_binning(np.random.default_rng(seed))["difference"]) < 0.2


@pytest.mark.parametrize("file", PUBLISHED.values())
def test_published_dijet_spectra_have_no_excess(reference_directory, file):
    histogram = read_histogram(reference_directory / "spectra" / file)
    result = scan_histogram(histogram, mass_range=(2000, 5000))
    assert result.table.inclusive_significance.notna().mean() >= 0.9
    assert result.global_significance < 2
    assert result.build_headline().searched_events.item() == histogram.counts.sum()


def test_hist_object_equals_its_arrays():
    counts = np.random.default_rng(0).poisson(build_years(1e4, 300))
    histogram = hist.Hist(hist.axis.Variable(EDGES), hist.axis.StrCategory(["a", "b"]))
    histogram[...] = counts.T
    expected = scan_histogram(EDGES, counts, 3500, categories=["a", "b"])
    pd.testing.assert_frame_equal(scan_histogram(histogram, centers=3500).spectra, expected.spectra)


@pytest.mark.parametrize(
    "options", [{"masked_ranges": [(2803, 2804)]}, {"fit_range": (2801, 9000)}, {}]
)
def test_a_bin_that_is_partly_excluded_or_missing_is_not_read(options):
    counts, index = build_years(1e5, 0)[0].round(), EDGES.searchsorted(2800)
    tables = []
    for count in (0, 10**6):
        counts[index] = count
        rows = np.arange(len(counts)) != (-1 if options else index)
        histogram = Histogram.from_bins(EDGES[:-1][rows], EDGES[1:][rows], counts[rows])
        tables.append(scan_histogram(histogram, centers=3200, wide_peaks=False, **options).table)
    assert abs(tables[0].inclusive_significance.item()) < 0.5
    pd.testing.assert_frame_equal(*tables)


def test_blind_limit_hides_all_of_a_coarse_bin():
    edges = np.arange(2000, 9001, 200.0)
    counts = (-1e5 * np.diff((edges / 2000) ** -5.0)).round()
    moved = counts + 100 * np.select([edges[:-1] == 2800, edges[:-1] == 3400], [1, -1])
    first, second = (
        compute_model_independent_limits(
            Histogram.from_edges(edges, v), 3450, widths=[1], blind=True
        )
        for v in (counts, moved)
    )
    assert first.expected_events[0] > 0
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize(
    ("edges", "counts", "message"),
    [
        ([1, 2, 3], [1, 2, 3], "one edge more"),
        ([1, 2, 3], [1.5, 2], "the bin 1 to 2 has the count 1.5"),
        ([1, 2, 3], [4, -1], "has the count -1"),
        ([1, 2, 3], [4, np.nan], "has the count nan"),
        ([1, 3, 3], [4, 1], "no positive width"),
        ([1, 2, 3], [0, 0], "has no events"),
        ([1, 2, 3], None, "either edges"),
        (hist.Hist.new.Reg(4, 0, 4).Weight().fill([1, 2], weight=2), None, "with weights"),
        (hist.Hist.new.Reg(4, 0, 4).Reg(4, 0, 4).Double(), None, "2 numeric axes"),
    ],
)
def test_invalid_histogram_is_refused(edges, counts, message):
    with pytest.raises(InputError, match=message):
        scan_histogram(edges, counts, 2)
