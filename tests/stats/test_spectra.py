"""The model of a spectrum, against general minimisers, numerical integrals and known truths."""

import numpy as np
import pytest
from scipy import optimize, stats

from kitchensink.stats.poisson import compute_deviance, compute_poisson_interval
from kitchensink.stats.spectra.building import Background, ModelBuilder, build_spectrum
from kitchensink.stats.spectra.description import create_fitter
from kitchensink.stats.spectra.edges import fit_monotonic_efficiency
from kitchensink.stats.spectra.families import DIJET, LOG_POLYNOMIAL, Family
from kitchensink.stats.spectra.fitting import Peak
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.stats.spectra.likelihood import integrate_peak
from kitchensink.stats.spectra.template import integrate_template
from tests.helpers import masses

EDGES = np.linspace(2660, 4340, 25)


def create_spectrum(counts):
    return Spectrum(3500, 140, EDGES[:-1], EDGES[1:], np.asarray(counts, float), np.diff(EDGES))


def build_model(mass, center=3500, **background):
    mass = np.sort(mass)
    spectrum = build_spectrum(mass, center, 0.04 * center, Background(**background))
    return ModelBuilder().build_smooth(spectrum, mass[-1])


@pytest.mark.parametrize("rate", [0.7, 40, 1e5])
def test_fit_equals_a_general_minimiser(rate):
    def compute_mean(parameters):
        scale, power, signal_count, position, width = parameters
        background = np.diff((EDGES / 3500) ** (1 - power)) / (1 - power) * 50
        peak = np.diff(stats.norm.cdf(EDGES, 3500 + 140 * position, 140 * width))
        return rate * scale * background + signal_count * rate**0.5 * peak

    truth = [1, 5, 25, 0.3, 1.1]
    counts = np.random.default_rng(0).poisson(compute_mean(truth))
    expected = optimize.minimize(
        lambda parameters: compute_deviance(counts, compute_mean(parameters)),
        truth,
        method="Nelder-Mead",
        options={"fatol": 1e-8, "xatol": 1e-8, "maxfev": 20_000},
    )
    start = Peak((rate**0.5, 0, 1, 0, 0, 2), (0, -2, 0.1, 0, 0, 2), (np.inf, 2, 3, 0, 0, 2))
    fit = create_fitter(create_spectrum(counts)).fit(Family(LOG_POLYNOMIAL, 2), [start])
    assert fit.deviance == pytest.approx(expected.fun, abs=5e-3)
    assert fit.peaks[0].values[1:3] == pytest.approx(expected.x[3:], abs=0.02)


def test_peak_tails_equal_exponentially_modified_gaussians():
    values = (1e4, 0.5, 0.8, 0.3, 0.1, 2.0)
    offsets, peak = (EDGES - 3500) / 140, Peak(values, values, values)
    low_tail = -np.diff(stats.exponnorm.cdf(-offsets, 2.0, -0.5, 0.8))
    high_tail = np.diff(stats.exponnorm.cdf(offsets, 2.0, 0.5, 0.8))
    core = np.diff(stats.norm.cdf(offsets, 0.5, 0.8))
    expected = 1e4 * (0.6 * core + 0.3 * low_tail + 0.1 * high_tail)
    fit = create_fitter(create_spectrum(expected + 50)).fit(Family(LOG_POLYNOMIAL, 1), [peak])
    np.testing.assert_allclose(fit.mean - fit.background, expected, atol=1e-3)


def test_peak_derivatives_equal_finite_differences():
    offsets = create_spectrum(np.ones(24)).offsets[:, np.arange(24) != 9].copy()

    def integrate(values):
        integrate_peak(offsets, values, 0, True, jacobian := np.empty((6, 23)))
        return values[0] * jacobian[0], jacobian

    values = np.array([50, 0.5, 0.8, 0.3, 0.1, 2.0])
    expected = optimize.approx_fprime(values, lambda values: integrate(values)[0]).T
    np.testing.assert_allclose(integrate(values)[1], expected, atol=1e-4)


def test_monotonic_efficiency_counts_its_levels():
    counts = np.repeat([10, 30, 20, 40], 6)
    deviance, level_count = fit_monotonic_efficiency(create_spectrum(counts))
    expected = compute_deviance(counts, np.repeat([10, 25, 25, 40], 6))
    assert (deviance, level_count) == (pytest.approx(expected), 3)


def test_small_misfit_widens_the_error_and_keeps_the_range():
    edges = np.linspace(1820, 5180, 49)
    mean = -1e6 * np.diff((edges / 1820) ** -4.0)
    # Alternating residuals fail the chi-square test alone, and only in the whole range.
    counts = mean + (abs(edges[1:] - 3500) > 700) * np.resize([1.66, -1.66], 48) * mean**0.5
    spectrum = Spectrum(3500, 140, edges[:-1], edges[1:], counts, np.diff(edges))
    model = ModelBuilder().build_smooth(spectrum)
    assert (len(model.spectrum), 1 < model.error_scale < 2) == (48, True)


