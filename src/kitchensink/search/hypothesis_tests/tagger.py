"""The tagger test, on the widest window in which the jets' masses and scores hide the mass."""

from dataclasses import replace

import numpy as np

from kitchensink._utils.seeds import create_rng
from kitchensink.events.table import EventTable
from kitchensink.events.window import MassWindow
from kitchensink.search.excess_check import check_excess
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import HYPOTHESIS_TESTS, HypothesisTest, Outcome
from kitchensink.search.hypothesis_tests.base import ScoredEvents
from kitchensink.search.ranking import RankingTest, assign_folds, compute_quantiles
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.taggers.centrality import CENTRALITY, rank_centrality, weight_by_centrality
from kitchensink.search.taggers.network import JET_MASS, get_column_names, read_jets
from kitchensink.search.taggers.posterior import Posterior
from kitchensink.search.taggers.selections import RankedJets, format_jet_type
from kitchensink.search.window_selection import select_window
from kitchensink.weak.recipes import Subspace


def _test_window(
    tagged: EventTable,
    classes: list[str],
    window: MassWindow,
    hypothesis: Hypothesis,
    settings: SearchSettings,
) -> Outcome:
    """Rank each fold with the posterior from the masses of the earlier folds, and test it."""
    mass, rng = tagged.mass, create_rng(settings.seed, "taggers", hypothesis.center)
    folds = assign_folds(mass, window, settings.options.folds, rng)
    test = RankingTest(hypothesis, window, mass, folds, range(settings.options.folds), settings)
    jets = RankedJets.from_scores(*read_jets(tagged, classes), rng)
    posterior = Posterior.from_jets(jets, classes)
    weights = np.ones(len(mass))
    if settings.tagger_family.has_network:  # whose inputs give the centrality
        weights = weight_by_centrality(rank_centrality(tagged, tagged, rng))
    contrast = weights * test.compute_event_contrast()
    scores, quantiles = np.empty((2, len(mass)))
    for fold in test.tested_folds:
        rows = np.flatnonzero(folds == fold)
        scores[rows] = weights[rows] * posterior.score_events(rows)
        quantiles[rows] = compute_quantiles(scores[rows], rng)
        posterior.update(rows, contrast[rows])
    best_types = posterior.find_best_types()[0][0]
    outcome = replace(
        test.test_quantiles(quantiles),
        events=ScoredEvents(np.arange(len(mass)), scores, quantiles),
        selection=" + ".join(format_jet_type(jet_type, classes) for jet_type in best_types[::-1]),
    )
    return check_excess(outcome, lambda: test.build_selected_models(quantiles, outcome))


@HYPOTHESIS_TESTS.register
class TaggerTest(HypothesisTest):
    name, priority = "tagger", 20

    def is_applicable(self, settings: SearchSettings) -> bool:
        return settings.options.taggers and bool(settings.tagger_family.classes)

    def run(self, data: SearchData, hypothesis: Hypothesis, settings: SearchSettings) -> Outcome:
        tagged = data.tag_events(settings.tagger_family, *hypothesis.list_windows()[0].mass_range)
        names = [name for name in tagged.features.names if name != CENTRALITY]
        classifier = replace(settings.classifier, subspace=Subspace(list(range(len(names)))))
        selection = select_window(
            data, tagged, hypothesis, replace(settings, features=names, classifier=classifier)
        )
        is_usable = {
            name: set(get_column_names([name])).isdisjoint(selection.excluded)
            for name in (JET_MASS, *settings.tagger_family.classes)
        }
        outcome = Outcome(cause=selection.cause or "the jet masses reveal the mass")
        if (window := selection.window) and is_usable.pop(JET_MASS):
            rows = data.select_rows(*window.mass_range)
            classes = [name for name in is_usable if is_usable[name]]
            outcome = _test_window(tagged.take(rows), classes, window, hypothesis, settings)
            assert outcome.events is not None
            outcome = replace(outcome, events=outcome.events._replace(rows=rows))
        return replace(outcome, checks=selection.checks + outcome.checks)
