"""The kernel that maximises a binned Poisson likelihood of a background, templates and peaks.

The parameters are the background's coefficients, the templates' amplitudes, and PEAK_SIZE values
for each peak. A scan needs thousands of fits of about fifty bins, each too small for NumPy.
"""

import math

import numpy as np

from kitchensink._numba.decorators import inline_kernel, kernel, non_allocating_kernel

# A peak is a Gaussian, a fraction of which is convolved with an exponential on either side.
# The tails' length is in units of the width.
AMPLITUDE, POSITION, WIDTH, LOW_TAIL, HIGH_TAIL, TAIL_LENGTH = range(PEAK_SIZE := 6)
_MAX_ITERATIONS = 40
_DEVIANCE_TOLERANCE = 1e-3
_POOR_FIT_TOLERANCE = 1e-3  # relative to the deviance beyond twice the number of bins
_MIN_DAMPING, _MAX_DAMPING = 1e-11, 1e5
_MAX_LOG_RATE = 100.0
_MIN_VARIANCE = 1e-4  # of a bin in the Fisher information, which diverges for an empty one
_MAX_CORE_OFFSET = 6.5  # in widths; the Gaussian is negligible beyond it


@inline_kernel
def _compute_normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


@inline_kernel
def _compute_tail_deficit(z: float, length: float) -> float:
    """Return by how much the convolution with an exponential lowers the normal CDF at `z`."""
    return math.exp(min(0.5 / length**2 - z / length, 50.0)) * _compute_normal_cdf(z - 1 / length)


@inline_kernel
def _evaluate_peak_cdf(
    offset: float, values: np.ndarray, start: int, has_tails: bool
) -> tuple[float, float, float, float, float, float]:
    """Return the CDF of the peak at `values[start:]`, and its derivatives by the five shapes."""
    width, length = values[start + WIDTH], values[start + TAIL_LENGTH]
    low_share, high_share = values[start + LOW_TAIL], values[start + HIGH_TAIL]
    z = (offset - values[start + POSITION]) / width
    cdf, density, low, high = 1.0 * (z > 0), 0.0, 0.0, 0.0
    if abs(z) < _MAX_CORE_OFFSET:
        cdf, density = _compute_normal_cdf(z), math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    if has_tails and z < _MAX_CORE_OFFSET:
        low = _compute_tail_deficit(-z, length)
    if has_tails and z > -_MAX_CORE_OFFSET:
        high = _compute_tail_deficit(z, length)
    core_share, tails = 1 - low_share - high_share, low_share * low + high_share * high
    by_position = -(core_share * density + tails / length) / width
    shift = low_share * low - high_share * high
    by_length = ((low_share - high_share) * density - shift / length - z * tails) / length**2
    return cdf + shift, by_position, z * by_position, low, -high, by_length


@non_allocating_kernel
def integrate_peak(
    bins: np.ndarray, values: np.ndarray, start: int, has_tails: bool, jacobian: np.ndarray
) -> None:
    """Fill the PEAK_SIZE rows of `jacobian[start:]`. The first is each bin's share of the peak."""
    upper = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for index in range(bins.shape[1]):
        lower = upper
        if index == 0 or bins[0, index] != bins[1, index - 1]:
            lower = _evaluate_peak_cdf(bins[0, index], values, start, has_tails)
        upper = _evaluate_peak_cdf(bins[1, index], values, start, has_tails)
        jacobian[start, index] = upper[0] - lower[0]
        for term in range(1, PEAK_SIZE):
            jacobian[start + term, index] = values[start] * (upper[term] - lower[term])


@non_allocating_kernel
def _evaluate_model(
    bins: np.ndarray,
    design: np.ndarray,
    templates: np.ndarray,
    values: np.ndarray,
    bounds: np.ndarray,
    means: np.ndarray,
    jacobian: np.ndarray,
) -> float:
    """Return the deviance, and fill `means` and `jacobian`."""
    node_count, bin_count, order = design.shape
    first_peak, deviance = order + len(templates), 0.0
    for start in range(first_peak, len(values), PEAK_SIZE):
        has_tails = bounds[1, start + LOW_TAIL] + bounds[1, start + HIGH_TAIL] > 0
        integrate_peak(bins, values, start, has_tails, jacobian)
    for index in range(bin_count):
        count, background = bins[2, index], 0.0
        for term in range(order):
            jacobian[term, index] = 0.0
        for node in range(node_count):
            log_rate = 0.0
            for term in range(order):
                log_rate += design[node, index, term] * values[term]
            rate = math.exp(max(min(log_rate, _MAX_LOG_RATE), -_MAX_LOG_RATE))
            rate *= bins[3, index] / node_count
            background += rate
            for term in range(order):
                jacobian[term, index] += rate * design[node, index, term]
        mean = background
        for term in range(order, first_peak):
            jacobian[term, index] = templates[term - order, index]
            mean += values[term] * jacobian[term, index]
        for start in range(first_peak, len(values), PEAK_SIZE):
            mean += values[start] * jacobian[start, index]
        means[0, index], means[1, index] = background, mean
        if not mean > 0:
            return np.inf
        log_ratio = math.log(count / mean) if count else 0.0
        deviance += 2 * bins[4, index] * (mean - count + count * log_ratio)
    return deviance


