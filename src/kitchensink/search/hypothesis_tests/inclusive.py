"""The inclusive test: a peak in the spectrum of all events."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kitchensink.search.categories import pool_categories
from kitchensink.search.checks import Check
from kitchensink.search.excess_check import MIN_EXCESS_SIGNIFICANCE, check_excess
from kitchensink.search.hypotheses import WIDE_FACTOR, Hypothesis
from kitchensink.search.hypothesis_tests import HYPOTHESIS_TESTS, HypothesisTest, Outcome
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.spectrum_tables import build_category_spectra, build_fit_spectrum
from kitchensink.stats.spectra.building import BIN_WIDTH
from kitchensink.stats.spectra.joint import compute_joint_significance, estimate_peak_background
from kitchensink.stats.spectra.model import MAX_ERROR_SCALE, SpectrumModel

TOO_FEW_EVENTS = "too few events on one side of the mass"
POOR_FIT = "no smooth function fits the spectrum"


def _get_peak_heights(model: SpectrumModel) -> tuple[float, float]:
    """Return the fitted signal and background in the bin with the most signal."""
    fit, index = model.best_fit[1], model.template.argmax()
    return fit.signal_count * model.template[index], fit.background[index]


def _check_error_scale(name: str, model: SpectrumModel) -> Check:
    scale = model.error_scale
    return Check(name, *model.spectrum.mass_range, scale, MAX_ERROR_SCALE, scale <= MAX_ERROR_SCALE)


def _is_usable(model: SpectrumModel) -> bool:
    """A poor fit counts only for an excess that remains with its larger error."""
    is_good = model.error_scale <= MAX_ERROR_SCALE
    return is_good or model.compute_significance() >= MIN_EXCESS_SIGNIFICANCE


def _allow_for_wide_structure(
    significance: float, models: Iterable[SpectrumModel], hypothesis: Hypothesis, fraction: float
) -> float:
    """Add a spurious signal whose height is `fraction` of the background to a wide peak's error.

    A small non-linearity of the mass scale makes such structures, and a smooth fit cannot tell
    them from a signal, however many events there are.
    """
    if not hypothesis.is_wide:
        return significance
    signal, background = np.sum([_get_peak_heights(model) for model in models], axis=0)
    ratio = significance * fraction * background / signal if signal else 0.0
    return float(significance / np.hypot(1, ratio))


def _build_checked_model(data: SearchData, hypothesis: Hypothesis) -> SpectrumModel | None:
    """Rebin around a peak that is narrower than a wide hypothesis's bins, which hide its shape."""
    if (model := data.get_model(hypothesis)) and hypothesis.is_wide:
        peak = model.estimate_peak()
        if peak.width < BIN_WIDTH * hypothesis.resolution:
            return data.build_model(peak.mass, hypothesis.resolution / WIDE_FACTOR) or model
    return model


def _test_categories(data: SearchData, hypothesis: Hypothesis, settings: SearchSettings) -> Outcome:
    """Fit the categories together. An excess is checked where a peak is clearest."""
    fractions = settings.options.signal_fractions
    candidates = {label: part.get_model(hypothesis) for label, part in data.categories.items()}
    if not (models := {label: model for label, model in candidates.items() if model}):
        return Outcome(cause=TOO_FEW_EVENTS)
    checks = [_check_error_scale(f"error_scale ({label})", m) for label, m in models.items()]
    if not (usable := {label: model for label, model in models.items() if _is_usable(model)}):
        unchecked = max(m.compute_significance() * m.error_scale for m in models.values())
        return Outcome(cause=POOR_FIT, unchecked_significance=unchecked, checks=checks)
    shares = [fractions.get(label, estimate_peak_background(m)) for label, m in usable.items()]
    significance = compute_joint_significance(list(usable.values()), np.array(shares))
    spectra = build_category_spectra(data, usable, hypothesis)
    outcome = Outcome(
        _allow_for_wide_structure(
            significance, usable.values(), hypothesis, settings.options.wide_non_closure
        ),
        unchecked_significance=significance,
        checks=checks,
        spectrum=spectra.to_dict("list"),
    )

    def build_models() -> list[SpectrumModel | None]:
        parts = [pool_categories(data, hypothesis), *(data.categories[label] for label in usable)]
        return [_build_checked_model(p, hypothesis) for p in parts if p.get_model(hypothesis)]

    return check_excess(outcome, build_models)


@HYPOTHESIS_TESTS.register
class InclusiveTest(HypothesisTest):
    name, priority, fits_categories = "inclusive", 30, True

    def run(self, data: SearchData, hypothesis: Hypothesis, settings: SearchSettings) -> Outcome:
        if data.categories:
            return _test_categories(data, hypothesis, settings)
        if not (model := data.get_model(hypothesis)):
            return Outcome(cause=TOO_FEW_EVENTS)
        significance = model.compute_significance()
        fraction = settings.options.wide_non_closure
        outcome = Outcome(
            _allow_for_wide_structure(significance, [model], hypothesis, fraction),
            unchecked_significance=significance * model.error_scale,
            checks=[_check_error_scale("error_scale", model)],
            spectrum=build_fit_spectrum("inclusive", model, hypothesis),
        )
        if not _is_usable(model):
            outcome = replace(outcome, significance=float("nan"), cause=POOR_FIT)
        return check_excess(outcome, lambda: [_build_checked_model(data, hypothesis)])
