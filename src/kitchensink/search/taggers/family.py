"""The taggers of a search: the built-in network's classes, and the user's own scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import ConfigError
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.names import JETS, MASSES
from kitchensink.features.networks.names import MAX_SCORES, group_jet_columns, list_score_columns
from kitchensink.search.taggers import network
from kitchensink.search.taggers.centrality import CENTRALITY
from kitchensink.search.taggers.inputs import has_inputs
from kitchensink.search.taggers.network import JET_MASS, get_column_names


@dataclass(frozen=True)
class TaggerFamily:
    """The taggers for which a search has the features."""

    has_network: bool
    has_masses: bool
    # The name of each own score, and its columns: one for each jet, or one for both.
    own_scores: tuple[tuple[str, tuple[str, ...]], ...]

    @classmethod
    def from_features(cls, names: Sequence[str]) -> Self:
        groups = group_jet_columns(list_score_columns(names))
        if len(groups) > MAX_SCORES:
            raise ConfigError(
                f"The features have {len(groups)} scores whose names start with tagger_, and the "
                f"limit is {MAX_SCORES}. Rename the others, or give them the role `ignored`."
            )
        own_scores = tuple((name, tuple(columns)) for name, columns in groups.items())
        return cls(has_inputs(names), set(MASSES) <= set(names), own_scores)

    @property
    def classes(self) -> list[str]:
        built_in = network.load_network().classes.tolist() if self.has_network else []
        return [*built_in, *(name for name, _ in self.own_scores)]

    @property
    def tagged_names(self) -> list[str]:
        """The features of the result of `tag_events`."""
        return [*get_column_names([JET_MASS, *self.classes]), CENTRALITY]

    @property
    def own_columns(self) -> list[str]:
        return [name for _, columns in self.own_scores for name in columns]

    def keep_own_columns(self, names: Sequence[str]) -> Self:
        """Drop the own scores that need a column other than `names`."""
        kept = tuple(score for score in self.own_scores if set(score[1]) <= set(names))
        return replace(self, own_scores=kept)

    def read_jets(self, events: EventTable) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the masses and the scores [jet, class] of `events`, which are in source order."""
        return network.read_jets(self.tag_events(events), self.classes)

    def _read_own_scores(self, events: EventTable) -> NDArray[np.float32]:
        """Return [event, jet, score]."""
        names = self.own_columns
        indices = [
            [names.index(columns[jet % len(columns)]) for _, columns in self.own_scores]
            for jet in range(len(JETS))
        ]
        return events.read_features(names)[:, indices]

    def tag_events(self, events: EventTable) -> EventTable:
        """Replace the features of `events`, which are in source order, by jet masses and scores.

        The last column is CENTRALITY. It and the masses are 0 if the features do not give them.
        """
        names = self.tagged_names
        if set(names).issubset(events.features.names):
            return EventTable(events.mass, ArrayFeatures(names, events.read_features(names)))
        if not self.own_scores:
            return network.tag_events(events)
        values = np.zeros((len(events), len(names)), dtype=np.float32)
        if len(events) == 0:
            return EventTable(events.mass, ArrayFeatures(names, values))
        if self.has_network:
            built_in = network.list_tagged_names()
            columns = [names.index(name) for name in built_in]
            values[:, columns] = network.tag_events(events).read_features(built_in)
        elif self.has_masses:
            columns = [names.index(name) for name in get_column_names([JET_MASS])]
            values[:, columns] = events.read_features(MASSES).cumsum(axis=1)
        own_names = get_column_names([name for name, _ in self.own_scores])
        scores = self._read_own_scores(events).reshape(len(events), -1)
        values[:, [names.index(name) for name in own_names]] = scores
        return EventTable(events.mass, ArrayFeatures(names, values))
