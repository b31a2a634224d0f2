"""The scan's loop, which the library, the workflow's jobs and the reach share."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from kitchensink.errors import TooFewEventsError
from kitchensink.events.histograms import Histogram
from kitchensink.events.table import EventTable
from kitchensink.search.categories import pool_categories
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import Outcome, list_planned_tests
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.spectra.binned_masses import Masses, count_below, find_span
from kitchensink.stats.spectra.building import Background, build_spectrum, is_testable


class Trial(NamedTuple):
    hypothesis: Hypothesis
    test: str
    outcome: Outcome


def iter_trials(
    data: SearchData, hypotheses: Sequence[Hypothesis], settings: SearchSettings
) -> Iterator[Trial]:
    """Run every planned test on each of `hypotheses`."""
    tests, pool_events = list_planned_tests(settings), cache(partial(pool_categories, data))
    for hypothesis in hypotheses:
        is_excluded = any(a <= hypothesis.center < b for a, b in data.background.excluded_ranges)
        for test in tests:
            outcome = Outcome(cause="the mass is masked, or outside fit_range")
            if not is_excluded:
                outcome = test.run(
                    data if test.fits_categories else pool_events(hypothesis), hypothesis, settings
                )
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


def has_events_around(masses: Masses, hypothesis: Hypothesis) -> bool:
    (center, resolution), span = hypothesis[:2], find_span(masses)
    spectrum = build_spectrum(masses, center, resolution, Background())
    return bool(span and spectrum and is_testable(spectrum) and center - 2 * resolution < span[1])


def check_events(
    events: EventTable | Histogram, hypotheses: Sequence[Hypothesis], names: Sequence[str]
) -> None:
    """Refuse a search in which no hypothesis has enough events, and repeated events."""
    masses = SearchData.from_input(events, Background()).masses
    if not any(has_events_around(masses, hypothesis) for hypothesis in hypotheses):
        centers, span = [hypothesis.center for hypothesis in hypotheses], find_span(masses)
        raise TooFewEventsError(
            f"No hypothesis from {min(centers):g} to {max(centers):g} has events on both sides. "
            f"The {count_below(masses, np.inf):.0f} masses span "
            f"{f'{span[0]:.4g}-{span[1]:.4g}' if span else 'nothing'}. Move the hypotheses, and "
            "check that they and the masses are in GeV, or in one other unit."
        )
    if isinstance(events, Histogram):
        return
    is_used = np.zeros(len(events), dtype=bool)
    for hypothesis in hypotheses:
        is_used |= hypothesis.list_windows()[0].contains_mass(events.mass)
    events.take(np.flatnonzero(is_used)).check_no_duplicates(names)
