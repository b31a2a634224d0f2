"""The mass shape of the tested signal."""

from scipy.special import ndtr

from kitchensink.stats.poisson import FloatArray

_TAIL_FRACTION, _TAIL_WIDTH = 0.2, 2.0


def integrate_template(low: FloatArray, high: FloatArray) -> FloatArray:
    """Return the tested signal's fraction between two offsets.

    It is a Gaussian of one resolution, with 20% in one twice as wide.

    >>> import numpy as np
    >>> integrate_template(np.array([-1.0]), np.array([1.0])).round(3).tolist()
    [0.623]
    """
    core, tail = (ndtr(high / width) - ndtr(low / width) for width in (1, _TAIL_WIDTH))
    return (1 - _TAIL_FRACTION) * core + _TAIL_FRACTION * tail
