"""The simplest description of a spectrum: the background's order, and the peaks that it needs.

The tested signal's template is always free, so no choice here depends on its amplitude.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtrc, chdtri, ndtr

from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.edges import fit_best_edge
from kitchensink.stats.spectra.families import LOG_POLYNOMIAL, Family, build_design, list_families
from kitchensink.stats.spectra.fitting import (
    ORDER_PENALTY,
    OWN_OFFSET,
    PEAK_PENALTY,
    Fit,
    Fitter,
    Orders,
    Peak,
    compute_cost,
    count_shapes,
)
from kitchensink.stats.spectra.histogram import Spectrum

MIN_FIT_PVALUE = 0.005
MAX_MISFIT = 6.0  # of a fit that counts as good with its spurious signal
EDGE_OFFSET = 2.0  # a nearer edge is compared with the tested peak, and does not end a range
# The log of a smooth background is less concave than that of a Gaussian five resolutions wide.
_MAX_CONCAVITY, _MIN_CONCAVITY_ERROR = 5.0**-2, 1e-3
MIN_FREE_BINS = 3  # more than a fit has parameters
_MAX_MOVES = 4
_MIN_GAIN_FRACTION = 0.3  # of the excess deviance, or else peaks are not what the fit lacks
_SHAPE_TOLERANCE = 0.03  # the relative uncertainty of a fitted peak in each bin
_MIN_WIDTH, _MAX_WIDTH = 0.1, 4.0
_MIN_LENGTH_PER_WIDTH = 5.0  # of the spectrum; a wider peak cannot be told from the background
_START_WIDTHS = (0.3, 1.0, 2.5)
_MIN_SEPARATION = 1.2  # of two peaks, over the sum of their widths
_MIN_MARGIN = 1.5  # widths between a neighbour and an end of the spectrum
_MIN_GROUP_COUNT = 10  # of the merged bins of the goodness of fit
_FREE_POSITIONS = np.array([0, 0, 0, -1.2, 1.2])[:, None, None]
_FREE_WIDTHS = np.array([0.6, 1.2, 2.6, 0.9, 0.9])[:, None, None]


def create_fitter(spectrum: Spectrum, fit: Fit | None = None, peaks: Sequence[Peak] = ()) -> Fitter:
    """Create a fitter whose weights allow for the uncertain shapes of the `peaks` of `fit`."""
    if not (fit and peaks):
        return Fitter(spectrum, np.ones(len(spectrum)))
    in_peaks = (fit.mean - fit.background).clip(min=0)
    if len(peaks) < len(fit.peaks):  # each bin belongs to the nearest peak
        centers = spectrum.offsets.mean(axis=0)
        nearest = np.argmin([abs(centers - peak.position) / peak.width for peak in fit.peaks], 0)
        in_peaks *= np.array([peak in peaks for peak in fit.peaks])[nearest]
    return Fitter(spectrum, fit.mean / (fit.mean + (_SHAPE_TOLERANCE * in_peaks) ** 2))


def fit_best_family(
    fitter: Fitter, families: Iterable[Family], start: Fit, template: FloatArray | None
) -> Fit:
    fits = (fitter.fit(family, start.peaks, template, start=start) for family in families)
    return min(fits, key=compute_cost)


def _descend_orders(fitter: Fitter, fit: Fit, orders: Orders, template: FloatArray | None) -> Fit:
    """Return the polynomial of the least cost, without fitting orders that cannot be it."""

    def fit_order(order: int, start: Fit) -> Fit:
        return fitter.fit(Family(LOG_POLYNOMIAL, order), start.peaks, template, start=start)

    best = fit = fit_order(orders.highest, fit)
    for order in range(orders.highest - 1, orders.lowest - 1, -1):
        fit = fit_order(order, fit)
        best = min(best, fit, key=compute_cost)
        if compute_cost(fit) - ORDER_PENALTY * (order - orders.lowest) > compute_cost(best):
            break
    return best


def _propose_peak(fitter: Fitter, fit: Fit, min_offset: float) -> tuple[Peak, float] | None:
    """Return the further peak with the largest score statistic, and that statistic's square."""
    spectrum, root = fitter.spectrum, np.sqrt(fitter.weights / fit.mean.clip(min=1))
    (low, high), (start, stop) = spectrum.offsets, spectrum.offsets[[0, 1], [0, -1]]
    max_width = min(_MAX_WIDTH, (stop - start) / _MIN_LENGTH_PER_WIDTH)
    grid = np.meshgrid(np.arange(np.ceil(2 * start), 2 * stop) / 2, _START_WIDTHS)
    positions, widths = (values.ravel() for values in grid)
    margins = np.minimum(positions - start, stop - positions) / widths
    is_allowed = (widths <= max_width) & (abs(positions) >= min_offset)
    is_allowed &= (margins >= _MIN_MARGIN) | (abs(positions) < OWN_OFFSET)
    if not is_allowed.any():
        return None
    positions, widths = positions[is_allowed, None], widths[is_allowed, None]
    shapes = (ndtr((high - positions) / widths) - ndtr((low - positions) / widths)) * root
    basis = np.linalg.qr((fit.jacobian[fit.jacobian.any(axis=1)] * root).T)[0]
    shapes -= shapes @ basis @ basis.T
    norms = np.linalg.norm(shapes, axis=1).clip(min=1e-12)
    scores = shapes @ ((spectrum.counts - fit.mean) * root) / norms
    if scores[index := scores.argmax()] <= 0:
        return None
    position, width = positions.item(index), widths.item(index)
    amplitude = min(scores[index] / norms[index], spectrum.counts.sum())
    lowest = max(start + 0.5, min_offset if position > 0 < min_offset else -np.inf)
    highest = min(stop - 0.5, -min_offset if position < 0 < min_offset else np.inf)
    peak = Peak(
        (amplitude, position, width, 0, 0, 2),
        (0, min(lowest, position), _MIN_WIDTH, 0, 0, 2),
        (np.inf, max(highest, position), max_width, 0, 0, 2),
    )
    return peak, scores[index] ** 2


