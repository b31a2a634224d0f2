"""The reach's pseudo-experiments, against the search itself."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare, norm

from kitchensink.events.joined import concatenate_events
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.search import scan
from kitchensink.search.hypotheses import add_wide_hypotheses, build_hypotheses
from kitchensink.search.limits.reach import (
    INCLUSIVE,
    SEARCH,
    ReachProblem,
    compute_reach,
    select_hypotheses,
    tabulate_experiments,
)
from kitchensink.search.limits.reach_backgrounds import ReachBackground
from kitchensink.search.limits.sidebands import Sidebands, find_blind_range
from kitchensink.search.options import SearchOptions
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.weak.classifier import Classifier
from kitchensink.weak.recipes import Subspace, get_recipe
from tests.helpers import spectra

HYPOTHESES = build_hypotheses([3500, 3100], None, None, None, None)
TEST_COUNTS = {SEARCH: 40, INCLUSIVE: 20}


def build_events(table):
    features = table.drop(columns="mjj")
    return EventTable(table.mjj.to_numpy(), ArrayFeatures(list(features), features.to_numpy()))


def generate_tables(count=20_000, mass_range=(2500, 5200)):
    rng = np.random.default_rng(0)
    background = spectra.generate_background(rng, count, mass_range)
    return background, spectra.add_signal(rng, background, 30).iloc[count:]


def create_settings(names):
    classifier = Classifier(2, get_recipe("sensitive"), Subspace(list(range(len(names)))))
    return SearchSettings(names, classifier, SearchOptions(folds=5, toys=200), 0)


def create_problem(data, signal, is_simulation=False, blind_range=None, test_counts=TEST_COUNTS):
    events = build_events(data)
    settings = create_settings(events.features.names)
    sidebands = Sidebands.from_data(
        SearchData(events, settings.background), HYPOTHESES[0], blind_range
    )
    create = ReachBackground.from_simulation if is_simulation else ReachBackground.from_pseudo_data
    background = create(sidebands, build_events(signal), settings)
    return ReachProblem(background, HYPOTHESES[:1], "s", test_counts)


def test_hypotheses_are_the_nearest_within_two_resolutions():
    def select(peak_mass, count, width=140):
        mass = norm.ppf(np.linspace(0.01, 0.99, 99), peak_mass, width)
        hypotheses = [h for group in add_wide_hypotheses(HYPOTHESES) for h in group]
        return [(h.center, h.is_wide) for h in select_hypotheses(hypotheses, mass, count)]

    assert select(3250, 2) == [(3100, False), (3500, False)]
    assert select(3250, 1) == [(3100, False)]
    assert select(3400, 2) == [(3500, False)]
    assert select(4000, 2) == []
    assert select(3400, 2, width=350) == [(3500, True), (3500, False)]


def test_concatenated_events_keep_their_features():
    background, signal = generate_tables(1000)
    events = concatenate_events(build_events(background), build_events(signal))
    rows = np.array([1002, 3, 999, 1000])
    expected = pd.concat([background, signal]).iloc[rows]
    np.testing.assert_array_equal(events.take(rows).mass, expected.mjj)
    actual = events.take(rows).read_features(["mj1"])[:, 0]
    np.testing.assert_array_equal(actual, expected.mj1.astype(np.float32))


def run_inclusive_experiments(background, signal, injection):
    problem = create_problem(background, signal, is_simulation=True)
    return tabulate_experiments([problem.run_experiment(INCLUSIVE, injection, i) for i in range(5)])


def test_experiment_has_the_trials_factor_and_the_background_mass_cut():
    """Signal beyond the cut would extend the spectrum, whose edge the fit takes for a step."""
    background, signal = generate_tables(mass_range=(2800, 5200))
    signal = signal.assign(mjj=signal.mjj.mask(signal.mjj < 3300, 2300))
    results = run_inclusive_experiments(background, signal, 800)
    assert results.inclusive_significance.median() > 3
    expected = norm.isf(20 * norm.sf(results.inclusive_significance))
    np.testing.assert_allclose(results.global_significance, expected)


def test_a_fluctuation_of_the_simulation_does_not_shift_the_inclusive_fit():
    background, signal = generate_tables()
    background = pd.concat([background, signal.head(350)])
    assert scan(background.mjj, None, centers=[3500]).global_significance > 2.5
    significances = run_inclusive_experiments(background, signal, 0).inclusive_significance
    assert abs(significances.median()) < 1.5
    assert significances.std() > 0.3


@pytest.mark.slow
def test_inclusive_reach_gives_the_target_in_independent_searches():
    background, signal = (table[["mjj"]] for table in generate_tables())
    problem = create_problem(background, signal, test_counts=dict.fromkeys(TEST_COUNTS, 20))
    table, _ = compute_reach(problem, [3], 9)
    count, significances = round(table.events.iloc[0]), []
    for seed in range(1, 16):
        rng = np.random.default_rng(seed)
        mass = spectra.generate_background(rng, len(background), (2500, 5200)).mjj
        result = scan(np.append(mass, rng.normal(3500, 140, count)), None, centers=[3500])
        significances.append(norm.isf(20 * result.best.inclusive_pvalue))
    assert np.nanmedian(significances) == pytest.approx(3, abs=1)


def test_pseudo_data_have_neither_the_peak_nor_the_anomaly_of_the_data():
    background, signal = generate_tables()
    data = pd.concat([background, signal.head(400)], ignore_index=True)
    assert scan(data.mjj, data.iloc[:, 1:], centers=[3500], n_members=2).global_significance > 8
    problem = create_problem(data, signal)
    results = tabulate_experiments([problem.run_experiment(SEARCH, 0, i) for i in range(4)])
    assert results[["classifier_significance", "inclusive_significance"]].lt(2.5).all(axis=None)
    assert problem.run_experiment(SEARCH, 600, 0).global_significance > 5

    edges = np.arange(2500, 5000, 140)
    counts = np.histogram(problem.background.draw_events(np.random.default_rng(0))[1], edges)[0]
    expected = -np.diff(edges**-7.0)
    assert chisquare(counts, expected * counts.sum() / expected.sum()).statistic < 100


def test_signal_in_a_sideband_excludes_no_feature_of_the_pseudo_data():
    background, signal = generate_tables()
    data = pd.concat([background, signal.assign(mjj=signal.mjj - 400)], ignore_index=True)
    background = create_problem(data, signal, blind_range=find_blind_range(HYPOTHESES)).background
    assert len(background.settings.classifier.subspace.columns) == 4


def test_features_that_follow_the_mass_do_not_identify_the_signal():
    """Without decorrelation and exclusion, they would select the events that were at the peak."""
    rng = np.random.default_rng(0)
    background, signal = (spectra.add_kinematics(rng, t[["mjj"]]) for t in generate_tables())
    problem = create_problem(background, signal)
    assert not problem.run_experiment(SEARCH, 600, 0).significances.get("classifier", 0) > 2.5
