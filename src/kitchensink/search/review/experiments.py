"""Pseudo-experiments: on background alone, with injected signals, and with other seeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from kitchensink._utils.seeds import create_rng, derive_seed
from kitchensink.events.joined import concatenate_events
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.search.excesses import build_excess_table
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import list_planned_tests, list_test_names
from kitchensink.search.limits.reach import INCLUSIVE
from kitchensink.search.limits.reach_backgrounds import ReachBackground
from kitchensink.search.limits.setting import estimate_core_width
from kitchensink.search.limits.sidebands import SmoothCounts
from kitchensink.search.review.source import ReviewSource
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.summary import build_selected_spectrum
from kitchensink.search.trials import Trial, iter_trials
from kitchensink.stats.spectra.binned_masses import BinnedMasses
from kitchensink.stats.spectra.building import build_efficiency_model

NULL_COLUMNS = ["center", "test", "experiment", "significance"]
INJECTION_COLUMNS = ["center", "test", "injection", "injected", "recovered", "significance"]
SEED_COLUMNS = ["center", "injection", "seed_index", "significance"]
_INCLUSIVE_FACTOR = 10  # of the number of experiments; the inclusive fit needs no training
_INCLUSIVE_STRENGTHS, _INCLUSIVE_REPEATS = (8, 16, 32), 5  # in errors of the fitted signal
_RANKING_STRENGTHS = (0.5, 1, 2, 4)  # S / sqrt(B)
_DISCOVERY_SIGNIFICANCE = 5.0
_PEAK_HALF_WIDTH = 3.0  # in core widths of the signal sample
_GENERIC_FRACTION, _MIN_GENERIC_EVENTS = 0.02, 20  # of the background's events
_GENERIC_SIZE = 5000

type Row = tuple[object, ...]


def _create_generic_signal(source: ReviewSource, hypothesis: Hypothesis) -> EventTable:
    """Give a Gaussian peak to the events with the largest values of the first two features."""
    low, high = hypothesis.list_windows()[0].mass_range
    events = source.data.events.take(source.data.select_rows(low, high))
    rng, rows = create_rng(source.settings.seed, "generic signal"), np.arange(len(events))
    if names := source.settings.features[:2]:
        ranks = pd.DataFrame(events.read_features(names)).rank().min(axis=1).to_numpy()
        count = max(round(_GENERIC_FRACTION * len(events)), _MIN_GENERIC_EVENTS)
        rows = np.argsort(-ranks, kind="stable")[:count]
    mass = rng.normal(hypothesis.center, hypothesis.resolution, _GENERIC_SIZE)
    if not names:
        return EventTable(mass, ArrayFeatures([], np.empty((_GENERIC_SIZE, 0), dtype=np.float32)))
    return replace(events.take(np.sort(np.resize(rows, _GENERIC_SIZE))), mass=mass)


@dataclass(frozen=True)
class Experiments:
    """Searches of one hypothesis in pseudo-data."""

    background: ReachBackground
    hypothesis: Hypothesis
    # If the source has categories or is a histogram, the inclusive fit gets counts from these.
    spectra: Mapping[str, SmoothCounts] = field(default_factory=dict)

    @classmethod
    def from_source(
        cls, source: ReviewSource, hypothesis: Hypothesis, signal: EventTable | None = None
    ) -> Self | None:
        """Without a `signal`, a generic one is used. None if the source has too few events."""
        sidebands = source.create_sidebands(hypothesis)
        if not sidebands.expected:
            return None
        if signal is None:
            signal = _create_generic_signal(source, hypothesis)
        background = ReachBackground.from_pseudo_data(sidebands, signal, source.settings)
        return cls(background, hypothesis, source.fit_binned_spectra(hypothesis))

    def _select_tests(self, is_inclusive: bool) -> SearchSettings | None:
        """Return the settings of the inclusive fit alone, or of any other planned tests."""
        settings = self.background.settings
        planned = [test.name for test in list_planned_tests(settings)]
        if not (names := [name for name in planned if (name == INCLUSIVE) == is_inclusive]):
            return None
        disabled = [name for name in list_test_names() if name not in names]
        options = settings.options.model_copy(update={"disabled_tests": disabled})
        return replace(settings, options=options)

    def _draw_data(self, injection: int, *key: object) -> tuple[SearchData, np.ndarray]:
        """Return pseudo-data, and the masses of the injected events, which are its last rows."""
        background, signal = self.background, self.background.signal
        rng = create_rng(background.settings.seed, "review", self.hypothesis.center, *key)
        events, mass = background.draw_events(rng)
        if not background.source:  # a plugin's test may read the events although they lack features
            events = EventTable(mass, ArrayFeatures([], np.empty((len(mass), 0))))
        rows = np.resize(rng.permutation(len(signal)), injection)
        signal = signal.take(np.sort(rows[background.spectrum.covers_mass(signal.mass[rows])]))
        all_events, mass = concatenate_events(events, signal), np.append(mass, signal.mass)
        return SearchData(all_events, background.settings.background, mass), signal.mass

    def _draw_spectra(self, injection: int, *key: object) -> tuple[SearchData, np.ndarray]:
        """Return pseudo-data for the inclusive fit, and the masses of the injected events."""
        if not self.spectra:
            return self._draw_data(injection, *key)
        settings, signal = self.background.settings, self.background.signal.mass
        rng = create_rng(settings.seed, "review", self.hypothesis.center, *key)
        window, histograms, injected = self.hypothesis.list_windows()[0], {}, []
        shares = settings.options.signal_fractions
        weights = [shares.get(n, s.count_region_events(window)) for n, s in self.spectra.items()]
        counts = rng.multinomial(injection, np.divide(weights, sum(weights) or 1))
        for (label, expected), count in zip(self.spectra.items(), counts, strict=True):
            mass, bins = rng.choice(signal, count), expected.spectrum
            injected.append(mass := mass[expected.covers_mass(mass)])
            observed = rng.poisson(bins.counts) + bins.count_masses(mass)
            histograms[label] = BinnedMasses.from_bins(bins.low, bins.high, observed)
        return SearchData.from_histograms(histograms, settings.background), np.concatenate(injected)

    def _run_tests(self, data: SearchData, settings: SearchSettings, *key: object) -> list[Trial]:
        settings = replace(settings, seed=derive_seed(settings.seed, "review", *key))
        return list(iter_trials(data, [self.hypothesis], settings))

    def _is_in_peak(self, mass: np.ndarray) -> np.ndarray:
        signal_mass = self.background.signal.mass
        distance = _PEAK_HALF_WIDTH * estimate_core_width(signal_mass)
        return abs(mass - np.median(signal_mass)) <= distance

    def iter_null_rows(self, experiment_count: int) -> Iterator[Row]:
        """Yield the NULL_COLUMNS of each test in each background-only experiment."""
        for is_inclusive, factor in ((False, 1), (True, _INCLUSIVE_FACTOR)):
            settings = self._select_tests(is_inclusive)
            for index in range(factor * experiment_count) if settings else ():
                assert settings is not None
                data = (self._draw_spectra if is_inclusive else self._draw_data)(0, "null", index)[
                    0
                ]
                for hypothesis, test, outcome in self._run_tests(data, settings, "null", index):
                    yield hypothesis.center, test, index, outcome.significance

    def _iter_inclusive_rows(self, settings: SearchSettings) -> Iterator[Row]:
        """Compare the yield of the excess that the search reports. A missed one counts as 0."""
        data = self._draw_spectra(0, "error")[0]
        models = (part.get_model(self.hypothesis) for part in data.categories.values() or [data])
        errors = [model.estimate_signal_error(1.0) for model in models if model]
        error = float(np.linalg.norm(errors)) or np.sqrt(self._count_background())
        for strength in _INCLUSIVE_STRENGTHS:
            injection = round(strength * max(error, 1.0))
            for repeat in range(_INCLUSIVE_REPEATS):
                data, mass = self._draw_spectra(injection, "inclusive", strength, repeat)
                (trial,) = self._run_tests(data, settings, "inclusive")
                excesses = build_excess_table(data, [trial])
                recovered = excesses.signal_count[excesses.status == "accepted"].sum()
                counts = injection, self._is_in_peak(mass).sum(), recovered
                yield self.hypothesis.center, INCLUSIVE, *counts, trial.outcome.significance

    def _count_background(self) -> float:
        window = self.hypothesis.list_windows()[0]
        return max(self.background.spectrum.count_region_events(window), 1.0)

    def _iter_ranking_rows(
        self, settings: SearchSettings, working_points: Sequence[float]
    ) -> Iterator[Row]:
        """Compare the peak of the selected spectrum with the injected events that it holds."""
        for strength in _RANKING_STRENGTHS:
            injection = round(strength * np.sqrt(self._count_background()))
            data, mass = self._draw_data(injection, "ranking")
            is_signal = np.append(np.zeros(len(data.events) - len(mass)), self._is_in_peak(mass))
            for trial in self._run_tests(data, settings, "ranking", 0):
                injected = recovered = np.nan
                if scored := trial.outcome.events:
                    point = build_selected_spectrum(data, trial, working_points)[0]
                    is_selected = scored.efficiency <= point
                    # The fit takes the share that a random selection would keep for background.
                    injected = float(is_signal[scored.rows] @ (is_selected - is_selected.mean()))
                    scored_mass = data.events.mass[scored.rows]
                    model = build_efficiency_model(scored_mass, is_selected, *self.hypothesis[:2])
                    recovered = model.estimate_peak().event_count if model else np.nan
                counts = injection, injected, recovered
                yield self.hypothesis.center, trial.test, *counts, trial.outcome.significance

    def tabulate_injections(self, working_points: Sequence[float]) -> pd.DataFrame:
        rows: list[Row] = []
        if settings := self._select_tests(is_inclusive=True):
            rows += self._iter_inclusive_rows(settings)
        if settings := self._select_tests(is_inclusive=False):
            rows += self._iter_ranking_rows(settings, working_points)
        return pd.DataFrame(rows, columns=INJECTION_COLUMNS)

    def tabulate_seeds(self, injections: pd.DataFrame, seed_count: int) -> pd.DataFrame:
        """Search the smallest of `injections` that is a discovery again, with other seeds.

        The inclusive fit uses no random number. A search that loses all tests counts as 0 sigma.
        """
        rows: list[Row] = []
        if settings := self._select_tests(is_inclusive=False):
            best = injections[injections.test != INCLUSIVE].groupby("injection").significance.max()
            injection = min(best.index[best >= _DISCOVERY_SIGNIFICANCE], default=best.index.max())
            data = self._draw_data(injection, "ranking")[0]
            # The seed that chose the injection is not among them, since it would be biased.
            for index in range(1, seed_count + 1):
                trials = self._run_tests(data, settings, "ranking", index)
                significance = np.fmax.reduce([0, *(t.outcome.significance for t in trials)])
                rows.append((self.hypothesis.center, injection, index, significance))
        return pd.DataFrame(rows, columns=SEED_COLUMNS)
