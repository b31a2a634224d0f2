"""Uniformly random subsets of a fixed size, without the cost of a shuffle."""

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import kernel


@kernel
def _correct_sizes(mask: NDArray[np.uint8], size: int, rng: np.random.Generator) -> None:
    item_count, subset_count = mask.shape
    counts = np.zeros(subset_count, dtype=np.int32)
    if subset_count == 1:
        count = 0
        for is_member in mask.ravel():
            count += int(is_member)
        counts[0] = count
    else:
        for i in range(item_count):
            for subset in range(subset_count):
                counts[subset] += mask[i, subset]
    for subset in range(subset_count):
        while counts[subset] != size:
            is_oversized = counts[subset] > size
            i = int(rng.random() * item_count)
            if mask[i, subset] == is_oversized:
                mask[i, subset] = not is_oversized
                counts[subset] += -1 if is_oversized else 1


def draw_subsets(
    rng: np.random.Generator, item_count: int, size: int, subset_count: int
) -> NDArray[np.uint8]:
    """Draw a mask [item, subset] with exactly `size` items in each subset.

    Bernoulli draws approximate the size, and random items are then added or removed. Both steps
    are symmetric in the items, so every subset of that size is equally likely.

    >>> draw_subsets(np.random.default_rng(0), 10, 3, 4).sum(axis=0).tolist()
    [3, 3, 3, 3]
    """
    cell_count = item_count * subset_count
    random_bytes = rng.bit_generator.random_raw(-(-cell_count // 8)).view(np.uint8)[:cell_count]
    np.less(random_bytes, round(256 * size / item_count), out=random_bytes.view(bool))
    mask = random_bytes.reshape(item_count, subset_count)
    _correct_sizes(mask, size, rng)
    return mask
