"""What a result says about its excess, and how a notebook shows it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from kitchensink.errors import ConfigError
from kitchensink.search import compute_upper_limit, load_result, scan
from kitchensink.search.excess_properties import compute_mass_penalties, compute_signal_weights
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.jet_mass_fit import compute_loss, fit_jet_masses
from kitchensink.stats.spectra.template import integrate_template
from kitchensink.studies.search.excess_tables import build_cross_section_table
from tests.helpers import spectra

BACKGROUND_COUNT = 12_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    background = spectra.generate_background(rng, BACKGROUND_COUNT, spectra.WIDE_RANGE)
    return spectra.add_signal(rng, background, 8)


@pytest.fixture(scope="module")
def result(table):
    return scan(table.mjj, table, 3500, n_members=2, n_toys=200, wide_peaks=False)


def test_events_are_ordered_by_efficiency(result):
    assert result.events.efficiency.is_monotonic_increasing
    assert not result.events.signal_region.is_monotonic_decreasing


def test_the_subtracted_distributions_are_those_of_the_true_signal(result, table):
    signal = table.loc[result.events.row[result.events.row >= BACKGROUND_COUNT]]
    signal = signal.assign(mj2=signal.mj1 + signal.delta_mj)
    assert list(result.distributions.feature.unique()) == ["mj1", "mj2", "tau21_j1", "tau21_j2"]
    for name, bins in result.distributions.groupby("feature"):
        counts = np.histogram(signal[name], [-np.inf, *bins.low[1:], np.inf])[0]
        assert bins.excess.sum() == pytest.approx(len(signal), rel=0.3)
        assert (abs(bins.excess - counts) <= 3 * bins.excess_error + 3).all()


def test_the_jet_masses_are_reported_and_stored(result, tmp_path):
    assert result.properties.value.tolist() == pytest.approx([100, 500], rel=0.08)
    assert "Heavier jet: " in repr(result)
    result.save(tmp_path / "result.npz")
    pd.testing.assert_frame_equal(
        load_result(tmp_path / "result.npz").properties, result.properties
    )


def test_background_alone_has_no_jet_masses(table):
    table = table.head(BACKGROUND_COUNT)
    assert scan(table.mjj, table, 3500, n_members=2, n_toys=200, wide_peaks=False).properties.empty


@pytest.mark.parametrize("loss_fraction", [0, 0.4])
@pytest.mark.parametrize("masses", [(80, 500), (300, 300), (300, 360)])
def test_the_fit_allows_for_tails_ordering_and_background(masses, loss_fraction):
    rng, shape = np.random.default_rng(0), (400, 2)
    signal = masses * rng.normal(1, 0.04, shape)
    signal *= np.exp(-rng.exponential(0.12, shape) * (rng.random(shape) < loss_fraction))
    signal = np.sqrt(signal**2 + rng.exponential(2000, shape) * (rng.random(shape) < 0.4))
    background = rng.lognormal(np.log(200), 0.4, shape)
    weights = np.concatenate([np.ones(600), -np.ones(200)])
    fitted, errors = fit_jet_masses(np.sort(np.vstack([signal, background])), weights, rng)
    assert fitted == pytest.approx(masses, rel=0.03)
    assert (errors < 0.05 * fitted).all()


def test_the_gradient_of_the_jet_mass_fit_is_the_numerical_one():
    rng = np.random.default_rng(0)
    arguments = rng.normal(5, 0.3, (2, 50)), rng.normal(1, 1, 50)
    parameters = np.array([5, -3, -2, -2.5, 5.2, -2, -3, -1, -2])
    expected = approx_fprime(parameters, lambda values: compute_loss(values, *arguments)[0])
    assert compute_loss(parameters, *arguments)[1] == pytest.approx(expected, abs=1e-4)


def test_only_a_named_particle_of_another_mass_loses_probability():
    masses, errors = np.array([101.2, 175]), np.array([2.5, 4])
    penalties = compute_mass_penalties(masses, errors, ["3 prongs", "W or Z", "top"])
    assert penalties[0, :2] == pytest.approx([0, (4**2 - 2**2) / 2])
    assert penalties[1, [0, 2]].tolist() == [0, 0]
    assert min(penalties[0, 2], penalties[1, 1]) > 100


def test_events_of_a_selection_without_background_sum_to_its_signal():
    edges, hypothesis = np.arange(3000, 4001, 100), Hypothesis(3500, 140, 400, 700)
    signal = 50 * integrate_template(*((np.array([edges[:-1], edges[1:]]) - 3500) / 140))
    bins = pd.DataFrame({"low": edges[:-1], "high": edges[1:], "fitted_signal": signal})
    weights = compute_signal_weights(edges[:-1] + 50, bins.assign(expected=0.0), hypothesis)
    assert weights @ signal == pytest.approx(signal.sum())


def test_a_cross_section_is_the_yield_over_the_luminosity(result):
    row, excess = build_cross_section_table(result.excesses, 2).iloc[0], result.excesses.iloc[0]
    assert row.accepted_pb == pytest.approx(excess.signal_count / 2000)
    assert row.selected_pb_error == pytest.approx(excess.selected_count_error / 2000)


def test_a_result_has_short_views_and_figures(result):
    assert len(repr(result)) < 600
    assert f"<td>{result.excesses.local_significance[0]:.1f}</td>" in result._repr_html_()
    assert result.plot("excess")._repr_png_().startswith(b"\x89PNG")
    assert max(result.plot().axes[0].get_yticks()) >= 8
    with pytest.raises(ConfigError, match="name must be one of pvalues"):
        result.plot("pvalue")


@pytest.mark.parametrize("is_blind", [False, True])
def test_a_limit_has_short_views_and_a_figure(table, is_blind):
    mass, signal_mass = table.mjj[:BACKGROUND_COUNT], table.mjj[BACKGROUND_COUNT:]
    limit = compute_upper_limit(mass, None, signal_mass, None, 3500, blind=is_blind)
    assert len(repr(limit)) < 400
    assert "nan" not in repr(limit) + limit._repr_html_()
    assert f"{limit.expected[2]:.3g}" in limit._repr_html_()
    labels = limit.plot().axes[0].get_legend_handles_labels()[1]
    assert ("Observed" in labels) != is_blind


def test_a_scan_does_not_import_matplotlib():
    code = "import sys, kitchensink.search.scanning; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_selected_background_is_a_power_law_times_all_events(result):
    bins = result.spectra.query("stage == 'selected'")
    log_efficiency = np.log(bins.expected / bins.inclusive)
    slopes = np.diff(log_efficiency)
    assert (slopes > 0).all() or (slopes < 0).all()
    true_count = (result.events.row >= BACKGROUND_COUNT).sum()
    assert bins.fitted_signal.sum() == pytest.approx(true_count, rel=0.2)
