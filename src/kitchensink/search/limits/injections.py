"""Choosing the injections, and the classifier's cut, as the pseudo-experiments come in."""

import itertools
import logging
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.search.limits.cls import BAND_DEVIATIONS, build_gaussian_curves
from kitchensink.search.limits.pseudo_data import PseudoData
from kitchensink.search.limits.response import Response
from kitchensink.search.limits.retraining import PROBE_SIZE, encode_sample, measure_efficiencies
from kitchensink.search.limits.systematics import SignalModel
from kitchensink.search.limits.workspace import LinearModel
from kitchensink.search.sequential import list_tested_folds
from kitchensink.stats.adaptive import find_crossings, list_injections
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.histogram import is_in_intervals

_CUT_BACKGROUNDS = 14 * 2.0 ** np.arange(7)  # what each candidate cut keeps under the peak
_MAX_WORKING_POINT = 0.25
_MAX_INJECTED_FRACTION = 0.75  # of the signal sample; the others measure the efficiency
_LOWEST_INJECTION = 4
_PILOT_FACTOR = 1.3  # the first guess of the limit, over the injection at which the pilot ends
# The injections after the pilot, over the current estimate of the median limit.
_INJECTION_FACTORS = (1.0, 0.65, 1.4, 0.8, 1.15, 0.55)
_EXTENSION_FACTORS = (0.8, 1.0, 1.2)  # over an observed limit that is above all injections
_MAX_DISTANCE = 2.2  # the regression ignores injections beyond this factor from that estimate
_MIN_REGRESSION_COUNT, _MIN_REGRESSION_FRACTION = 5, 0.85  # but it uses at least these
_MIN_SELECTED = 0.3  # in standard deviations of the fit

# The efficiencies of each experiment so far, by its index and injection.
type Trainings = dict[str, FloatArray]

_logger = logging.getLogger(__name__)


