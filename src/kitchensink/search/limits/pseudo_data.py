"""Background-only pseudo-data, into which limits and the reach inject a signal.

The masses come from the expected spectrum, and the features from events outside a gap around the
tested mass, paired at random. So a true signal in the data cannot add to an injected one.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.events.table import EventTable
from kitchensink.events.window import MassWindow
from kitchensink.search.limits.sidebands import Sidebands, SmoothCounts
from kitchensink.search.model import WindowModel
from kitchensink.search.predictability import select_columns
from kitchensink.search.settings import SearchSettings
from kitchensink.search.window_selection import exclude_columns
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.histogram import Interval
from kitchensink.weak.binning import WINDOW_EDGE_ROWS, encode_events, estimate_edges
from kitchensink.weak.decorrelation import Decorrelation

MIN_POOL_EVENTS = 100
SMALL_POOL = f"under {MIN_POOL_EVENTS} events near the window are outside the gap"


@dataclass(frozen=True)
class PseudoData:
    """The source of pseudo-data for one window.

    The pairing would make a feature that follows the mass look like a property of the signal. So
    the features of both are decorrelated, and those that still reveal the mass are not used.
    """

    window: MassWindow
    settings: SearchSettings  # whose classifier lacks the features that reveal the mass
    spectrum: SmoothCounts
    pool: EventTable
    edges: FloatArray  # of the features' bins
    decorrelation: Decorrelation
    codes: NDArray[np.uint8]  # [feature, event] of the pool, decorrelated

    @classmethod
    def from_sidebands(
        cls, sidebands: Sidebands, settings: SearchSettings, searched: WindowModel | None = None
    ) -> Self | str:
        """Use the window and the columns of `searched`, or choose them. A string is the cause."""
        assert sidebands.expected is not None
        names, classifier, cause = settings.features, settings.classifier, SMALL_POOL
        for window in [searched.window] if searched else sidebands.hypothesis.list_windows():
            pool = sidebands.select_events(window.mass_range[1] - window.signal_region[1])
            if len(pool) < MIN_POOL_EVENTS:
                continue
            edges = estimate_edges(
                pool, names, settings.seed, classifier.n_threads, WINDOW_EDGE_ROWS
            )
            codes = encode_events(pool, names, edges, classifier.n_threads)
            decorrelation = Decorrelation.fit(codes, pool.mass)
            rng = create_rng(settings.seed, "pseudo-data", window.center)
            codes = decorrelation.apply(codes, pool.mass, rng)
            source = cls(window, settings, sidebands.expected, pool, edges, decorrelation, codes)
            excluded = source._find_revealing_columns(rng) if not searched else []
            if excluded is not None:
                subspace = exclude_columns((searched or settings).classifier.subspace, excluded)
                classifier = replace(classifier, subspace=subspace)
                return replace(source, settings=replace(settings, classifier=classifier))
            cause = "the features reveal the mass"
        return cause

    def _find_revealing_columns(self, rng: np.random.Generator) -> list[int] | None:
        """Repeat the search's check on the pool. None if no columns pass it."""
        mass, center = self.pool.mass, self.window.center
        if min((mass < center).sum(), (mass > center).sum()) < MIN_POOL_EVENTS / 4:
            center = float(np.median(mass))  # the halves of one sideband stand for both
        window = MassWindow(center, (center, center), (mass.min(), mass.max()))
        region_count = 1 + self.spectrum.count_region_events(self.window)
        columns = self.settings.classifier.subspace.columns
        selection = select_columns(self.codes, mass, window, columns, rng, region_count)
        is_usable = selection.is_valid and len(selection.excluded) < len(columns)
        return selection.excluded if is_usable else None

    def encode_signal(self, signal: EventTable, rng: np.random.Generator) -> NDArray[np.uint8]:
        codes = encode_events(signal, self.settings.features, self.edges, 1)
        return self.decorrelation.apply(codes, signal.mass.clip(*self.window.mass_range), rng)

    def draw_events(
        self, mass_range: Interval, rng: np.random.Generator
    ) -> tuple[FloatArray, NDArray[np.intp]]:
        """Return masses within `mass_range` and their rows of the pool, ordered by row."""
        mass = self.spectrum.draw_masses(rng, mass_range)
        # Consecutive masses take consecutive rows of a cyclic permutation, so a window repeats an
        # event of the pool only after it has used them all.
        rows = np.resize(rng.permutation(len(self.pool)), len(mass))
        order = np.argsort(rows, kind="stable")
        return mass[order], rows[order]
