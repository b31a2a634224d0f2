"""Best-first tree growth: the leaf with the highest gain is split next."""

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import inline_kernel, non_allocating_kernel
from kitchensink.weak.gbdt.histogram import (
    BLOCK_SIZE,
    BLOCK_WIDTH,
    CHUNK_ROWS,
    HESSIAN_MASK,
    PANEL_BLOCKS,
    PANEL_WIDTH,
    Chunk,
    accumulate_block,
    gather_codes,
)
from kitchensink.weak.gbdt.splitting import LeafBounds, is_splittable, scan_block, update_best_split
from kitchensink.weak.gbdt.state import Grower, buffer_leaf_rows, move_rows

_NOT_CACHED = -1
_MIN_CACHED_ROWS = 512  # the histogram of a smaller leaf is faster to recompute than to cache
_CHILD_BUFFER, _SIBLING_BUFFER = np.arange(2)  # as literals, each would compile its own callee


@non_allocating_kernel
def _find_child_splits(
    grower: Grower, child: int, sibling: int, parent_histogram: int, bounds: LeafBounds
) -> None:
    """Build the histogram of leaf `child` from its rows, and find its best split.

    If the parent's histogram is cached, `sibling` gets its histogram by subtraction, and its best
    split too. Each block is completed, scanned and subtracted while it is in the CPU cache.
    """
    leaf, sibling_leaf = grower.leaves[child], grower.leaves[sibling]
    scans_child = is_splittable(leaf, bounds)
    scans_sibling = parent_histogram != _NOT_CACHED and is_splittable(sibling_leaf, bounds)
    if not (scans_child or scans_sibling):
        return
    buffer_leaf_rows(grower, child, _CHILD_BUFFER)
    rows = grower.row_buffers[_CHILD_BUFFER, : leaf["row_count"]]
    ordered_cells, histograms, gains = grower.ordered_cells, grower.histograms, grower.gain_buffer
    for i in range(len(rows)):
        ordered_cells[i] = grower.cells[rows[i]]
    is_cached = len(rows) >= _MIN_CACHED_ROWS
    leaf["histogram_index"] = child if is_cached else _NOT_CACHED
    for first_feature in range(0, len(grower.columns), PANEL_WIDTH):
        stop_feature = min(first_feature + PANEL_WIDTH, len(grower.columns))
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = Chunk(
                grower.panels,
                rows,
                ordered_cells,
                grower.chunk_buffer,
                first_feature // PANEL_WIDTH,
                start,
            )
            gather_codes(chunk)
            for feature in range(first_feature, stop_feature, BLOCK_WIDTH):
                index = feature // BLOCK_WIDTH
                block = histograms[child, index] if is_cached else grower.block_buffer
                if start == 0:
                    for i in range(BLOCK_SIZE):
                        block[i] = 0
                accumulate_block(chunk, index % PANEL_BLOCKS, stop_feature - feature, block)
                if start + CHUNK_ROWS < len(rows):
                    continue
                if scans_child and scan_block(block, leaf, bounds.min_hessian, gains, None):
                    update_best_split(grower, child, _CHILD_BUFFER, feature, block, bounds)
                if scans_sibling:
                    operands = histograms[parent_histogram, index], block
                    block = histograms[sibling, index]
                    if scan_block(block, sibling_leaf, bounds.min_hessian, gains, operands):
                        update_best_split(grower, sibling, _SIBLING_BUFFER, feature, block, bounds)


@non_allocating_kernel
def _start_tree(grower: Grower, bounds: LeafBounds) -> None:
    """Put all rows in leaf 0, and find its best split from the root histogram."""
    root, histogram = grower.leaves[0], grower.histograms[-1]
    grower.leaf_of_row[:] = 0
    grower.buffered_leaves[:] = -1
    for leaf in grower.leaves:
        leaf["gain"], leaf["histogram_index"] = 0, _NOT_CACHED
    root["histogram_index"], root["row_count"] = len(grower.leaves), len(grower.ordered_cells)
    root["sum"] = 0
    for offset in range(0, BLOCK_SIZE, BLOCK_WIDTH):
        root["sum"] += histogram[0, offset]
    if is_splittable(root, bounds):
        for feature in range(0, len(grower.columns), BLOCK_WIDTH):
            block = histogram[feature // BLOCK_WIDTH]
            if scan_block(block, root, bounds.min_hessian, grower.gain_buffer, None):
                update_best_split(grower, np.int64(0), _CHILD_BUFFER, feature, block, bounds)


@non_allocating_kernel
def _split_leaf(
    grower: Grower, leaf_index: int, child_index: int, split: NDArray[np.int32]
) -> None:
    """Move the side with fewer rows to a new leaf, and describe that in `split`."""
    parent, child = grower.leaves[leaf_index], grower.leaves[child_index]
    threshold, left_sum = parent["threshold"], parent["left_sum"]
    split[1] = grower.columns[parent["feature"]]
    moves_left = 2 * (left_sum & HESSIAN_MASK) <= parent["sum"] & HESSIAN_MASK  # a first guess
    while True:
        split[0] = leaf_index
        split[2], split[3] = (0, threshold) if moves_left else (threshold + 1, 255)
        row_count = move_rows(grower, split, child_index)
        left_count = row_count if moves_left else parent["row_count"] - row_count
        if moves_left == (2 * left_count <= parent["row_count"]):
            break
        split[0], moves_left = child_index, not moves_left
        move_rows(grower, split, leaf_index)
    child["row_count"] = row_count
    child["sum"] = left_sum if moves_left else parent["sum"] - left_sum
    parent["row_count"] -= row_count
    parent["sum"] -= child["sum"]
    parent["gain"] = 0


@inline_kernel
def _find_best_leaf(leaves: NDArray[np.void]) -> int:
    best = 0
    for index in range(len(leaves)):
        if leaves[index]["gain"] > leaves[best]["gain"]:
            best = index
    return best


@non_allocating_kernel
def grow_tree(grower: Grower, bounds: LeafBounds, splits: NDArray[np.int32]) -> int:
    """Grow a tree from the root histogram into `splits` (see `predictor`), and return their count.

    On return, `grower.leaves` and `grower.leaf_of_row` describe the leaves of that tree.
    """
    _start_tree(grower, bounds)
    leaves = grower.leaves
    for smaller_child in range(1, len(splits) + 1):
        # The larger child inherits the parent's index, so only the smaller child's rows move.
        larger_child = _find_best_leaf(leaves)
        parent = leaves[larger_child]
        if parent["gain"] <= 0:
            return smaller_child - 1
        _split_leaf(grower, larger_child, smaller_child, splits[smaller_child - 1])
        if smaller_child < len(leaves) - 1:
            parent_histogram = parent["histogram_index"]
            _find_child_splits(grower, smaller_child, larger_child, parent_histogram, bounds)
            if parent_histogram == _NOT_CACHED:
                _find_child_splits(grower, larger_child, smaller_child, parent_histogram, bounds)
            else:
                parent["histogram_index"] = larger_child
    return len(splits)
