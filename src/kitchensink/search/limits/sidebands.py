"""The expected background around a hypothesis, estimated without the events near its mass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kitchensink.errors import TooFewEventsError
from kitchensink.events.table import EventTable
from kitchensink.events.window import MassWindow
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.settings import SearchData
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.binned_masses import (
    BinnedMasses,
    count_below,
    find_span,
    select_masses,
)
from kitchensink.stats.spectra.building import BIN_WIDTH, ModelBuilder, bin_masses, build_spectrum
from kitchensink.stats.spectra.description import create_fitter
from kitchensink.stats.spectra.families import LOG_POLYNOMIAL, Family
from kitchensink.stats.spectra.histogram import Interval, Spectrum, is_in_intervals

_MAX_GAP = 3.0  # in resolutions to each side; 3% of the search's signal shape lies beyond it
_MAX_GAP_FRACTION = 0.55  # of the distance from the center to the end of the data
_BLIND_MARGIN = 3.5  # in resolutions; a signal may be half a resolution from a hypothesis
_BLIND_EXTENT = 14.0  # in resolutions beyond the hidden range
_BLIND_ORDER = 3  # of the fit whose error a blind limit assumes
_BLIND_ITERATIONS = 300
_MAX_TAIL_COUNT = 30  # in the last bin of a spectrum that ends without a cut
_MIN_COUNT = 1e-6  # of a bin; a likelihood needs positive rates


def find_blind_range(hypotheses: Sequence[Hypothesis]) -> Interval:
    """Return the masses at which a signal of any of `hypotheses` can be."""
    return (
        min(h.center - _BLIND_MARGIN * h.resolution for h in hypotheses),
        max(h.center + _BLIND_MARGIN * h.resolution for h in hypotheses),
    )


def compute_size_ratio(data: SearchData, simulation: SearchData) -> float:
    """Compare the event counts in the range of masses that both samples cover."""
    low = max(data.mass_span[0], simulation.mass_span[0])
    high = np.nextafter(min(data.mass_span[1], simulation.mass_span[1]), np.inf)
    count, simulated_count = (
        max(np.diff(count_below(masses, [low, high])).item(), 0)
        for masses in (data.masses, simulation.masses)
    )
    if not count or not simulated_count:
        raise TooFewEventsError(
            "The simulated background and the searched events share no range of masses. Check "
            "their units, or set search.closure_samples to []."
        )
    return float(count / simulated_count)


def _widen_gap(data: SearchData, gap: Interval) -> Interval:
    """A histogram's bin is in the gap if any part of it is."""
    return data.masses.widen_interval(gap) if isinstance(data.masses, BinnedMasses) else gap


@dataclass(frozen=True)
class SmoothCounts:
    """The expected counts in `spectrum`. The bins `is_smooth` are those of a fit."""

    spectrum: Spectrum
    is_smooth: np.ndarray
    order: int  # of the fit
    spare_order: int = 1
    error_scale: float = 1.0

    def covers_mass(self, mass: FloatArray) -> np.ndarray:
        """Test whether each mass is in a bin that expects events."""
        return self.spectrum.take(self.spectrum.counts > 0).contains_mass(mass)

    def count_region_events(self, window: MassWindow) -> float:
        """Return the expected count in the signal region."""
        bins = self.spectrum
        edges = np.column_stack([bins.low, bins.high]).ravel()
        totals = np.column_stack([bins.counts.cumsum() - bins.counts, bins.counts.cumsum()]).ravel()
        return float(np.ptp(np.interp(window.signal_region, edges, totals)))

    def draw_masses(self, rng: np.random.Generator, mass_range: Interval) -> FloatArray:
        """Draw a Poisson number of masses within `mass_range`, in the order of their bins."""
        bins = self.spectrum
        bins = bins.take((bins.high > mass_range[0]) & (bins.low < mass_range[1]))
        indices = np.repeat(np.arange(len(bins)), rng.poisson(bins.counts))
        # Within a bin, the density follows the slope between its neighbours.
        log_density = np.log(bins.counts.clip(min=0.5) / (bins.high - bins.low))
        slopes = np.gradient(log_density).clip(-1, 1)[indices] + 1e-9
        fractions = np.log1p(rng.random(len(indices)) * np.expm1(slopes)) / slopes
        mass = bins.low[indices] + fractions * (bins.high - bins.low)[indices]
        return mass[is_in_intervals(mass, [mass_range])]


