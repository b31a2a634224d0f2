"""Histograms of gradients and hessians over binned features.

A cell is an int64 with the quantised gradient in its high word and the non-negative hessian in its
low word. So one instruction adds a row, and sums are exact in any order. A histogram has the layout
[block, bin, feature], and a block of 8 features fits in the L1 cache. A panel stores the codes of
up to 64 features row-major, one cache line per row.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import inline_kernel, kernel, non_allocating_kernel
from kitchensink._numba.simd import prefetch
from kitchensink._utils.threads import map_threads

GRADIENT_SHIFT, HESSIAN_MASK = 32, 2**32 - 1
BLOCK_WIDTH = 8
PANEL_WIDTH = 64
PANEL_BLOCKS = PANEL_WIDTH // BLOCK_WIDTH
BLOCK_SIZE = 256 * BLOCK_WIDTH
CHUNK_ROWS = 2024  # fit in the L2 cache; a power of two would map all blocks to one cache set
_CACHE_LINE_BYTES = 64
_ROW_GROUP_SIZE = 64  # rows that are gathered or prefetched together
_TILE_ROWS = 256


def count_blocks(feature_count: int) -> int:
    return -(-feature_count // BLOCK_WIDTH)


def allocate_aligned[Scalar: np.generic](
    shape: tuple[int, ...], dtype: type[Scalar]
) -> NDArray[Scalar]:
    """Allocate an uninitialised array that is aligned to a cache line."""
    byte_count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.empty(byte_count + _CACHE_LINE_BYTES, dtype=np.uint8)
    offset = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(shape)


@kernel
def _fill_panel(
    codes: NDArray[np.uint8], columns: NDArray[np.intp], panel: NDArray[np.uint64]
) -> None:
    words = np.empty(_TILE_ROWS, dtype=np.uint64)
    for start in range(0, len(panel), _TILE_ROWS):
        tile = panel[start : start + _TILE_ROWS]
        for feature in range(len(columns)):
            source, offset = codes[columns[feature], start:], feature % BLOCK_WIDTH
            for row in range(len(tile)):
                previous = words[row] if offset else np.uint64(0)
                words[row] = previous | np.uint64(source[row]) << np.uint64(8 * offset)
            if offset == BLOCK_WIDTH - 1 or feature == len(columns) - 1:
                for row in range(len(tile)):
                    tile[row, feature // BLOCK_WIDTH] = words[row]


def to_panels(
    codes: NDArray[np.uint8], columns: NDArray[np.intp], n_threads: int = 1
) -> NDArray[np.uint8]:
    """Copy `codes[columns]` to the layout [panel, row, feature], padded to whole blocks."""
    width = min(PANEL_WIDTH, count_blocks(len(columns)) * BLOCK_WIDTH)
    panels = allocate_aligned((-(-len(columns) // width), codes.shape[1], width), np.uint8)

    def fill_panel(index: int) -> None:
        panel_columns = columns[index * width : (index + 1) * width]
        _fill_panel(codes, panel_columns, panels[index].view(np.uint64))

    map_threads(fill_panel, range(len(panels)), n_threads)
    return panels


class Chunk(NamedTuple):
    """Up to CHUNK_ROWS entries of `rows` from index `start`, in one panel."""

    panels: NDArray[np.uint64]  # [panel, row, block]: a word holds the codes of one block
    rows: NDArray[np.uint32]
    ordered_cells: NDArray[np.int64]  # one per entry of `rows`
    words: NDArray[np.uint64]  # [block, index - start]: a buffer
    panel_index: int
    start: int


@non_allocating_kernel
def gather_codes(chunk: Chunk) -> None:
    """Fill `chunk.words`.

    Without this copy, each row would load a whole cache line for each block, which evicts the
    block's histogram from the L1 cache.
    """
    panel, words = chunk.panels[chunk.panel_index], chunk.words
    rows = chunk.rows[chunk.start : chunk.start + CHUNK_ROWS]
    for first in range(0, len(rows), _ROW_GROUP_SIZE):
        group = rows[first : first + _ROW_GROUP_SIZE]
        for block in range(panel.shape[1]):
            target = words[block, first:]
            for i in range(len(group)):
                target[i] = panel[group[i], block]


@inline_kernel
def _accumulate_rows(
    chunk: Chunk, block_index: int, indices: range, feature_count: int, block: NDArray[np.int64]
) -> None:
    for i in indices:
        word = chunk.words[np.uint64(block_index), np.uint64(i)]
        cell = chunk.ordered_cells[np.uint64(chunk.start + i)]
        for feature in range(feature_count):
            code = (word >> np.uint64(8 * feature)) & np.uint64(255)
            block[code * np.uint64(BLOCK_WIDTH) + np.uint64(feature)] += cell


@non_allocating_kernel
def accumulate_block(
    chunk: Chunk, block_index: int, feature_count: int, block: NDArray[np.int64]
) -> None:
    """Add the cells of `chunk` to `block`, for up to `feature_count` features.

    Meanwhile, each block prefetches its part of the next chunk's rows.
    """
    panels, rows = chunk.panels, chunk.rows
    next_panel, next_start = chunk.panel_index, chunk.start + CHUNK_ROWS
    if next_start >= len(rows):
        next_panel, next_start = min(next_panel + 1, len(panels) - 1), 0
    count, width = min(CHUNK_ROWS, len(rows) - chunk.start), panels.shape[2]
    for first in range(0, count, _ROW_GROUP_SIZE):
        indices = range(first, min(first + _ROW_GROUP_SIZE, count))
        index, stop = next_start + first + block_index, next_start + first + _ROW_GROUP_SIZE
        while index < min(stop, len(rows)):
            prefetch(panels, (next_panel * panels.shape[1] + rows[np.uint64(index)]) * width)
            index += width
        if feature_count >= BLOCK_WIDTH:  # LLVM unrolls a constant width
            _accumulate_rows(chunk, block_index, indices, BLOCK_WIDTH, block)
        else:
            _accumulate_rows(chunk, block_index, indices, feature_count, block)


@non_allocating_kernel
def accumulate_histogram(
    panels: NDArray[np.uint64],
    feature_count: int,
    rows: NDArray[np.uint32],
    ordered_cells: NDArray[np.int64],
    chunk_buffer: NDArray[np.uint64],
    histogram: NDArray[np.int64],
) -> None:
    """Add `ordered_cells[i]` to the bins of `rows[i]`."""
    for first_feature in range(0, feature_count, PANEL_WIDTH):
        stop_feature = min(first_feature + PANEL_WIDTH, feature_count)
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = Chunk(
                panels, rows, ordered_cells, chunk_buffer, first_feature // PANEL_WIDTH, start
            )
            gather_codes(chunk)
            for feature in range(first_feature, stop_feature, BLOCK_WIDTH):
                index = feature // BLOCK_WIDTH
                accumulate_block(
                    chunk, index % PANEL_BLOCKS, stop_feature - feature, histogram[index]
                )
