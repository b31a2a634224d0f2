"""The background of the reach's pseudo-experiments: simulated events, or else pseudo-data."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kitchensink._utils.seeds import create_rng
from kitchensink.events.joined import AlternativeFeatures
from kitchensink.events.table import ArrayFeatures, EventTable, FeatureSource
from kitchensink.search.hypothesis_tests import list_planned_tests
from kitchensink.search.limits.pseudo_data import PseudoData
from kitchensink.search.limits.sidebands import Sidebands, SmoothCounts
from kitchensink.search.settings import SearchSettings
from kitchensink.search.taggers.centrality import rank_centrality
from kitchensink.stats.poisson import FloatArray

_ALL_MASSES = (0, np.inf)
logger = logging.getLogger(__name__)


def _decorrelate_features(source: PseudoData, signal: EventTable) -> list[EventTable]:
    """Return the pool and the signal with the features of pseudo-data."""
    settings, tables = source.settings, []
    rng = create_rng(settings.seed, "reach decorrelation")
    has_taggers = any(test.name == "tagger" for test in list_planned_tests(settings))
    family = settings.tagger_family
    all_tagged = [family.tag_events(events) for events in (source.pool, signal) if has_taggers]
    for index, codes in enumerate((source.codes, source.encode_signal(signal, rng))):
        features: FeatureSource = ArrayFeatures(settings.features, np.ascontiguousarray(codes.T))
        if has_taggers:  # the network needs the features in their own units
            names = all_tagged[index].features.names
            values = all_tagged[index].read_features(names).copy()
            values[:, -1] = rank_centrality(all_tagged[index], all_tagged[0], rng)
            features = AlternativeFeatures(features, ArrayFeatures(names, values))
        tables.append(EventTable((source.pool, signal)[index].mass, features))
    return tables


@dataclass(frozen=True)
class ReachBackground:
    """The `events` of a simulation, of which each experiment keeps `fraction`, or of a `source`."""

    spectrum: SmoothCounts
    events: EventTable
    signal: EventTable
    settings: SearchSettings
    fraction: float = 0.0
    source: PseudoData | None = None

    @classmethod
    def from_simulation(
        cls, sidebands: Sidebands, signal: EventTable, settings: SearchSettings
    ) -> Self:
        assert sidebands.expected is not None
        return cls(sidebands.expected, sidebands.data.events, signal, settings, sidebands.scale)

    @classmethod
    def from_pseudo_data(
        cls, sidebands: Sidebands, signal: EventTable, settings: SearchSettings
    ) -> Self:
        assert sidebands.expected is not None
        source = PseudoData.from_sidebands(sidebands, settings) if settings.features else ""
        if isinstance(source, str):
            logger.info("Only the inclusive fit runs: %s", source or "there are no features")
            settings = replace(settings, features=[])
            return cls(sidebands.expected, sidebands.data.events, signal, settings)
        pool, signal = _decorrelate_features(source, signal)
        return cls(sidebands.expected, pool, signal, source.settings, source=source)

    def draw_events(self, rng: np.random.Generator) -> tuple[EventTable, FloatArray]:
        """Return the events of the tests that rank them, and the masses of the inclusive fit.

        Those masses are always new, since one fluctuation of a simulation would shift every repeat.
        """
        if self.source:
            mass, rows = self.source.draw_events(_ALL_MASSES, rng)
            return replace(self.events.take(rows), mass=mass), mass
        mass = self.spectrum.draw_masses(rng, _ALL_MASSES)
        return self.events.take(np.flatnonzero(rng.random(len(self.events)) < self.fraction)), mass
