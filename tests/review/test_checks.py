"""Each check of a review passes a sound analysis, and fails one that is broken in its way."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from kitchensink._utils.seeds import create_rng
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.search.hypothesis_tests import Outcome
from kitchensink.search.hypothesis_tests.classifier import ClassifierTest
from kitchensink.search.hypothesis_tests.inclusive import InclusiveTest
from kitchensink.search.limits.workspace import LinearModel
from kitchensink.search.options import SearchOptions
from kitchensink.search.review import criteria
from kitchensink.search.review.efficiency import tabulate_efficiency
from kitchensink.search.review.experiments import NULL_COLUMNS, Experiments
from kitchensink.search.review.post_fit import fit_workspace
from kitchensink.search.review.source import ReviewSource
from kitchensink.search.review.spurious_signal import tabulate_spurious_signal
from kitchensink.search.scanning import prepare_search
from kitchensink.search.settings import SearchData
from tests.helpers import spectra

ARGUMENTS = {"n_jobs": 1, "random_state": 0, "subspace": None, "column_roles": None}


def generate_background(count=8000):
    return spectra.generate_background(np.random.default_rng(0), count, spectra.WIDE_RANGE)


def create_source(table, has_features=True, **settings):
    options = SearchOptions(centers=[3500], members=2, toys=200, folds=5, **settings)
    hypothesis = options.build_hypotheses()[0][0]
    features = table if has_features else None
    data, search, _ = prepare_search(
        table.mjj.to_numpy(), features, [hypothesis], options, ARGUMENTS
    )
    return ReviewSource.from_simulation(data.events, data, search), hypothesis


def create_experiments(has_features=True, **settings):
    source, hypothesis = create_source(generate_background(), has_features, **settings)
    table, names = spectra.generate_signal(np.random.default_rng(1), 2000), source.settings.features
    signal = EventTable(table.mjj.to_numpy(), ArrayFeatures(names, table[names].to_numpy()))
    return Experiments.from_source(source, hypothesis, signal)


def check_null(experiments, count):
    return criteria.check_null(
        pd.DataFrame(experiments.iter_null_rows(count), columns=NULL_COLUMNS)
    )


def check_injections(experiments):
    injections = experiments.tabulate_injections([0.1, 0.03, 0.01]).assign(signal="s")
    seeds = experiments.tabulate_seeds(injections, 5).assign(signal="s")
    return injections, criteria.check_recovery(injections), criteria.check_seeds(seeds)


def test_sound_tests_pass_the_null_check():
    verdict = check_null(create_experiments(), 3)
    assert verdict.status == "passed"
    assert "of 3, inclusive" in verdict.detail


def test_underestimated_errors_fail_the_null_check(monkeypatch):
    def run_with_small_errors(self, data, hypothesis, settings):
        return Outcome(3 * data.get_model(hypothesis).compute_significance())

    monkeypatch.setattr(InclusiveTest, "run", run_with_small_errors)
    verdict = check_null(create_experiments(has_features=False), 4)
    assert verdict.status == "failed"
    assert "Too many small p-values from: inclusive" in verdict.detail


def test_uniform_pvalues_rarely_fail_the_null_check():
    pvalues = np.sort(np.random.default_rng(0).random((20_000, 300)), axis=1)
    assert 0 < (pvalues < criteria.compute_pvalue_bounds(300)).any(axis=1).mean() < 0.005


def test_a_sound_search_recovers_the_signal_with_any_seed():
    injections, recovery, seeds = check_injections(create_experiments())
    assert (recovery.status, seeds.status) == ("passed", "passed")
    totals = criteria.select_recovered(injections).groupby("test")[["injected", "recovered"]].sum()
    assert (totals.recovered / totals.injected).to_dict() == pytest.approx(
        {"classifier": 1, "inclusive": 1}, abs=0.2
    )


def test_a_resolution_far_below_the_signal_width_fails_the_recovery_check():
    _, recovery, seeds = check_injections(create_experiments(False, resolution=0.004))
    assert (recovery.status, seeds.status) == ("failed", "skipped")


def test_a_training_that_often_fails_to_converge_fails_the_seed_check(monkeypatch):
    def run_erratically(self, data, hypothesis, settings):
        return Outcome(create_rng(settings.seed).uniform(0, 12))

    monkeypatch.setattr(ClassifierTest, "run", run_erratically)
    assert check_injections(create_experiments(disabled_tests=["inclusive"]))[2].status == "failed"


@pytest.mark.parametrize(("dip", "status"), [(0, "passed"), (0.2, "failed")])
def test_a_background_shape_with_a_false_dip_fails_the_spurious_signal_check(dip, status):
    masses = np.linspace(*spectra.WIDE_RANGE, 100)
    densities = masses**-8 * (1 - dip * np.exp(-(((masses - 3500) / 150) ** 2) / 2))
    shape = {"masses": masses.tolist(), "densities": densities.tolist()}
    source, hypothesis = create_source(generate_background(100_000), False, background_shape=shape)
    table = tabulate_spurious_signal(source, [hypothesis], [3500])
    assert {"simulation", "dijet function", "polynomial in m"} < set(table.background)
    assert criteria.check_spurious_signal(table).status == status


@pytest.mark.parametrize(("is_sculpted", "status"), [(False, "passed"), (True, "failed")])
def test_a_feature_that_sculpts_the_mass_fails_the_efficiency_check(is_sculpted, status):
    table, rng = generate_background(20_000), np.random.default_rng(1)
    is_hot = (abs(table.mjj - 3500) < 250) & (rng.random(len(table)) < 0.03 * is_sculpted)
    table["tau21_j1"] = table.tau21_j1.mask(is_hot, rng.uniform(0, 0.03, len(table)))
    source, hypothesis = create_source(table)
    assert criteria.check_efficiency(tabulate_efficiency(source, hypothesis)).status == status
    if is_sculpted:  # in data, the masses of an excess are left out
        source = replace(source, excess_ranges=[(3150, 3850)])
        assert criteria.check_efficiency(tabulate_efficiency(source, hypothesis)).status == "passed"


def test_scrambled_events_do_not_depend_on_the_masses():
    source, hypothesis = create_source(generate_background(), False)
    events, settings = source.data.events, source.settings
    first, second = (
        ReviewSource.from_scrambled(
            SearchData(replace(events, mass=mass), settings.background), [hypothesis], settings
        )
        for mass in (events.mass, np.full(len(events), np.nan))
    )
    np.testing.assert_array_equal(first.data.events.mass, second.data.events.mass)
    assert len(first.data.events) == len(events)


def fit_peak(shift=0.0, ripple=0.0):
    """Fit 2000 events on a known background. The mass scale's deviation is 0.1 widths."""
    edges = np.linspace(-6, 6, 25)
    signal, up, down, true = (np.diff(ndtr(edges - mean)) for mean in (0, 0.1, -0.1, shift))
    variations = {"scale": (up, down), "luminosity": (1.1 * signal, signal / 1.1)}
    model = LinearModel(100 + edges[1:], np.full(24, 1000.0), signal, None, 0, variations)
    counts = 1000 * (1 + ripple * np.cos(np.pi * np.arange(24))) + 2000 * true
    tables = fit_workspace(model.build_workspace(counts, 100), model.bin_centers.tolist())
    return [table.assign(signal="s") for table in tables]


def test_impacts_match_a_hand_calculation():
    spectrum, impacts = fit_peak()
    assert spectrum.fitted_signal.sum() == pytest.approx(2000, rel=0.01)
    luminosity = impacts.set_index("parameter").loc["luminosity"]
    assert luminosity.prefit_impact_up == pytest.approx(-2000 * np.log(1.1), rel=0.05)
    assert luminosity.error == pytest.approx(1, abs=0.05)
    assert criteria.check_post_fit(spectrum).status == "passed"
    assert criteria.check_pulls(impacts).status == "passed"


def test_a_shifted_peak_fails_the_pulls_and_a_ripple_fails_the_fit():
    assert criteria.check_pulls(fit_peak(shift=0.6)[1]).status == "failed"
    assert criteria.check_post_fit(fit_peak(ripple=0.06)[0]).status == "failed"
