"""A two-stage scan, in which a cheap pilot of each test selects the masses for the full tests.

A significance of MIN_PILOT_SIGNIFICANCE or more is always that of a full test, so the pilots can
remove an excess but cannot create one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import Outcome, list_planned_tests, list_test_names
from kitchensink.search.hypothesis_tests.inclusive import InclusiveTest
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.trials import Trial, iter_trials
from kitchensink.stats.spectra.building import build_spectrum, is_testable
from kitchensink.stats.spectra.description import MIN_FIT_PVALUE, compute_chi_square, create_fitter
from kitchensink.stats.spectra.families import LOG_POLYNOMIAL, Family
from kitchensink.stats.spectra.fitting import compute_cost
from kitchensink.stats.spectra.template import integrate_template

MIN_PILOT_SIGNIFICANCE = 2.5
_PILOT_MEMBERS, _PILOT_TOYS = 4, 100
_PILOT_ORDERS = range(2, 9)


def estimate_inclusive_significance(data: SearchData, hypothesis: Hypothesis) -> float | None:
    """Fit one log-polynomial to all bins, without peaks or edges. Return None if it fits poorly."""
    spectrum = build_spectrum(data.masses, *hypothesis[:2], data.background)
    if not (spectrum and is_testable(spectrum)):
        return None
    if data.categories or not spectrum.contains_mass(np.array([hypothesis.center]))[0]:
        return None
    fitter, template, best = create_fitter(spectrum), integrate_template(*spectrum.offsets), None
    for order in _PILOT_ORDERS:
        fit = fitter.fit(Family(LOG_POLYNOMIAL, order), template=template, start=best)
        if best and compute_cost(fit) >= compute_cost(best):
            chi_square, freedom = compute_chi_square(fitter, best)
            if chdtrc(freedom, chi_square) > MIN_FIT_PVALUE:
                rise = fitter.fit(best.family, start=best).deviance - best.deviance
                return float(np.copysign(np.sqrt(max(rise, 0)), best.signal_count))
        best = fit
    return None


def _create_pilot_settings(settings: SearchSettings, test: str) -> SearchSettings:
    """Return the settings of the pilot of `test`, in which all other tests are disabled."""
    others = [name for name in list_test_names() if name != test]
    options = settings.options.model_copy(update={"disabled_tests": others, "toys": _PILOT_TOYS})
    member_count = min(settings.classifier.n_members, _PILOT_MEMBERS)
    classifier = replace(settings.classifier, n_members=member_count)
    return replace(settings, options=options, classifier=classifier)


def _find_largest_significance(trials: Sequence[Trial]) -> float:
    return float(np.fmax.reduce([trial.outcome.significance for trial in trials], initial=-np.inf))


def screen_groups(
    data: SearchData, groups: Sequence[Sequence[Hypothesis]], settings: SearchSettings
) -> tuple[list[list[Trial]], list[bool]]:
    """Return the trials of each of `groups`, and whether they are pilots."""
    pilots = {
        t.name: _create_pilot_settings(settings, t.name) for t in list_planned_tests(settings)
    }

    def iter_pilots(hypotheses: Sequence[Hypothesis]) -> Iterator[Trial]:
        for hypothesis in hypotheses:
            for test, pilot_settings in pilots.items():
                is_inclusive = test == InclusiveTest.name
                value = estimate_inclusive_significance(data, hypothesis) if is_inclusive else None
                if value is None:
                    yield from iter_trials(data, [hypothesis], pilot_settings)
                else:
                    yield Trial(hypothesis, test, Outcome(value))

    def run_pilots(hypotheses: Sequence[Hypothesis]) -> list[Trial]:
        """Return no trial if one pilot has an excess, before or after its checks."""
        trials = []
        for trial in iter_pilots(hypotheses):
            significances = trial.outcome.significance, trial.outcome.unchecked_significance
            if np.fmax(*significances) >= MIN_PILOT_SIGNIFICANCE:
                return []
            trials.append(trial._replace(outcome=replace(trial.outcome, model=b"")))
        return trials

    results = list(map(run_pilots, groups))
    is_pilot = list(map(bool, results))
    for index, hypotheses in enumerate(groups):
        results[index] = results[index] or list(iter_trials(data, hypotheses, settings))
    return results, is_pilot


def add_best_spectra(
    data: SearchData, groups: Sequence[list[Trial]], settings: SearchSettings
) -> list[list[Trial]]:
    """Give the pilots of the most significant group the spectra that its figure shows."""

    def add_spectrum(trial: Trial) -> Trial:
        if trial.test != InclusiveTest.name or trial.outcome.spectrum or trial.outcome.cause:
            return trial
        spectrum = InclusiveTest().run(data, trial.hypothesis, settings).spectrum
        return trial._replace(outcome=replace(trial.outcome, spectrum=spectrum))

    best = max(groups, key=_find_largest_significance)
    return [list(map(add_spectrum, group)) if group is best else group for group in groups]
