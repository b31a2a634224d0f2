"""Poisson deviances, intervals and pulls."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, kl_div, ndtr

type FloatArray = NDArray[np.float64]


def compute_deviance(counts: NDArray[np.number], mean: FloatArray) -> float:
    return 2 * float(kl_div(counts, mean).sum())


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
