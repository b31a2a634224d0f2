"""A histogram of masses around one hypothesis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.binned_masses import BinnedMasses, Interval, Masses, count_below


def is_in_intervals(mass: FloatArray, intervals: Sequence[Interval]) -> NDArray[np.bool]:
    is_inside = np.zeros(len(mass), dtype=bool)
    for low, high in intervals:
        is_inside |= (mass >= low) & (mass < high)
    return is_inside


def align_edges(edges: FloatArray, masses: Masses) -> FloatArray:
    """Move each edge that lies between two repeated masses to their midpoint.

    A bin then has the width that its rounded masses stand for. An edge at the first or the last
    mass moves outwards by as much. For a histogram, each edge moves to the nearest of its own.

    >>> align_edges(np.array([1.0, 1.2, 2.9, 3.0]), np.repeat([1.0, 2.0, 3.0], 2)).tolist()
    [0.5, 1.5, 2.5, 3.5]
    """
    if isinstance(masses, BinnedMasses):
        return np.unique(masses.snap_edges(edges))
    mass, last = masses, len(masses) - 1
    indices = mass.searchsorted(edges)
    is_first, is_last = edges == mass[0], edges == mass[-1]
    indices[is_first] = mass.searchsorted(mass[0], "right")
    below, lower, upper, above = (mass[(indices + i).clip(0, last)] for i in (-2, -1, 0, 1))
    is_rounded = (below == lower) & (upper == above) & (indices > 1) & (indices < last)
    shifts = np.select([is_first, is_last], [lower - upper, upper - lower])
    edges = np.where(is_last, np.nextafter(edges, np.inf), edges)
    return np.unique(np.where(is_rounded, (lower + upper) / 2 + shifts, edges))


@dataclass(frozen=True)
class Spectrum:
    """Counts in increasing bins, between which there may be gaps.

    The background is `exposure` times a smooth function. So `exposure` is a bin's width, its share
    of a known shape, or its count before a selection, and then that function is an efficiency.
    An *offset* is a distance from `center` in units of `resolution`.
    """

    center: float
    resolution: float
    low: FloatArray
    high: FloatArray
    counts: FloatArray
    exposure: FloatArray
    is_efficiency: bool = False

    @classmethod
    def from_edges(
        cls, center: float, resolution: float, edges: FloatArray, masses: Masses
    ) -> Self:
        counts = np.diff(count_below(masses, edges))
        return cls(center, resolution, edges[:-1], edges[1:], counts, np.diff(edges))

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def offsets(self) -> FloatArray:
        """[lower or upper edge, bin]."""
        return (np.array([self.low, self.high]) - self.center) / self.resolution

    @property
    def bin_centers(self) -> FloatArray:
        return (self.low + self.high) / 2

    @property
    def mass_range(self) -> Interval:
        return float(self.low[0]), float(self.high[-1])

    @property
    def length(self) -> float:
        """The sum of the bins' widths, in resolutions."""
        return float((self.high - self.low).sum() / self.resolution)

    def take(self, bins: NDArray[np.bool | np.intp] | slice) -> Self:
        arrays = {name: getattr(self, name)[bins] for name in ("low", "high", "counts", "exposure")}
        return replace(self, **arrays)

    def remove_intervals(self, intervals: Sequence[Interval]) -> Self:
        """Drop the bins whose centers are in `intervals`."""
        return self.take(~is_in_intervals(self.bin_centers, intervals))

    def contains_mass(self, mass: FloatArray) -> NDArray[np.bool]:
        bins = np.searchsorted(self.low, mass, "right") - 1
        return (bins >= 0) & (mass < self.high[bins])

    def count_masses(self, mass: FloatArray, weights: FloatArray | None = None) -> FloatArray:
        """Histogram other masses in these bins."""
        is_inside = self.contains_mass(mass)
        bins = np.searchsorted(self.low, mass[is_inside], "right") - 1
        weights = None if weights is None else weights[is_inside]
        return np.bincount(bins, weights, len(self)).astype(float)
