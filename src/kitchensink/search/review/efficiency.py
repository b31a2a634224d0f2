"""The efficiency of each test's selection against the mass, and the trend that the test allows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.review.constants import SCRAMBLED
from kitchensink.search.review.source import ReviewSource
from kitchensink.search.trials import Trial, iter_trials
from kitchensink.stats.poisson import compute_pulls
from kitchensink.stats.spectra.building import bin_selected_masses
from kitchensink.stats.spectra.description import create_fitter
from kitchensink.stats.spectra.families import LOG_POLYNOMIAL, Family

EFFICIENCY_COLUMNS = [
    *("center", "test", "working_point", "low", "high", "events", "selected", "expected", "pull"),
    "cause",
]
TREND = Family(LOG_POLYNOMIAL, 2)
_WORKING_POINTS = (0.1, 0.01)
_MIN_SELECTED_EVENTS = 30


def _iter_spectra(source: ReviewSource, trial: Trial) -> Iterator[pd.DataFrame]:
    hypothesis, _, outcome = trial
    assert outcome.events is not None
    mass, non_closure = source.data.events.mass, source.settings.options.non_closure
    for point in _WORKING_POINTS:
        is_selected = outcome.events.efficiency <= point
        bins = bin_selected_masses(mass[outcome.events.rows], is_selected, *hypothesis[:2])
        bins = bins.remove_intervals(source.excess_ranges)
        if bins.counts.sum() < _MIN_SELECTED_EVENTS or len(bins) <= TREND.order:
            continue
        expected = create_fitter(bins).fit(TREND).mean
        pulls = compute_pulls(bins.counts, expected) / np.sqrt(1 + non_closure**2 * expected)
        columns = [point, bins.low, bins.high, bins.exposure, bins.counts, expected, pulls]
        yield pd.DataFrame(dict(zip(EFFICIENCY_COLUMNS[2:], columns, strict=False)))


def tabulate_efficiency(source: ReviewSource, hypothesis: Hypothesis) -> pd.DataFrame:
    """Search the source's own events, and bin the selected ones.

    A test whose features reveal the mass selects nothing, and gets one row with the `cause`.
    """
    settings, parts = source.settings, [pd.DataFrame(columns=EFFICIENCY_COLUMNS)]
    if source.name == SCRAMBLED or not settings.features:
        return parts[0]
    for trial in iter_trials(source.data, [hypothesis], settings):
        keys, outcome = {"center": hypothesis.center, "test": trial.test}, trial.outcome
        if outcome.events:
            parts += [bins.assign(**keys) for bins in _iter_spectra(source, trial)]
        elif "reveal" in outcome.cause:
            parts.append(pd.DataFrame([keys | {"cause": outcome.cause}]))
    return pd.concat(parts[1:] or parts, ignore_index=True).reindex(columns=EFFICIENCY_COLUMNS)
