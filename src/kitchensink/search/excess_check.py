"""The one check of an excess, for every test: a peak must explain it better than an edge does."""

from collections.abc import Callable, Iterable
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


def check_excess(
    outcome: Outcome, build_models: Callable[[], Iterable[SpectrumModel | None]]
) -> Outcome:
    """Reject an excess unless it is a peak in one of the spectra of `build_models`.

    Its shape is fitted where it is most significant. The choice for the check favours narrow ones.
    """
    unchecked = float(np.fmax(outcome.significance, outcome.unchecked_significance))
    if not unchecked >= MIN_EXCESS_SIGNIFICANCE:
        return outcome
    if not (models := list(filter(None, build_models()))):
        return outcome
    model = max(models, key=rank_model) if len(models) > 1 else models[0]
    preference = model.compare_peak_with_edge()
    limit = _MIN_PREFERENCE + _MIN_PREFERENCE_FRACTION * unchecked**2
    check = Check("peak_or_edge", *model.spectrum.mass_range, preference, limit, preference > limit)
    outcome = replace(
        outcome,
        unchecked_significance=unchecked,
        peak=max(models, key=SpectrumModel.compute_significance).estimate_peak(),
        checks=[*outcome.checks, check],
    )
    return outcome if check.passed else replace(outcome, significance=np.nan, cause=_EDGE_CAUSE)