@dataclass(frozen=True)
class Sidebands:
    """The events of `data` outside `gap`, which stand for `scale` times as many.

    Of the events in the gap, at most their number is read.
    """

    data: SearchData
    hypothesis: Hypothesis
    gap: Interval
    scale: float = 1.0
    is_wide_gap: bool = False  # too wide for the spectrum's model to interpolate across

    @classmethod
    def from_data(
        cls,
        data: SearchData,
        hypothesis: Hypothesis,
        blind_range: Interval | None = None,
        scale: float = 1.0,
    ) -> Self:
        """The gap is `blind_range`, or else a few resolutions around the hypothesis."""
        if blind_range:
            return cls(data, hypothesis, _widen_gap(data, blind_range), scale, is_wide_gap=True)
        center = hypothesis.center
        span = find_span(select_masses(data.masses, data.background.fit_range)) or (center, center)
        extents = np.array([center - span[0], span[1] - center]).clip(min=0)
        gaps = np.minimum(_MAX_GAP_FRACTION * extents, _MAX_GAP * hypothesis.resolution)
        low, high = gaps.clip(min=hypothesis.width / 2)
        return cls(data, hypothesis, _widen_gap(data, (center - low, center + high)), scale)

    def replace_hypothesis(self, hypothesis: Hypothesis) -> Self:
        blind_range = self.gap if self.is_wide_gap else None
        return self.from_data(self.data, hypothesis, blind_range, self.scale)

    def replace_data(self, data: SearchData) -> Self:
        blind_range = self.gap if self.is_wide_gap else None
        return self.from_data(data, self.hypothesis, blind_range, self.scale)

    def select_events(self, sideband_width: float) -> EventTable:
        """Return the events of a window with `sideband_width` that are outside the gap."""
        low, high = self.hypothesis.center + self.hypothesis.width * np.array([-0.5, 0.5])
        low, high = self.gap if self.is_wide_gap else (low, high)
        rows = self.data.select_rows(low - sideband_width, high + sideband_width)
        return self.data.events.take(
            rows[~is_in_intervals(self.data.events.mass[rows], [self.gap])]
        )

    def _fit_beside_gap(self) -> SmoothCounts | None:
        """Apply the search's model. Outside its smooth range, the counts are the observed ones."""
        data, (center, resolution) = self.data, self.hypothesis[:2]
        end = np.nextafter(data.mass_span[1], np.inf)
        bins = build_spectrum(data.masses, center, resolution, data.background, self.gap)
        # A fit across a wide gap could bend down to the empty bins above a cut.
        last_count = np.ptp(count_below(data.masses, [end - BIN_WIDTH * resolution, end]))
        if bins and last_count > _MAX_TAIL_COUNT:
            bins = bins.take(bins.bin_centers < end)
        builder = data.background.adapt_builder(ModelBuilder(signal=lambda s: np.zeros(len(s))))
        if (
            not bins
            or not bins.remove_intervals([self.gap])
            or not (
                model := builder.build_smooth(bins.remove_intervals([self.gap]), data.mass_span[1])
            )
        ):
            return None
        is_smooth = is_in_intervals(bins.bin_centers, [model.spectrum.mass_range])
        counts, fit = bins.counts.copy(), model.description.fit
        counts[is_smooth] = model.description.fitter.evaluate_mean(fit, bins.take(is_smooth))
        return SmoothCounts(
            replace(bins, counts=counts),
            is_smooth,
            fit.family.order,
            model.spare_order,
            model.error_scale,
        )

    def _fit_with_gap_total(self) -> SmoothCounts | None:
        """Fit a stiff function to the bins outside the gap and to the gap's total count.

        It is the EM algorithm for grouped data. The data's ends within the gap are rounded, since
        the first and the last event could be a signal's.
        """
        mass, (center, resolution) = self.data.masses, self.hypothesis[:2]
        ends = (
            np.rint((np.array(self.data.mass_span) - center) / resolution * 2) / 2 * resolution
            + center
        )
        extents = np.array(self.gap) + _BLIND_EXTENT * resolution * np.array([-1, 1])
        low, high = np.clip(np.clip(extents, *ends), *self.data.background.fit_range)
        low = max(low, min(0.4 * center, self.gap[0]), resolution)
        if not low + resolution < center < high - resolution:
            return None
        masks = self.data.background.masked_ranges
        bins = bin_masses(mass, center, resolution, (low, high), [*self.gap, *np.ravel(masks)])
        bins = self.data.background.apply_to_bins(bins)
        is_hidden = is_in_intervals(bins.bin_centers, [self.gap])
        sides = [
            bins.counts[~is_hidden & side].sum() for side in (bins.low < center, bins.low > center)
        ]
        if not (side_count := int(np.count_nonzero(sides))):
            return None
        counts, total = bins.counts.copy(), bins.counts[is_hidden].sum()
        family, mean = Family(LOG_POLYNOMIAL, 1 + side_count), bins.exposure
        for _ in range(_BLIND_ITERATIONS):
            counts[is_hidden] = total * mean[is_hidden] / mean[is_hidden].sum()
            previous, mean = (
                mean,
                create_fitter(replace(bins, counts=counts)).fit(family).background,
            )
            if np.allclose(previous, mean, rtol=1e-4):
                break
        is_smooth = abs(bins.offsets.mean(axis=0)) < 12
        return SmoothCounts(replace(bins, counts=mean), is_smooth, _BLIND_ORDER)

    @cached_property
    def expected(self) -> SmoothCounts | None:
        """The expected spectrum of all events. None if too few are on one side of the gap."""
        if not (fit := self._fit_with_gap_total() if self.is_wide_gap else self._fit_beside_gap()):
            return None
        counts = np.where(
            fit.is_smooth, fit.spectrum.counts.clip(min=_MIN_COUNT), fit.spectrum.counts
        )
        return replace(fit, spectrum=replace(fit.spectrum, counts=self.scale * counts))
