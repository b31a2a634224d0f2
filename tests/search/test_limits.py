"""`compute_upper_limit` on toy tables, with real retraining."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import ConfigError, InputError
from kitchensink.search import (
    compute_model_independent_limits,
    compute_upper_limit,
    load_result,
    scan,
)
from kitchensink.search.limits.systematics import SignalModel, SignalSample
from tests.helpers import masses, spectra

SETTINGS = {"n_members": 2, "n_folds": 4}
BACKGROUND = spectra.generate_background(np.random.default_rng(0), 8000, spectra.WIDE_RANGE)
SIGNAL = spectra.generate_signal(np.random.default_rng(1), 1500)


def compute_limit(data=BACKGROUND, signal=SIGNAL, **options):
    options = {"center": 3500, "n_injections": 10} | SETTINGS | options
    return compute_upper_limit(data.mjj, data, signal.mjj, signal, **options)


def add_true_signal(count, max_offset=np.inf):
    signal = spectra.generate_signal(np.random.default_rng(2), count)
    return pd.concat([BACKGROUND, signal[abs(signal.mjj - 3500) < max_offset]], ignore_index=True)


@pytest.fixture(scope="module")
def limit():
    return compute_limit()


def test_the_classifier_improves_on_the_inclusive_limit(limit):
    assert (limit.test, limit.cause, limit.calculator) == ("classifier", "", "asymptotic")
    assert (np.diff(limit.expected) > 0).all()
    assert limit.expected[0] < limit.observed < limit.expected[-1]
    assert limit.expected[2] < limit.inclusive_expected[2] / 2
    assert limit.excluded_count / limit.efficiency < 1.2 * limit.observed
    assert limit.injections.injected.min() < limit.expected[2] < limit.injections.injected.max()


def test_blind_limits_ignore_an_excess(limit):
    blind = compute_limit(add_true_signal(300, max_offset=400), blind=True)
    assert np.isnan([blind.observed, blind.inclusive_observed]).all()
    np.testing.assert_array_equal(blind.expected, limit.expected)
    np.testing.assert_array_equal(blind.inclusive_expected, limit.inclusive_expected)
    assert blind.workspaces == compute_limit(blind=True).workspaces


@pytest.mark.parametrize("count", [70, 250, 600])
def test_a_true_signal_is_not_excluded(count):
    limit = compute_limit(add_true_signal(count))
    assert limit.expected[-1] < limit.observed
    assert count < limit.observed < 2.5 * count
    assert limit.test == ("classifier" if count == 70 else "inclusive")
    assert limit.observed < limit.injections.injected.max() or "largest injection" in limit.cause


def test_a_stored_search_gives_the_same_limit(limit, tmp_path):
    scan(BACKGROUND.mjj, BACKGROUND, [3100, 3500], n_toys=100, **SETTINGS).save(tmp_path / "r.npz")
    result = load_result(tmp_path / "r.npz")
    arrays = BACKGROUND.mjj, BACKGROUND, SIGNAL.mjj, SIGNAL
    stored = compute_upper_limit(*arrays, result=result, n_injections=10, n_jobs=2)
    assert stored.observed == limit.observed
    with pytest.raises(InputError, match="search of other events"):
        compute_limit(BACKGROUND.iloc[::2], result=result)


def test_a_signal_like_the_background_gets_the_inclusive_limit():
    signal = spectra.generate_background(np.random.default_rng(3), 900, (3300, 3700))
    limit = compute_limit(signal=signal)
    assert limit.test == "inclusive" and "classifier: it does not" in limit.cause
    assert limit.observed == limit.inclusive_observed


def test_the_inclusive_limit_is_near_the_counting_estimate():
    mass = spectra.generate_background(np.random.default_rng(0), 200_000, (1800, 5200)).mjj
    limit = compute_upper_limit(mass, None, SIGNAL.mjj, None)
    known_background_limit = 1.96 * np.sqrt(mass.between(3300, 3700).sum()) / 0.847
    assert limit.cause == "no selection is tested"
    assert 1 < limit.expected[2] / known_background_limit < 1.6


def test_uncertainties_enter_the_fit_and_weaken_the_limit():
    def compute_inclusive(**options):
        return compute_upper_limit(
            BACKGROUND.mjj, None, SIGNAL.mjj, None, 3500, blind=True, **options
        )

    varied = {"shower": [(SIGNAL.mjj + 30, None, 1.2), (SIGNAL.mjj, None)]}
    limit = compute_inclusive(uncertainties={"luminosity": 0.2}, varied_samples=varied)
    modifiers = limit.workspace["channels"][0]["samples"][0]["modifiers"]
    rates = {item["name"]: item["data"] for item in modifiers if item["type"] == "normsys"}
    assert rates["luminosity"] == pytest.approx({"hi": 1.2, "lo": 1 / 1.2})
    assert rates["shower"] == pytest.approx({"hi": 1.2, "lo": 1}, abs=0.01)
    assert [item["name"] for item in modifiers if item["type"] == "histosys"] == ["shower"]
    assert limit.expected[2] > 1.04 * compute_inclusive().expected[2]


def test_jet_variations_move_the_right_columns():
    names = ["mj1", "delta_mj", "tau_2_b1_j1", "tau21_j1"]
    features = np.array([[50, 350, 8, 0.3], [100, 400, 8, 0.3], [200, 425, 8, 0.3]], np.float32)
    nominal = SignalSample(np.array([1000.0, 2000, 4000]), features)

    def shift(name):
        return SignalModel(nominal, names, {name: 0.5}).shift_sample(nominal, {name: 1})

    np.testing.assert_allclose(shift("jet_energy_scale").mass, 1.5 * nominal.mass)
    np.testing.assert_allclose(shift("jet_energy_scale").features, features * [1.5, 1.5, 1.5, 1])
    np.testing.assert_allclose(shift("jet_mass_scale").mass, nominal.mass)
    np.testing.assert_allclose(shift("jet_mass_scale").features, features * [1.5, 1.5, 1, 1])
    factors = 2 ** np.array([-1.5, 0, 1.5])
    np.testing.assert_allclose(shift("jet_energy_resolution").mass, 2000 * factors)
    np.testing.assert_allclose(shift("jet_mass_resolution").features[:, 0], 100 * factors, 1e-6)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"signal": SIGNAL.drop(columns="mj1")}, InputError, "In signal_X: X lacks 1 .*: mj1"),
        ({"signal": SIGNAL.iloc[:0]}, InputError, "signal_mass must hold"),
        ({"signal": SIGNAL.assign(mjj=3.5)}, InputError, "median mass is 3.5"),
        ({"n_injections": 2}, ConfigError, "n_injections must be an integer from 8"),
        ({"uncertainties": {"lumi": 0.1}}, ConfigError, "uncertainties must map some of"),
        ({"uncertainties": {"luminosity": 2}}, ConfigError, r"must be a number in \[0, 0.5\]"),
        ({"varied_samples": {"a": SIGNAL}}, ConfigError, "must map each name to"),
        ({"varied_samples": {"mu": [(SIGNAL.mjj, SIGNAL)] * 2}}, ConfigError, "Rename them"),
        ({"result": "result.npz"}, ConfigError, "result must come from scan"),
    ],
)
def test_invalid_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        compute_limit(**options)


def compute_inclusive_limit(mass):
    return compute_upper_limit(mass, None, SIGNAL.mjj, None, 3500)


def test_limit_on_an_edge_is_withheld_with_its_cause():
    limit = compute_inclusive_limit(masses.generate_endpoint(np.random.default_rng(0), 2_000_000))
    assert np.isnan(limit.observed)
    assert limit.test == "none" and limit.cause.startswith("inclusive: ")
    assert limit.workspace is None


def test_signal_beside_a_larger_resonance_is_not_excluded():
    rng, observed = np.random.default_rng(0), []
    for _ in range(12):
        peaks = rng.normal(3500, 140, rng.poisson(300)), rng.normal(3900, 150, 900)
        mass = np.concatenate([masses.generate_smooth(rng, 30_000), *peaks])
        observed.append(compute_inclusive_limit(mass).observed)
    assert (np.array(observed) > 300).sum() >= 11


def test_limit_is_valid_with_outliers():
    ratios = []
    for rng in map(np.random.default_rng, range(8)):
        mass = masses.generate_stray_events(rng, 30_000)
        limit, clean = (compute_inclusive_limit(values) for values in (mass, mass[mass > 2700]))
        assert limit.observed > limit.expected[0]
        assert 0.9 < limit.expected[2] / clean.expected[2] < 1.6
        ratios.append(limit.observed / clean.observed)
    assert 0.9 < np.median(ratios) < 1.4


def test_model_independent_limit_equals_that_of_a_gaussian_sample():
    table = compute_model_independent_limits(BACKGROUND.mjj, [3500, 3700], widths=[1, 2])
    assert table[["mass", "width"]].to_numpy().tolist()[:2] == [[3500, 140], [3500, 280]]
    expected = compute_inclusive_limit(BACKGROUND.mjj)
    assert table.observed_events[0] == pytest.approx(expected.observed, rel=0.05)
    assert table.expected_events[0] == pytest.approx(expected.expected[2], rel=0.05)
    assert (
        table.expected_events[1] > 1.5 * table.expected_events[0] > 1.5 * table.expected_events[2]
    )


@pytest.mark.parametrize("center", [3200, 3500, 3900])
def test_blind_model_independent_limits_read_only_the_total_count(center):
    mass = BACKGROUND.mjj.to_numpy(copy=True)
    expected = compute_model_independent_limits(mass, mass_range=(3200, 3900), widths=1, blind=True)
    mass[np.flatnonzero((mass > 2800) & (mass < 4400))[:900]] = center + np.linspace(-300, 300, 900)
    table = compute_model_independent_limits(mass, mass_range=(3200, 3900), widths=1, blind=True)
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    unblinded = compute_model_independent_limits(BACKGROUND.mjj, table.mass, widths=1)
    assert table.observed_events.isna().all()
    np.testing.assert_allclose(table.expected_events, unblinded.expected_events, rtol=0.45)


def test_weighted_events_are_refused():
    with pytest.raises(InputError, match="a limit would refer to that part"):
        compute_limit(BACKGROUND.assign(weight=np.where(BACKGROUND.mjj > 3000, 0.1, 0.2)))


@pytest.mark.parametrize("center", [3600, 3750])
def test_expected_limit_of_a_wide_peak_at_a_cut_is_withheld_or_above_a_narrow_one(center):
    mass = spectra.generate_background(np.random.default_rng(0), 30_000, (2900, 4100)).mjj
    limits = compute_model_independent_limits(mass, center, widths=[1, 1.5, 2.5]).expected_events
    assert limits[0] > 0 and not (limits < limits[0]).any()
