"""Derivatives of the log loss, and the incremental update of the root histogram.

A boosting round adds the same small value, that of its largest leaf, to the log odds of most rows.
To first order that adds shift * hessian to their gradients, which changes no split's gain. So the
cells hold gradient - shift * hessian, and only the rows in which this has drifted by more than a
tolerance are accumulated again. The first `template_count` rows are the template.

The hessian uses the absolute value of a row's weight. Otherwise negative weights could cancel it
within a leaf, whose gain and Newton step would diverge. The gradient, and so the optimum, is exact.
"""

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import inline_kernel, non_allocating_kernel
from kitchensink.weak.gbdt.histogram import GRADIENT_SHIFT, HESSIAN_MASK, accumulate_histogram
from kitchensink.weak.gbdt.state import Grower, find_rows

_ONE, _MIN_ODDS, _MAX_ODDS = np.float32(1), np.float32(1e-30), np.float32(1e30)
_INT32_BOUND = 2.0**31


@non_allocating_kernel
def update_odds(
    odds: NDArray[np.float32],
    leaf_factors: NDArray[np.float32],
    leaf_of_row: NDArray[np.uint8],
    template_count: int,
    inverse_likelihood: NDArray[np.float32],
) -> None:
    """Multiply `odds` by `leaf_factors`, which avoids an exp() per row, and set 1 / likelihood."""
    for row in range(len(odds)):
        odds[row] = min(max(odds[row] * leaf_factors[leaf_of_row[row]], _MIN_ODDS), _MAX_ODDS)
    for row in range(template_count):
        inverse_likelihood[row] = _ONE + odds[row]
    data_odds, data_inverse_likelihood = odds[template_count:], inverse_likelihood[template_count:]
    for row in range(len(data_odds)):
        data_inverse_likelihood[row] = _ONE + _ONE / data_odds[row]


@non_allocating_kernel
def compute_weighted_sum(values: NDArray[np.float32], weights: NDArray[np.float32]) -> float:
    total = 0.0
    for row in range(len(values)):
        total += np.float64(values[row] * weights[row])
    return total


@inline_kernel
def _is_data_row(row: int, residual_weight: np.float32, template_count: int | None) -> bool:
    """Test the row's index, or its sign if `template_count` is None: no weight is then negative.

    numba compiles the cases separately. The index test changes how LLVM vectorises a float32 sum,
    and so its rounding; the sign test keeps the results of non-negative weights reproducible.
    """
    if template_count is None:
        return bool(residual_weight > 0)
    return row >= template_count


@inline_kernel
def _compute_derivatives(
    odds: np.float32, residual_weight: np.float32, is_data: bool, shift: np.float32
) -> tuple[np.float32, np.float32]:
    """Compute (gradient - shift * hessian, hessian) of one row.

    `residual_weight` is the row's weight, negated if it is a template row.
    """
    p_template = _ONE / (_ONE + odds)
    p_data = odds * p_template
    hessian = abs(residual_weight) * p_data * p_template
    gradient = -residual_weight * (p_template if is_data else p_data)
    return gradient - shift * hessian, hessian


@non_allocating_kernel
def _mark_stale_rows(
    cached_derivatives: NDArray[np.float32],
    odds: NDArray[np.float32],
    weights: NDArray[np.float32],
    template_count: int | None,
    shift: np.float32,
    tolerance: np.float32,
    stale_mask: NDArray[np.uint8],
) -> tuple[np.int32, np.float32]:
    """Set `stale_mask`. Returns the stale row count, and an upper bound on any histogram sum."""
    stale_count, sum_bound = np.int32(0), np.float32(0)
    gradients, hessians = cached_derivatives[0], cached_derivatives[1]
    for row in range(len(odds)):
        is_data = _is_data_row(row, weights[row], template_count)
        gradient, hessian = _compute_derivatives(odds[row], weights[row], is_data, shift)
        drift = max(abs(gradient - gradients[row]), abs(hessian - hessians[row]))
        stale_mask[row] = drift > tolerance * abs(weights[row])
        stale_count = np.int32(stale_count + stale_mask[row])
        sum_bound += max(abs(gradient), hessian) + tolerance * abs(weights[row])
    return stale_count, sum_bound


@non_allocating_kernel
def _update_root_histogram(
    grower: Grower,
    rows: NDArray[np.uint32],
    cached_derivatives: NDArray[np.float32],
    odds: NDArray[np.float32],
    weights: NDArray[np.float32],
    template_count: int | None,
    shift: np.float32,
    scale: float,
) -> None:
    """Recompute the cells of `rows`, and add the differences to the root histogram."""
    cells, deltas = grower.cells, grower.ordered_cells
    for i, row in enumerate(rows):
        is_data = _is_data_row(row, weights[row], template_count)
        gradient, hessian = _compute_derivatives(odds[row], weights[row], is_data, shift)
        cached_derivatives[0, row], cached_derivatives[1, row] = gradient, hessian
        cell = np.int64(np.rint(gradient * scale)) << GRADIENT_SHIFT
        cell += np.int64(np.rint(hessian * scale))
        deltas[i], cells[row] = cell - cells[row], cell
    accumulate_histogram(
        grower.panels, len(grower.columns), rows, deltas, grower.chunk_buffer, grower.histograms[-1]
    )


@non_allocating_kernel
def find_min_hessian(cells: NDArray[np.int64], mask: NDArray[np.uint8]) -> int:
    """Find the minimum hessian of the `cells` with `mask == 1`."""
    minimum = np.uint32(HESSIAN_MASK)
    for row in range(len(cells)):
        minimum = min(minimum, np.uint32(cells[row] | (np.int64(mask[row]) - 1)))
    return int(minimum)


class GradientCache:
    """Synchronises `grower.cells` and the root histogram with the odds, in units of 1 / `scale`."""

    def __init__(
        self, grower: Grower, weights: NDArray[np.float32], template_count: int, tolerance: float
    ) -> None:
        self.grower, self.tolerance = grower, np.float32(tolerance)
        self.training_weights = weights * grower.training_mask[: len(weights)]
        self.residual_weights = self.training_weights.copy()
        self.residual_weights[:template_count] *= -1
        self.template_count = template_count if weights.min() < 0 else None
        self.training_count = np.count_nonzero(grower.training_mask)
        self.derivatives = np.zeros((2, len(weights)), dtype=np.float32)  # gradients, hessians
        self.stale_mask = np.zeros_like(grower.training_mask)
        self.shift, self.scale = 0.0, np.inf

    def update_histogram(self, odds: NDArray[np.float32]) -> None:
        """Update the stale rows, or all rows if most are stale or `scale` no longer suits int32."""
        grower, weights, shift = self.grower, self.residual_weights, np.float32(self.shift)
        stale_count, sum_bound = _mark_stale_rows(
            self.derivatives,
            odds,
            weights,
            self.template_count,
            shift,
            self.tolerance,
            self.stale_mask,
        )
        range_fraction = (sum_bound * self.scale + self.training_count) / _INT32_BOUND
        mask = self.stale_mask
        if stale_count > 0.9 * self.training_count or not 0.25 < range_fraction < 0.95:
            mask, self.scale = grower.training_mask, 0.7 * _INT32_BOUND / max(sum_bound, 1e-20)
            grower.cells[:] = 0
            grower.histograms[-1] = 0
        rows = grower.row_buffers[0]
        rows = rows[: find_rows(mask, 1, grower.training_mask, rows)]
        _update_root_histogram(
            grower, rows, self.derivatives, odds, weights, self.template_count, shift, self.scale
        )
