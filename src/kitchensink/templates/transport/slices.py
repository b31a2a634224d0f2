"""Mass slices of the spectrum, and the weights that interpolate them to the signal region."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

_MAX_SLICES = 12
_MIN_SLICE_EVENTS = 1500
_MIN_PARABOLA_SLICES = 5  # fewer slices are fitted by a straight line
_MIN_FIT_PVALUE = 1e-3  # of the worst feature, after the Bonferroni correction
# The assumed deviation of a standardised moment from a parabola, per |log(m / m0)| ** 3.
_CUBIC_COEFFICIENT = 1.0


@dataclass(frozen=True)
class MassSlices:
    """Consecutive ranges of events that are sorted by mass. None crosses the signal region."""

    bounds: NDArray[np.intp]  # the first event of each slice, and the event count
    design: NDArray[np.float64]  # [slice, power]: the mean of log(m / m0) ** power
    region_design: NDArray[np.float64]  # [power]: the same for the signal region, centred at m0
    errors: NDArray[np.float64]  # [slice]: of a standardised moment, including the cubic term

    @property
    def ranges(self) -> list[slice]:
        return [slice(*pair) for pair in pairwise(self.bounds)]

    @classmethod
    def from_masses(
        cls, sorted_mass: NDArray[np.floating], region_mass: NDArray[np.floating]
    ) -> MassSlices:
        """Split each side of `region_mass` into slices of equal event count."""
        center = np.log(region_mass).mean()
        offsets, region_offsets = np.log(sorted_mass) - center, np.log(region_mass) - center
        event_count, lower_count = len(offsets), int(np.searchsorted(offsets, 0))
        slice_events = max(event_count / _MAX_SLICES, _MIN_SLICE_EVENTS)
        side_bounds = [
            np.linspace(start, stop, 1 + max(round((stop - start) / slice_events), 1))
            for start, stop in ((0, lower_count), (lower_count, event_count))
        ]
        bounds = np.unique(np.concatenate(side_bounds).astype(np.intp))
        counts, powers = np.diff(bounds), np.arange(3)
        design = np.add.reduceat(offsets[:, None] ** powers, bounds[:-1]) / counts[:, None]
        cubic_terms = np.add.reduceat(np.abs(offsets) ** 3, bounds[:-1]) / counts
        errors = np.sqrt(1 / counts + (_CUBIC_COEFFICIENT * cubic_terms) ** 2)
        return cls(bounds, design, (region_offsets[:, None] ** powers).mean(axis=0), errors)

    def _get_scaled_design(self, fitted: range) -> NDArray[np.float64]:
        power_count = min(len(fitted), 3 if len(fitted) >= _MIN_PARABOLA_SLICES else 2)
        return self.design[fitted, :power_count] / self.errors[fitted, None]

    def _compute_misfit(self, moments: NDArray[np.float64], fitted: range) -> float:
        """Compute the largest chi-square of the polynomial fits, over its critical value."""
        design, values = self._get_scaled_design(fitted), (moments / self.errors).T[fitted]
        if (degrees_of_freedom := len(fitted) - design.shape[1]) == 0:
            return 0
        residuals = values - design @ np.linalg.lstsq(design, values)[0]
        critical_value = chdtri(degrees_of_freedom, _MIN_FIT_PVALUE / len(moments))
        return np.square(residuals).sum(axis=0).max() / critical_value

    def compute_interpolation_weights(self, moments: NDArray[np.float64]) -> NDArray[np.float64]:
        """Find the weights [slice] of least variance that are exact for a polynomial in log mass.

        `moments[moment, slice]` are means of quantities of unit variance. The outermost slices get
        weight 0 until the polynomial describes all of them, which excludes a trigger threshold.
        """
        fitted, offsets = range(len(self.errors)), self.design[:, 1]
        while self._compute_misfit(moments, fitted) > 1:
            candidates = [fitted[1:]] if offsets[fitted[1]] < 0 else []
            candidates += [fitted[:-1]] if offsets[fitted[-2]] >= 0 else []
            fitted = min(candidates, key=lambda other: self._compute_misfit(moments, other))
        design, weights = self._get_scaled_design(fitted), np.zeros(len(self.errors))
        weights[fitted] = np.linalg.lstsq(design.T, self.region_design[: design.shape[1]])[0]
        return weights / self.errors
