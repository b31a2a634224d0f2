"""Tables that join the events, or the features, of two others without reading them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.table import EventTable, FeatureSource


@dataclass(frozen=True)
class _StackedFeatures:
    first: EventTable
    second: EventTable

    @property
    def names(self) -> Sequence[str]:
        return self.first.features.names

    def iter_chunks(
        self, names: Sequence[str], rows: NDArray[np.intp]
    ) -> Iterator[NDArray[np.float32]]:
        first_rows, second_rows = np.split(rows, [np.searchsorted(rows, len(self.first))])
        for part in (self.first.take(first_rows), self.second.take(second_rows - len(self.first))):
            for chunk in part.iter_features(names) if len(part) else ():
                yield chunk.astype(np.float32, copy=False)


@dataclass(frozen=True)
class AlternativeFeatures:
    """Two sources of the same events. One read takes all its names from one of them."""

    first: FeatureSource
    second: FeatureSource

    @property
    def names(self) -> Sequence[str]:
        return [*self.first.names, *self.second.names]

    def iter_chunks(
        self, names: Sequence[str], rows: NDArray[np.intp]
    ) -> Iterator[NDArray[np.floating]]:
        source = self.second if names[0] in self.second.names else self.first
        return source.iter_chunks(names, rows)


def concatenate_events(first: EventTable, second: EventTable) -> EventTable:
    """Join two unweighted tables, each in source order. No feature is read."""
    return EventTable(np.append(first.mass, second.mass), _StackedFeatures(first, second))
