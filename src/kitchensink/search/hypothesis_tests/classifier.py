"""The weakly supervised test, on the widest window in which the features hide the mass."""

from dataclasses import replace

import numpy as np

from kitchensink.search.checks import Check
from kitchensink.search.excess_check import MIN_EXCESS_SIGNIFICANCE, check_excess, rank_model
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import HYPOTHESIS_TESTS, HypothesisTest, Outcome
from kitchensink.search.hypothesis_tests.base import ScoredEvents
from kitchensink.search.model import WindowModel
from kitchensink.search.ranking import RankingTest
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.window_selection import EncodedWindow, select_window

_RAW_FACTOR, _RAW_OFFSET = 1.3, 0.5  # a true peak is less significant on a rising efficiency
_RAW_CAUSE = "a selection that does not move with the mass has no such excess"


def _cap_significance(outcome: Outcome, raw_significance: float) -> Outcome:
    """Lower the significance to what the same test supports without the decorrelation.

    A cut on decorrelated features moves with the mass. It crosses a narrow structure at fixed
    feature values, such as the top quark's jet mass, only near one mass, which looks like a peak.
    """
    assert outcome.window is not None
    cap, significance = _RAW_FACTOR * max(raw_significance, 0) + _RAW_OFFSET, outcome.significance
    is_within = cap >= significance
    check = Check("peak_in_raw_features", *outcome.window.mass_range, cap, significance, is_within)
    outcome = replace(outcome, unchecked_significance=significance, checks=[check])
    if cap < MIN_EXCESS_SIGNIFICANCE:
        return replace(outcome, significance=np.nan, cause=_RAW_CAUSE)
    return replace(outcome, significance=min(significance, cap))


def _test_window(
    encoded: EncodedWindow, hypothesis: Hypothesis, settings: SearchSettings
) -> Outcome:
    rows, bin_edges, raw_codes, folded, rng = encoded
    classifier, options = settings.classifier, settings.options
    models = folded.fit_models(classifier, settings.seed)
    scores, quantiles = folded.score_events(models, rng, classifier.n_threads)
    test = RankingTest(
        hypothesis, folded.window, folded.mass, folded.folds, folded.tested_folds, settings
    )
    outcome = test.test_quantiles(quantiles)
    if outcome.significance >= MIN_EXCESS_SIGNIFICANCE:
        # The decorrelation tilts a step into a maximum, so the check is of a fixed selection.
        _, raw_quantiles = folded.score_events(models, rng, classifier.n_threads, raw_codes)
        raw_models = test.build_selected_models(raw_quantiles, outcome)
        raw_model = max(raw_models, key=rank_model, default=None)
        raw_significance = test.test_quantiles(raw_quantiles).significance
        # Only the fit allows for a peak in a sideband. It is the best of several cuts, so it
        # counts only if it is an excess itself.
        if raw_model and raw_model.compute_significance() >= MIN_EXCESS_SIGNIFICANCE:
            raw_significance = max(raw_significance, raw_model.compute_significance())
        outcome = check_excess(_cap_significance(outcome, raw_significance), lambda: raw_models)
    tested = np.flatnonzero(np.isfinite(scores))
    tested = tested[np.argsort(folded.rows[tested])]
    model = WindowModel(
        folded.window,
        settings.features,
        bin_edges,
        replace(folded.decorrelation),  # without its cached table, which is large
        list(models.values()),
        [np.sort(scores[folded.folds == fold]) for fold in models],
        hypothesis,
        replace(classifier, n_threads=1),
        options.folds,
        options.non_closure,
        folded.mass[tested],
        quantiles[tested],
    )
    events = ScoredEvents(rows[folded.rows[tested]], scores[tested], quantiles[tested])
    return replace(outcome, events=events, model=b"" if hypothesis.is_wide else model.to_bytes())


@HYPOTHESIS_TESTS.register
class ClassifierTest(HypothesisTest):
    name, priority = "classifier", 10

    def is_applicable(self, settings: SearchSettings) -> bool:
        return bool(settings.features)

    def run(self, data: SearchData, hypothesis: Hypothesis, settings: SearchSettings) -> Outcome:
        selection = select_window(data, data.events, hypothesis, settings)
        outcome = Outcome(cause=selection.cause)
        if selection.encoded and selection.subspace:
            classifier = replace(settings.classifier, subspace=selection.subspace)
            settings = replace(settings, classifier=classifier)
            outcome = _test_window(selection.encoded, hypothesis, settings)
        checks = selection.checks + outcome.checks
        return replace(outcome, excluded=selection.excluded, checks=checks)
