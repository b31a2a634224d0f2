"""The scan's loop, which the library, the workflow's jobs and the reach share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from kitchensink.errors import TooFewEventsError
from kitchensink.events.table import EventTable
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import Outcome, list_planned_tests
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.spectra.building import Background, build_spectrum, is_testable


class Trial(NamedTuple):
    hypothesis: Hypothesis
    test: str
    outcome: Outcome


def iter_trials(
    data: SearchData, hypotheses: Sequence[Hypothesis], settings: SearchSettings
) -> Iterator[Trial]:
    """Run every planned test on each of `hypotheses`."""
    tests = list_planned_tests(settings)
    for hypothesis in hypotheses:
        is_excluded = any(a <= hypothesis.center < b for a, b in data.background.excluded_ranges)
        for test in tests:
            outcome = Outcome(cause="the mass is masked, or outside fit_range")
            if not is_excluded:
                outcome = test.run(data, hypothesis, settings)
            yield Trial(hypothesis, test.name, outcome)


def correct_for_trials(significance: float, test_count: float) -> tuple[float, float]:
    """Return Bonferroni's p-value for the best of `test_count` tests, and its significance.

    >>> [round(value, 4) for value in correct_for_trials(3.0, 10)]
    [0.0135, 2.2115]
    """
    if np.isnan(significance):
        return np.nan, np.nan
    log_pvalue = min(log_ndtr(-significance) + np.log(test_count), 0.0)
    return float(np.exp(log_pvalue)), max(-float(ndtri_exp(log_pvalue)), 0.0) + 0.0


def has_events_around(sorted_mass: np.ndarray, hypothesis: Hypothesis) -> bool:
    center, resolution = hypothesis[:2]
    spectrum = build_spectrum(sorted_mass, center, resolution, Background())
    return bool(spectrum and is_testable(spectrum) and center - 2 * resolution < sorted_mass[-1])


def check_events(
    events: EventTable, hypotheses: Sequence[Hypothesis], names: Sequence[str]
) -> None:
    """Refuse a search in which no hypothesis has enough events, and repeated events."""
    mass = np.sort(events.mass)
    if not any(has_events_around(mass, hypothesis) for hypothesis in hypotheses):
        centers = [hypothesis.center for hypothesis in hypotheses]
        span = f"{mass[0]:.4g}-{mass[-1]:.4g}" if len(mass) else "nothing"
        raise TooFewEventsError(
            f"No hypothesis from {min(centers):g} to {max(centers):g} has events on both sides. "
            f"The {len(mass)} masses span {span}. Move the hypotheses, and check that they and "
            "the masses are in GeV, or in one other unit."
        )
    is_used = np.zeros(len(mass), dtype=bool)
    for hypothesis in hypotheses:
        is_used |= hypothesis.list_windows()[0].contains_mass(events.mass)
    events.take(np.flatnonzero(is_used)).check_no_duplicates(names)
