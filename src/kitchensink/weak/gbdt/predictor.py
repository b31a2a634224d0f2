"""The representation of fitted trees, and prediction.

A tree is a list of splits (leaf, column, low, high): split i moves the rows of `leaf` whose code
is in [low, high] to the new leaf i + 1. Under weak supervision one leaf keeps most rows, so one
vectorised pass over all rows per split is faster than partitioning or a traversal per row.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import inline_kernel, kernel

MAX_LOG_ODDS = 80  # exp() of this does not overflow float32
_TILE_ROWS = 8192


@inline_kernel
def _apply_split(
    column: NDArray[np.uint8],
    split: NDArray[np.int32],
    new_leaf: int,
    leaf_of_row: NDArray[np.uint8],
) -> None:
    """Assign the rows that `split` selects to `new_leaf`. `column` holds the split's codes."""
    source, low, span = np.uint8(split[0]), np.uint8(split[2]), np.uint8(split[3] - split[2])
    target = np.uint8(new_leaf)
    for row in range(len(column)):
        is_selected = (leaf_of_row[row] == source) & (np.uint8(column[row] - low) <= span)
        leaf_of_row[row] = target if is_selected else leaf_of_row[row]


@kernel
def _add_leaf_values(
    codes: NDArray[np.uint8],
    splits: NDArray[np.int32],
    split_counts: NDArray[np.intp],
    leaf_values: NDArray[np.float32],
    log_odds: NDArray[np.float32],
) -> None:
    leaf_of_row = np.empty(_TILE_ROWS, dtype=np.uint8)
    for start in range(0, len(log_odds), _TILE_ROWS):
        tile = log_odds[start : start + _TILE_ROWS]
        for tree in range(len(split_counts)):
            leaf_of_row[:] = 0
            for i in range(split_counts[tree]):
                split = splits[tree, i]
                _apply_split(codes[split[1], start : start + _TILE_ROWS], split, i + 1, leaf_of_row)
            tree_values = leaf_values[tree]
            for row in range(len(tile)):
                tile[row] += tree_values[leaf_of_row[row]]


@dataclass(frozen=True)
class BoostedTrees:
    """A fitted member, whose log odds are `baseline` plus one leaf value per tree."""

    baseline: float
    splits: NDArray[np.int32]  # [tree, split, (leaf, column, low, high)]
    split_counts: NDArray[np.intp]  # the split count of each tree
    leaf_values: NDArray[np.float32]  # [tree, leaf]

    def predict_probability(self, codes: NDArray[np.uint8]) -> NDArray[np.floating]:
        """Predict the probability of the data class for each row of `codes[column, row]`."""
        log_odds = np.full(codes.shape[1], self.baseline, dtype=np.float32)
        _add_leaf_values(codes, self.splits, self.split_counts, self.leaf_values, log_odds)
        return 1 / (1 + np.exp(-log_odds.clip(min=-MAX_LOG_ODDS)))