def test_dijet_family_contains_the_dijet_function():
    x = np.linspace(EDGES[0], EDGES[-1], 24 * 200 + 1) / (2 * EDGES[-1])
    centers = (x[1:] + x[:-1]) / 2
    counts = 1e5 * ((1 - centers) ** 9 * centers ** (-5 - 0.2 * np.log(centers))).reshape(24, -1)
    fitter = create_fitter(create_spectrum(counts.sum(axis=1)))
    assert fitter.fit(Family(DIJET, 4)).deviance < 1e-2
    assert fitter.fit(Family(LOG_POLYNOMIAL, 3)).deviance > 100


def test_poisson_intervals_equal_the_tabulated_ones():
    low, high = compute_poisson_interval(np.array([0, 1, 10]))
    np.testing.assert_allclose([low, high], [[0, 0.173, 6.891], [1.841, 3.300, 14.267]], atol=1e-3)


@pytest.mark.parametrize("count", [100, 3000, 100_000])
def test_null_significance_is_at_most_standard_normal(count):
    rng = np.random.default_rng(0)
    models = [build_model(masses.generate_smooth(rng, count)) for _ in range(120)]
    values = np.array([model.compute_significance() for model in models])
    assert max(model.error_scale for model in models) < 2
    assert abs(values.mean()) < 3 / np.sqrt(120)
    assert 0.6 < values.std() < 1 + 3 / np.sqrt(240)


def test_fitted_mass_and_yield_have_unit_pulls():
    rng, pulls = np.random.default_rng(0), []
    for _ in range(60):
        signal = rng.normal(3540, 150, rng.poisson(1200))
        peak = build_model(np.append(masses.generate_smooth(rng, 200_000), signal)).estimate_peak()
        count_pull = (peak.event_count - 1200) / peak.event_count_error
        pulls.append([(peak.mass - 3540) / peak.mass_error, count_pull])
    assert np.mean(pulls, axis=0) == pytest.approx([0, 0], abs=0.3)
    assert np.std(pulls, axis=0) == pytest.approx([1, 1], abs=0.2)


def test_range_starts_above_outliers_and_ends_at_a_cut():
    mass = masses.generate_stray_events(np.random.default_rng(0), 70_000)
    model = build_model(mass[mass < 4600])
    low, high = model.spectrum.mass_range
    assert 2700 <= low < 3020
    assert high == pytest.approx(4600, abs=5)
    assert abs(model.compute_significance()) < 2.5


def test_empty_bins_above_the_last_event_count():
    rng = np.random.default_rng(0)
    mass = np.append(masses.generate_smooth(rng, 100, 1500, 5000), rng.normal(6000, 60, 40))
    model = build_model(mass, 6000)
    assert model.spectrum.mass_range[1] > 7000
    assert model.compute_significance() > 7


def test_neighbouring_peak_is_fitted_and_leaves_no_deficit():
    rng = np.random.default_rng(0)
    model = build_model(
        np.append(masses.generate_smooth(rng, 100_000), rng.normal(4000, 100, 9000))
    )
    (neighbour,) = model.description.neighbours
    assert (neighbour.position, neighbour.width) == pytest.approx((500 / 140, 100 / 140), abs=0.05)
    assert abs(model.compute_significance()) < 2.5


@pytest.mark.parametrize("step", [0.1, 25, 50])
def test_rounded_masses_give_the_same_significance(step):
    """A fit at the limit of goodness may get another range, so one draw can differ by more."""
    significances = []
    for rng in map(np.random.default_rng, range(7)):
        mass = np.append(masses.generate_smooth(rng, 200_000), rng.normal(3500, 140, 900))
        models = (build_model(m[m > 2100]) for m in (mass, step * np.round(mass / step)))
        significances.append([model.compute_significance() for model in models])
    assert np.median(abs(np.diff(significances))) < 0.5
    assert (np.median(significances, axis=0) > 5).all()


def test_profile_error_matches_the_fisher_information_of_a_known_background():
    offsets = (EDGES - 3500) / 140
    spectrum = create_spectrum(np.full(24, 1e4))
    model = ModelBuilder(1, 1).build_whole(spectrum)
    design = np.column_stack(
        [integrate_template(offsets[:-1], offsets[1:]), np.vander(offsets[1:], 2)]
    )
    expected = 100 * np.sqrt(np.linalg.inv(design.T @ design)[0, 0])
    assert model.estimate_signal_error(1.0) == pytest.approx(expected, rel=0.03)
