"""The pretrained jet taggers, and the test over their family of selections."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import kstest
from sklearn.metrics import roc_auc_score

from kitchensink.events.joined import concatenate_events
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features import dijet_features
from kitchensink.features.names import MASSES, TAUS, list_stored_names
from kitchensink.search import compute_upper_limit, scan
from kitchensink.search.hypotheses import build_hypotheses
from kitchensink.search.hypothesis_tests.tagger import TaggerTest
from kitchensink.search.limits.reach_backgrounds import ReachBackground
from kitchensink.search.limits.sidebands import Sidebands
from kitchensink.search.options import SearchOptions
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.taggers.centrality import CENTRALITY, rank_centrality
from kitchensink.search.taggers.inputs import list_input_names
from kitchensink.search.taggers.network import (
    JET_MASS,
    get_column_names,
    load_network,
    tag_events,
    transform_inputs,
)
from kitchensink.search.taggers.posterior import PURITIES, Posterior
from kitchensink.search.taggers.selections import RankedJets
from kitchensink.search.taggers.training import train_network
from kitchensink.weak.classifier import Classifier
from kitchensink.weak.recipes import Subspace, get_recipe
from tests.helpers import spectra
from tests.helpers.events import DEMO

(HYPOTHESIS,) = build_hypotheses(3500, None, None, None, None)
CLASSES = load_network().classes.tolist()
NAMES = list_stored_names(5)
CLASSIFIER = Classifier(2, get_recipe("sensitive"), Subspace(list(range(len(NAMES)))))
SETTINGS = SearchSettings(NAMES, CLASSIFIER, SearchOptions(folds=5, toys=300), 0)


def generate_jets(rng, count):
    """Return masses and [event, jet, mass or score]. The jet masses scale with the dijet mass."""
    mass = spectra.generate_background(rng, count, spectra.WIDE_RANGE).mjj.to_numpy(copy=True)
    jets = rng.normal(size=(count, 2, 1 + len(CLASSES)))
    jets[..., 0] = rng.lognormal(np.log(mass / 25)[:, None], 0.6, (count, 2))
    return mass, jets


def generate_centrality(mass):
    """Return values between a trigger's threshold and the kinematic limit."""
    return np.random.default_rng(1).uniform(1000 / mass, 0.5)


def run_test(mass, jets, centrality=None):
    names = [*get_column_names([JET_MASS, *CLASSES]), CENTRALITY]
    centrality = generate_centrality(mass) if centrality is None else centrality
    values = np.column_stack([jets.reshape(len(mass), -1), centrality])
    data = SearchData(EventTable(mass, ArrayFeatures(names, values)), SETTINGS.background)
    return TaggerTest().run(data, HYPOTHESIS, SETTINGS)


def build_events(table):
    return EventTable(table.mjj.to_numpy(), ArrayFeatures(NAMES, table[NAMES].to_numpy()))


@pytest.fixture(scope="module")
def lhco_table(lhco_tiny):
    return dijet_features(lhco_tiny, degree=5, extra_features=["pt"])


def test_the_taggers_separate_real_lhc_olympics_events(lhco_table):
    """Its generator settings and detector card are not those of the training."""
    tagged = tag_events(build_events(lhco_table))
    scores = tagged.read_features(get_column_names(["2 prongs"])).sum(axis=1)
    assert roc_auc_score(lhco_table.label, scores) > 0.95
    masses = tagged.read_features(get_column_names([JET_MASS]))
    np.testing.assert_allclose(masses[:, 1], lhco_table.mj1 + lhco_table.delta_mj, rtol=1e-6)


def test_scores_do_not_depend_on_the_momentum_scale(lhco_table):
    scaled = lhco_table.assign(**(2 * lhco_table[[*MASSES, *TAUS]]))
    scores = [
        tag_events(build_events(table)).read_features(get_column_names(CLASSES))
        for table in (lhco_table, scaled)
    ]
    np.testing.assert_array_equal(*scores)


def test_the_centrality_equals_that_of_the_clustered_jets(lhco_table):
    centrality = tag_events(build_events(lhco_table)).read_features([CENTRALITY])[:, 0]
    expected = np.sqrt(lhco_table.pt_j1 * lhco_table.pt_j2) / lhco_table.mjj
    # The features give the scalar sum of pT, which exceeds a wide jet's pT.
    np.testing.assert_allclose(centrality / expected, 1.05, atol=0.06)
    assert np.median(centrality / expected) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("decimals", [0, 6])
