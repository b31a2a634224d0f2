"""The model of a spectrum around one hypothesis, and the inference from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri

from kitchensink.stats.poisson import FloatArray, compute_deviance
from kitchensink.stats.spectra.description import (
    MAX_MISFIT,
    MIN_FIT_PVALUE,
    Description,
    add_peaks,
    create_fitter,
    fit_best_family,
)
from kitchensink.stats.spectra.edges import fit_best_edge, fit_monotonic_efficiency
from kitchensink.stats.spectra.families import LOG_POLYNOMIAL, Family, list_families
from kitchensink.stats.spectra.fitting import (
    ORDER_PENALTY,
    OWN_OFFSET,
    PEAK_PENALTY,
    Fit,
    Fitter,
    Peak,
    compute_cost,
)
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.stats.spectra.likelihood import AMPLITUDE, PEAK_SIZE, POSITION, WIDTH
from kitchensink.stats.spectra.peak_shape import measure_peak

_PROFILE_PENALTY = 1.0  # of a coefficient in the discrete profiling (arXiv:1408.6865)
_MAX_PEAK_SHARE = 0.5  # of a bin, above which it belongs to a peak
_SHAPE_STEP = 0.01
_MISFIT_MODES = 2  # a misfit is taken to be shared by this many shapes, of which one is the signal
MAX_ERROR_SCALE = (1 + MAX_MISFIT / _MISFIT_MODES) ** 0.5  # of a fit that still counts as good
_MAX_SMOOTH_ORDER = 5  # a background that needs more coefficients has an unresolved edge
_MAX_EDGE_OFFSET = 3.0  # of an edge whose shoulder can be the excess


class PeakEstimate(NamedTuple):
    """A fitted peak. `mass` and `width` are those of `measure_peak`, in the unit of the mass."""

    mass: float
    mass_error: float
    width: float
    width_error: float
    event_count: float
    event_count_error: float


def _confine_neighbour(peak: Peak) -> Peak:
    """Keep a neighbour near its fitted shape, so that it cannot move to the hypothesis."""
    _, position, width, *tails = peak.values
    lower = (0, position - width / 2, width / 1.5, *tails)
    upper = (np.inf, position + width / 2, width * 1.5, *tails)
    return Peak(peak.values, lower, upper)


@dataclass(frozen=True)
class SpectrumModel:
    """A signal template, on a background of profiled smooth families and neighbouring peaks.

    The families have up to `spare_order` coefficients more than the description needs. If the
    range is shortened, `parent` is the model of all bins.
    """

    description: Description
    template: FloatArray  # the fraction of the signal in each bin
    spare_order: int = 1
    parent: SpectrumModel | None = None

    @property
    def spectrum(self) -> Spectrum:
        return self.description.fitter.spectrum

    @property
    def error_scale(self) -> float:
        """The signal's error with the spurious signal of a poor fit, over the error without."""
        return float(np.sqrt(1 + self.description.misfit / _MISFIT_MODES))

    @cached_property
    def fitter(self) -> Fitter:
        return create_fitter(self.spectrum, self.description.fit, self.description.neighbours)

    @cached_property
    def families(self) -> list[Family]:
        """By increasing order."""
        order = self.description.fit.family.order
        return sorted(list_families(order, order + self.spare_order), key=lambda f: f.order)

    def _profile(
        self, families: list[Family], peaks: list[Peak], signal_count: float | None
    ) -> tuple[float, Fit]:
        start = self.description.fit
        fits = [self.fitter.fit(f, peaks, self.template, signal_count, start) for f in families]
        costs = [fit.deviance + _PROFILE_PENALTY * fit.family.order for fit in fits]
        return min(costs), fits[int(np.argmin(costs))]

    def profile_families(self, signal_count: float | None) -> tuple[float, Fit]:
        """Return the smallest penalised deviance and its fit. None frees the signal."""
        peaks = list(map(_confine_neighbour, self.description.neighbours))
        return self._profile(self.families, peaks, signal_count)

    @cached_property
    def best_fit(self) -> tuple[float, Fit]:
        return self.profile_families(None)

    def compute_significance(self) -> float:
        """Return the signed root of the profile likelihood ratio against no signal."""
        minimum, count = self.best_fit[0], self.best_fit[1].signal_count
        root = np.sqrt(max(self.profile_families(0.0)[0] - minimum, 0))
        # Half an event less, as a continuity correction for a peak of a few events.
        continuity = 1 - 0.5 / max(abs(count), 0.5)
        return float(np.sign(count) * root * continuity / self.error_scale)

    def estimate_statistical_error(self) -> float:
        """Estimate the error of a small signal, for the most flexible of the families."""
        peaks = list(map(_confine_neighbour, self.description.neighbours))
        family = Family(LOG_POLYNOMIAL, self.families[-1].order)
        fit = self.fitter.fit(family, peaks, self.template, start=self.description.fit)
        error = float(self.fitter.estimate_errors(fit)[family.order])
        return 1 / self.spectrum.length if np.isnan(error) else error  # a template may be empty

    def _find_rise(
        self, profile: Callable[[float | None], tuple[float, Fit]], deviations: float
    ) -> float:
        minimum, fit = profile(None)
        count = fit.signal_count
        error = max(np.nan_to_num(self.fitter.estimate_errors(fit)[len(fit.coefficients)]), 1.0)
        for _ in range(3):
            rise = profile(count + deviations * error)[0] - minimum
            error *= float(np.clip(deviations / np.sqrt(max(rise, 1e-9)), 0.5, 2))
        return error

    def estimate_signal_error(self, deviations: float) -> float:
        """Return the distance at which the profile rises by `deviations`^2, over `deviations`."""
        return self._find_rise(self.profile_families, deviations) * self.error_scale

    def compute_error_ratio(self) -> float:
        """Return the signal's error over that with one flexible family and fixed other peaks."""
        families = [Family(LOG_POLYNOMIAL, self.families[-1].order)]
        peaks = [peak.fix_shape() for peak in self.best_fit[1].peaks]
        error = self._find_rise(partial(self._profile, families, peaks), 2.0)
        return self.estimate_signal_error(2.0) / error

    def replace_error_scale(self, scale: float) -> Self:
        misfit = _MISFIT_MODES * (scale**2 - 1)
        return replace(self, description=replace(self.description, misfit=misfit))

    @cached_property
    def peak_fit(self) -> tuple[Fitter, Fit, int]:
        """The description with a peak of free shape for the template, and that peak's index."""
        description, (start, stop) = self.description, self.spectrum.offsets[[0, 1], [0, -1]]
        fit, max_width = description.fit, min((stop - start) / 4, 4.0)
        starts = [fit] if fit.peaks else []
        for position, width in ((0, 1), (0, 0.4), (-1, 1), (1, 1), (0, max_width / 1.5)):
            own = Peak(
                (max(self.best_fit[1].signal_count, 1), position, width, 0, 0, 2),
                (0, -OWN_OFFSET - 1, 0.1, 0, 0, 2),
                (np.inf, OWN_OFFSET + 1, max(max_width, 1), 0, 0, 2),
            )
            peaks = (own, *description.neighbours)
            starts.append(description.fitter.fit(fit.family, peaks, start=fit))
        fit = min(
            (fit_best_family(description.fitter, [fit.family], start, None) for start in starts),
            key=lambda fit: fit.deviance + 4 * len(fit.peaks),
        )
        fitter, fit = add_peaks(self.spectrum, fit, description.orders, None, 0.0)
        fit = fit_best_family(fitter, list_families(*description.orders), fit, None)
        shares = [
            peak.amplitude * peak.integrate_core(self.spectrum.offsets) @ self.template
            for peak in fit.peaks
        ]
        return fitter, fit, int(np.argmax(shares))

    def estimate_peak(self) -> PeakEstimate:
        """Fit the mass, the width and the yield of the excess at the hypothesis."""
        fitter, fit, index = self.peak_fit
        order = min(fit.family.order + 1, self.description.orders.highest)
        fit = fitter.fit(fit.family._replace(order=order), fit.peaks, start=fit)
        first = len(fit.coefficients) + PEAK_SIZE * index
        factor = fitter.factorize_covariance(fit)[:, first : first + PEAK_SIZE] * self.error_scale
        values, steps = np.array(fit.peaks[index].values), _SHAPE_STEP * np.eye(PEAK_SIZE)
        shape = measure_peak(values)
        gradients = np.array([measure_peak(values + step) - shape for step in steps]) / _SHAPE_STEP
        errors = np.linalg.norm(factor @ gradients, axis=0)
        errors[~factor[:, [POSITION, WIDTH]].any(axis=0)] = np.nan  # at a bound
        (mass, width), (mass_error, width_error) = (
            np.array([shape, errors]) * self.spectrum.resolution
        )
        count_error = float(np.linalg.norm(factor[:, AMPLITUDE]))
        mass += self.spectrum.center
        return PeakEstimate(mass, mass_error, width, width_error, values[AMPLITUDE], count_error)

    def _compare_peak_with_trend(self, fit: Fit, others: tuple[Peak, ...]) -> float:
        """Compare with any monotonic efficiency. The bins of other peaks are left out."""
        in_others = sum(p.amplitude * p.integrate_core(self.spectrum.offsets) for p in others)
        is_used = in_others < _MAX_PEAK_SHARE * fit.mean
        spectrum = self.spectrum.take(is_used)
        trend_deviance, level_count = fit_monotonic_efficiency(spectrum)
        extra_count = level_count - int(fit.jacobian.any(axis=1).sum())
        peak_deviance = compute_deviance(spectrum.counts, fit.mean[is_used])
        return trend_deviance + _PROFILE_PENALTY * extra_count - peak_deviance

    def _compare_description_with_edge(self) -> float:
        """Return the extra cost of one edge near the hypothesis. Infinite if it fits poorly."""
        fit, orders = self.description.fit, self.description.orders
        start = fit._replace(family=Family(LOG_POLYNOMIAL, orders.highest))
        cost, position = fit_best_edge(create_fitter(self.spectrum), start, orders, ())
        max_cost = chdtri(len(self.spectrum), MIN_FIT_PVALUE) + ORDER_PENALTY * orders.highest
        is_valid = cost < max_cost and abs(position) < _MAX_EDGE_OFFSET
        return cost + PEAK_PENALTY - compute_cost(fit) if is_valid else np.inf

    def compare_peak_with_edge(self) -> float:
        """Return by how much the cost of the best edge exceeds that of the fitted peak."""
        _, start, index = self.peak_fit
        # The tolerance for the peak's own shape would hide that it is not one.
        fitter = create_fitter(self.spectrum, start, start.peaks[:index] + start.peaks[index + 1 :])
        peak_fit = fitter.fit(start.family, start.peaks, start=start)
        others = peak_fit.peaks[:index] + peak_fit.peaks[index + 1 :]
        edge_cost = min(
            fit_best_edge(fitter, peak_fit, self.description.orders, peaks)[0]
            for peaks in dict.fromkeys([(), others])
        )
        # An edge has as many parameters as a peak, and `edge_cost` counts only its height.
        preference = edge_cost - ORDER_PENALTY + PEAK_PENALTY - compute_cost(peak_fit)
        order = min(peak_fit.family.order, self.description.fit.family.order)
        preference -= PEAK_PENALTY * (order > _MAX_SMOOTH_ORDER)
        if self.parent:  # a range that ends on an edge's shoulder shows half of a peak
            in_parent = self.parent._compare_description_with_edge() + PEAK_PENALTY
            # If it ends that near, an edge is known to be there, and its height is not penalised.
            is_near = abs(self.spectrum.offsets[[0, 1], [0, -1]]).min() <= _MAX_EDGE_OFFSET
            preference = min(preference - ORDER_PENALTY * is_near, in_parent)
        if not self.spectrum.is_efficiency:
            return preference
        # A step against an efficiency's slope makes a maximum, like a peak with a low tail.
        return min(self._compare_peak_with_trend(peak_fit, others), preference + PEAK_PENALTY)
