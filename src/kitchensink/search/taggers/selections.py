"""The fixed selections of one jet: a range of its mass, and a cut on one tagger.

Every cut is a quantile among the searched jets, so none depends on how well simulation agrees.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

# A mass range extends to the centers of its neighbours. The first range has all masses.
_MASS_GRIDS = (
    (1.3, 50.0, 11),
    (1.1, 45.0, 30),
)  # (ratio of neighbours, first center in GeV, count)
LOG_CENTERS = np.concatenate(
    [[0], *(np.log(first * ratio ** np.arange(count)) for ratio, first, count in _MASS_GRIDS)]
)
HALF_WIDTHS = np.concatenate(
    [[np.inf], *(np.full(count, np.log(ratio)) for ratio, _, count in _MASS_GRIDS)]
)
EFFICIENCIES = np.array([0.3, 0.06, 0.012])
_MASS_SLICE_SIZES = (250, 2500)  # the fewest and the most jets that a jet is ranked among
_MASS_SLICE_COUNT = 40
# A signal's density over the background's, as (quantile + offset) ** -exponent.
_QUANTILE_OFFSET, _QUANTILE_EXPONENT = 0.003, 0.8
_MASS_KERNEL_WIDTH = 0.7  # in half widths


def _rank_scores(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the fraction of the jets with at least each score, for [class, jet]."""
    quantiles = np.empty_like(scores)
    ranks = np.arange(1, scores.shape[1] + 1, dtype=np.float32) / scores.shape[1]
    np.put_along_axis(quantiles, np.argsort(-scores, axis=1), ranks, axis=1)
    return quantiles


def _rank_among(scores: NDArray[np.float32], reference: NDArray[np.float32]) -> np.ndarray:
    """Return the fraction of `reference[jet, class]` with at least each score, as [class, jet]."""
    pairs = zip(np.sort(reference.T, axis=1), scores.T, strict=True)
    return 1 - np.array([np.searchsorted(*pair) for pair in pairs]) / len(reference)


def _split_slices(rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Split the jets `rows`, which are ordered by mass, into those that are ranked together."""
    slice_size = np.clip(len(rows) // _MASS_SLICE_COUNT, *_MASS_SLICE_SIZES)
    return np.array_split(rows, max(len(rows) // slice_size, 1))


def format_jet_type(jet_type: int, classes: Sequence[str]) -> str:
    """Format a jet type.

    >>> format_jet_type(0, ["top"]), format_jet_type(3, ["top"])
    ('any jet', 'top at 38-65 GeV')
    """
    range_index, tagger = divmod(jet_type, len(classes) + 1)
    name = ["any jet", *classes][tagger]
    low, high = np.exp(LOG_CENTERS[range_index] + HALF_WIDTHS[range_index] * np.array([-1, 1]))
    return f"{name} at {low:.0f}-{high:.0f} GeV" if range_index else name


@dataclass(frozen=True)
class RankedJets:
    """The jets of a window. An event's two jets are consecutive.

    A *jet type* is a mass range with one tagger or with none. A *selection* is a type with one
    of EFFICIENCIES.
    """

    log_mass: NDArray[np.float32]
    quantiles: NDArray[np.float32]  # [among all jets or among those of similar mass, class, jet]

    @classmethod
    def from_scores(
        cls, mass: NDArray[np.float32], scores: NDArray[np.float32], rng: np.random.Generator
    ) -> Self:
        """Rank `scores[jet, class]`. Ties are broken at random, since the order may be by mass."""
        log_mass, order = np.log(mass.clip(min=1)), rng.permutation(len(mass))
        quantiles = np.empty((2, *scores.T.shape), dtype=np.float32)
        quantiles[0][:, order] = _rank_scores(scores.T[:, order])
        for rows in _split_slices(order[np.argsort(log_mass[order])]):
            quantiles[1][:, rows] = _rank_scores(scores.T[:, rows])
        return cls(log_mass, quantiles)

    @classmethod
    def from_reference(
        cls,
        mass: NDArray[np.float32],
        scores: NDArray[np.float32],
        reference_mass: NDArray[np.float32],
        reference_scores: NDArray[np.float32],
    ) -> Self:
        """Rank each jet among the reference jets, so that its rank depends on no other jet."""
        quantiles = np.empty((2, *scores.T.shape), dtype=np.float32)
        quantiles[0] = _rank_among(scores, reference_scores)
        slices = _split_slices(np.argsort(reference_mass, kind="stable"))
        indices = np.searchsorted([reference_mass[rows[0]] for rows in slices[1:]], mass, "right")
        for index, rows in enumerate(slices):
            is_inside = indices == index
            quantiles[1][:, is_inside] = _rank_among(scores[is_inside], reference_scores[rows])
        return cls(np.log(mass.clip(min=1)), quantiles)

    def select_events(self, left: int, right: int) -> NDArray[np.bool]:
        """Test whether an event's jets pass the selections `left` and `right`, in either order."""
        passes = self.build_pass_matrix()[:, [left, right]].toarray().reshape(-1, 2, 2) > 0
        return (passes[:, :, 0] & passes[:, ::-1, 1]).any(axis=1)

    @property
    def class_count(self) -> int:
        return self.quantiles.shape[1]

    def list_selection_types(self) -> NDArray[np.intp]:
        """Return each one's type: range index * (class_count + 1) + tagger, with 0 for none."""
        taggers = np.append(0, 1 + np.arange(self.class_count).repeat(len(EFFICIENCIES)))
        return ((self.class_count + 1) * np.arange(len(LOG_CENTERS))[:, None] + taggers).ravel()

    def build_pass_matrix(self) -> sparse.csr_array:
        """Return [jet, selection], which is 1 where a jet passes."""
        jet_count, cut_count, blocks = len(self.log_mass), self.class_count * len(EFFICIENCIES), []
        cuts = [
            sparse.csr_array(np.insert(is_tagged.reshape(jet_count, cut_count), 0, True, axis=1))
            for is_tagged in self.quantiles.transpose(0, 2, 1)[..., None] <= EFFICIENCIES
        ]
        for index, (center, half_width) in enumerate(zip(LOG_CENTERS, HALF_WIDTHS, strict=True)):
            rows = np.flatnonzero(np.abs(self.log_mass - np.float32(center)) < half_width)
            jets, columns = cuts[min(index, 1)][rows].tocoo().coords
            blocks.append((rows[jets].astype(np.int32), columns + index * cuts[0].shape[1]))
        indices = tuple(map(np.concatenate, zip(*blocks, strict=True)))
        shape = jet_count, len(LOG_CENTERS) * cuts[0].shape[1]
        return sparse.csr_array((np.ones(len(indices[0]), np.float32), indices), shape)

    def compute_density_ratio(self, jet_type: int) -> NDArray[np.float32]:
        """Return a smooth model of a signal's density over the background's, for each jet."""
        range_index, tagger = divmod(jet_type, self.class_count + 1)
        width = np.float32(_MASS_KERNEL_WIDTH * HALF_WIDTHS[range_index])
        offsets = (self.log_mass - np.float32(LOG_CENTERS[range_index])) / width
        ratio = (1 + offsets**2 / 3) ** -2
        if tagger:
            quantiles = self.quantiles[min(range_index, 1), tagger - 1]
            ratio *= (quantiles + _QUANTILE_OFFSET) ** -_QUANTILE_EXPONENT
        return ratio / ratio.mean()
