"""Finding the best split of a leaf from its histogram.

A histogram has no row counts, which halves its size. So a vectorised scan ignores the minimum size
of a leaf, and gives each feature an upper bound on its gain. Only the few features whose bound
exceeds the best gain so far are examined further.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import inline_kernel, non_allocating_kernel
from kitchensink._numba.simd import load, pack_bits, store, take_words, to_float, where, zeros
from kitchensink.weak.gbdt.histogram import BLOCK_WIDTH, GRADIENT_SHIFT, HESSIAN_MASK
from kitchensink.weak.gbdt.state import Grower, buffer_leaf_rows

# In this order of features, AVX2 needs no slow shuffle across a register's halves. The permutation
# is its own inverse.
_LANES = (0, 1, 4, 5, 2, 3, 6, 7)
_HESSIAN_WORDS = "".join(f"{2 * feature} " for feature in _LANES)
_GRADIENT_WORDS = "".join(f"{2 * feature + 1} " for feature in _LANES)


class LeafBounds(NamedTuple):
    min_rows: int
    min_hessian: int
    sufficient_hessian: int  # a larger sum implies both minima


@inline_kernel
def is_splittable(leaf: np.void, bounds: LeafBounds) -> bool:
    has_rows = leaf["row_count"] >= 2 * bounds.min_rows
    return bool(has_rows and leaf["sum"] & HESSIAN_MASK >= 2 * bounds.min_hessian)


@inline_kernel
def _load_bin(
    block: NDArray[np.int64],
    operands: tuple[NDArray[np.int64], NDArray[np.int64]] | None,
    index: int,
) -> Any:
    offset = index * BLOCK_WIDTH
    if operands is None:
        return load(block, offset, BLOCK_WIDTH)
    cells = load(operands[0], offset, BLOCK_WIDTH) - load(operands[1], offset, BLOCK_WIDTH)
    store(block, offset, cells)
    return cells


@inline_kernel
def scan_block(
    block: NDArray[np.int64],
    leaf: np.void,
    min_hessian: int,
    gains: NDArray[np.float32],
    operands: tuple[NDArray[np.int64], NDArray[np.int64]] | None,
) -> bool:
    """Fill `gains[threshold, lane]`, and test whether any may exceed the gain of `leaf`.

    The gain G_l^2 / H_l + G_r^2 / H_r - G^2 / H is computed as H (G_l - H_l G / H)^2 / (H_l H_r),
    which avoids cancellation in float32. `gains` omits the factor H, and its last row receives the
    maxima.

    With `operands`, `block` is first set to their difference, and may alias the first. The scan's
    arithmetic then hides the time of reading them from memory.
    """
    sum_hessians = leaf["sum"] & HESSIAN_MASK
    gradient_per_hessian = (leaf["sum"] >> GRADIENT_SHIFT) / sum_hessians
    # H_l H_r is higher in any valid split, so this lowers only the gains of invalid ones.
    min_product = np.float32(0.999 * min_hessian * (sum_hessians - min_hessian))
    left_sums, max_gain = zeros(block, BLOCK_WIDTH), zeros(gains, BLOCK_WIDTH)
    for threshold in range(255):
        left_sums += _load_bin(block, operands, threshold)
        hessian_left = take_words(left_sums, _HESSIAN_WORDS)
        gradient_left = to_float(take_words(left_sums, _GRADIENT_WORDS))
        residual = gradient_left - to_float(hessian_left) * gradient_per_hessian
        product = to_float(hessian_left) * to_float(sum_hessians - hessian_left)
        gain = residual * residual / where(product < min_product, min_product, product)
        store(gains, threshold * BLOCK_WIDTH, gain)
        max_gain = where(gain > max_gain, gain, max_gain)
    _load_bin(block, operands, 255)
    store(gains, 255 * BLOCK_WIDTH, max_gain)
    return bool(pack_bits(max_gain > leaf["gain"] / sum_hessians))


@inline_kernel
def _find_valid_thresholds(
    grower: Grower,
    leaf_index: int,
    buffer_index: int,
    feature: int,
    block: NDArray[np.int64],
    bounds: LeafBounds,
) -> tuple[int, int]:
    """Return the start and stop of the thresholds at which both children satisfy `bounds`."""
    leaf, counts = grower.leaves[leaf_index], grower.count_buffer
    column, offset = grower.codes[grower.columns[feature]], feature % BLOCK_WIDTH
    counts[:] = 0
    buffer_leaf_rows(grower, leaf_index, buffer_index)
    for row in grower.row_buffers[buffer_index, : leaf["row_count"]]:
        counts[column[row]] += 1
    max_rows = leaf["row_count"] - bounds.min_rows
    max_hessian = (leaf["sum"] & HESSIAN_MASK) - bounds.min_hessian
    start = stop = row_count = hessian = 0
    for threshold in range(255):
        row_count += counts[threshold]
        hessian += block[np.uint64(threshold * BLOCK_WIDTH + offset)] & HESSIAN_MASK
        start += (row_count < bounds.min_rows) | (hessian < bounds.min_hessian)
        stop += (row_count <= max_rows) & (hessian <= max_hessian)
    return start, stop


@inline_kernel
def _find_best_threshold(
    gains: NDArray[np.float32], block: NDArray[np.int64], offset: int, thresholds: range
) -> tuple[int, int]:
    """Return the best of `thresholds` for feature `offset` of the block, and its left sum."""
    lane, best, best_gain = np.uint64(_LANES[offset]), 0, np.float32(-1)
    for threshold in thresholds:
        gain = gains[np.uint64(threshold), lane]
        if gain > best_gain:
            best, best_gain = threshold, gain
    left_sum = 0
    for code in range(best + 1):
        left_sum += block[np.uint64(code * BLOCK_WIDTH + offset)]
    return best, left_sum


@non_allocating_kernel
def update_best_split(
    grower: Grower,
    leaf_index: int,
    buffer_index: int,
    first_feature: int,
    block: NDArray[np.int64],
    bounds: LeafBounds,
) -> None:
    """Store the best valid split from `scan_block` in the leaf, if its gain is higher."""
    leaf, gains = grower.leaves[leaf_index], grower.gain_buffer
    sum_hessians = leaf["sum"] & HESSIAN_MASK
    for offset in range(min(BLOCK_WIDTH, len(grower.columns) - first_feature)):
        lane, feature = _LANES[offset], first_feature + offset
        if np.float64(gains[255, lane]) * sum_hessians <= leaf["gain"]:
            continue
        threshold, left_sum = _find_best_threshold(gains, block, offset, range(255))
        hessian = left_sum & HESSIAN_MASK
        if min(hessian, sum_hessians - hessian) <= bounds.sufficient_hessian:
            start, stop = _find_valid_thresholds(
                grower, leaf_index, buffer_index, feature, block, bounds
            )
            if start >= stop:
                continue
            threshold, left_sum = _find_best_threshold(gains, block, offset, range(start, stop))
        gain = np.float64(gains[threshold, lane]) * sum_hessians
        if gain > leaf["gain"]:
            leaf["gain"], leaf["left_sum"] = gain, left_sum
            leaf["feature"], leaf["threshold"] = feature, threshold
