"""The position and the width of a fitted peak, as one reads them off a figure."""

import numpy as np

from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.likelihood import POSITION, TAIL_LENGTH, WIDTH, integrate_peak

_TOP_LEVEL, _GRID_SIZE = 0.9, 301
_FWHM_PER_DEVIATION = np.sqrt(8 * np.log(2))


def measure_peak(values: FloatArray) -> FloatArray:
    """Return the mode, and the standard deviation of a Gaussian that is as wide at half height.

    Unlike the parameters `values` of the core, these do not depend on how tails are parametrised.

    >>> measure_peak(np.array([1.0, 0.5, 2.0, 0, 0, 2])).round(2).tolist()
    [0.5, 2.0]
    """
    extent = values[WIDTH] * (3 + 1.5 * values[TAIL_LENGTH])
    grid = values[POSITION] + extent * np.linspace(-1, 1, _GRID_SIZE)
    jacobian, half_step = np.empty((len(values), _GRID_SIZE)), (grid[1] - grid[0]) / 2
    integrate_peak(np.array([grid - half_step, grid + half_step]), values, 0, True, jacobian)
    density = jacobian[0]
    top, levels = density.argmax(), density.max() * np.array([_TOP_LEVEL, 0.5])
    lower = np.interp(levels, density[: top + 1], grid[: top + 1])
    upper = np.interp(levels, density[top:][::-1], grid[top:][::-1])
    return np.array([(lower[0] + upper[0]) / 2, (upper[1] - lower[1]) / _FWHM_PER_DEVIATION])
