"""The masses of the two particles that make an excess's jets, from weighted events.

A jet's mass is the particle's with a Gaussian resolution, plus the unrelated radiation in the jet,
which adds an exponentially distributed amount to the squared mass. A fraction of the jets misses a
decay product or has a hard emission, and has a broad shape. Either jet can be either particle.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

from kitchensink.stats.poisson import FloatArray

_MIN_MASS, _MAX_MASS = 1.0, 3000.0  # in GeV
_START_COUNT, _START_WIDTH = 300, 0.06  # of the events and the kernel that locate the peak
_RESOLUTION, _RADIATION, _OUTLIER_FRACTION = 0.05, 1500.0, 0.2  # start values; the second in GeV^2
_SHAPE_BOUNDS = [(0.02, 0.3), (0.02, 0.3), (300, 10_000), (0.03, 0.7)]
_BROAD_WIDTH, _UNIFORM_FRACTION = 0.15, 0.3  # of the outliers, in log mass
_RADIATION_ERROR = 0.25  # of the mean shift by the radiation, whose shape is only assumed
_UNEQUAL, _EQUAL = [0, 1, 2, 3, 4, 5], [0, 0, 2, 2, 4, 5]
_MIN_SPLIT_DEVIANCE = 9.0  # by which two masses must fit better than one
_MAX_SHIFT = 0.4  # of a log mass from its start value
_BOOTSTRAP_COUNT, _MAX_EVENTS = 30, 2000


def _compute_density(
    jet_mass: FloatArray, mass: float, resolution: float, radiation: float, outlier_fraction: float
) -> FloatArray:
    """Return the density in log mass: an exponentially modified Gaussian, and the outliers."""
    width, tail = resolution * mass, radiation / (2 * mass)
    offset, ratio = (jet_mass - mass) / width, width / tail
    core = np.exp(ratio**2 / 2 - ratio * offset + log_ndtr(offset - ratio)) * jet_mass / tail
    broad = np.exp(-((np.log(jet_mass / mass) / _BROAD_WIDTH) ** 2) / 2)
    outliers = (1 - _UNIFORM_FRACTION) * broad / (_BROAD_WIDTH * np.sqrt(2 * np.pi))
    outliers += _UNIFORM_FRACTION / np.log(_MAX_MASS / _MIN_MASS)
    return (1 - outlier_fraction) * core + outlier_fraction * outliers


def _compute_loss(log_parameters: FloatArray, jet_masses: FloatArray, weights: FloatArray) -> float:
    parameters = np.exp(log_parameters)
    first, second = (
        _compute_density(jet_masses, parameters[index], parameters[2 + index], *parameters[4:])
        for index in range(2)
    )
    return -float(weights @ np.log((first * second[:, ::-1]).sum(axis=1)))


def _find_mode(log_masses: FloatArray, weights: FloatArray) -> FloatArray:
    candidates = log_masses[np.argsort(-weights, kind="stable")[:_START_COUNT]]
    distances = np.linalg.norm(candidates[:, None] - log_masses, axis=2) / _START_WIDTH
    return candidates[np.argmax(np.exp(-(distances**2) / 2) @ weights)]


def fit_jet_masses(
    jet_masses: FloatArray, weights: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return the lighter and the heavier particle's mass, and their errors.

    `jet_masses` is [event, jet] in GeV. `weights` subtract the background.
    """
    rows = rng.permutation(len(weights))[:_MAX_EVENTS]
    jet_masses, weights = jet_masses[rows].astype(float).clip(_MIN_MASS, _MAX_MASS), weights[rows]
    mode = _find_mode(np.log(jet_masses), weights)
    bounds = [*((value - _MAX_SHIFT, value + _MAX_SHIFT) for value in mode), *np.log(_SHAPE_BOUNDS)]
    start = np.append(mode, np.log([_RESOLUTION, _RESOLUTION, _RADIATION, _OUTLIER_FRACTION]))

    def fit_parameters(counts: FloatArray, indices: list[int]) -> tuple[FloatArray, float]:
        """Parameters with the same entry in `indices` are equal."""
        fractions, free = counts * weights / weights.sum(), sorted(set(indices))
        positions = np.searchsorted(free, indices)
        result = minimize(
            lambda values: _compute_loss(values[positions], jet_masses, fractions),
            start[free],
            method="SLSQP",
            bounds=[bounds[index] for index in free],
            tol=1e-7,
        )
        values = np.exp(result.x[positions])
        return np.append(np.sort(values[:2]), values[2:]), result.fun

    # For one particle, two masses would describe the low tail of its peak.
    counts, effective_count = np.ones(len(weights)), weights.sum() ** 2 / (weights**2).sum()
    unequal, equal = (fit_parameters(counts, indices) for indices in (_UNEQUAL, _EQUAL))
    is_equal = 2 * effective_count * (equal[1] - unequal[1]) < _MIN_SPLIT_DEVIANCE
    parameters, indices = (equal[0], _EQUAL) if is_equal else (unequal[0], _UNEQUAL)
    replicas = [
        fit_parameters(rng.exponential(size=len(weights)), indices)[0][:2]
        for _ in range(_BOOTSTRAP_COUNT)
    ]
    masses, shifts = parameters[:2], parameters[4] / (2 * parameters[:2])
    return masses, np.hypot(np.std(replicas, axis=0, ddof=1), _RADIATION_ERROR * shifts)
