"""Binned Poisson fits, intervals and pulls."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, kl_div, ndtr

type FloatArray = NDArray[np.float64]

_MAX_ITERATIONS = 100
_DEVIANCE_TOLERANCE = 1e-6
_MAX_HALVINGS = 30
_MAX_LOG_MEAN = 200
_RIDGE = 1e-9  # relative to the norm of a column


class PoissonFit(NamedTuple):
    deviance: float
    background: FloatArray
    mean: FloatArray  # background and signal
    amplitudes: FloatArray  # of the signal templates
    jacobian: FloatArray  # [bin, parameter]


def compute_deviance(counts: NDArray[np.number], mean: FloatArray) -> float:
    return 2 * float(kl_div(counts, mean).sum())


def _solve_least_squares(matrices: FloatArray, targets: FloatArray) -> FloatArray:
    """Solve each of `matrices[fit, bin, parameter]`. A ridge handles dependent columns."""
    fit_count, bin_count, size = matrices.shape
    norms = np.sqrt(np.einsum("fbp,fbp->fp", matrices, matrices)).clip(min=1e-30)
    augmented = np.zeros((fit_count, bin_count + size, size + 1))
    augmented[:, :bin_count, :size] = matrices / norms[:, None]
    augmented[:, :bin_count, size], augmented[:, bin_count:, :size] = targets, _RIDGE * np.eye(size)
    triangle = np.linalg.qr(augmented, "r")[:, :size]
    return np.linalg.solve(triangle[..., :size], triangle[..., size:])[..., 0] / norms


def fit_poisson_batch(
    counts: NDArray[np.number],
    design: FloatArray,
    exposure: FloatArray,
    templates: FloatArray | None = None,
) -> list[PoissonFit]:
    """Maximise the likelihood of `exposure * exp(design @ beta) + templates @ amplitudes`.

    The last three arguments may have a leading axis, with one entry for each independent fit.
    Uses Fisher scoring with step halving. Amplitudes may be negative while every mean is positive.
    """
    templates = np.empty((len(counts), 0)) if templates is None else templates
    shape = np.broadcast_shapes((1, 1), design.shape[:-1], exposure.shape, templates.shape[:-1])
    designs, shapes = (np.broadcast_to(a, (*shape, a.shape[-1])) for a in (design, templates))
    exposures, split = np.broadcast_to(exposure, shape), design.shape[-1]
    deviance, (background, mean) = np.full(shape[0], np.inf), np.full((2, *shape), np.nan)
    parameters = np.zeros((shape[0], split + templates.shape[-1]))

    def try_parameters(fits: NDArray[np.intp], values: FloatArray) -> NDArray[np.bool]:
        """Move those `fits` to `values` whose deviance does not rise, and return that mask."""
        log_rate = np.matvec(designs[fits], values[:, :split]).clip(-_MAX_LOG_MEAN, _MAX_LOG_MEAN)
        new_background = exposures[fits] * np.exp(log_rate)
        new_mean = new_background + np.matvec(shapes[fits], values[:, split:])
        new_deviance = 2 * kl_div(counts, new_mean).sum(axis=1)
        new_deviance[new_mean.min(axis=1) <= 0] = np.inf
        is_accepted = new_deviance <= deviance[fits]
        for array, update in zip(
            (deviance, background, mean, parameters),
            (new_deviance, new_background, new_mean, values),
            strict=True,
        ):
            array[fits[is_accepted]] = update[is_accepted]
        return is_accepted

    def build_jacobians(fits: NDArray[np.intp]) -> FloatArray:
        return np.concatenate([designs[fits] * background[fits, :, None], shapes[fits]], axis=2)

    root, all_fits, start = np.sqrt(counts + 0.5), np.arange(shape[0]), parameters.copy()
    targets = root * np.log(root**2 / exposures)
    start[:, :split] = _solve_least_squares(designs * root[:, None], targets)
    try_parameters(active := all_fits, start)
    for _ in range(_MAX_ITERATIONS):
        root, previous = np.sqrt(mean[active].clip(min=1e-6)), deviance[active]
        residuals, pending = (counts - mean[active]) / root, active
        steps = _solve_least_squares(build_jacobians(active) / root[..., None], residuals)
        for _ in range(_MAX_HALVINGS):
            is_rejected = ~try_parameters(pending, parameters[pending] + steps)
            pending, steps = pending[is_rejected], steps[is_rejected] / 2
            if len(pending) == 0:
                break
        if len(active := active[deviance[active] < previous - _DEVIANCE_TOLERANCE]) == 0:
            break
    columns = deviance.tolist(), background, mean, parameters[:, split:], build_jacobians(all_fits)
    return list(map(PoissonFit, *columns, strict=True))


def fit_poisson(
    counts: NDArray[np.number],
    design: FloatArray,
    exposure: FloatArray,
    templates: FloatArray | None = None,
) -> PoissonFit:
    """Apply `fit_poisson_batch` to one model."""
    (fit,) = fit_poisson_batch(counts, design, exposure, templates)
    return fit


def compute_pulls(counts: NDArray[np.number], mean: FloatArray) -> FloatArray:
    """Return the signed root of each bin's Poisson deviance.

    >>> compute_pulls(np.array([0, 4]), np.array([2.0, 4.0])).tolist()
    [-2.0, 0.0]
    """
    return np.sign(counts - mean) * np.sqrt(2 * kl_div(counts, mean).clip(min=0))


def compute_poisson_interval(counts: NDArray[np.number]) -> tuple[FloatArray, FloatArray]:
    """Return Garwood's central 68.3% interval, which is [0, 1.84] for an empty bin."""
    low = np.where(counts > 0, gammaincinv(np.maximum(counts, 1), ndtr(-1)), 0)
    return low, gammaincinv(counts + 1, ndtr(1))
