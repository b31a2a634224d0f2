"""The search of a histogram."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from kitchensink.errors import InputError
from kitchensink.events.histograms import Histogram, convert_histogram, is_histogram
from kitchensink.search.options import SearchOptions, get_default
from kitchensink.search.results import ScanResult
from kitchensink.search.scanning import run_scan


def scan_histogram(
    edges: ArrayLike | Histogram | Any,
    counts: ArrayLike | None = None,
    centers: float | Sequence[float] | None = None,
    *,
    mass_range: Sequence[float] | None = None,
    resolution: float | None = None,
    categories: ArrayLike | None = None,
    signal_fractions: Mapping[Any, float] | None = None,
    wide_peaks: bool = get_default("wide_peaks"),
    fit_range: Sequence[float] | None = None,
    masked_ranges: Sequence[Sequence[float]] = (),
    background_shape: Mapping[str, ArrayLike] | None = None,
    wide_non_closure: float = get_default("wide_non_closure"),
) -> ScanResult:
    """Search a histogram for a resonance, with the inclusive fit of `scan`.

    No bin is split. A bin that a mask or an end of `fit_range` cuts is left out.

    Parameters
    ----------
    edges : array_like or histogram
        The increasing edges of the bins. Or the whole histogram: a `Histogram`, or an object of
        hist, boost-histogram or uproot, in which an axis of labels gives the categories.
    counts : array_like, optional
        The unweighted numbers of events between `edges`, as [bin] or [category, bin].
    centers, mass_range, resolution : optional
        The masses to test, as for `scan`.
    categories : array_like, optional
        A label for each row of `counts`. By default its index.
    signal_fractions, wide_peaks, fit_range, masked_ranges, background_shape : optional
        As for `scan`.
    wide_non_closure : float
        As for `scan`.

    Returns
    -------
    ScanResult
        The global p-value, the excesses and the tables.
    """
    options = SearchOptions.from_arguments(locals())
    if is_histogram(edges) != (counts is None) or (counts is None and categories is not None):
        raise InputError("Give either edges, counts and any categories, or a histogram alone.")
    if counts is None:
        return run_scan(convert_histogram(edges), None, options, {})
    return run_scan(Histogram.from_edges(edges, counts, categories), None, options, {})  # type: ignore[arg-type]
