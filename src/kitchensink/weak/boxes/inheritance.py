"""Continuing the box search on a larger training set, from the best boxes of a smaller one.

A member keeps the features on which its parent cuts, and draws the others anew. So a box can
collect cuts from more features than one member has.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.weak.boxes.residuals import DerivedFeatures
from kitchensink.weak.recipes import BoxRecipe

if TYPE_CHECKING:
    from kitchensink.weak.boxes.fitting import Boxes


class Parent(NamedTuple):
    """A box from a fit on fewer rows, at which a member's chains start."""

    features: DerivedFeatures
    box: NDArray[np.int64]

    def list_features(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the columns and the pairs of columns on which the box cuts."""
        used, columns = np.unique(self.box[:, 0]), self.features.columns
        is_column = used < len(columns)
        return columns[used[is_column]], self.features.pairs[used[~is_column] - len(columns)]

    def translate_box(self, features: DerivedFeatures) -> NDArray[np.int64]:
        """Return the box with the indices of `features`, which include those that it cuts on."""
        columns, pairs = self.list_features()
        indices = np.append(
            np.searchsorted(features.columns, columns),
            len(features.columns) + np.arange(len(pairs)),
        )
        positions = np.unique(self.box[:, 0], return_inverse=True)[1]
        return np.column_stack([indices[positions], self.box[:, 1:]])


def choose_parents(
    members: Sequence[Boxes], recipe: BoxRecipe, rng: np.random.Generator
) -> list[Parent]:
    """Resample the best box of each of `members`, with odds that rise with its evidence."""
    if not (count := int(len(members) * (1 - recipe.restart_fraction))):
        return []
    evidence = np.array([member.evidence.max() for member in members])
    log_odds = recipe.parent_log_odds * evidence / max(evidence.max(), 1)
    cumulative = np.cumsum(np.exp(log_odds - log_odds.max()))
    points = (np.arange(count) + rng.random()) / count * cumulative[-1]  # systematic resampling
    chosen = (members[index] for index in np.searchsorted(cumulative, points))
    return [Parent(member.features, member.boxes[member.evidence.argmax()]) for member in chosen]
