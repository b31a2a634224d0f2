"""The event table that is passed between all stages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.duplicates import check_no_duplicates

_CHUNK_CELLS = 20_000_000


class FeatureSource(Protocol):
    """Feature values, which may stay on disk until they are read."""

    @property
    def names(self) -> Sequence[str]: ...

    def iter_chunks(
        self, names: Sequence[str], rows: NDArray[np.intp]
    ) -> Iterator[NDArray[np.floating]]:
        """Yield consecutive arrays [event, feature] for the increasing `rows`."""


@dataclass(frozen=True)
class ArrayFeatures:
    """Features in memory, as `values[event, feature]`."""

    names: Sequence[str]
    values: NDArray[np.floating]

    def iter_chunks(
        self, names: Sequence[str], rows: NDArray[np.intp]
    ) -> Iterator[NDArray[np.floating]]:
        indices = {name: index for index, name in enumerate(self.names)}
        columns = [indices[name] for name in names]
        is_all_columns = columns == list(range(len(self.names)))
        for chunk in np.array_split(rows, 1 + len(rows) * len(columns) // _CHUNK_CELLS):
            yield self.values[chunk if is_all_columns else np.ix_(chunk, columns)]


@dataclass(frozen=True)
class EventTable:
    """Events, with each kind of column in a separate field, so that none can become a feature.

    Parameters
    ----------
    mass : ndarray
        The resonance variable of each event.
    features : FeatureSource
        The only inputs of a classifier.
    identifiers : mapping of str to ndarray
        The location of each event in its input: `file` and `entry`, or `row`.
    weights, labels : ndarray, optional
        Event weights, and truth labels (0 for background).
    source_rows : ndarray, optional
        The row of `features` for each event, if the table holds a subset of those rows.
    """

    mass: NDArray[np.float64]
    features: FeatureSource
    identifiers: Mapping[str, NDArray[np.generic]] = field(default_factory=dict)
    weights: NDArray[np.float64] | None = None
    labels: NDArray[np.float64] | None = None
    source_rows: NDArray[np.intp] | None = None

    def __len__(self) -> int:
        return len(self.mass)

    def _get_source_rows(self) -> NDArray[np.intp]:
        return np.arange(len(self)) if self.source_rows is None else self.source_rows

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Select the events at the indices `rows`. No feature is read."""
        return replace(
            self,
            mass=self.mass[rows],
            identifiers={name: values[rows] for name, values in self.identifiers.items()},
            weights=None if self.weights is None else self.weights[rows],
            labels=None if self.labels is None else self.labels[rows],
            source_rows=rows if self.source_rows is None else self.source_rows[rows],
        )

    def iter_features(self, names: Sequence[str]) -> Iterator[NDArray[np.floating]]:
        """Yield arrays [event, feature] of bounded size. The events must be in source order."""
        rows = self._get_source_rows()
        if (np.diff(rows) < 0).any():
            raise ValueError("iter_features needs events in source order; use read_features.")
        return self.features.iter_chunks(names, rows)

    def read_features(self, names: Sequence[str]) -> NDArray[np.float32]:
        """Read the features `names` of all events, as float32 [event, feature]."""
        rows = self._get_source_rows()
        order, start = np.argsort(rows, kind="stable"), 0
        is_sorted = bool((np.diff(rows) >= 0).all())
        table = np.empty((len(rows), len(names)), dtype=np.float32, order="F")
        for chunk in self.features.iter_chunks(names, rows[order]):
            stop = start + len(chunk)
            if is_sorted:
                table[start:stop] = chunk
            else:
                for column, values in zip(table.T, chunk.T, strict=True):
                    column[order[start:stop]] = values
            start = stop
        return table

    def format_event(self, row: int) -> str:
        """Format the location of one event for an error message."""
        if "file" in self.identifiers:
            return f"entry {self.identifiers['entry'][row]} of {self.identifiers['file'][row]}"
        return f"row {self._get_source_rows()[row]} of X"

    def check_no_duplicates(self, names: Sequence[str]) -> None:
        """Raise InputError if events are repeated in the mass and the features `names`."""
        check_no_duplicates(
            self.mass,
            len(names),
            lambda columns, rows: self.take(rows).read_features(names[columns]),
            self.format_event,
        )
