"""Masses that are known only as counts in bins, and operations on either form of masses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kitchensink.stats.poisson import FloatArray

type Interval = tuple[float, float]


@dataclass(frozen=True)
class BinnedMasses:
    """`counts` between consecutive `edges`. Nothing is known about the bins in `gaps`."""

    edges: FloatArray
    counts: FloatArray
    gaps: Sequence[Interval] = ()

    @classmethod
    def from_bins(cls, low: FloatArray, high: FloatArray, counts: FloatArray) -> Self:
        """The bins are increasing, and do not overlap."""
        edges, is_gap = np.union1d(low, high), high[:-1] < low[1:]
        filled = np.zeros(len(edges) - 1)
        filled[edges.searchsorted(low)] = counts
        return cls(edges, filled, list(zip(high[:-1][is_gap], low[1:][is_gap], strict=True)))

    @classmethod
    def from_sum(cls, parts: Sequence[BinnedMasses]) -> Self:
        """Add histograms, between those edges that split no bin of any."""
        edges = np.unique(np.concatenate([part.edges for part in parts]))
        for part in parts:
            is_outside = (edges < part.edges[0]) | (edges > part.edges[-1])
            edges = edges[is_outside | np.isin(edges, part.edges)]
        counts = np.sum([np.diff(count_below(part, edges)) for part in parts], axis=0)
        return cls(edges, counts, [gap for part in parts for gap in part.gaps])

    @cached_property
    def cumulative_counts(self) -> FloatArray:
        return np.cumulative_sum(self.counts, include_initial=True)

    def snap_edges(self, edges: FloatArray) -> FloatArray:
        """Replace each of `edges` by the nearest edge of a bin."""
        return self.edges[np.searchsorted((self.edges[:-1] + self.edges[1:]) / 2, edges)]

    def widen_interval(self, interval: Interval) -> Interval:
        """Extend `interval` over the bins that it overlaps."""
        low, high = interval
        lower, upper = self.edges[self.edges <= low], self.edges[self.edges >= high]
        return float(lower[-1] if len(lower) else low), float(upper[0] if len(upper) else high)

    def narrow_interval(self, interval: Interval) -> Interval:
        """Reduce `interval` to the bins that it contains. It is empty without any."""
        inner = self.edges[(self.edges >= interval[0]) & (self.edges <= interval[1])]
        return (float(inner[0]), float(inner[-1])) if len(inner) else (interval[0], interval[0])


type Masses = FloatArray | BinnedMasses  # an array is sorted


def count_below(masses: Masses, bounds: ArrayLike) -> FloatArray:
    """Count the masses below each of `bounds`. A histogram is uniform within each bin."""
    if isinstance(masses, BinnedMasses):
        return np.asarray(np.interp(np.asarray(bounds), masses.edges, masses.cumulative_counts))
    return masses.searchsorted(np.asarray(bounds)).astype(float)


def select_masses(masses: Masses, interval: Interval) -> Masses:
    """Keep the masses in the half-open `interval`."""
    if not isinstance(masses, BinnedMasses):
        return masses[slice(*masses.searchsorted(interval))]
    is_inside = (masses.edges[:-1] >= interval[0]) & (masses.edges[1:] <= interval[1])
    return BinnedMasses(masses.edges, masses.counts * is_inside, masses.gaps)


def find_span(masses: Masses) -> Interval | None:
    """Return the lowest and the highest mass, or None if there is none.

    >>> find_span(BinnedMasses(np.arange(5.0), np.array([0.0, 3, 1, 0])))
    (1.0, 2.9999999999999996)
    """
    if not isinstance(masses, BinnedMasses):
        return (float(masses[0]), float(masses[-1])) if len(masses) else None
    if len(filled := np.flatnonzero(masses.counts)) == 0:
        return None
    return float(masses.edges[filled[0]]), float(np.nextafter(masses.edges[filled[-1] + 1], 0))
