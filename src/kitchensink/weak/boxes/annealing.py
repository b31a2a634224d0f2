"""Annealed Gibbs sampling of boxes that contain an excess of data over the template.

Each step removes one cut of the box, and samples its replacement from all candidate cuts
[side, threshold, feature] with odds prior * exp(inverse_temperature * evidence).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import inline_kernel, kernel, non_allocating_kernel
from kitchensink._numba.simd import (
    count_trailing_zeros,
    load,
    max_lanes,
    pack_bits,
    store,
    where,
    zeros,
)
from kitchensink.weak.boxes.selection import create_selection, evaluate_cut, find_selected_rows

FEATURE_COUNT = 16  # per member
THRESHOLD_COUNT = 32  # per feature
CANDIDATE_COUNT = 2 * THRESHOLD_COUNT * FEATURE_COUNT
_f32 = np.float32
_ANSCOMBE_OFFSET = _f32(3 / 8)  # sqrt(n + 3/8) is nearly normal for a Poisson count n
_SIZE_PENALTY = _f32(5)
_LANES = 32
_TILE_ROWS = 1024


class BoxSearchProblem(NamedTuple):
    """Inputs of the box search: bin codes (template rows first), weights and objective settings."""

    codes: NDArray[np.uint8]  # [feature, row]
    threshold_indices: NDArray[np.uint8]  # [row, feature]: the first threshold >= the code
    thresholds: NDArray[np.int64]
    weights: NDArray[np.float32]  # normalised to a mean of 1 in each class
    square_weights: NDArray[np.float32]
    mean_square_weights: NDArray[np.float32]  # [class]: 0 is the template, and 1 the data
    template_count: int
    log_prior: NDArray[np.float32]  # [candidate]
    min_signal: np.float32  # the lower bound of the fitted signal yield
    template_scale: np.float32  # multiplies the template count in the evidence
    penalty_row_count: np.float32  # boxes with more rows are penalised


@non_allocating_kernel
def fill_threshold_indices(
    codes: NDArray[np.uint8], index_of_code: NDArray[np.uint8], out: NDArray[np.uint8]
) -> None:
    """Set `out[row, feature]` from `codes[feature, row]`. Padding is left as it is."""
    for start in range(0, len(out), _TILE_ROWS):
        tile = out[start : start + _TILE_ROWS]
        for feature in range(len(codes)):
            column = codes[feature, start:]
            for row in range(len(tile)):
                tile[row, feature] = index_of_code[column[row]]


@inline_kernel
def _compute_evidence(
    data: np.float32, template: np.float32, class_ratio: np.float32, min_signal: np.float32
) -> np.float32:
    """Compute the log likelihood ratio, maximised over signal yields >= `min_signal`.

    The counts are Anscombe-transformed to normal variables. `class_ratio` is the template's total
    row count over the data's.
    """
    inverse_sigma = _f32(2) / np.sqrt(_f32(1) + _f32(1) / class_ratio)
    background = (template + _ANSCOMBE_OFFSET) / class_ratio
    observed_z = inverse_sigma * (np.sqrt(data + _ANSCOMBE_OFFSET) - np.sqrt(background))
    min_z = inverse_sigma * (np.sqrt(background + min_signal) - np.sqrt(background))
    fitted_z = max(observed_z, min_z)
    return fitted_z * (observed_z - _f32(0.5) * fitted_z)


@inline_kernel
def _add_rows(
    threshold_indices: NDArray[np.uint8],
    weights: NDArray[np.float32],
    rows: NDArray[np.uint32],
    feature_count: int,
    sums: NDArray[np.float32],
) -> None:
    """Fill the histogram `sums[threshold, feature]`. A constant `feature_count` is unrolled."""
    for row in rows:
        weight, indices = weights[row], threshold_indices[row]
        for feature in range(feature_count):
            sums[np.uint64(indices[feature] * FEATURE_COUNT + feature)] += weight


@non_allocating_kernel
def _sum_candidate_weights(
    problem: BoxSearchProblem,
    weights: NDArray[np.float32],
    rows: NDArray[np.uint32],
    sums: NDArray[np.float32],
) -> None:
    """Set `sums[candidate]` to the sum of `weights` over the `rows` that pass that cut."""
    left_sums, right_sums = sums[: CANDIDATE_COUNT // 2], sums[CANDIDATE_COUNT // 2 :]
    left_sums[:] = 0
    if len(problem.codes) <= FEATURE_COUNT // 2:  # the other half is padding
        _add_rows(problem.threshold_indices, weights, rows, FEATURE_COUNT // 2, left_sums)
    else:
        _add_rows(problem.threshold_indices, weights, rows, FEATURE_COUNT, left_sums)
    cumulative = zeros(sums, FEATURE_COUNT)
    for offset in range(0, len(left_sums), FEATURE_COUNT):
        cumulative += load(left_sums, offset, FEATURE_COUNT)
        store(left_sums, offset, cumulative)
    total = left_sums[-FEATURE_COUNT]
    for index in range(len(left_sums)):
        right_sums[index] = max(total - left_sums[index], _f32(0))


@kernel
def _estimate_dispersions(
    problem: BoxSearchProblem,
    class_index: int,
    rows: NDArray[np.uint32],
    sums: NDArray[np.float32],
    dispersions: NDArray[np.float32],
) -> None:
    """Clip one class's `sums` at 0, and set `dispersions[class_index]` to their variance / mean.

    A sum divided by its dispersion is an effective count, with a Poisson variance. One added row
    with the mean moments of the class defines the ratio where a cut selects few rows or none.
    """
    out, mean_square_weight = dispersions[class_index], problem.mean_square_weights[class_index]
    _sum_candidate_weights(problem, problem.square_weights, rows, out)
    for i in range(CANDIDATE_COUNT):
        sums[i] = max(sums[i], _f32(0))
        out[i] = (out[i] + mean_square_weight) / (sums[i] + _f32(1))


@inline_kernel
def _compute_candidate_evidence(
    data: np.float32,
    template: np.float32,
    class_ratio: np.float32,
    min_signal: np.float32,
    dispersions: NDArray[np.float32] | None,
    candidate: int,
) -> np.float32:
    """Apply `_compute_evidence`, to effective counts if `dispersions[class, candidate]` is set."""
    if dispersions is None:
        return _compute_evidence(data, template, class_ratio, min_signal)
    template_factor, data_factor = (
        _f32(1) / dispersions[0, candidate],
        _f32(1) / dispersions[1, candidate],
    )
    return _compute_evidence(
        data * data_factor,
        template * template_factor,
        class_ratio * template_factor / data_factor,
        min_signal * data_factor,
    )


@inline_kernel
def _find_argmax(values: NDArray[np.float32]) -> int:
    """`values.argmax()` without its checks for NaN, which prevent vectorisation."""
    maxima = load(values, 0, _LANES)
    for start in range(0, len(values), _LANES):
        part = load(values, start, _LANES)
        maxima = where(part > maxima, part, maxima)
    maximum = max_lanes(maxima)
    for start in range(0, len(values), _LANES):
        bits = pack_bits(load(values, start, _LANES) == maximum)
        if bits:
            return int(start + np.int64(count_trailing_zeros(bits)))
    return 0


@inline_kernel
def _count_rows_below(rows: NDArray[np.uint32], bound: int) -> int:
    count = 0
    for index in range(len(rows)):
        count += rows[index] < bound
    return count


@inline_kernel
def _copy_values(source: NDArray[np.integer], target: NDArray[np.integer]) -> None:
    """`target[:] = source`, for which numba takes over a second to compile the error message."""
    for index in range(source.size):
        target.flat[index] = source.flat[index]


@kernel
def run_chain(
    problem: BoxSearchProblem,
    dispersions: NDArray[np.float32] | None,
    box: NDArray[np.int64],
    inverse_temperatures: NDArray[np.float32],
    noise_pool: NDArray[np.float32],
    noise_offsets: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Run one Gibbs step per inverse temperature, updating `box` in place.

    A step samples by the Gumbel-max trick, with the noise at `noise_pool[noise_offsets[step]:]`.
    `dispersions` is a buffer [class, candidate] for event weights. If it is None, numba compiles
    none of the code that uses it.

    Returns the box after each step, and its (evidence, data count, expected background).
    """
    row_count, step_count = len(problem.weights), len(inverse_temperatures)
    class_ratio = _f32(problem.template_count / (row_count - problem.template_count))
    bitsets, intersection, row_buffer = create_selection(problem.codes, box)
    template, data = np.empty(CANDIDATE_COUNT, _f32), np.empty(CANDIDATE_COUNT, _f32)
    log_odds = np.empty(CANDIDATE_COUNT, _f32)
    boxes, statistics = np.empty((step_count, *box.shape), box.dtype), np.empty((step_count, 3))
    min_signal, template_scale = problem.min_signal, problem.template_scale
    size_scale, log_prior = _f32(1) / problem.penalty_row_count, problem.log_prior
    for step, inverse_temperature in enumerate(inverse_temperatures):
        cut_index, gumbel_noise = step % len(box), noise_pool[noise_offsets[step] :]
        cut = box[cut_index]
        _copy_values(bitsets[cut_index - 1], bitsets[cut_index])  # a duplicate removes this cut
        rows = find_selected_rows(bitsets, intersection, row_buffer)
        data_start = _count_rows_below(rows, problem.template_count)
        template_rows, data_rows = rows[:data_start], rows[data_start:]
        _sum_candidate_weights(problem, problem.weights, template_rows, template)
        _sum_candidate_weights(problem, problem.weights, data_rows, data)
        if dispersions is not None:
            _estimate_dispersions(problem, 0, template_rows, template, dispersions)
            _estimate_dispersions(problem, 1, data_rows, data, dispersions)
        for i in range(CANDIDATE_COUNT):
            excess_size = max(np.sqrt((data[i] + template[i]) * size_scale) - _f32(1), _f32(0))
            evidence = _compute_candidate_evidence(
                data[i], template_scale * template[i], class_ratio, min_signal, dispersions, i
            )
            log_odds[i] = inverse_temperature * evidence + gumbel_noise[i]
            log_odds[i] += log_prior[i] - _SIZE_PENALTY * excess_size
        sampled = _find_argmax(log_odds)
        cut[0] = sampled % FEATURE_COUNT
        threshold = problem.thresholds[sampled // FEATURE_COUNT % THRESHOLD_COUNT]
        cut[1], cut[2] = (0, threshold) if sampled < CANDIDATE_COUNT // 2 else (threshold + 1, 255)
        evaluate_cut(problem.codes, cut, bitsets[cut_index])
        _copy_values(box, boxes[step])
        box_evidence = _compute_candidate_evidence(
            data[sampled],
            template_scale * template[sampled],
            class_ratio,
            _f32(0),
            dispersions,
            sampled,
        )
        statistics[step, 0], statistics[step, 1] = box_evidence, data[sampled]
        statistics[step, 2] = template[sampled] / class_ratio
    return boxes, statistics
