"""The cut flow: event counts by cut, and for weighted events their weight sums."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

STANDARD_CUTS = ("generated", "read", "two_jets", "trigger")
# The sum of the generator's weights over the rows of a table, which can have another weight.
GENERATOR_WEIGHT_KEY = "read_generator_weight"


def get_weight_key(cut: str) -> str:
    """Return the key of the weight sum of the events that pass `cut`."""
    return f"{cut}_weight"


def get_selection_key(expression: str) -> str:
    """Return the name of a cut of the config's `selection`."""
    return f"cut({expression})"


def get_subsample_key(subsample: str) -> str:
    """Return the key of the number of read events of one subsample of a file."""
    return f"read({subsample})"


def count_cut(cut_flow: Counter[str], cut: str, count: int, weights: np.ndarray | None) -> None:
    """Add `count` events that pass `cut`, and the sum of their `weights`."""
    cut_flow[cut] += count
    if weights is not None:
        cut_flow.update({get_weight_key(cut): float(weights.sum(dtype=np.float64))})


def count_selection(
    cut_flow: Counter[str],
    cuts: Sequence[str],
    masks: Sequence[NDArray[np.bool]],
    weights: np.ndarray | None,
) -> None:
    """Add the events that pass each of the keys `cuts`, whose results are `masks`."""
    for cut, mask in zip(cuts, masks, strict=True):
        count_cut(cut_flow, cut, int(mask.sum()), None if weights is None else weights[mask])
