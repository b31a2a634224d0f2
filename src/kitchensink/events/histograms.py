"""A histogram of the resonance variable, as a search's input."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kitchensink._utils.parameters import to_float_array
from kitchensink.errors import InputError
from kitchensink.events.categories import format_labels

MAX_BINS = 1_000_000
_MAX_COUNT = 1e15
_EDGE_TOLERANCE = 1e-3  # of a bin's width; neighbouring edges may be rounded differently
_COUNT_TOLERANCE = 1e-3
_COUNT_REMEDY = (
    "A search needs the numbers of recorded events: undo any weights, prescales, background "
    "subtraction or division by the bin width."
)


@dataclass(frozen=True)
class Histogram:
    """Event counts in bins of the mass. Each field has one entry for each bin.

    Parameters
    ----------
    low, high : ndarray
        The edges, increasing within each category. A gap between two bins is not read.
    counts : ndarray
        The numbers of events.
    categories : ndarray of str
        The category of each bin, which is "" if there are no categories.
    """

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    counts: NDArray[np.float64]
    categories: NDArray[np.str_]

    @classmethod
    def from_bins(
        cls,
        low: ArrayLike,
        high: ArrayLike,
        counts: ArrayLike,
        categories: ArrayLike | None = None,
        source: str = "The histogram",
    ) -> Self:
        """Validate and sort bins. An overflow bin with an infinite edge is dropped.

        Parameters
        ----------
        low, high, counts : array_like
            One value for each bin, in any order.
        categories : array_like, optional
            A label for each bin.
        source : str
            The subject of error messages.

        Returns
        -------
        Histogram
            The bins, by category and mass.
        """
        low, high, counts = (to_float_array(source, values) for values in (low, high, counts))
        if not (
            low.shape == high.shape == counts.shape == (low.size,) and 0 < low.size <= MAX_BINS
        ):
            raise InputError(
                f"{source}: has {counts.size} counts for {low.size} bins. Give one count for each "
                f"of 1 to {MAX_BINS} bins."
            )
        labels = np.full(len(low), "")
        if categories is not None:
            labels = format_labels(categories, source, len(low)).astype(str)
        order = np.lexsort((low, labels))
        order = order[~(np.isinf(low) | np.isinf(high))[order]]
        low, high, counts, labels = low[order], high[order], counts[order], labels[order]
        is_followed = labels[1:] == labels[:-1]
        is_adjacent = abs(low[1:] - high[:-1]) <= _EDGE_TOLERANCE * (high - low)[:-1]
        high[:-1] = np.where(is_followed & is_adjacent, low[1:], high[:-1])
        is_count = (counts >= 0) & (counts <= _MAX_COUNT)
        is_count[is_count] = abs(counts[is_count] - counts[is_count].round()) <= _COUNT_TOLERANCE
        for is_invalid, problem in (
            (~(low < high), "has no positive width. Correct its edges."),
            (
                np.append(is_followed & (low[1:] < high[:-1]), False),
                "overlaps the next one. Remove one, or give each bin a category.",
            ),
            (~is_count, f"has the count {{}}. {_COUNT_REMEDY}"),
        ):
            if is_invalid.any():
                index = is_invalid.argmax()
                problem = problem.format(f"{counts[index]:g}")
                raise InputError(f"{source}: the bin {low[index]:g} to {high[index]:g} {problem}")
        if not counts.any():
            raise InputError(f"{source}: has no events. Give a filled histogram.")
        return cls(low, high, counts.round(), labels)

    @classmethod
    def from_edges(
        cls,
        edges: ArrayLike,
        counts: ArrayLike,
        categories: ArrayLike | None = None,
        source: str = "The histogram",
    ) -> Self:
        """Build a histogram whose categories share their edges.

        Parameters
        ----------
        edges : array_like
            Increasing masses, one more than there are bins.
        counts : array_like
            The numbers of events, as [bin] or [category, bin].
        categories : array_like, optional
            A label for each row of `counts`. By default its index.
        source : str
            The subject of error messages.

        Returns
        -------
        Histogram
            The validated bins.
        """
        edges, counts = to_float_array("edges", edges), to_float_array("counts", counts)
        if edges.ndim != 1 or counts.ndim not in (1, 2) or counts.shape[-1] != len(edges) - 1:
            raise InputError(
                f"{source}: edges has shape {edges.shape}, and counts {counts.shape}. Give counts "
                "as [bin] or [category, bin], and one edge more than there are bins."
            )
        rows = np.atleast_2d(counts)
        if categories is None:
            categories = np.arange(len(rows)) if counts.ndim == 2 else None
        elif np.shape(categories) != (len(rows),):
            raise InputError(
                f"{source}: categories must hold {len(rows)} labels, one for each row."
            )
        labels = None if categories is None else np.repeat(categories, rows.shape[1])
        low, high = (np.tile(values, len(rows)) for values in (edges[:-1], edges[1:]))
        return cls.from_bins(low, high, rows.ravel(), labels, source)


def is_histogram(value: object) -> bool:
    """Test for a Histogram, or an object of the Unified Histogram Interface."""
    return isinstance(value, Histogram) or all(hasattr(value, n) for n in ("axes", "variances"))


def convert_histogram(value: Any, source: str = "The histogram") -> Histogram:
    """Convert an object of hist, boost-histogram or uproot, with at most one axis of labels."""
    if isinstance(value, Histogram):
        return value
    is_discrete = [axis.traits.discrete for axis in value.axes]
    if sorted(is_discrete) not in ([False], [False, True]):
        raise InputError(
            f"{source}: has {is_discrete.count(False)} numeric axes and {sum(is_discrete)} of "
            "labels. Project it on the mass, and on at most one axis of category labels."
        )
    counts, variances = np.asarray(value.values()), value.variances()
    if value.kind != "COUNT" or variances is None or not np.allclose(variances, counts, 1e-3):
        raise InputError(f"{source}: was filled with weights, or scaled. {_COUNT_REMEDY}")
    index = is_discrete.index(False)
    bins = np.array([tuple(bounds) for bounds in value.axes[index]])
    labels = list(value.axes[1 - index]) if len(is_discrete) == 2 else None
    edges = np.append(bins[:, 0], bins[-1, 1])
    return Histogram.from_edges(edges, np.moveaxis(counts, index, -1), labels, source)
