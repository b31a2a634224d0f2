"""The events from which a review takes the background."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kitchensink._utils.seeds import create_rng
from kitchensink.events.table import EventTable
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.limits.sidebands import Sidebands, compute_size_ratio
from kitchensink.search.review.constants import SCRAMBLED, SIMULATION
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.spectra.histogram import Interval

# An assumed spectrum is a power law with this exponent, unless it would fall by more than that.
_EXPONENT, _MAX_DENSITY_RATIO = 5.0, 100.0
_GRID_SIZE = 10_000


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
        cls, simulation: EventTable, searched: SearchData, settings: SearchSettings
    ) -> Self:
        """Of the `searched` events, only the count is read, and it is rounded to two digits."""
        scale = float(f"{compute_size_ratio(searched, simulation.mass):.2g}")
        return cls(SIMULATION, SearchData(simulation, settings.background), settings, scale)

    @classmethod
    def from_scrambled(
        cls, searched: EventTable, hypotheses: Sequence[Hypothesis], settings: SearchSettings
    ) -> Self:
        """Replace every mass by a draw from an assumed spectrum. No searched mass is read."""
        ranges = [hypothesis.list_windows()[0].mass_range for hypothesis in hypotheses]
        low, high = np.clip([np.min(ranges), np.max(ranges)], *settings.background.fit_range)
        grid = np.linspace(low, high, _GRID_SIZE)
        exponent = min(_EXPONENT, np.log(_MAX_DENSITY_RATIO) / np.log(max(high / low, 1.01)))
        shape = settings.background.density
        cumulative = np.cumsum(shape(grid) if shape else (grid / low) ** -exponent)
        rng = create_rng(settings.seed, "review scrambling")
        mass = np.interp(rng.uniform(*cumulative[[0, -1]], len(searched)), cumulative, grid)
        return cls(
            SCRAMBLED, SearchData(replace(searched, mass=mass), settings.background), settings
        )

    def create_sidebands(self, hypothesis: Hypothesis) -> Sidebands:
        return Sidebands.from_data(self.data, hypothesis, None, self.scale)
