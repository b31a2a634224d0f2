"""The normalisation of a sample: what its files record, and what planning determines."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

_WEIGHT_TOLERANCE = 1e-3  # relative; LHE files round a constant weight
FB_PER_PB = 1000


class GeneratorRecord(TypedDict, total=False):
    """What a file records of the events that were generated for it. Each key is optional."""

    event_count: int  # before any skim
    weight_sum: float  # of those events
    cross_section_pb: float
    weight_name: str  # of the stored generator weight
    weight_range: list[float]  # its minimum and maximum
    # The totals of "background" and "signal" in a labelled table that omits generated events.
    # Empty if the labels of those events are unknown.
    roles: dict[str, GeneratorRecord]


class Normalisation(TypedDict):
    """How the weights of a sample's shards are scaled."""

    sample: str
    # "simulated" is the files' own. None also uses that if the events are weighted.
    cross_section_pb: float | Literal["simulated"] | None
    fraction: float  # of the cross-section, if several samples simulate the same process
    generated_count: int | None  # replaces the files' own
    is_recorded: bool  # whether the events are data, so that a weight is a number of events


def is_constant_weight(ranges: Iterable[Sequence[float]]) -> bool:
    """Test whether weights with these (minimum, maximum) are equal up to rounding.

    >>> is_constant_weight([(2.0, 2.0), (2.0, 2.0001)]), is_constant_weight([(2, 2), (-2, 2)])
    (True, False)
    """
    bounds = [bound for weight_range in ranges for bound in weight_range]
    return bool(bounds) and max(bounds) - min(bounds) <= _WEIGHT_TOLERANCE * max(map(abs, bounds))


def has_constant_weight(records: Iterable[GeneratorRecord]) -> bool:
    """Test whether the files have one generator weight, also for the events that a skim dropped."""
    ranges = []
    for record in records:
        ranges.append(record.get("weight_range", []))
        if "weight_sum" in record and record["event_count"]:
            ranges.append([record["weight_sum"] / record["event_count"]])
    return is_constant_weight(ranges)
