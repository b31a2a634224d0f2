"""Kernels that execute an EFP plan. Jets are padded with z = 0; see `products` for the layout."""

import numpy as np

from kitchensink._numba.decorators import inline_kernel, kernel
from kitchensink._numba.simd import load, store, sum_lanes, zeros
from kitchensink.features.efp.plan import Op, Plan
from kitchensink.features.efp.products import (
    LANES,
    ROW_MULTIPLE,
    TILE_ROWS,
    get_offset,
    mirror_lower_triangle,
    multiply_elementwise,
    multiply_matrices,
    multiply_tile,
    multiply_vector_matrix,
    scale_panel,
    transpose_matrix,
)


@kernel
def _allocate_aligned(n: int) -> np.ndarray:
    """Allocate n uninitialised float64 values, aligned to a 64-byte cache line."""
    buffer = np.empty(n + LANES)
    start = (-np.int64(buffer.ctypes.data) % 64) // 8
    return buffer[start : start + n]


@inline_kernel
def _compute_dot(a: np.ndarray, b: np.ndarray) -> float:
    total = zeros(a, LANES)
    for k in range(0, len(a), LANES):
        total += load(a, k, LANES) * load(b, k, LANES)
    return sum_lanes(total)


@kernel
def _compute_k4_matrix(
    z: np.ndarray, t: np.ndarray, n: int, panel_buffer: np.ndarray, out: np.ndarray
) -> None:
    """out[i, j] = sum over k, l of z[k] z[l] t[i, k] t[i, l] t[j, k] t[j, l] t[k, l].

    Each set of four particles is visited at its last member p, where the rest form triangles:
    with w = z t[p] on the particles before p, c = t @ diag(w) @ t is symmetric, and it serves both
    the pairs before p and the pairs that hold p. That takes n^4 / 8 multiplications, not n^4.
    """
    size = len(z)
    out[:] = 0
    w, angles_to_p, row_p = np.zeros(size), np.zeros(size), np.zeros(size)
    diagonal_weights, row_sums = np.zeros(size), _allocate_aligned(size * LANES)
    for p in range(2, n):
        for k in range(p):
            angles_to_p[k] = t[p // LANES, k, p % LANES]
            w[k] = z[k] * angles_to_p[k]
            diagonal_weights[k] = w[k] * angles_to_p[k]
        row_sums[:] = 0
        for j in range(0, p, LANES):
            scale_panel(w, t, j, p, panel_buffer)
            column_sums = zeros(t, LANES)
            for i in range(j, p, TILE_ROWS):
                c, start = multiply_tile(t, i, panel_buffer, p), get_offset(t, i, j)
                scaled_angles = load(angles_to_p, j, LANES) * (2 * z[p])
                # A block on the diagonal includes its transpose.
                w_j = load(w, j, LANES) * (i >= j + LANES)
                for r in range(TILE_ROWS):
                    cell, row = start + r * LANES, np.uint64(i + r)
                    pairs = c[r] * scaled_angles * angles_to_p[row]
                    store(out, cell, load(out, cell, LANES) + pairs)
                    triangles = c[r] * load(t, cell, LANES)
                    column_sums += triangles * w[row]
                    offset = (i + r) * LANES
                    store(row_sums, offset, load(row_sums, offset, LANES) + triangles * w_j)
            store(row_p, j, column_sums)
        for k in range(p):
            total = row_p[k] + sum_lanes(load(row_sums, k * LANES, LANES))
            out[k // LANES, p, k % LANES] = out[p // LANES, k, p % LANES] = total
        multiply_vector_matrix(diagonal_weights, t, None, p, row_p)
        out[p // LANES, p, p % LANES] = _compute_dot(diagonal_weights, row_p)
    mirror_lower_triangle(out)


@inline_kernel
def _compute_pt_fractions(jet: np.ndarray, out: np.ndarray) -> None:
    total = 0.0
    for i in range(len(jet)):
        total += jet[i, 0]
    for i in range(len(jet)):
        out[i] = jet[i, 0] / total


@kernel
def _compute_angles(jet: np.ndarray, beta: float, out: np.ndarray) -> None:
    out[:] = 0
    rapidity, phi, row = jet[:, 1].copy(), jet[:, 2].copy(), np.zeros(len(out) * LANES)
    for i in range(len(jet)):
        for j in range(len(jet)):
            dphi = phi[i] - phi[j]
            dphi -= 2 * np.pi * np.rint(dphi / (2 * np.pi))
            row[j] = np.sqrt((rapidity[i] - rapidity[j]) ** 2 + dphi**2)
        if beta != 1:
            for j in range(len(jet)):
                row[j] **= beta
        for j in range(0, len(row), LANES):
            store(out, get_offset(out, i, j), load(row, j, LANES))


@kernel
def run_plan(
    particles: np.ndarray, offsets: np.ndarray, beta: float, plan: Plan, out: np.ndarray
) -> None:
    """Fill `out[jet, graph]`."""
    max_size = 0
    for index in range(len(out)):
        max_size = max(max_size, offsets[index + 1] - offsets[index] + LANES)
    vector_buffer = _allocate_aligned(plan.vector_count * max_size)
    matrix_buffer = _allocate_aligned(plan.matrix_count * max_size**2)
    panel_buffer = _allocate_aligned(max_size * LANES)
    for index in range(len(out)):
        jet = particles[offsets[index] : offsets[index + 1]]
        n = len(jet)
        size, row_count = -(-n // LANES) * LANES, -(-n // ROW_MULTIPLE) * ROW_MULTIPLE
        vector = vector_buffer[: plan.vector_count * size].reshape(plan.vector_count, size)
        matrix = matrix_buffer[: plan.matrix_count * size * row_count].reshape(
            plan.matrix_count, size // LANES, row_count, LANES
        )
        vector[0] = 0
        _compute_pt_fractions(jet, vector[0])
        _compute_angles(jet, beta, matrix[0])
        if plan.uses_k4:
            _compute_k4_matrix(vector[0], matrix[0], n, panel_buffer, matrix[1])
        for step in range(len(plan.steps)):
            op, result, a, b, v = plan.steps[step]
            if op == Op.TIMES.value:
                multiply_elementwise(vector[a], vector[b], vector[result])
            elif op == Op.APPLY.value:
                multiply_vector_matrix(vector[b], matrix[a], None, n, vector[result])
            elif op == Op.APPLY_HADAMARD.value:
                multiply_vector_matrix(vector[v], matrix[a], matrix[b], n, vector[result])
            elif op == Op.HADAMARD.value:
                multiply_elementwise(matrix[a], matrix[b], matrix[result])
            elif op == Op.CHAIN.value:
                multiply_matrices(
                    matrix[a], vector[v], matrix[b], n, a == b, panel_buffer, matrix[result]
                )
            else:
                transpose_matrix(matrix[a], n, matrix[result])
        for graph in range(len(plan.outputs)):
            a, b = plan.outputs[graph]
            out[index, graph] = _compute_dot(vector[a], vector[b])
