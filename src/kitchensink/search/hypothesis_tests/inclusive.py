"""The inclusive test: a peak in the spectrum of all events."""

from dataclasses import replace

from kitchensink.search.checks import Check
from kitchensink.search.excess_check import MIN_EXCESS_SIGNIFICANCE, check_excess
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import HYPOTHESIS_TESTS, HypothesisTest, Outcome
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.spectrum_tables import build_fit_spectrum
from kitchensink.stats.spectra.model import MAX_ERROR_SCALE

TOO_FEW_EVENTS = "too few events on one side of the mass"
POOR_FIT = "no smooth function fits the spectrum"


@HYPOTHESIS_TESTS.register
class InclusiveTest(HypothesisTest):
    name, priority = "inclusive", 30

    def run(self, data: SearchData, hypothesis: Hypothesis, settings: SearchSettings) -> Outcome:
        if not (model := data.get_model(hypothesis)):
            return Outcome(cause=TOO_FEW_EVENTS)
        significance, scale = model.compute_significance(), model.error_scale
        is_good = scale <= MAX_ERROR_SCALE
        check = Check("error_scale", *model.spectrum.mass_range, scale, MAX_ERROR_SCALE, is_good)
        outcome = Outcome(
            significance,
            unchecked_significance=significance * scale,
            checks=[check],
            spectrum=build_fit_spectrum("inclusive", model, hypothesis).to_dict("list"),
        )
        if significance < MIN_EXCESS_SIGNIFICANCE and not is_good:
            outcome = replace(outcome, significance=float("nan"), cause=POOR_FIT)
        return check_excess(outcome, lambda: model)
