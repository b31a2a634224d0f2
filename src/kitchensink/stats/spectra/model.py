"""The model of a spectrum around one hypothesis, and the inference from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.description import (
    OWN_OFFSET,
    Description,
    add_peaks,
    create_fitter,
    fit_best_family,
)
from kitchensink.stats.spectra.families import LOG_POLYNOMIAL, Family, list_families
from kitchensink.stats.spectra.fitting import ORDER_PENALTY, PEAK_PENALTY, Fit, Fitter, Orders, Peak, compute_cost, count_shapes
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.stats.spectra.likelihood import PEAK_SIZE
from kitchensink.stats.spectra.edges import fit_best_edge

_PROFILE_PENALTY = 1.0  # of a coefficient in the discrete profiling (arXiv:1408.6865)
_MISFIT_MODES = 2  # a misfit is taken to be shared by this many shapes, of which one is the signal


class PeakEstimate(NamedTuple):
    """A fitted peak. `width` is the standard deviation of its core, in the unit of the mass."""

    mass: float
    mass_error: float
    width: float
    width_error: float
    count: float
    count_error: float


def _confine_neighbour(peak: Peak) -> Peak:
    """Keep a neighbour near its fitted shape, so that it cannot move to the hypothesis."""
    _, position, width, *tails = peak.values
    lower = (0, position - width / 2, width / 1.5, *tails)
    upper = (np.inf, position + width / 2, width * 1.5, *tails)
    return Peak(peak.values, lower, upper)


@dataclass(frozen=True)
class SpectrumModel:
    """A signal template, on a background of profiled smooth families and neighbouring peaks.

    The families have up to one coefficient more than the description needs.
    """

    description: Description
    template: FloatArray  # the fraction of the signal in each bin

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
        order = self.description.fit.family.order
        return list_families(order, order + 1)

    def profile_families(self, signal_count: float | None) -> tuple[float, Fit]:
        """Return the smallest penalised deviance and its fit. None frees the signal."""
        start = self.description.fit
        peaks = list(map(_confine_neighbour, self.description.neighbours))
        fits = [
            self.fitter.fit(family, peaks, self.template, signal_count, start)
            for family in self.families
        ]
        costs = [fit.deviance + _PROFILE_PENALTY * fit.family.order for fit in fits]
        return min(costs), fits[int(np.argmin(costs))]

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
        family = Family(LOG_POLYNOMIAL, self.description.fit.family.order + 1)
        fit = self.fitter.fit(family, peaks, self.template, start=self.description.fit)
        return float(self.fitter.estimate_errors(fit)[family.order])

    def estimate_signal_error(self, deviations: float = 2.0) -> float:
        """Return the distance at which the profile rises by `deviations`^2, over `deviations`."""
        minimum, fit = self.best_fit
        error = float(self.fitter.estimate_errors(fit)[len(fit.coefficients)])
        for _ in range(3):
            rise = self.profile_families(fit.signal_count + deviations * error)[0] - minimum
            error *= float(np.clip(deviations / np.sqrt(max(rise, 1e-9)), 0.5, 2))
        return error * self.error_scale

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
        fit = fitter.fit(fit.family._replace(order=fit.family.order + 1), fit.peaks, start=fit)
        first = len(fit.coefficients) + PEAK_SIZE * index
        errors = fitter.estimate_errors(fit)[first:] * self.error_scale
        peak, resolution = fit.peaks[index], self.spectrum.resolution
        mass = self.spectrum.center + peak.position * resolution
        lengths = np.array([errors[1], peak.width, errors[2]]) * resolution
        return PeakEstimate(mass, *lengths.tolist(), peak.amplitude, float(errors[0]))

    def compare_peak_with_edge(self) -> float:
        """Return by how much the cost of the best edge exceeds that of the peak that it replaces."""
        _, start, index = self.peak_fit
        # The tolerance for the peak's own shape would hide that it is not one.
        fitter = create_fitter(self.spectrum, start, start.peaks[:index] + start.peaks[index + 1 :])
        peak_fit = fitter.fit(start.family, start.peaks, start=start)
        others = peak_fit.peaks[:index] + peak_fit.peaks[index + 1 :]
        lowest, highest = self.description.orders

        def fit_edge(peaks: tuple[Peak, ...]) -> float:
            """With more coefficients than the peak's fit has, an edge can take any shape."""
            spare_count = 2 * (count_shapes(peak_fit.peaks) - count_shapes(peaks) - 1)
            orders = Orders(lowest, min(highest, peak_fit.family.order + spare_count))
            return fit_best_edge(fitter, peak_fit, orders, peaks)[0]

        edge_cost = min(map(fit_edge, dict.fromkeys([(), others])))
        # An edge has as many parameters as a peak, and `edge_cost` counts only its height.
        return edge_cost - ORDER_PENALTY + PEAK_PENALTY - compute_cost(peak_fit)
