"""The one check of an excess, for every test: a peak must explain it better than an edge does."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kitchensink.search.checks import Check
from kitchensink.search.hypothesis_tests.base import Outcome
from kitchensink.stats.spectra.model import SpectrumModel

MIN_EXCESS_SIGNIFICANCE = 3.0  # local; a smaller excess is neither checked nor listed
# The deviance by which a peak must be better: a constant, and a fraction of the excess's own.
_MIN_PREFERENCE, _MIN_PREFERENCE_FRACTION = 1.0, 0.005
_EDGE_CAUSE = "a step, turn-on or endpoint of the background explains the excess"


def rank_model(model: SpectrumModel) -> tuple[bool, float]:
    """A spectrum with an excess of its own comes first, and then one whose shape is a peak's."""
    significance = model.compute_significance()
    has_excess = significance >= MIN_EXCESS_SIGNIFICANCE
    return has_excess, model.compare_peak_with_edge() if has_excess else significance


def check_excess(outcome: Outcome, build_model: Callable[[], SpectrumModel | None]) -> Outcome:
    """Fit the peak of an excess in the spectrum of `build_model`, and reject it if it is none."""
    unchecked = float(np.fmax(outcome.significance, outcome.unchecked_significance))
    if not unchecked >= MIN_EXCESS_SIGNIFICANCE or not (model := build_model()):
        return outcome
    preference = model.compare_peak_with_edge()
    limit = _MIN_PREFERENCE + _MIN_PREFERENCE_FRACTION * unchecked**2
    check = Check("peak_or_edge", *model.spectrum.mass_range, preference, limit, preference > limit)
    outcome = replace(
        outcome,
        unchecked_significance=unchecked,
        peak=model.estimate_peak(),
        checks=[*outcome.checks, check],
    )
    return outcome if check.passed else replace(outcome, significance=np.nan, cause=_EDGE_CAUSE)
