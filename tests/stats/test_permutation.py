import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from kitchensink.errors import CalibrationError, ConfigError, InputError
from kitchensink.stats import global_test, permutation_test
from kitchensink.stats.combination import compute_max_statistic, compute_pvalue
from kitchensink.stats.unweighting import check_slices
from kitchensink.studies.outliers.scenarios import EvaluationEvents

STATISTICS = ["cramer", "max_delta"]


@pytest.mark.parametrize("decimals", [0, 9])
def test_statistics_equal_scipy_and_direct_sums(decimals):
    rng = np.random.default_rng(decimals)
    a, b = rng.exponential(3, 200).round(decimals), rng.exponential(4, 77).round(decimals)
    a_weights, b_weights = rng.integers(0, 5, 200), rng.integers(1, 5, 77)
    assert permutation_test(a, b).statistic == pytest.approx(stats.energy_distance(a, b) ** 2 / 2)
    assert permutation_test(a, b, "max_delta").statistic == pytest.approx(
        stats.ks_2samp(a, b).statistic
    )
    max_delta = max(
        abs(a_weights[a <= x].sum() / a_weights.sum() - b_weights[b <= x].sum() / b_weights.sum())
        for x in [*a, *b]
    )
    expected = {
        "cramer": stats.energy_distance(a, b, a_weights, b_weights) ** 2 / 2,
        "max_delta": max_delta,
    }
    for name, method in itertools.product(STATISTICS, ["unweight", "pairs"]):
        assert permutation_test(
            a, b, name, a_weights, b_weights, method=method
        ).statistic == pytest.approx(expected[name])
        assert permutation_test(
            a.repeat(a_weights), b.repeat(b_weights), name
        ).statistic == pytest.approx(expected[name])


def test_pvalue_approaches_scipys_exact_one():
    a, b = [0.1, 0.5, 0.9, 1.4, 2.0, 2.2, 0.5], [1.0, 2.5, 3.1, 0.9]
    exact = stats.permutation_test(
        (a, b), stats.energy_distance, n_resamples=np.inf, alternative="greater"
    )
    assert permutation_test(a, b, n_permutations=40_000).pvalue == pytest.approx(
        exact.pvalue, abs=0.008
    )


@pytest.mark.parametrize("name", STATISTICS)
def test_all_tied_scores_give_one(name):
    weights = np.linspace(1, 3, 60)
    assert permutation_test(np.ones(60), np.ones(40), name, weights).pvalue == 1
    assert (
        global_test(np.ones((60, 3)), np.ones((40, 3)), name, weights, method="pairs").pvalue == 1
    )


@pytest.mark.parametrize("method", ["unweight", "pairs"])
def test_rescaling_weights_changes_no_pvalue(method):
    rng = np.random.default_rng(0)
    a, b, a_weights, b_weights = rng.random((4, 500))
    pvalues = {
        permutation_test(a, b, "cramer", a_weights * x, b_weights * y, method=method).pvalue
        for x, y in ((1, 1), (1e6, 1), (3, 1e-7))
    }
    assert len(pvalues) == 1


def generate_weighted_sample(rng, event_count):
    """Simulate an exponential, with weights that span 100x and are largest in the tail."""
    x = rng.exponential(1, 40 * event_count)
    w = np.clip(np.exp(1.5 * x), 1, 100)
    accepted = np.flatnonzero(rng.random(len(x)) < 1 / w)[:event_count]
    return x[accepted], w[accepted]


def compute_scores(x):
    return np.column_stack([x, x**2, np.sin(3 * x), np.floor(x), np.zeros_like(x)])


@pytest.mark.slow
def test_simulation_against_recorded_events_is_calibrated():
    rng, rejected = np.random.default_rng(0), Counter()
    for trial in range(1000):
        (control, weights), data = generate_weighted_sample(rng, 1500), rng.exponential(1, 3000)
        settings = {"control_weights": weights, "n_permutations": 119, "random_state": trial}
        for name in STATISTICS:
            rejected[name] += permutation_test(control, data, name, **settings).pvalue <= 0.05
        rejected["global"] += (
            global_test(compute_scores(control), compute_scores(data), **settings).pvalue <= 0.05
        )
        rejected["pairs"] += (
            permutation_test(control, data, method="pairs", **settings).pvalue <= 0.05
        )
    assert rejected.pop("pairs") > 150  # which is why it is not the default
    assert all(30 <= count <= 70 for count in rejected.values()), rejected


@pytest.mark.parametrize("mode", ["weighted", "pseudo_experiment"])
def test_simulated_modes_are_calibrated(mode):
    rng, pvalues = np.random.default_rng(1), []
    for trial in range(1000):
        x, weights = generate_weighted_sample(rng, 4000)
        events = EvaluationEvents(
            {
                "weights": weights,
                "role": np.zeros(len(x), int),
                "role_names": np.array(["background"]),
            }
        )
        no_signal = events.background[:0]
        pooled = (
            events.pool_weighted_events(no_signal, 0, trial)
            if mode == "weighted"
            else events.draw_pseudo_experiment(no_signal, 0, rng)
        )
        statistics = pooled.compute_statistics(compute_scores(x).T, 119, trial)
        pvalues.append(
            [
                *compute_pvalue(statistics[:, 0]),
                compute_pvalue(compute_max_statistic(statistics[0])),
            ]
        )
    rates = np.mean(np.array(pvalues) <= 0.05, axis=0)
    assert ((rates >= 0.03) & (rates <= 0.07)).all(), rates


def test_global_pvalue_does_not_saturate():
    rng = np.random.default_rng(0)
    control, analysis = rng.normal(size=(2, 300, 400))
    analysis[:, 17] += 0.8
    result = global_test(control, analysis, n_permutations=99)
    assert (result.local_pvalues == 0.01).sum() > 1
    assert result.pvalue == 0.01


def test_uncalibrated_weights_raise():
    x, ones = np.arange(1000.0), np.ones(1000)
    with pytest.raises(CalibrationError, match="1 negative weights"):
        permutation_test(x, x, control_weights=np.r_[-1, ones[1:]])
    with pytest.raises(CalibrationError, match="under-simulated"):
        permutation_test(x, x, control_weights=np.r_[200, 200, ones[2:]])
    with pytest.raises(CalibrationError, match="slice heavy is under-simulated"):
        check_slices(["main", "rare", "heavy"], np.array([2, 1, 50]), np.array([900, 3, 0]))


def test_invalid_arguments_raise():
    with pytest.raises(InputError, match="NaN"):
        permutation_test([1, np.nan], [1, 2])
    with pytest.raises(InputError, match=r"analysis_weights must have shape \(2,\)"):
        permutation_test([1, 2], [1, 2], analysis_weights=[1])
    with pytest.raises(InputError, match="shape"):
        permutation_test([], [1])
    with pytest.raises(ConfigError, match="cramer or max_delta"):
        permutation_test([1], [2], "ks")