def test_the_centralitys_rank_is_uniform_at_each_mass(decimals):
    mass = np.sort(generate_jets(rng := np.random.default_rng(0), 20_000)[0])
    values = generate_centrality(mass).round(decimals)[:, None]
    events = EventTable(mass, ArrayFeatures([CENTRALITY], values))
    for ranks in np.split(rank_centrality(events, events, rng), 5):
        assert kstest(ranks, "uniform").pvalue > 0.01


def test_a_centrality_that_peaks_with_the_mass_is_no_signal():
    mass, jets = generate_jets(rng := np.random.default_rng(0), 30_000)
    centrality = rng.normal(0.3 + 0.1 * np.exp(-(((mass - 3500) / 150) ** 2)), 0.03)
    assert run_test(mass, jets, centrality).significance < 2.5


def test_a_central_signal_is_more_significant_than_a_forward_one():
    mass, jets = generate_jets(rng := np.random.default_rng(0), 20_000)
    mass[:150] = rng.normal(3500, 140, 150)
    jets[:150, 0, 0] = rng.normal(190, 20, 150)
    jets[:150, 0, 1 + CLASSES.index("top")] += 2.5
    central, forward = (
        run_test(mass, jets, np.append([value] * 150, generate_centrality(mass)[150:]))
        for value in (0.49, 0.33)
    )
    assert central.significance > forward.significance + 1.5
    assert "top" in central.selection


def test_a_jet_of_one_particle_has_finite_scores():
    inputs = transform_inputs(np.zeros((1, len(list_input_names()))))
    assert np.isfinite(load_network().predict_scores(inputs)).all()


def test_training_approaches_the_true_log_odds(tmp_path):
    rng = np.random.default_rng(0)
    background, signal = rng.lognormal(size=(2, 4000, len(list_input_names())))
    signal.reshape(8000, -1)[:, -1] *= np.e**2
    train_network(background, {"shifted": signal}, 0).save(tmp_path / "weights.npz")
    inputs = transform_inputs(rng.lognormal(size=(500, len(list_input_names()))))
    scores = load_network(tmp_path / "weights.npz").predict_scores(inputs)[:, 0]
    assert np.corrcoef(scores, 2 * inputs[:, -1] - 2)[0, 1] > 0.6


def test_the_update_equals_a_sum_over_each_members_events():
    rng = np.random.default_rng(0)
    values = generate_jets(rng, 600)[1].reshape(1200, -1).astype(np.float32)
    jets = RankedJets.from_scores(values[:, 0], values[:, 1:], rng)
    posterior, contrast = Posterior.from_jets(jets, CLASSES), rng.uniform(-1, 3, 600)
    before = posterior.log_weights.copy()
    posterior.update(np.arange(600), contrast)
    passes = jets.build_pass_matrix().toarray().astype(bool).reshape(600, 2, -1)
    left, right = passes[..., posterior.members[:, 0]], passes[..., posterior.members[:, 1]]
    expected = np.log1p(PURITIES[:, None] * contrast) @ (left & right[:, ::-1]).any(axis=1)
    np.testing.assert_allclose(posterior.log_weights - before, expected, atol=2e-3)


def test_the_null_significance_is_at_most_standard_normal():
    rng = np.random.default_rng(0)
    values = np.array([run_test(*generate_jets(rng, 3000)).significance for _ in range(12)])
    assert np.isfinite(values).all()
    assert -1.1 < values.mean() < 0.6
    assert values.max() < 3


def test_a_few_tagged_events_are_found_and_named():
    mass, jets = generate_jets(rng := np.random.default_rng(0), 30_000)
    mass[:48] = rng.normal(3500, 140, 48)
    jets[:48, :, 0] = rng.normal([100, 500], [4, 20], (48, 2))
    jets[:48, 0, 1 + CLASSES.index("2 prongs")] += 2.5
    jets[:48, 1, 1 + CLASSES.index("4 prongs")] += 2.5
    centrality = generate_centrality(mass)
    centrality[:48] = np.sqrt(1 - rng.uniform(0, 0.8, 48) ** 2) / 2  # of isotropic decays
    result = run_test(mass, jets, centrality)
    assert result.significance > 5
    assert result.selection.startswith("4 prongs at 4")
    assert "+ 2 prongs at" in result.selection
    assert np.mean(result.events.rows[result.events.efficiency < 1e-3] < 48) > 0.7


