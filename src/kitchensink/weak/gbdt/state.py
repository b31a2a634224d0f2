"""The inputs and buffers with which one member grows its trees."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import inline_kernel, non_allocating_kernel
from kitchensink._numba.simd import append_set_bits, load, pack_bits, store, where
from kitchensink.weak.gbdt.histogram import (
    BLOCK_SIZE,
    BLOCK_WIDTH,
    CHUNK_ROWS,
    PANEL_BLOCKS,
    allocate_aligned,
    count_blocks,
)

_VECTOR_WIDTH = 64
# A leaf and its best split so far. Sums are histogram cells.
_LEAF_DTYPE = np.dtype(
    [
        ("row_count", np.int64),
        ("sum", np.int64),
        ("left_sum", np.int64),  # over the rows with code <= threshold
        ("gain", np.float64),
        ("feature", np.int64),
        ("threshold", np.int64),
        ("histogram_index", np.int64),
    ]
)


class Grower(NamedTuple):
    """One member's inputs and buffers. Masks are padded to a multiple of the vector width."""

    codes: NDArray[np.uint8]  # [column, row]
    columns: NDArray[np.intp]  # the column of each of the member's features
    panels: NDArray[np.uint64]  # [panel, row, block]
    training_mask: NDArray[np.uint8]
    cells: NDArray[np.int64]  # [row]
    leaf_of_row: NDArray[np.uint8]
    leaves: NDArray[np.void]
    histograms: NDArray[np.int64]  # one per leaf, followed by the root's
    block_buffer: NDArray[np.int64]  # for a leaf whose histogram is not cached
    chunk_buffer: NDArray[np.uint64]  # for `Chunk.words`
    row_buffers: NDArray[np.uint32]  # for a leaf and its sibling
    buffered_leaves: NDArray[np.int64]  # the leaf whose rows each of `row_buffers` holds, or -1
    ordered_cells: NDArray[np.int64]  # one cell per entry of `row_buffers[0]`
    gain_buffer: NDArray[np.float32]  # [threshold, lane]
    count_buffer: NDArray[np.int32]  # [code]


def allocate_histograms(feature_count: int, max_leaves: int) -> NDArray[np.int64]:
    """Allocate `Grower.histograms`, which members can reuse. Only written pages become resident."""
    return allocate_aligned((max_leaves + 1, count_blocks(feature_count), BLOCK_SIZE), np.int64)


def create_grower(
    codes: NDArray[np.uint8],
    columns: NDArray[np.intp],
    panels: NDArray[np.uint8],
    training_mask: NDArray[np.uint8],
    histograms: NDArray[np.int64],
) -> Grower:
    row_count, training_count = len(training_mask), np.count_nonzero(training_mask)
    padded_mask = np.pad(training_mask, (0, -row_count % _VECTOR_WIDTH))
    return Grower(
        codes=codes,
        columns=columns,
        panels=panels.view(np.uint64),
        training_mask=padded_mask,
        cells=np.empty(row_count, dtype=np.int64),
        leaf_of_row=np.zeros_like(padded_mask),
        leaves=np.zeros(len(histograms) - 1, dtype=_LEAF_DTYPE),
        histograms=histograms,
        block_buffer=allocate_aligned((BLOCK_SIZE,), np.int64),
        chunk_buffer=np.empty((PANEL_BLOCKS, CHUNK_ROWS), dtype=np.uint64),
        row_buffers=np.empty((2, training_count), dtype=np.uint32),
        buffered_leaves=np.full(2, -1),
        ordered_cells=np.empty(training_count, dtype=np.int64),
        gain_buffer=allocate_aligned((256, BLOCK_WIDTH), np.float32),
        count_buffer=np.empty(256, dtype=np.int32),
    )


@non_allocating_kernel
def find_rows(
    labels: NDArray[np.uint8], label: int, mask: NDArray[np.uint8], out: NDArray[np.uint32]
) -> int:
    """Write the rows with `labels == label` and `mask == 1` to `out`, and return their count."""
    count = 0
    for start in range(0, len(labels), _VECTOR_WIDTH):
        has_label = load(labels, start, _VECTOR_WIDTH) == label
        bits = pack_bits(has_label & (load(mask, start, _VECTOR_WIDTH) == 1))
        count = append_set_bits(bits, start, out, count)
    return count


@non_allocating_kernel
def move_rows(grower: Grower, split: NDArray[np.int32], target: int) -> int:
    """Apply `split` (see `predictor`), and return the number of training rows that it moves.

    The same pass writes those rows to `row_buffers[0]`.
    """
    column, labels, mask = grower.codes[split[1]], grower.leaf_of_row, grower.training_mask
    source, low, high, out, count = split[0], split[2], split[3], grower.row_buffers[0], 0
    vector_stop = len(column) - len(column) % _VECTOR_WIDTH
    for start in range(0, vector_stop, _VECTOR_WIDTH):
        old_labels = load(labels, start, _VECTOR_WIDTH)
        # Vectors compare as signed bytes, so the range is shifted to start at -128.
        shifted_codes = load(column, start, _VECTOR_WIDTH) + (128 - low)
        is_moved = (old_labels == source) & (high - low - 128 >= shifted_codes)
        store(labels, start, where(is_moved, target, old_labels))
        bits = pack_bits(is_moved & (load(mask, start, _VECTOR_WIDTH) == 1))
        count = append_set_bits(bits, start, out, count)
    for row in range(vector_stop, len(column)):
        if labels[row] == source and low <= column[row] <= high:
            labels[row] = target
            count = append_set_bits(np.uint64(mask[row]), row, out, count)
    grower.buffered_leaves[0], grower.buffered_leaves[1] = target, -1
    return count


@inline_kernel
def buffer_leaf_rows(grower: Grower, leaf: int, buffer_index: int) -> None:
    """Write the training rows of `leaf` to `row_buffers[buffer_index]`, unless it holds them."""
    if grower.buffered_leaves[buffer_index] != leaf:
        find_rows(grower.leaf_of_row, leaf, grower.training_mask, grower.row_buffers[buffer_index])
        grower.buffered_leaves[buffer_index] = leaf
