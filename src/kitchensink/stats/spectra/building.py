"""From masses to the model of their spectrum around one hypothesis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.binned_masses import (
    BinnedMasses,
    Masses,
    count_below,
    find_span,
    select_masses,
)
from kitchensink.stats.spectra.description import (
    MIN_FREE_BINS,
    create_fitter,
    fit_description,
    has_smooth_sidebands,
)
from kitchensink.stats.spectra.families import LOG_POLYNOMIAL, Family, place_nodes
from kitchensink.stats.spectra.fitting import OWN_OFFSET, Orders
from kitchensink.stats.spectra.histogram import Interval, Spectrum, align_edges
from kitchensink.stats.spectra.model import SpectrumModel
from kitchensink.stats.spectra.smooth_range import MIN_MARGIN, find_smooth_range
from kitchensink.stats.spectra.template import integrate_template

BIN_WIDTH = 0.5  # in resolutions
_HALF_WIDTHS = (12, 20, 32, 50)  # of the histogram; the first with enough events is used
_MIN_SIDEBAND_EVENTS, _SIDEBAND_OFFSET = 30, 3.0
_MIN_EVENTS = 10  # of a fitted range
_MIN_MASS_FRACTION = 0.4  # of the tested mass; log mass changes too fast below it
_LENGTH_PER_ORDER = 4.5  # in resolutions. A higher order could take the shape of a peak.
_MAX_ORDER = 7
_MIN_CUT_DEVIANCE = 9.0  # of the empty bins above the last event, if a cut ends the data
_END_BIN_COUNT, _END_FAMILY = 20, Family(LOG_POLYNOMIAL, 3)  # of the fit that predicts those bins


@dataclass(frozen=True)
class Background:
    """What the user declares about the background."""

    fit_range: Interval = (0, np.inf)
    masked_ranges: Sequence[Interval] = ()
    density: Callable[[FloatArray], FloatArray] | None = None  # up to a smooth factor

    @property
    def excluded_ranges(self) -> list[Interval]:
        return [(-np.inf, self.fit_range[0]), *self.masked_ranges, (self.fit_range[1], np.inf)]

    def align_to_bins(self, masses: BinnedMasses) -> Background:
        """Exclude all that `masses` lack, and each bin that is partly excluded."""
        masks = [*map(masses.widen_interval, self.masked_ranges), *masses.gaps]
        return replace(self, fit_range=masses.narrow_interval(self.fit_range), masked_ranges=masks)

    def apply_to_bins(self, spectrum: Spectrum) -> Spectrum:
        if self.density:
            density = self.density(place_nodes(spectrum.low, spectrum.high)).mean(axis=0)
            spectrum = replace(spectrum, exposure=spectrum.exposure * density)
        return spectrum.remove_intervals(self.masked_ranges)

    def adapt_builder(self, builder: ModelBuilder) -> ModelBuilder:
        """A known shape may need no more than a normalisation."""
        return replace(builder, lowest_order=1) if self.density else builder


def bin_masses(
    masses: Masses,
    center: float,
    resolution: float,
    mass_range: Interval,
    boundaries: Sequence[float] = (),
) -> Spectrum:
    """Histogram `mass_range` in bins of about BIN_WIDTH, with an edge at each of `boundaries`."""
    low, high = mass_range
    bounds = np.unique([low, *(value for value in boundaries if low < value < high), high])
    bin_counts = np.rint(np.diff(bounds) / (BIN_WIDTH * resolution)).clip(min=1)
    edges = np.interp(np.arange(bin_counts.sum() + 1), np.append(0, bin_counts.cumsum()), bounds)
    return Spectrum.from_edges(center, resolution, align_edges(edges, masses), masses)


def build_spectrum(
    masses: Masses,
    center: float,
    resolution: float,
    background: Background,
    boundaries: Sequence[float] = (),
) -> Spectrum | None:
    """Histogram the masses around `center`, with the empty bins above the last one."""
    if not (span := find_span(mass := select_masses(masses, background.fit_range))):
        return None
    for half_width in _HALF_WIDTHS:
        low = max(center - half_width * resolution, _MIN_MASS_FRACTION * center, span[0])
        high = min(center + half_width * resolution, background.fit_range[1])
        gap = center + _SIDEBAND_OFFSET * resolution * np.array([-1, 1])
        if np.diff(count_below(mass, [low, *gap, high]))[::2].clip(min=0).sum() >= (
            _MIN_SIDEBAND_EVENTS
        ):
            break
    if not low < center < high:
        return None
    margins = center + MIN_MARGIN * resolution * np.array([-1, 1])
    boundaries = boundaries or margins[margins > low + resolution / 4].tolist()
    boundaries = [span[1], *boundaries, *np.ravel(background.masked_ranges)]
    bins = background.apply_to_bins(bin_masses(mass, center, resolution, (low, high), boundaries))
    return bins if len(bins) else None


def is_testable(spectrum: Spectrum) -> bool:
    """Test whether the bins have enough events, and extend to both sides of the hypothesis."""
    margin = MIN_MARGIN - BIN_WIDTH / 2
    return bool(spectrum.counts.sum() >= _MIN_EVENTS) and bool(
        spectrum.offsets[0, 0] <= -margin and spectrum.offsets[1, -1] >= margin
    )


def _remove_bins_beyond_cut(spectrum: Spectrum, last_mass: float) -> Spectrum:
    """Drop the empty bins above `last_mass` if the bins before them predict events there.

    The hypothesis's own bins are not read, so its signal cannot pass for the end of the data.
    """
    centers, is_closed = spectrum.offsets.mean(axis=0), spectrum.low <= last_mass
    is_used = (abs(centers) > MIN_MARGIN) | ~is_closed
    lower_bins = np.flatnonzero(is_used & is_closed)[-_END_BIN_COUNT:]
    if is_closed.all() or len(lower_bins) <= _END_FAMILY.order:
        return spectrum
    closed, extended = (
        create_fitter(spectrum.take(bins)).fit(_END_FAMILY).deviance
        for bins in (lower_bins, np.append(lower_bins, np.flatnonzero(~is_closed)))
    )
    return spectrum.take(is_closed) if extended - closed > _MIN_CUT_DEVIANCE else spectrum


@dataclass(frozen=True)
class ModelBuilder:
    """Builds models of any spectrum around a hypothesis.

    With a `signal`, which gives its fraction in a spectrum's bins, that is the only shape at the
    hypothesis. Otherwise a peak of any shape may be there.
    """

    lowest_order: int = 2
    highest_order: int = _MAX_ORDER
    signal: Callable[[Spectrum], FloatArray] | None = None

    def _build_template(self, spectrum: Spectrum) -> FloatArray:
        return self.signal(spectrum) if self.signal else integrate_template(*spectrum.offsets)

    def _get_orders(self, spectrum: Spectrum) -> Orders | None:
        """Return None for too few events or bins."""
        highest = int(2.5 + spectrum.length / _LENGTH_PER_ORDER)
        highest = min(highest, self.highest_order, len(spectrum) - MIN_FREE_BINS - 1)
        is_enough = spectrum.counts.sum() >= _MIN_EVENTS and highest >= self.lowest_order
        return Orders(self.lowest_order, highest) if is_enough else None

    def build_whole(self, spectrum: Spectrum, is_asimov: bool = False) -> SpectrumModel | None:
        """Model all bins, whatever the goodness of the fit. Expected counts need not be many."""
        all_orders = Orders(self.lowest_order, self.highest_order)
        if not (orders := all_orders if is_asimov else self._get_orders(spectrum)):
            return None
        template, min_offset = self._build_template(spectrum), OWN_OFFSET if self.signal else 0
        return SpectrumModel(fit_description(spectrum, template, orders, min_offset), template)

    def _has_smooth_sidebands(self, spectrum: Spectrum) -> bool:
        orders = self._get_orders(spectrum)
        return orders is not None and has_smooth_sidebands(spectrum, orders)

    def build_smooth(self, spectrum: Spectrum, last_mass: float = np.inf) -> SpectrumModel | None:
        """Model the smooth part. `last_mass` is that of the last event, if a cut may be there."""
        return find_smooth_range(
            _remove_bins_beyond_cut(spectrum, last_mass),
            lambda bins: self.build_whole(bins) if is_testable(bins) else None,
            self._has_smooth_sidebands,
        )


def bin_selected_masses(
    mass: FloatArray,
    is_selected: NDArray[np.bool],
    center: float,
    resolution: float,
    boundaries: Sequence[float] = (),
) -> Spectrum:
    """Histogram the selected masses. The exposure is the count of all, and so is not smooth."""
    sorted_mass = np.sort(mass)
    totals = bin_masses(sorted_mass, center, resolution, (mass.min(), mass.max()), boundaries)
    spectrum = replace(
        totals, counts=totals.count_masses(mass[is_selected]), exposure=totals.counts
    )
    return replace(spectrum, is_efficiency=True).take(spectrum.exposure > 0)


def build_efficiency_model(
    mass: FloatArray,
    is_selected: NDArray[np.bool],
    center: float,
    resolution: float,
    boundaries: Sequence[float] = (),
) -> SpectrumModel | None:
    """Model the selected masses with an efficiency whose log is linear, as a ranking test does."""
    spectrum = bin_selected_masses(mass, is_selected, center, resolution, boundaries)
    return ModelBuilder(highest_order=2).build_whole(spectrum)
