"""The record of a validity check."""

from typing import NamedTuple


class Check(NamedTuple):
    """One check of one mass range. It passes if `value` is on the valid side of `limit`."""

    check: str
    low: float
    high: float
    value: float
    limit: float
    passed: bool