class InjectionScan:
    """The pseudo-experiments of one signal. An `index` is that of a working point."""

    def __init__(
        self, source: PseudoData, signal: SignalModel, trainings: Trainings | None = None
    ) -> None:
        """Reuse and extend `trainings`, which must be from the same source and signal shapes."""
        self.source, self.signal = source, signal
        self.trainings = {} if trainings is None else trainings
        options, bins = source.settings.options, source.spectrum.spectrum
        self.probes = []
        for sample in signal.iter_samples():
            # One stream for all samples selects the same events, which makes their ratios precise.
            rng = create_rng(source.settings.seed, "limit probes")
            self.probes.append(encode_sample(source, sample.draw_subset(PROBE_SIZE, rng), rng))
        is_used = is_in_intervals(bins.bin_centers, [source.window.mass_range]) & (bins.counts > 0)
        tested_fraction = len(list_tested_folds(options.folds)) / options.folds
        self.spectrum = replace(bins, counts=tested_fraction * bins.counts).take(is_used)
        self.background, counts = (
            self.spectrum.counts,
            self.spectrum.count_masses(signal.nominal.mass),
        )
        self.max_efficiency = tested_fraction * counts.sum() / len(signal.nominal.mass)
        model = LinearModel(self.spectrum.bin_centers, self.background, counts / counts.sum(), 1)
        self.peak_background = model.peak_background
        points = _CUT_BACKGROUNDS / self.peak_background
        self.working_points = points[points <= _MAX_WORKING_POINT]
        self.errors = np.array(
            [
                replace(
                    model,
                    background=point * self.background,
                    spurious_count=options.non_closure * point * self.peak_background,
                ).estimate_error()
                for point in self.working_points
            ]
        )
        self.largest_injection = _MAX_INJECTED_FRACTION * signal.count_fewest_events()
        self.injections: list[int] = []
        self.selected: list[FloatArray] = []  # [experiment, working point]
        self.templates = np.zeros((len(self.probes), len(self.working_points), len(counts)))
        self.estimate = np.nan  # of the median limit
        self.is_extended = False

    def _train_classifiers(self, injection: int) -> FloatArray:
        source = self.source
        rng = create_rng(source.settings.seed, "limit", source.window.center, len(self.injections))
        sample = self.signal.draw_sample(rng).draw_subset(injection + PROBE_SIZE, rng)
        coded, rows = encode_sample(source, sample, rng), np.arange(len(sample.mass))
        probes = [coded.take(rows[injection:]), *(self.probes if len(self.probes) > 1 else [])]
        _logger.info("Training %d: injected %d events", len(self.injections) + 1, injection)
        return measure_efficiencies(
            source, coded.take(rows[:injection]), probes, self.spectrum, self.working_points, rng
        )

    def _run_experiment(self, injection: int) -> FloatArray:
        if (key := f"{len(self.injections)}-{injection}") not in self.trainings:
            self.trainings[key] = self._train_classifiers(injection)
        fractions = self.trainings[key]
        self.injections.append(injection)
        self.selected.append(injection * fractions[0].sum(axis=1))
        if not self.is_extended:  # the fit of the data has used the templates
            self.templates += fractions[-len(self.probes) :]
        return self.selected[-1]

    def _list_local_rows(self) -> NDArray[np.intp]:
        distances = abs(np.log(np.array(self.injections) / self.estimate))
        min_count = max(round(_MIN_REGRESSION_FRACTION * len(distances)), _MIN_REGRESSION_COUNT)
        count = max((distances <= np.log(_MAX_DISTANCE)).sum(), min_count)
        return np.sort(np.argsort(distances, kind="stable")[:count])

    def fit_response(self, index: int) -> Response:
        rows = self._list_local_rows()
        return Response(
            np.array(self.injections, dtype=float)[rows],
            np.array(self.selected)[rows, index],
            self.max_efficiency,
            float(_MIN_SELECTED * self.errors[index]),
            float(self.working_points[index] * self.background.sum()),
        )

    def _estimate_limits(self, deviations: FloatArray) -> FloatArray:
        """Estimate the expected limits as [working point, deviation], without pyhf's fits."""
        return np.array(
            [
                self.fit_response(index).compute_limits(build_gaussian_curves(error, deviations))
                for index, error in enumerate(self.errors)
            ]
        )

    def run(self, count: int, highest: float) -> int | None:
        """Run `count` experiments with at most `highest` events each, and return the best cut.

        Returns None if the pilot's classifier has not learned the largest injection.
        """
        highest = max(min(highest, self.largest_injection), 2 * _LOWEST_INJECTION)

        def evaluate(injection: int, repeat: int = 0) -> float:
            return float((self._run_experiment(injection) / self.errors).max())

        candidates, start = list_injections(_LOWEST_INJECTION, highest), self.peak_background**0.5
        # The pilot looks for a selected signal of 2 standard deviations, which the fit excludes.
        pilot = find_crossings(evaluate, candidates, [2.0], 1, start, (0.5, 0.5))
        if max(max(values) for values in pilot.responses.values()) < 1:
            return None
        self.estimate = _PILOT_FACTOR * max(pilot.responses)
        for factor in itertools.cycle(_INJECTION_FACTORS):
            if len(self.injections) >= count:
                break
            evaluate(round(max(factor * min(self.estimate, highest / 1.4), _LOWEST_INJECTION)))
            if len(self.injections) >= _MIN_REGRESSION_COUNT:
                # Few experiments give a limit that is too high, so the estimate moves in steps.
                ratio = np.clip(self._estimate_limits(np.zeros(1)).min() / self.estimate, 0.6, 1.5)
                self.estimate = min(self.estimate * ratio**0.5, highest)
        # The best cut over the whole band also leaves room for an upward fluctuation.
        return int(np.log(self._estimate_limits(BAND_DEVIATIONS)).sum(axis=1).argmin())

    def extend(self, limit: float) -> bool:
        """Run experiments towards `limit`, and return whether the signal sample allows that."""
        if (limit := min(limit, 2 * max(self.injections))) > self.largest_injection:
            return False
        self.estimate, self.is_extended = limit, True
        for factor in _EXTENSION_FACTORS:
            self._run_experiment(int(min(factor * limit + 1, self.largest_injection)))
        return True