def _add_tails(peak: Peak) -> Peak:
    """Radiation and energy losses make the low tail the larger. Their sum is at most 1."""
    return Peak(
        (*peak.values[:3], 0.1, 0.05, 2),
        (*peak.lower[:3], 0, 0, 1),
        (*peak.upper[:3], 0.75, 0.25, 6),
    )


def _iter_moves(
    fitter: Fitter, fit: Fit, orders: Orders, template: FloatArray | None, min_offset: float
) -> Iterator[Fit]:
    """Yield fits with one more peak, or with tails on one more peak."""
    # A high order may have absorbed much of a peak, so a low one proposes too.
    for order in sorted({fit.family.order, min(orders.lowest + 1, fit.family.order)}):
        base = fitter.fit(Family(LOG_POLYNOMIAL, order), fit.peaks, template, start=fit)
        proposal = _propose_peak(fitter, base, min_offset)
        if proposal and 2 * proposal[1] + compute_cost(fit) - compute_cost(base) > PEAK_PENALTY:
            yield fitter.fit(base.family, (*base.peaks, proposal[0]), template, start=base)
    for index, peak in enumerate(fit.peaks):
        if not peak.has_tails:
            peaks = (*fit.peaks[:index], _add_tails(peak), *fit.peaks[index + 1 :])
            yield fitter.fit(fit.family, peaks, template, start=fit)


def _has_resolved_peaks(spectrum: Spectrum, fit: Fit) -> bool:
    """Overlapping peaks, or too many, could build any shape, such as a spectrum above a cut.

    A peak counts as at least one bin wide, since a narrower one can fill any two adjacent bins.
    One of several that an end of the spectrum cuts off could replace the background there.
    """
    bin_width, (start, stop) = spectrum.length / len(spectrum), spectrum.offsets[[0, 1], [0, -1]]
    margins = [min(p.position - start, stop - p.position) / p.width for p in fit.peaks]
    if len(margins) > 1 and min(margins) < _MIN_MARGIN:
        return False
    shapes = [(peak.position, max(peak.width, bin_width)) for peak in fit.peaks]
    free_bin_count = len(fit.mean) - len(fit.coefficients) - 3 * count_shapes(fit.peaks)
    return free_bin_count >= MIN_FREE_BINS and all(
        abs(position - other_position) > _MIN_SEPARATION * (width + other_width)
        for (position, width), (other_position, other_width) in itertools.combinations(shapes, 2)
    )


def add_peaks(
    spectrum: Spectrum, fit: Fit, orders: Orders, template: FloatArray | None, min_offset: float
) -> tuple[Fitter, Fit]:
    """Add peaks and tails to `fit`, one at a time, while that lowers the cost."""
    for move in range(_MAX_MOVES + 1):
        fitter = create_fitter(spectrum, fit, fit.peaks)
        fit = _descend_orders(fitter, fit, orders, template)
        moves = _iter_moves(fitter, fit, orders, template, min_offset) if move < _MAX_MOVES else ()
        candidates = [_descend_orders(fitter, start, orders, template) for start in moves]
        resolved = filter(partial(_has_resolved_peaks, spectrum), candidates)
        best = min(resolved, key=compute_cost, default=fit)
        min_gain = _MIN_GAIN_FRACTION * max(fit.deviance - 2 * len(spectrum), 0)
        if compute_cost(best) >= compute_cost(fit) - min_gain:
            break
        fit = best
    return fitter, fit


