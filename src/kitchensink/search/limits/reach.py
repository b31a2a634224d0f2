"""The signal at which the search's median global significance reaches a target."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from kitchensink._utils.seeds import create_rng, derive_seed
from kitchensink.events.joined import concatenate_events
from kitchensink.search.hypotheses import WIDE_FACTOR, Hypothesis
from kitchensink.search.hypothesis_tests import list_planned_tests, list_test_names
from kitchensink.search.limits.reach_backgrounds import ReachBackground
from kitchensink.search.limits.setting import estimate_core_width
from kitchensink.search.settings import SearchData
from kitchensink.search.trials import correct_for_trials, iter_trials
from kitchensink.stats.adaptive import compute_median_quantiles, find_crossings, list_injections

MAX_PEAK_OFFSET = 2.0  # of a signal from a hypothesis that is tested for it, in resolutions
SEARCH, INCLUSIVE = "search", "inclusive"
BAND_SUFFIXES = ("", "_low", "_high")  # in the order of a Crossing
_START_BY_METHOD = {SEARCH: 1.0, INCLUSIVE: 10.0}  # S / sqrt(B) of the first injection
_MIN_INCLUSIVE_RANGE = 1000  # the largest injection of the inclusive search is at least this
_MIN_INCLUSIVE_REPEATS = 9  # they need no training
logger = logging.getLogger(__name__)


class Experiment(NamedTuple):
    """One pseudo-experiment."""

    method: str
    injection: int
    repeat: int
    global_significance: float
    significances: dict[str, float]  # each test's, at its best hypothesis
    cause: str  # why a test gives no p-value


def tabulate_experiments(experiments: Sequence[Experiment]) -> pd.DataFrame:
    tests = [f"{name}_significance" for name in list_test_names()]
    rows = [
        row._asdict() | {f"{name}_significance": z for name, z in row.significances.items()}
        for row in experiments
    ]
    return pd.DataFrame(rows, columns=[*Experiment._fields[:4], *tests, "cause"])


def select_hypotheses(
    hypotheses: Sequence[Hypothesis], signal_mass: np.ndarray, max_count: int
) -> list[Hypothesis]:
    """Select those near the signal's median, nearest first. Wide ones only suit a wide signal."""
    peak_mass, width = np.median(signal_mass), estimate_core_width(signal_mass)
    offsets = {
        h: abs(h.center - peak_mass) / h.resolution
        for h in hypotheses
        if not h.is_wide or width * WIDE_FACTOR**0.5 > h.resolution
    }
    nearest = sorted(offsets, key=offsets.__getitem__)[:max_count]
    return [hypothesis for hypothesis in nearest if offsets[hypothesis] <= MAX_PEAK_OFFSET]


@dataclass(frozen=True)
class ReachProblem:
    """Pseudo-experiments for one signal. `test_counts` is the trials factor of each method."""

    background: ReachBackground
    hypotheses: Sequence[Hypothesis]
    signal_name: str
    test_counts: dict[str, int]

    def run_experiment(self, method: str, injection: int, repeat: int) -> Experiment:
        """Search a background with `injection` signal events.

        All injections of a repeat share the background, the seed and their first signal events,
        which makes the significance a smoother function of the injection.
        """
        background, signal = self.background, self.background.signal
        seed = derive_seed(background.settings.seed, "reach", self.signal_name, repeat)
        settings = replace(background.settings, seed=seed)
        if method == INCLUSIVE:
            others = [name for name in list_test_names() if name != INCLUSIVE]
            options = settings.options.model_copy(update={"disabled_tests": others})
            settings = replace(settings, options=options)
        events, mass = background.draw_events(create_rng(seed, "background"))
        rows = np.resize(create_rng(seed, "signal").permutation(len(signal)), injection)
        # A cut on the mass that ends the background's spectrum applies to the signal too.
        rows = np.sort(rows[background.spectrum.covers_mass(signal.mass[rows])])
        data = SearchData(
            concatenate_events(events, signal.take(rows)),
            settings.background,
            np.append(mass, signal.mass[rows]),
        )
        significances, causes = {test.name: np.nan for test in list_planned_tests(settings)}, []
        for hypothesis, test, outcome in iter_trials(data, self.hypotheses, settings):
            significances[test] = float(np.fmax(significances[test], outcome.significance))
            causes += [f"{test} at {hypothesis.center:g}: {outcome.cause}"] * bool(outcome.cause)
        best = np.fmax.reduce(list(significances.values()))
        _, significance = correct_for_trials(best, self.test_counts[method])
        return Experiment(method, injection, repeat, significance, significances, "; ".join(causes))


def compute_reach(
    problem: ReachProblem, targets: Sequence[float], repeats: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate the signal events for each method and target, and the pseudo-experiments.

    The classifier never gets a signal event twice, so the size of the signal sample bounds its
    injections. The inclusive fit reads only masses, which may repeat.
    """
    background, experiments, rows = problem.background, list[Experiment](), []
    window = problem.hypotheses[0].list_windows()[0]
    region_count = background.spectrum.count_region_events(window)
    region_fraction = window.is_in_signal_region(background.signal.mass).mean()
    root_count = np.sqrt(max(region_count, 1))

    def compute_significance(method: str, injection: int, repeat: int) -> float:
        experiments.append(problem.run_experiment(method, injection, repeat))
        logger.info("%s", experiments[-1])
        return experiments[-1].global_significance

    for method in (SEARCH, INCLUSIVE):
        is_trained = method == SEARCH and bool(background.settings.features)
        highest = len(background.signal) if is_trained else max(region_count, _MIN_INCLUSIVE_RANGE)
        repeat_count = repeats if is_trained else max(repeats, _MIN_INCLUSIVE_REPEATS)
        result = find_crossings(
            partial(compute_significance, method),
            list_injections(1, highest),
            targets,
            repeat_count,
            _START_BY_METHOD[SEARCH if is_trained else INCLUSIVE] * root_count,
            compute_median_quantiles(repeat_count),
            first_step=1,
        )
        for target, crossing in result.crossings.items():
            row: dict[str, object] = {"method": method, "target": target}
            for suffix, interval in zip(BAND_SUFFIXES, crossing, strict=True):
                row |= {f"events{suffix}": interval.value, f"events{suffix}_bound": interval.bound}
            row["s_over_sqrt_b"] = crossing.median.value * region_fraction / root_count
            rows.append(
                row | {"trials_factor": problem.test_counts[method], "repeats": repeat_count}
            )
    return pd.DataFrame(rows), tabulate_experiments(experiments)