@non_allocating_kernel
def _solve_in_place(matrix: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Solve a positive definite system by Gaussian elimination. `vector` becomes the solution."""
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = matrix[row, pivot] / matrix[pivot, pivot]
            vector[row] -= factor * vector[pivot]
            for column in range(pivot, size):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            vector[row] -= matrix[row, column] * vector[column]
        vector[row] /= matrix[row, row]


@kernel
def _compute_step(
    jacobian: np.ndarray, precisions: np.ndarray, residuals: np.ndarray, damping: float
) -> np.ndarray:
    """Solve the damped, weighted least squares. A row of zeros in `jacobian` gets the step 0."""
    size, bin_count = jacobian.shape
    matrix, step = np.zeros((size, size)), np.zeros(size)
    for row in range(size):
        for index in range(bin_count):
            step[row] += jacobian[row, index] * precisions[index] * residuals[index]
        for column in range(row + 1):
            total = 0.0
            for index in range(bin_count):
                total += jacobian[row, index] * precisions[index] * jacobian[column, index]
            matrix[row, column] = matrix[column, row] = total
        matrix[row, row] = matrix[row, row] * (1 + damping) + 1e-100
    _solve_in_place(matrix, step, size)
    return step


@kernel
def maximize_likelihood(
    bins: np.ndarray,
    design: np.ndarray,
    templates: np.ndarray,
    values: np.ndarray,
    bounds: np.ndarray,
    means: np.ndarray,
    jacobian: np.ndarray,
) -> float:
    """Apply Levenberg-Marquardt steps with the Fisher information, and return the deviance.

    Parameters
    ----------
    bins : ndarray
        The rows are each bin's lower edge, upper edge, count, exposure and weight.
    design : ndarray
        [quadrature node, bin, coefficient] of the background's log density.
    templates : ndarray
        [template, bin].
    values : ndarray
        The initial parameters, which become the fitted ones.
    bounds : ndarray
        [lower or upper, parameter]. Equal bounds fix a parameter.
    means : ndarray
        [background or total, bin]. On entry, the first row is a positive guess of the background,
        which replaces the initial coefficients.
    jacobian : ndarray
        Becomes the derivative of the total as [parameter, bin], and 0 for a parameter at a bound.
    """
    (size, bin_count), order = jacobian.shape, design.shape[2]
    precisions, residuals = np.zeros(bin_count), np.zeros(bin_count)
    for index in range(bin_count):
        precisions[index] = bins[4, index] * max(means[0, index], 0.01)
        residuals[index] = math.log(means[0, index] / bins[3, index])
        for term in range(order):
            jacobian[term, index] = (design[0, index, term] + design[-1, index, term]) / 2
    step = _compute_step(jacobian[:order], precisions, residuals, 1e-9)
    for term in range(order):
        values[term] = step[term]

    trial, trial_means, trial_jacobian = values.copy(), means.copy(), jacobian.copy()
    deviance = _evaluate_model(bins, design, templates, values, bounds, means, jacobian)
    damping, has_converged = _MIN_DAMPING, False
    for iteration in range(_MAX_ITERATIONS + 1):
        for index in range(bin_count):
            precisions[index] = bins[4, index] / max(means[1, index], _MIN_VARIANCE)
            residuals[index] = bins[4, index] * (bins[2, index] / means[1, index] - 1)
            residuals[index] /= precisions[index]
        for term in range(order, size):
            is_free, value, gradient = bounds[0, term] < bounds[1, term], values[term], 0.0
            for index in range(bin_count if is_free else 0):
                gradient += jacobian[term, index] * precisions[index] * residuals[index]
            if not is_free or value == bounds[int(gradient > 0), term]:
                for index in range(bin_count):
                    jacobian[term, index] = 0.0
        if has_converged or iteration == _MAX_ITERATIONS:
            break
        while damping < _MAX_DAMPING:
            step = _compute_step(jacobian, precisions, residuals, damping)
            for term in range(size):
                trial[term] = min(max(values[term] + step[term], bounds[0, term]), bounds[1, term])
            new = _evaluate_model(
                bins, design, templates, trial, bounds, trial_means, trial_jacobian
            )
            if new <= deviance + 1e-9:
                break
            damping = max(10 * damping, 1e-5)
        else:
            break
        tolerance = max(_DEVIANCE_TOLERANCE, _POOR_FIT_TOLERANCE * (new - 2 * bin_count))
        has_converged, damping = deviance - new < tolerance, damping / 10 + _MIN_DAMPING
        for term in range(size):
            values[term] = trial[term]
            for index in range(bin_count):
                jacobian[term, index] = trial_jacobian[term, index]
        for index in range(bin_count):
            means[0, index], means[1, index] = trial_means[0, index], trial_means[1, index]
        deviance = new
    return deviance