def compute_chi_square(fitter: Fitter, fit: Fit) -> tuple[float, int]:
    """Return Pearson's statistic and its degrees of freedom, in bins with enough events."""
    spectrum = fitter.spectrum
    shares = (fit.mean / _MIN_GROUP_COUNT).clip(max=1)
    groups = (np.cumsum(shares) - shares / 2).astype(int).clip(max=max(int(shares.sum()) - 1, 0))
    residuals = np.bincount(groups, spectrum.counts - fit.mean)
    variances = np.bincount(groups, fit.mean / fitter.weights)
    is_used = variances > 0
    freedom = max(int(is_used.sum() - fit.jacobian.any(axis=1).sum()), 1)
    return float((residuals[is_used] ** 2 / variances[is_used]).sum()), freedom


@dataclass(frozen=True)
class Description:
    """The best fit of one range, and how well it describes the counts."""

    fitter: Fitter
    fit: Fit
    orders: Orders
    misfit: float  # the deviance beyond that which a good fit can have
    edge_position: float  # the offset of an edge that causes the misfit, or NaN

    @property
    def neighbours(self) -> list[Peak]:
        return [peak for peak in self.fit.peaks if abs(peak.position) >= OWN_OFFSET]


def _test_concavity(fitter: Fitter, fit: Fit) -> float:
    """Return the largest significance with which the background bends more than a smooth one."""
    spectrum = fitter.spectrum
    (low, high), step = spectrum.mass_range, spectrum.resolution
    masses = np.arange(low + step, high - step, step / 2) + step * np.array([[-1], [0], [1]])
    design = build_design(fit.family, masses, (low, high))
    gradients = 2 * design[1] - design[0] - design[2]
    factor = fitter.factorize_covariance(fit)[:, : fit.family.order]
    errors = np.linalg.norm(gradients @ factor.T, axis=1).clip(min=_MIN_CONCAVITY_ERROR)
    return float(np.max((gradients @ fit.coefficients - _MAX_CONCAVITY) / errors, initial=0))


def has_smooth_sidebands(spectrum: Spectrum, orders: Orders) -> bool:
    """Test quickly, with a nearly free shape at the hypothesis, whether a description can fit."""
    fitter = create_fitter(spectrum)
    shapes = np.diff(ndtr((spectrum.offsets - _FREE_POSITIONS) / _FREE_WIDTHS), axis=1)[:, 0]
    fit = fitter.fit(Family(LOG_POLYNOMIAL, orders.highest), template=shapes)
    value, freedom = compute_chi_square(fitter, fit)
    return bool(chdtrc(freedom, value) > MIN_FIT_PVALUE / 10)


def fit_description(
    spectrum: Spectrum, template: FloatArray, orders: Orders, min_offset: float
) -> Description:
    """Describe `spectrum` with peaks at least `min_offset` from the hypothesis."""
    first_family = Family(LOG_POLYNOMIAL, min(orders.lowest + 1, orders.highest))
    start = create_fitter(spectrum).fit(first_family, template=template)
    fitter, fit = add_peaks(spectrum, start, orders, template, min_offset)
    families = list_families(max(fit.family.order - 2, orders.lowest), fit.family.order)
    fit = fit_best_family(fitter, families, fit, template)
    highest, beyond = (
        fitter.fit(Family(LOG_POLYNOMIAL, orders.highest + extra), fit.peaks, template, start=fit)
        for extra in (0, 2)
    )
    gain = max(min(fit.deviance, highest.deviance) - beyond.deviance, 0)
    chi_square, freedom = compute_chi_square(fitter, fit)
    tests = (chi_square, freedom), (gain, 2), (_test_concavity(fitter, fit) ** 2, 1)
    misfit = max(value - chdtri(freedom, MIN_FIT_PVALUE) for value, freedom in tests)
    misfit = max(float(misfit), 0.0)
    if misfit > MAX_MISFIT:
        return Description(fitter, fit, orders, misfit, np.nan)

    # An edge has as many parameters as a peak, and its cost counts only its height.
    max_cost = compute_cost(fit) - PEAK_PENALTY + ORDER_PENALTY
    own_peaks = tuple(peak for peak in fit.peaks if abs(peak.position) < OWN_OFFSET)
    edge_offset, costs = 0 if min_offset else EDGE_OFFSET, (max_cost - MAX_MISFIT, max_cost)
    for peaks in dict.fromkeys([own_peaks, fit.peaks, ()]):
        cost, position = fit_best_edge(fitter, fit, orders, peaks, template, edge_offset, costs)
        if cost < max_cost:
            return Description(fitter, fit, orders, max(max_cost - cost, misfit), position)
    return Description(fitter, fit, orders, misfit, np.nan)
