"""The masses of the two particles that make an excess's jets, from weighted events.

The log of a jet's mass is Gaussian with two exponential tails: neutrinos and decay products outside
the jet lower it, and unrelated radiation raises it. Both depend on the decay, which is unknown, so
each particle has its own tails. The position of the peak depends little on them, and a calibration
converts it to the particle's mass. Either jet can be either particle.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

from kitchensink.stats.poisson import FloatArray

# peak**2 = (scale * mass)**2 + offset in GeV, with a relative error: from validation/jet_masses.py.
_PEAK_SCALE, _PEAK_OFFSET, _CALIBRATION_ERROR = 0.998, 190.0, 0.017
_MIN_MASS, _MAX_MASS = 1.0, 3000.0  # in GeV
_START_COUNT, _START_WIDTH = 300, 0.06  # of the events and the kernel that locate the peak
# A particle's parameters are the logs of its position, its resolution and its low and high tail.
# The last three have log-normal constraints: the typical values and spreads of the calibration's
# signals. Without them, a fit of few events takes the high tail for a wider and heavier peak.
_RESOLUTION, _LOW_TAIL, _HIGH_TAIL_GEV = 0.025, 0.046, 17.0
_SHAPE_SPREADS, _SHAPE_BOUNDS = [0.3, 0.6, 0.55], [(0.02, 0.3), (0.01, 0.3), (0.005, 1.0)]
_OUTLIER_START, _OUTLIER_BOUNDS = 0.1, (0.02, 0.7)  # the fraction of jets at any other mass
_OUTLIER_WIDTH, _UNIFORM_FRACTION = 0.6, 0.3  # of their log mass
_UNEQUAL, _EQUAL = [0, 1, 2, 3, 4, 5, 6, 7, 8], [0, 1, 2, 3, 0, 1, 2, 3, 8]
_MIN_SPLIT_DEVIANCE = 16.0  # by which two particles must fit better than one: p = 0.003
_MAX_SHIFT = 0.4  # of a log mass from its start value
_PEAK_GRID = np.linspace(-0.4, 0.4, 1601)  # in log mass
_BOOTSTRAP_COUNT, _MAX_EVENTS = 30, 2000


def _compute_gaussian(pulls: FloatArray) -> FloatArray:
    return np.exp(-(pulls**2) / 2) / np.sqrt(2 * np.pi)


def _compute_peak_density(offsets: FloatArray, log_shape: FloatArray) -> FloatArray:
    """Return the normal-Laplace density of the `offsets` in log mass.

    The first axis has the value, and its derivatives by the particle's four parameters.
    """
    resolution, *tails = np.exp(log_shape)
    result, gaussian = np.zeros((5, *offsets.shape)), _compute_gaussian(offsets / resolution)
    for index, sign, tail in zip((3, 4), (-1, 1), tails, strict=True):
        pulls, ratio = sign * offsets / resolution, resolution / tail
        term = np.exp(ratio**2 / 2 - ratio * pulls + log_ndtr(pulls - ratio))
        pull_derivative = gaussian - ratio * term
        result[index] = ratio * (gaussian - (ratio - pulls) * term)
        result[0] += term
        result[1] -= sign * pull_derivative / resolution
        result[2] -= pulls * pull_derivative + result[index]
    result[3:] -= np.multiply.outer(tails, result[0]) / sum(tails)
    return result / sum(tails)


def _compute_density(log_masses: FloatArray, particle: FloatArray, fraction: float) -> FloatArray:
    """Add the outliers to the peak, and append the derivative by the log of their `fraction`."""
    offsets = log_masses - particle[0]
    peak = _compute_peak_density(offsets, particle[1:])
    broad = (1 - _UNIFORM_FRACTION) * _compute_gaussian(offsets / _OUTLIER_WIDTH) / _OUTLIER_WIDTH
    outliers = broad + _UNIFORM_FRACTION / np.log(_MAX_MASS / _MIN_MASS)
    result = np.concatenate([(1 - fraction) * peak, [fraction * (outliers - peak[0])]])
    result[0] += fraction * outliers
    result[1] += fraction * broad * offsets / _OUTLIER_WIDTH**2
    return result


def compute_loss(
    parameters: FloatArray, log_masses: FloatArray, weights: FloatArray
) -> tuple[float, FloatArray]:
    """Return the weighted negative log likelihood of `log_masses[jet, event]`, and its gradient."""
    first, second = (
        _compute_density(masses, particle, np.exp(parameters[-1]))
        for masses, particle in zip(
            (log_masses, log_masses[::-1]), parameters[:-1].reshape(2, -1), strict=True
        )
    )
    likelihoods = (first[0] * second[0]).sum(axis=0)
    first_gradient, second_gradient = (
        -np.tensordot(own[1:], other[0] * weights / likelihoods)
        for own, other in ((first, second), (second, first))
    )
    second_gradient[-1] += first_gradient[-1]
    return -float(weights @ np.log(likelihoods)), np.append(first_gradient[:-1], second_gradient)


def _find_peaks(parameters: FloatArray) -> FloatArray:
    peaks = [
        position + _PEAK_GRID[_compute_peak_density(_PEAK_GRID, np.array(shape))[0].argmax()]
        for position, *shape in parameters[:-1].reshape(2, -1)
    ]
    return np.exp(np.sort(peaks))


def _find_mode(log_masses: FloatArray, weights: FloatArray) -> FloatArray:
    candidates = log_masses[np.argsort(-weights, kind="stable")[:_START_COUNT]]
    distances = np.linalg.norm(candidates[:, None] - log_masses, axis=2) / _START_WIDTH
    return candidates[np.argmax(np.exp(-(distances**2) / 2) @ weights)]


def fit_jet_peaks(
    jet_masses: FloatArray, weights: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return the lighter and the heavier particle's most probable jet mass, and their errors.

    `jet_masses` is [event, jet] in GeV. `weights` subtract the background.
    """
    rows = rng.permutation(len(weights))[:_MAX_EVENTS]
    log_masses = np.log(jet_masses[rows].astype(float).clip(_MIN_MASS, _MAX_MASS))
    weights, start, bounds = weights[rows], list[float](), list[FloatArray]()
    for position in _find_mode(log_masses, weights):
        high_tail = np.clip(_HIGH_TAIL_GEV / np.exp(position), *_SHAPE_BOUNDS[-1])
        start += [position, *np.log([_RESOLUTION, _LOW_TAIL, high_tail])]
        bounds += [position + np.array([-_MAX_SHIFT, _MAX_SHIFT]), *np.log(_SHAPE_BOUNDS)]
    start.append(np.log(_OUTLIER_START))
    bounds.append(np.log(_OUTLIER_BOUNDS))
    inverse_spreads = 1 / np.array([np.inf, *_SHAPE_SPREADS, np.inf, *_SHAPE_SPREADS, np.inf])
    effective_count = weights.sum() ** 2 / (weights**2).sum()

    def fit_peaks(counts: FloatArray, indices: list[int]) -> tuple[FloatArray, float]:
        """Parameters with the same entry in `indices` are equal."""
        fractions, free = counts * weights / weights.sum(), sorted(set(indices))
        positions, start_values = np.searchsorted(free, indices), np.take(start, free)

        def compute_tied_loss(values: FloatArray) -> tuple[float, FloatArray]:
            loss, gradient = compute_loss(values[positions], log_masses.T.copy(), fractions)
            pulls = (values - start_values) * inverse_spreads[free]
            return (
                loss + pulls @ pulls / (2 * effective_count),
                np.bincount(positions, gradient) + pulls * inverse_spreads[free] / effective_count,
            )

        result = minimize(
            compute_tied_loss,
            start_values,
            jac=True,
            method="SLSQP",
            bounds=[bounds[index] for index in free],
            tol=1e-6,
        )
        return _find_peaks(result.x[positions]), result.fun

    counts = np.ones(len(weights))
    unequal, equal = (fit_peaks(counts, indices) for indices in (_UNEQUAL, _EQUAL))
    is_equal = 2 * effective_count * (equal[1] - unequal[1]) < _MIN_SPLIT_DEVIANCE
    peaks, indices = (equal[0], _EQUAL) if is_equal else (unequal[0], _UNEQUAL)
    replicas = [
        fit_peaks(rng.exponential(size=len(weights)), indices)[0] for _ in range(_BOOTSTRAP_COUNT)
    ]
    return peaks, np.std(replicas, axis=0, ddof=1)


def fit_jet_masses(
    jet_masses: FloatArray, weights: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Convert the result of `fit_jet_peaks` to particle masses, with the calibration's error."""
    peaks, errors = fit_jet_peaks(jet_masses, weights, rng)
    masses = np.sqrt((peaks**2 - _PEAK_OFFSET).clip(min=0)) / _PEAK_SCALE
    return masses, np.hypot(errors, _CALIBRATION_ERROR * masses)
