"""The record of a validity check."""

from collections.abc import Sequence
from typing import NamedTuple

# Shapes are compared only above this local significance, which 1% of valid tests reach.
SHAPE_CHECK_SIGNIFICANCE = 2.33


class Check(NamedTuple):
    """One check of one mass range. It passes if `value` is on the valid side of `limit`."""

    test: str  # "classifier", "tagger" or "inclusive"
    check: str
    low: float
    high: float
    value: float
    limit: float
    passed: bool


def check_minimum(
    test: str, check: str, mass_range: Sequence[float], value: float, limit: float
) -> Check:
    """Record a check that passes if `value` exceeds `limit`."""
    low, high = map(float, mass_range)
    return Check(test, check, low, high, float(value), float(limit), bool(value > limit))
