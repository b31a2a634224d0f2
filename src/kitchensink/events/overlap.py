"""Whether two samples share events, whatever their files' names, formats and row orders."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FLOAT32_BITS = 23  # of the mantissa
# A value rarely changes at these precisions when a text file rounds it to five digits.
_COARSE_MASS_BITS, _COARSE_FEATURE_BITS = 11, 6
_RESCALED_MASS_BITS = 18  # a product and a quotient change the last few bits
_MIN_SIGNIFICANCE = 6


class EventFingerprints(NamedTuple):
    """The masses and a few features of a sample's events."""

    mass: NDArray[np.float32]
    features: Mapping[str, NDArray[np.float32]]


def _round_mantissa(values: NDArray[np.float32], bit_count: int) -> np.ndarray:
    shift = _FLOAT32_BITS - bit_count
    return ((values + np.float32(0)).view(np.uint32) + ((1 << shift) >> 1)) >> shift  # -0.0 is 0.0


def _hash_coarse_values(events: EventFingerprints, names: Sequence[str]) -> NDArray[np.uint64]:
    hashes = _round_mantissa(events.mass, _COARSE_MASS_BITS).astype(np.uint64)
    for name in names:
        hashes = hashes * _MULTIPLIER + _round_mantissa(events.features[name], _COARSE_FEATURE_BITS)
    return hashes


def _hash_features(events: EventFingerprints, names: Sequence[str]) -> NDArray[np.uint64]:
    hashes = np.zeros(len(events.mass), np.uint64)
    for name in names:
        hashes = hashes * _MULTIPLIER + _round_mantissa(events.features[name], _FLOAT32_BITS)
    return hashes


def _hash_relative_masses(events: EventFingerprints) -> np.ndarray:
    """Divide by the median mass, which removes a unit or a calibration factor."""
    median = np.median(events.mass) if len(events.mass) else 0
    return _round_mantissa(events.mass / np.float32(median or 1), _RESCALED_MASS_BITS)


def _has_excess_matches(first: np.ndarray, second: np.ndarray) -> bool:
    """Test whether more pairs of a `first` and a `second` value are equal than by chance.

    Let p and q be the rates of equal pairs within each sample, of n and m values. Independent
    samples have at most n m (p + q) / 2 equal pairs on average, whatever their distributions, and
    the difference has a variance of about (n + m)^2 / 2 times the pooled rate.
    """
    if min(n := len(first), m := len(second)) < 2:
        return False
    (values, counts), (other_values, other_counts) = map(np.unique_counts, (first, second))
    _, rows, other_rows = np.intersect1d(values, other_values, True, return_indices=True)
    equal_pairs = np.array([each @ (each - 1.0) for each in (counts, other_counts)]) / 2
    all_pairs = np.array([n * (n - 1), m * (m - 1)]) / 2
    excess = counts[rows] @ other_counts[other_rows] - n * m * (equal_pairs / all_pairs).mean()
    pooled_rate = (equal_pairs.sum() + 1) / all_pairs.sum()
    return bool(excess > _MIN_SIGNIFICANCE * (n + m) * math.sqrt(pooled_rate / 2))


def has_shared_events(first: EventFingerprints, second: EventFingerprints) -> bool:
    """Compare what an exact, a rounded, a recalibrated and a rescaled copy keeps of its events."""
    names = sorted(first.features.keys() & second.features.keys())
    key_functions: list[Callable[[EventFingerprints], np.ndarray]] = [
        lambda events: events.mass,
        lambda events: _hash_coarse_values(events, names),
        lambda events: _hash_features(events, names),
        _hash_relative_masses,
    ]
    return any(_has_excess_matches(key(first), key(second)) for key in key_functions)
