"""The annealed schedule and successive halving."""

import json

import numpy as np
import pytest

from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.deep.collection import tune_and_train
from kitchensink.outliers.deep.tuning import get_best_parameters, promote_trials
from kitchensink.outliers.schedules import AnnealedSchedule, count_annealed_steps


@pytest.mark.parametrize(
    ("max_epochs", "row_count", "divisor", "expected"),
    [
        (100, 25_600, 1, 2000),
        (1000, 417_000, 1, 30_000),
        (1000, 417_000, 81, 370),
        (100, 2560, 1, 300),
        (100, 2560, 81, 30),
        (2, 2560, 1, 20),
        (2, 2560, 3, 20),
    ],
)
def test_annealed_step_count(max_epochs, row_count, divisor, expected):
    architecture = Architecture("autoencoder", max_epochs=max_epochs)
    assert count_annealed_steps(architecture, row_count, divisor) == expected


def test_annealed_rates_form_a_triangle_and_the_last_epoch_is_validated():
    schedule = AnnealedSchedule(Architecture("autoencoder", learning_rate=0.02), 7 * 256, 200)
    epochs = range(1, schedule.epoch_count + 1)
    rates = np.concatenate([schedule.compute_learning_rates(epoch) for epoch in epochs])
    assert len(rates) == 200
    assert rates.argmax() == 20
    assert rates.mean() == pytest.approx(0.01)
    assert [epoch for epoch in epochs if schedule.is_validated(epoch)] == [4, 9, 14, 19, 24, 29]


def test_halving_promotes_the_best_third_and_resumes(tmp_path):
    losses = [None, *range(18)]
    trials = [{"parameters": {"units": loss}, "loss": loss, "checks": []} for loss in losses]
    calls = []

    def run_trial(parameters, number, rung):
        calls.append((parameters["units"], rung))
        return np.inf if parameters["units"] == 5 else -parameters["units"]

    promoted = promote_trials(trials, run_trial, [9, 3], tmp_path / "journal.json")
    assert calls == [*((units, 9) for units in range(6)), (4, 3), (3, 3)]
    assert [trial["loss"] for trial in promoted if trial["loss"] is not None] == [-3, -4]
    assert get_best_parameters(promoted) == {"units": 4}
    assert promote_trials(trials, run_trial, [9, 3], tmp_path / "journal.json") == promoted
    assert len(calls) == 8


@pytest.mark.parametrize("options", [{}, {"learning_rate": 0.005}])
def test_a_fast_linear_problem_reaches_the_loss_of_pca(tmp_path, options):
    variances = np.array([9.0, 4.0, 1.0, 0.1, 0.1, 0.1])
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8000, 6)) * np.sqrt(variances) @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    data = {"train": x[:4000], "validation": x[4000:]}
    data |= {f"{split}_weights": np.ones(4000) for split in data}
    fixed = {"latent_dim": 3, "layers": 1, "units": 32, "max_epochs": 50} | options
    study = {"algorithm": "autoencoder", "fixed": fixed, "space": {}, "trials": 0, "models": 2}
    collection = tune_and_train(
        data, study | {"prune": True, "procedure": "fast", "seed": 0}, tmp_path
    )
    pca_loss = np.linalg.eigvalsh(np.corrcoef(x.T))[:3].sum() / 6
    np.testing.assert_allclose(collection["loss"], pca_loss, rtol=0.15)
    assert not np.array_equal(*collection["parameters"])
    learning_rate = json.loads(collection["architecture"])["learning_rate"]
    assert learning_rate == options.get("learning_rate", 0.04)
