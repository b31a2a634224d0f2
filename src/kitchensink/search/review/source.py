"""The events from which a review takes the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kitchensink._utils.seeds import create_rng
from kitchensink.events.histograms import Histogram
from kitchensink.events.table import EventTable
from kitchensink.search.categories import pool_categories
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.limits.sidebands import Sidebands, SmoothCounts, compute_size_ratio
from kitchensink.search.review.constants import SCRAMBLED, SIMULATION
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.spectra.binned_masses import BinnedMasses
from kitchensink.stats.spectra.histogram import Interval

# An assumed spectrum is a power law with this exponent, unless it would fall by more than that.
_EXPONENT, _MAX_DENSITY_RATIO = 5.0, 100.0
_GRID_SIZE = 10_000


def _scramble_counts(
    histogram: BinnedMasses, cumulative: np.ndarray, rng: np.random.Generator
) -> BinnedMasses:
    """Share the total count among the bins. `cumulative` is the assumed spectrum at their edges."""
    weights = np.diff(cumulative)
    counts = rng.multinomial(int(histogram.counts.sum()), weights / (weights.sum() or 1))
    return replace(histogram, counts=counts * (weights > 0).astype(float))


@dataclass(frozen=True)
class ReviewSource:
    """The events of `data` stand for `scale` times as many. `excess_ranges` may hold a signal."""

    name: str
    data: SearchData
    settings: SearchSettings
    scale: float = 1.0
    excess_ranges: Sequence[Interval] = ()

    @classmethod
    def from_simulation(
        cls, simulation: EventTable | Histogram, searched: SearchData, settings: SearchSettings
    ) -> Self:
        """Of the `searched` events, only the count is read, and it is rounded to two digits."""
        data = SearchData.from_input(simulation, settings.background)
        return cls(SIMULATION, data, settings, float(f"{compute_size_ratio(searched, data):.2g}"))

    @classmethod
    def from_scrambled(
        cls, searched: SearchData, hypotheses: Sequence[Hypothesis], settings: SearchSettings
    ) -> Self:
        """Replace every mass by a draw from an assumed spectrum. No searched mass is read."""
        ranges = [h.list_windows()[0].mass_range for h in hypotheses if not h.is_wide]
        low, high = np.clip([np.min(ranges), np.max(ranges)], *settings.background.fit_range)
        grid = np.linspace(low, high, _GRID_SIZE)
        exponent = min(_EXPONENT, np.log(_MAX_DENSITY_RATIO) / np.log(max(high / low, 1.01)))
        shape = settings.background.density
        cumulative = np.cumsum(shape(grid) if shape else (grid / low) ** -exponent)
        rng = create_rng(settings.seed, "review scrambling")
        if searched.histograms:
            histograms = {
                label: _scramble_counts(part, np.interp(part.edges, grid, cumulative), rng)
                for label, part in searched.histograms.items()
            }
            background = replace(searched.background, fit_range=(low, high))
            data = SearchData.from_histograms(histograms, background)
        else:
            draws = rng.uniform(cumulative[0], cumulative[-1], len(searched.events))
            events = replace(searched.events, mass=np.interp(draws, cumulative, grid))
            data = SearchData(events, settings.background)
        return cls(SCRAMBLED, data, settings)

    def create_sidebands(self, hypothesis: Hypothesis) -> Sidebands:
        """Return those of the events that a test with a selection reads."""
        data = pool_categories(self.data, hypothesis)
        return Sidebands.from_data(data, hypothesis, None, self.scale)

    def fit_binned_spectra(self, hypothesis: Hypothesis) -> dict[str, SmoothCounts]:
        """Return the expected spectrum of each category, or of a histogram. Otherwise none."""
        parts = self.data.categories or ({"": self.data} if self.data.histograms else {})
        return {
            label: expected
            for label, part in parts.items()
            if (expected := Sidebands.from_data(part, hypothesis, None, self.scale).expected)
        }
