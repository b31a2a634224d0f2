"""Selecting the rows inside a box, with one bitset per cut.

A box is an array [cut, (feature, low, high)]. A row is inside if low <= code <= high for all cuts.
"""

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import kernel
from kitchensink._numba.simd import append_set_bits, load, pack_bits

_WORD_BITS = 64


@kernel
def evaluate_cut(
    codes: NDArray[np.uint8], cut: NDArray[np.int64], bitset: NDArray[np.uint64]
) -> None:
    """Set the bit of each row that passes `cut`, and clear the others."""
    column, low, high = codes[cut[0]], cut[1], cut[2]
    full_words = len(column) // _WORD_BITS
    for word in range(full_words):
        # Vectors compare as signed bytes, so the range is shifted to start at -128.
        shifted_codes = load(column, word * _WORD_BITS, _WORD_BITS) + (128 - low)
        bitset[word] = ~pack_bits(shifted_codes > high - low - 128)
    bitset[full_words] = 0
    for row in range(full_words * _WORD_BITS, len(column)):
        bitset[full_words] |= np.uint64(low <= column[row] <= high) << np.uint64(row % _WORD_BITS)


@kernel
def create_selection(
    codes: NDArray[np.uint8], box: NDArray[np.int64]
) -> tuple[NDArray[np.uint64], NDArray[np.uint64], NDArray[np.uint32]]:
    """Evaluate all cuts of `box`, and return the arguments of `find_selected_rows`."""
    row_count = codes.shape[1]
    bitsets = np.empty((len(box), row_count // _WORD_BITS + 1), dtype=np.uint64)
    for index, cut in enumerate(box):
        evaluate_cut(codes, cut, bitsets[index])
    return bitsets, np.empty_like(bitsets[0]), np.empty(row_count, dtype=np.uint32)


@kernel
def find_selected_rows(
    bitsets: NDArray[np.uint64], intersection: NDArray[np.uint64], row_buffer: NDArray[np.uint32]
) -> NDArray[np.uint32]:
    """Find the rows in the `intersection` of `bitsets`. Returns a view of `row_buffer`."""
    intersection[:] = ~np.uint64(0)
    for index in range(len(bitsets)):
        bitset = bitsets[index]
        for word in range(len(intersection)):
            intersection[word] &= bitset[word]
    count = 0
    for word, bits in enumerate(intersection):
        count = append_set_bits(bits, word * _WORD_BITS, row_buffer, count)
    return row_buffer[:count]


@kernel
def add_box_values(
    codes: NDArray[np.uint8],
    boxes: NDArray[np.int64],
    values: NDArray[np.float64],
    scores: NDArray[np.float64],
) -> None:
    """Add `values[i]` to the `scores` of the rows inside `boxes[i]`.

    Consecutive boxes of a chain differ in one cut, so only changed cuts are evaluated.
    """
    bitsets, intersection, row_buffer = create_selection(codes, boxes[0])
    for index, box in enumerate(boxes):
        previous = boxes[max(index - 1, 0)]
        for i, cut in enumerate(box):
            if cut[0] != previous[i, 0] or cut[1] != previous[i, 1] or cut[2] != previous[i, 2]:
                evaluate_cut(codes, cut, bitsets[i])
        for row in find_selected_rows(bitsets, intersection, row_buffer):
            scores[row] += values[index]
