"""The masses that a channel tests if it has no `mass_range`.

Whether a mass is tested is decided from its sidebands, without the events under its own peak.
"""

import math
from collections.abc import Iterable
from itertools import starmap

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kitchensink._utils.parameters import MAX_CENTERS
from kitchensink.errors import ConfigError
from kitchensink.search.channels.known_particles import MASK_HALF_WIDTH

MIN_SIDEBAND_EVENTS = 10
# In resolutions from the tested mass. The lower sideband is as wide as that of the widest fit.
_GAP, _MAX_LOWER_EXTENT = 3, 50
_MIN_MASS_FRACTION = 0.4
_FAR_LOWER_SIDEBAND, _LOWER_SIDEBAND, _UPPER_SIDEBAND = (-9, -6), (-6, -_GAP), (_GAP, 6)
# Of the events per log mass. A parton cross-section alone falls as the mass to the power -2.
_MIN_FALLING_POWER = 2
_TAIL_SIDEBAND = (_GAP, 9)
_MAX_TAIL_FRACTION = 0.03  # of that sideband's events over all in the lower extent
_MASS_BOUNDS = (1e-6, 1e9)


def _get_lower_extent(resolution: float) -> float:
    return min(_MAX_LOWER_EXTENT, -math.log(_MIN_MASS_FRACTION, 1 + resolution))


def is_populated(
    sorted_mass: NDArray[np.float64], centers: ArrayLike, resolution: float, must_fall: bool
) -> NDArray[np.bool]:
    """Test whether the lower sideband of each center has enough events.

    With `must_fall`, the center must also be in the spectrum's tail, or else the spectrum must fall
    below it and fall steeply across it. That skips the maximum after each threshold's turn-on,
    which is as narrow as a wide peak of jets.
    """

    def count_events(*offsets: float) -> NDArray[np.intp]:
        edges = np.multiply.outer((1 + resolution) ** np.array(offsets), centers)
        return np.diff(np.searchsorted(sorted_mass, edges), axis=0)[0]

    lower = count_events(-_get_lower_extent(resolution), -_GAP)
    far, near, upper = starmap(
        count_events, (_FAR_LOWER_SIDEBAND, _LOWER_SIDEBAND, _UPPER_SIDEBAND)
    )
    mass_ratio = (1 + resolution) ** (_UPPER_SIDEBAND[0] - _LOWER_SIDEBAND[0])
    upper_bound = upper + np.sqrt(upper + 1)  # so that a few events rarely pass by chance
    is_falling = (far >= near) & (near >= upper_bound * mass_ratio**_MIN_FALLING_POWER)
    is_in_tail = count_events(*_TAIL_SIDEBAND) <= _MAX_TAIL_FRACTION * lower
    return (lower >= MIN_SIDEBAND_EVENTS) & (is_falling | is_in_tail | (not must_fall))


def list_populated_masses(
    sorted_mass: NDArray[np.float64],
    resolution: float,
    must_fall: bool,
    known_masses: Iterable[float] = (),
) -> list[float]:
    """List the populated ones of a fixed grid of masses, which are one `resolution` apart.

    The events in the peaks at `known_masses` say nothing about the continuum, so they fill no
    sideband.

    >>> masses = list_populated_masses(np.geomspace(100, 200, 1000), 0.04, False)
    >>> masses[:2], masses[-1]
    ([115.1, 119.7], 491.2)
    """
    if len(sorted_mass) == 0:
        return []
    first, last = np.log(sorted_mass[[0, -1]].clip(*_MASS_BOUNDS)) / math.log1p(resolution)
    grid = (1 + resolution) ** np.arange(math.floor(first), last + _get_lower_extent(resolution))
    offsets = np.log(np.divide.outer(sorted_mass, list(known_masses))) / resolution
    continuum = sorted_mass[(np.abs(offsets) > MASK_HALF_WIDTH).all(axis=1)]
    is_tested = is_populated(sorted_mass, grid, resolution, must_fall)
    centers = grid[is_tested & is_populated(continuum, grid, resolution, False)]
    if len(centers) > MAX_CENTERS:
        raise ConfigError(
            f"A resolution of {resolution:g} gives more than {MAX_CENTERS} hypotheses. Give the "
            "channel a mass_range."
        )
    digit_count = 2 - math.floor(math.log10(resolution))
    return [float(f"{center:.{digit_count}g}") for center in centers]
