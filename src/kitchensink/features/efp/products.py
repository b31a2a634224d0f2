"""Matrix and vector products on panels, with tiles that fit the CPU's vector registers.

A matrix is stored as [panel, row, lane], where a panel is LANES adjacent columns, so every product
reads its operands sequentially. Its padding rows and columns are zero. A tile is TILE_ROWS rows of
one panel.
"""

from typing import Any

import numpy as np

from kitchensink._numba.decorators import inline_kernel, kernel
from kitchensink._numba.simd import add_outer_product, load, repeat_vector, store, zeros
from kitchensink._numba.target import VectorRegisters, detect_vector_registers

LANES = 8  # one cache line of float64


def count_tile_rows(registers: VectorRegisters) -> int:
    """Count the rows whose accumulators fill half the registers. The operands need the rest.

    >>> count_tile_rows(VectorRegisters(byte_count=32, register_count=16))
    4
    """
    return min(LANES, registers.byte_count * registers.register_count // (2 * 8 * LANES))


TILE_ROWS = count_tile_rows(detect_vector_registers())
ROW_MULTIPLE = max(TILE_ROWS, 4)  # a vector-matrix product reads four rows at a time


@inline_kernel
def get_offset(matrix: np.ndarray, row: int, column: int) -> int:
    """Return the flat index of an element."""
    return (column // LANES * matrix.shape[1] + row) * LANES + column % LANES


@inline_kernel
def scale_panel(v: np.ndarray, b: np.ndarray, j: int, row_count: int, out: np.ndarray) -> None:
    """out = (diag(v) @ b)[:row_count, j : j + LANES]."""
    start = get_offset(b, 0, j)
    for k in range(row_count):
        store(out, k * LANES, load(b, start + k * LANES, LANES) * v[k])


@inline_kernel
def multiply_tile(a: np.ndarray, i: int, panel: np.ndarray, term_count: int) -> Any:
    """Compute the rows of a[:term_count, i : i + TILE_ROWS].T @ panel[:term_count]."""
    rows, start = repeat_vector(zeros(a, LANES), TILE_ROWS), get_offset(a, 0, i)
    for k in range(term_count):
        rows = add_outer_product(rows, a, start + k * LANES, load(panel, k * LANES, LANES))
    return rows


@kernel
def transpose_matrix(a: np.ndarray, n: int, out: np.ndarray) -> None:
    """out = a.T, for n rows and columns."""
    out[:] = 0
    for i in range(n):
        for j in range(n):
            out[i // LANES, j, i % LANES] = a[j // LANES, i, j % LANES]


@kernel
def mirror_lower_triangle(matrix: np.ndarray) -> None:
    """Fill the blocks above the diagonal of a symmetric matrix from those below it."""
    for panel in range(len(matrix)):
        for i in range((panel + 1) * LANES, len(matrix) * LANES):
            for lane in range(LANES):
                value = matrix[panel, i, lane] if i < matrix.shape[1] else 0.0
                matrix[i // LANES, panel * LANES + lane, i % LANES] = value


@kernel
def multiply_matrices(
    a: np.ndarray,
    v: np.ndarray,
    b: np.ndarray,
    n: int,
    is_symmetric: bool,
    panel_buffer: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = a.T @ diag(v) @ b, where v is zero from n on. `is_symmetric` states that a is b."""
    for j in range(0, n, LANES):
        scale_panel(v, b, j, n, panel_buffer)
        for i in range(j if is_symmetric else 0, out.shape[1], TILE_ROWS):
            rows, start = multiply_tile(a, i, panel_buffer, n), get_offset(out, i, j)
            for r in range(TILE_ROWS):
                store(out, start + r * LANES, rows[r])
    if is_symmetric:
        mirror_lower_triangle(out)


@inline_kernel
def _load_product(a: np.ndarray, b: np.ndarray | None, offset: int) -> Any:
    if b is None:
        return load(a, offset, LANES)
    return load(a, offset, LANES) * load(b, offset, LANES)


@inline_kernel
def multiply_vector_matrix(
    v: np.ndarray, a: np.ndarray, b: np.ndarray | None, n: int, out: np.ndarray
) -> None:
    """out[:n] = v @ (a * b), or v @ a if b is None, where v is zero from n on.

    Four independent accumulators hide the addition latency.
    """
    for j in range(0, n, LANES):
        s0 = s1 = s2 = s3 = zeros(a, LANES)
        start = get_offset(a, 0, j)
        for k in range(0, n, 4):
            s0 += _load_product(a, b, start + k * LANES) * v[np.uint64(k)]
            s1 += _load_product(a, b, start + (k + 1) * LANES) * v[np.uint64(k + 1)]
            s2 += _load_product(a, b, start + (k + 2) * LANES) * v[np.uint64(k + 2)]
            s3 += _load_product(a, b, start + (k + 3) * LANES) * v[np.uint64(k + 3)]
        store(out, j, (s0 + s1) + (s2 + s3))


@inline_kernel
def multiply_elementwise(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for i in range(0, out.size, LANES):
        store(out, i, load(a, i, LANES) * load(b, i, LANES))