def test_correlated_jets_without_a_peak_are_no_signal():
    """Top pairs, for example, have two heavy tagged jets at every dijet mass."""
    mass, jets = generate_jets(rng := np.random.default_rng(0), 30_000)
    jets[:600, :, 0] = rng.normal(173, 8, (600, 2))
    jets[:600, :, 1 + CLASSES.index("3 prongs")] += 3
    assert run_test(mass, jets).significance < 2.5


def test_equal_scores_in_events_sorted_by_mass_are_no_signal():
    mass, jets = generate_jets(np.random.default_rng(0), 10_000)
    assert run_test(mass[np.argsort(abs(mass - 3500))], np.ones_like(jets)).significance < 2.5


def test_a_late_turn_on_of_tagged_jets_is_no_signal():
    mass, jets = generate_jets(rng := np.random.default_rng(0), 40_000)
    is_kept = (jets[:, 0, 1] < 1.5) | (rng.random(len(mass)) < ndtr((mass - 3300) / 80))
    assert not run_test(mass[is_kept], jets[is_kept]).significance > 3


def test_a_score_that_reveals_the_mass_is_not_used():
    mass, jets = generate_jets(np.random.default_rng(0), 20_000)
    jets[:, 0, 1] -= abs(mass - 3500) / 100
    result = run_test(mass, jets)
    assert result.significance < 2.5
    assert not result.selection.count(CLASSES[0])


def test_the_scan_counts_three_trials_and_describes_the_taggers_selection(lhco_table):
    table = lhco_table[["mjj", *NAMES]]
    settings = {"centers": [3500], "n_members": 2, "n_toys": 500, "wide_peaks": False}
    result = scan(table.mjj, table, **settings)
    assert (result.best.selected_by, result.best.tagger_significance > 5) == ("tagger", True)
    assert result.global_pvalue == pytest.approx(3 * result.best.tagger_pvalue)
    without = scan(table.mjj, table, **settings, taggers=False).best
    assert pd.isna(without.tagger_significance)
    assert without.classifier_significance == result.best.classifier_significance


def test_pseudo_data_keep_the_scores_of_the_original_features(lhco_table):
    events = build_events(lhco_table)
    sidebands = Sidebands.from_data(SearchData(events, SETTINGS.background), HYPOTHESIS)
    background = ReachBackground.from_pseudo_data(sidebands, events, SETTINGS)
    drawn, _ = background.draw_events(np.random.default_rng(0))
    tagged = tag_events(concatenate_events(drawn, background.signal))
    expected = tag_events(events).features.values
    np.testing.assert_array_equal(tagged.features.values[len(drawn) :, :-1], expected[:, :-1])
    assert kstest(background.events.read_features([CENTRALITY])[:, 0], "uniform").pvalue > 0.01


def test_ranks_among_reference_jets_equal_their_own_ranks():
    values = generate_jets(rng := np.random.default_rng(0), 1000)[1].reshape(2000, -1)
    jets = values[:, 0].astype(np.float32), values[:, 1:].astype(np.float32)
    expected = RankedJets.from_scores(*jets, rng).quantiles
    np.testing.assert_allclose(
        RankedJets.from_reference(*jets, *jets).quantiles, expected, atol=1e-6
    )


@pytest.mark.slow
def test_limit_uses_the_taggers_and_covers_a_true_signal():
    qcd, signal = (
        dijet_features(DEMO / f"dijet/{name}.root", degree=5)[["mjj", *NAMES]]
        for name in ("qcd_inclusive", "lhco_2prong")
    )

    def compute_limit(injected):
        data = pd.concat([qcd, injected[injected.mjj > qcd.mjj.min()]])
        others = signal.drop(injected.index)
        return compute_upper_limit(
            data.mjj, data, others.mjj, others, 3500, disabled_tests=["classifier"]
        )

    null = compute_limit(signal[:0])
    assert null.selection.count(" GeV") == 2  # one class and mass range for each jet
    assert null.expected[0] < null.observed < null.expected[-1]
    assert null.expected[2] < null.inclusive_expected[2] / 10
    limits = [compute_limit(signal[start : start + 100]) for start in range(0, 800, 100)]
    assert {limit.test for limit in [null, *limits]} == {"tagger"}
    assert sum(limit.observed > 100 for limit in limits) >= 7  # 94% likely at a coverage of 95%
    assert np.median([limit.observed for limit in limits]) < 170
