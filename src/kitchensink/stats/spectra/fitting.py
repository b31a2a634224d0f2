"""One fit of a spectrum with a given background family, signal template and peaks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.families import Family, build_design, place_nodes
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.stats.spectra.likelihood import PEAK_SIZE, maximize_likelihood

OWN_OFFSET = 1.5  # a peak nearer to the hypothesis is the tested signal, and not a neighbour
# A choice between fits minimises the deviance plus these penalties.
ORDER_PENALTY, PEAK_PENALTY = 3.0, 13.0  # for a coefficient; for a peak, or for a peak's tails


class Orders(NamedTuple):
    """The range of the number of background coefficients."""

    lowest: int
    highest: int


class Peak(NamedTuple):
    """The parameters of a peak and their bounds. Its position and width are offsets."""

    values: tuple[float, ...]  # in the order of likelihood.AMPLITUDE to TAIL_LENGTH
    lower: tuple[float, ...]
    upper: tuple[float, ...]

    @property
    def amplitude(self) -> float:
        return self.values[0]

    @property
    def position(self) -> float:
        return self.values[1]

    @property
    def width(self) -> float:
        return self.values[2]

    @property
    def has_tails(self) -> bool:
        return self.upper[3] > 0

    def fix_shape(self) -> Peak:
        return Peak(self.values, (0, *self.values[1:]), (np.inf, *self.values[1:]))

    def integrate_core(self, offsets: FloatArray) -> FloatArray:
        """Return the Gaussian's fraction in each of the bins `offsets[edge, bin]`."""
        return np.diff(ndtr((offsets - self.position) / self.width), axis=0)[0]


class Fit(NamedTuple):
    family: Family
    deviance: float
    coefficients: FloatArray
    signal_count: float  # the template's amplitude
    peaks: tuple[Peak, ...]
    background: FloatArray  # the smooth part
    mean: FloatArray  # with the template and the peaks
    jacobian: FloatArray  # [parameter, bin], and 0 for a parameter at a bound


def count_shapes(peaks: Sequence[Peak]) -> int:
    """Count the peaks, and again those that have tails."""
    return sum(1 + (peak.values[3] + peak.values[4] > 0) for peak in peaks)


def compute_cost(fit: Fit) -> float:
    """Return the deviance with the penalties."""
    penalty = ORDER_PENALTY * len(fit.coefficients) + PEAK_PENALTY * count_shapes(fit.peaks)
    return fit.deviance + penalty


@dataclass(frozen=True)
class Fitter:
    """Fits one spectrum. Each bin's log likelihood is multiplied by its entry in `weights`."""

    spectrum: Spectrum
    weights: FloatArray
    _designs: dict[Family, FloatArray] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _bins(self) -> FloatArray:
        spectrum = self.spectrum
        return np.array([*spectrum.offsets, spectrum.counts, spectrum.exposure, self.weights])

    def _get_design(self, family: Family) -> FloatArray:
        if family not in self._designs:
            nodes = place_nodes(self.spectrum.low, self.spectrum.high)
            self._designs[family] = build_design(family, nodes, self.spectrum.mass_range)
        return self._designs[family]

    def fit(
        self,
        family: Family,
        peaks: Sequence[Peak] = (),
        template: FloatArray | None = None,
        signal_count: float | None = None,
        start: Fit | None = None,
        extra_terms: FloatArray | None = None,
    ) -> Fit:
        """Fit the background, the `peaks` and, unless `signal_count` fixes it, the `template`.

        Further rows of a `template[row, bin]` are free. `extra_terms[node, bin, term]` are added
        to the log density, with free coefficients.
        """
        design, bin_count = self._get_design(family), len(self.spectrum)
        if extra_terms is not None:
            design = np.concatenate([design, extra_terms], axis=2)
        templates = np.empty((0, bin_count)) if template is None else np.atleast_2d(template)
        first_peak = (order := design.shape[2]) + len(templates)
        values, lower, upper = [0.0] * first_peak, [-np.inf] * first_peak, [np.inf] * first_peak
        if signal_count is not None:
            values[order] = lower[order] = upper[order] = signal_count
        elif start and len(templates):
            values[order] = max(start.signal_count, 0.0)
        # A peak minus the template could take any shape.
        if len(templates) and any(abs(peak.position) < OWN_OFFSET for peak in peaks):
            lower[order] = max(lower[order], 0.0)
        for peak in peaks:
            values += peak.values
            lower += peak.lower
            upper += peak.upper
        fitted, means = np.array(values, dtype=float), np.empty((2, bin_count))
        counts = self.spectrum.counts
        # A polynomial that starts far below the counts of a sparse tail does not recover.
        means[0] = np.maximum(start.background, 0.02 + 0.01 * counts) if start else counts + 0.5
        jacobian = np.zeros((len(values), bin_count))
        deviance = maximize_likelihood(
            self._bins,
            design,
            templates,
            fitted,
            np.array([lower, upper], dtype=float),
            means,
            jacobian,
        )
        peak_values = fitted[first_peak:].reshape(-1, PEAK_SIZE).tolist()
        return Fit(
            family,
            deviance,
            fitted[:order],
            0.0 if template is None else float(fitted[order]),
            tuple(
                Peak(tuple(v), p.lower, p.upper) for p, v in zip(peaks, peak_values, strict=True)
            ),
            means[0],
            means[1],
            jacobian,
        )

    def factorize_covariance(self, fit: Fit) -> FloatArray:
        """Return F[bin, parameter], for which F.T @ F is the inverse of the Fisher information."""
        scaled = fit.jacobian * np.sqrt(self.weights / fit.mean.clip(min=1e-4))
        norms = np.linalg.norm(scaled, axis=1).clip(min=1e-100)
        return np.linalg.pinv(scaled / norms[:, None], rtol=1e-9) / norms * fit.jacobian.any(axis=1)

    def estimate_errors(self, fit: Fit) -> FloatArray:
        """Return each parameter's error, and NaN for one at a bound."""
        errors = np.linalg.norm(self.factorize_covariance(fit), axis=0)
        return np.where(errors > 0, errors, np.nan)

    def evaluate_mean(self, fit: Fit, bins: Spectrum) -> FloatArray:
        """Return the background and the peaks' cores in other `bins`, such as those of a gap."""
        design = build_design(
            fit.family, place_nodes(bins.low, bins.high), self.spectrum.mass_range
        )
        background = bins.exposure * np.exp((design @ fit.coefficients).clip(-100, 100)).mean(
            axis=0
        )
        return background + sum(p.amplitude * p.integrate_core(bins.offsets) for p in fit.peaks)
