"""Effective counts and accept-reject unweighting of simulated events, and their preconditions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import CalibrationError, InputError

MIN_SLICE_EVENTS = 10
_OUTLIER_WEIGHT_RATIO = 10  # relative to the next smaller weight
_MAX_OUTLIER_FRACTION = 0.01


def check_weights(weights: NDArray[np.floating], sample: str) -> None:
    """Raise CalibrationError for negative weights, or a few weights far above all others."""
    if (weights < 0).any():
        raise CalibrationError(
            f"The {sample} sample has {(weights < 0).sum()} negative weights, for which no "
            "permutation test is calibrated. Use a positively weighted or resampled simulation."
        )
    if not weights.any():
        raise CalibrationError(f"All weights of the {sample} sample are zero. Check their units.")
    if np.count_nonzero(weights) < 5 * MIN_SLICE_EVENTS:
        return
    largest_weights = np.sort(np.partition(weights, -MIN_SLICE_EVENTS)[-MIN_SLICE_EVENTS:])[::-1]
    for count in (
        np.flatnonzero(largest_weights[:-1] >= _OUTLIER_WEIGHT_RATIO * largest_weights[1:]) + 1
    ):
        if (fraction := largest_weights[:count].sum() / weights.sum()) >= _MAX_OUTLIER_FRACTION:
            raise CalibrationError(
                f"The {sample} sample has {count} events with at least {_OUTLIER_WEIGHT_RATIO} "
                f"times the weight of any other, and {fraction:.0%} of the total weight. Their "
                "slice is under-simulated, so no p-value is calibrated. Simulate more events in it."
            )


def check_slices(
    names: Sequence[str], event_weights: NDArray[np.floating], counts: NDArray[np.integer]
) -> None:
    """Raise CalibrationError for a sparse slice with a larger weight than any populated slice.

    Recorded data contains the events that such a slice lacks, and they would mimic a signal.
    """
    is_populated = counts >= MIN_SLICE_EVENTS
    max_populated_weight = event_weights[is_populated].max(initial=0)
    for index in np.flatnonzero(~is_populated & (event_weights > max_populated_weight)).tolist():
        raise CalibrationError(
            f"The slice {names[index]} is under-simulated: the control sample gets {counts[index]} "
            f"of its events, with weight {event_weights[index]:.3g}, which exceeds that of every "
            f"slice with at least {MIN_SLICE_EVENTS} events. No p-value is calibrated. Simulate "
            "more events in it."
        )


def drop_uniform_weights(weights: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    """Return None for weights that are all equal and positive, which change no distribution."""
    if weights is None or len(weights) == 0 or 0 < weights.min() == weights.max():
        return None
    return weights


def count_effective_events(weights: NDArray[np.floating]) -> float:
    """Compute the size of the unweighted sample of equal precision, sum(w)^2 / sum(w^2).

    >>> count_effective_events(np.array([1.0, 1.0, 2.0, -1.0, 1.0]))
    2.0
    """
    return float(max(weights.sum(), 0) ** 2 / np.square(weights).sum()) if weights.any() else 0.0


def scale_to_effective_count(weights: NDArray[np.float64], subject: str) -> NDArray[np.float64]:
    """Scale `weights` so that their sum is their effective count.

    Samples of one distribution that are scaled like this combine with the least variance.
    `subject` names the events in the error for a sum that is not positive.
    """
    if not (total := weights.sum()) > 0:
        raise InputError(
            f"The weights of {subject} must have a positive sum; got {total:g} for {len(weights)} "
            "events. Check the weight column, or add events."
        )
    return weights * (total / np.square(weights).sum())


def find_reference_weight(weights: NDArray[np.floating]) -> float:
    """Find the weight that is accepted with probability 1, so that no sparse slice sets it.

    It is the MIN_SLICE_EVENTS-th largest, if counting each heavier event once loses less than one
    standard deviation of the accepted count. Otherwise it is the largest.

    >>> [find_reference_weight(np.r_[np.ones(1000), heavy]) for heavy in (10, 500)]
    [1.0, 500.0]
    """
    largest = np.sort(weights)[-MIN_SLICE_EVENTS:]
    if (reference := largest[0]) > 0:
        lost_count, total_count = (largest / reference - 1).sum(), weights.sum() / reference
        if lost_count**2 <= total_count - lost_count and len(weights) > MIN_SLICE_EVENTS:
            return float(reference)
    return float(largest[-1])


def check_not_counts(weights: NDArray[np.floating], subject: str) -> None:
    """Raise InputError if each row stands for one or more recorded events, and they differ."""
    counts = weights[weights != 0]
    if len(counts) and 1 <= counts.min() < (reference := find_reference_weight(counts)):
        raise InputError(
            f"The weights of {subject} range from {counts.min():g} to {counts.max():g} events, as "
            f"in a histogram or after a prescale. Unweighting would keep only {1 / reference:.2%} "
            "of the events. Give one row per event and select one prescale, or give the column "
            "the role `ignored`. For a simulation, use the role `background`."
        )


def cap_weights(
    weights: NDArray[np.float64] | None,
    is_needed: NDArray[np.bool],
    may_be_counts: bool,
    subject: str,
) -> NDArray[np.float64] | None:
    """Return the weights by which to unweight searched events, or None if they are uniform.

    If any event is lost, so are those that are not needed, whose weights may be the largest.
    """
    if (weights := drop_uniform_weights(weights)) is None:
        return None
    if drop_uniform_weights(capped := np.minimum(weights, find_reference_weight(weights))) is None:
        return capped
    weights = weights * is_needed
    if may_be_counts:
        check_not_counts(weights, subject)
    return np.minimum(weights, find_reference_weight(weights))


def unweight_sample(
    weights: NDArray[np.floating], rng: np.random.Generator, subject: str, remedy: str
) -> NDArray[np.intp]:
    """Apply `unweight`, or raise CalibrationError with `subject` and `remedy` if it is invalid."""
    if negative_count := np.count_nonzero(weights < 0):
        raise CalibrationError(
            f"Cannot unweight {subject}: {negative_count} of {len(weights)} events have negative "
            f"weights, and omitting them would change the distributions. {remedy}"
        )
    return unweight(weights, rng) if weights.any() else np.empty(0, dtype=np.intp)


def unweight(weights: NDArray[np.floating], rng: np.random.Generator) -> NDArray[np.intp]:
    """Accept each event with probability weight / max(weights), and return the indices.

    >>> unweight(np.array([2.0, 0.0, 2.0]), np.random.default_rng(0)).tolist()
    [0, 2]
    """
    return np.flatnonzero(rng.random(len(weights)) < weights / weights.max())
