import pickle

import numpy as np
import pytest
from pyod.models.hbos import HBOS as PyodHBOS
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest as SklearnForest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from kitchensink.errors import ConfigError, InputError
from kitchensink.outliers import HBOS, AutoEncoder, DeepSVDD, IsolationForest
from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.deep.collection import score_collection, tune_and_train
from kitchensink.outliers.deep.network import compute_outputs
from kitchensink.outliers.deep.training import ModelBatch, train_collection
from kitchensink.outliers.deep.tuning import tune_hyperparameters
from kitchensink.outliers.scaling import PrincipalComponents
from kitchensink.outliers.scans import score_hyperparameter_scan
from kitchensink.outliers.spaces import SPACES
from kitchensink.outliers.subsamples import draw_subsamples

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 3)) @ RNG.normal(size=(3, 8)) + 0.1 * RNG.normal(size=(3000, 8))
ANOMALIES = RNG.normal(size=(300, 8)) * 3 * X.std(axis=0)
INTEGER_WEIGHTS = RNG.integers(0, 4, 3000)
DETECTORS = [HBOS(pca=True), IsolationForest(pca=True), AutoEncoder(3, 15), DeepSVDD(3, 15)]


def get_class_name(detector):
    return type(detector).__name__


@pytest.mark.parametrize("bin_count", [3, 10, 31])
def test_hbos_equals_pyod_within_range(bin_count):
    test = X[:500] * 0.9
    np.testing.assert_allclose(
        HBOS(bin_count).fit(X).decision_function(test),
        PyodHBOS(bin_count).fit(X).decision_function(test),
    )


def test_hbos_with_one_bin_and_out_of_range():
    model = HBOS(1).fit(X)
    assert np.ptp(model.decision_scores_) == 0
    assert model.decision_scores_[0] < model.decision_function(X[:1] + 1e30)[0] < np.inf


def test_integer_weights_act_as_repeated_rows():
    repeated = X.repeat(INTEGER_WEIGHTS, axis=0)
    scores = HBOS(pca=True).fit(X, sample_weight=INTEGER_WEIGHTS).decision_function(ANOMALIES / 3)
    np.testing.assert_allclose(
        scores, HBOS(pca=True).fit(repeated).decision_function(ANOMALIES / 3)
    )
    expected = PCA().fit_transform(StandardScaler().fit_transform(repeated))
    np.testing.assert_allclose(
        PrincipalComponents.fit(X, INTEGER_WEIGHTS).transform(repeated), expected, atol=1e-8
    )


def test_forest_scores_equal_scikit_learns():
    model = IsolationForest(40).fit(X)
    assert isinstance(model.forest_, SklearnForest)
    np.testing.assert_allclose(
        model.decision_function(ANOMALIES), -model.forest_.score_samples(ANOMALIES)
    )


@pytest.mark.parametrize("detector", DETECTORS, ids=get_class_name)
def test_detector_follows_the_pyod_api(detector):
    model = clone(detector).fit(X, sample_weight=INTEGER_WEIGHTS)
    scores = model.decision_function(np.vstack([X, ANOMALIES]))
    assert roc_auc_score(np.arange(3300) >= 3000, scores) > 0.9
    assert np.average(model.labels_, weights=INTEGER_WEIGHTS) == pytest.approx(0.1, abs=0.01)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    for reproduced_model in (
        pickle.loads(pickle.dumps(model)),
        clone(detector).fit(X, sample_weight=INTEGER_WEIGHTS),
    ):
        np.testing.assert_array_equal(reproduced_model.decision_function(X), model.decision_scores_)
    with pytest.raises(InputError, match="never negative"):
        clone(detector).fit(X, sample_weight=INTEGER_WEIGHTS - 1)


def generate_two_clusters(is_second_heavy):
    x = np.vstack([X[:1500], X[1500:, ::-1] + 8])
    return x, np.where((np.arange(3000) >= 1500) == is_second_heavy, 1.0, 1e-5)


@pytest.mark.parametrize("is_second_heavy", [False, True])
@pytest.mark.parametrize("detector", DETECTORS, ids=get_class_name)
def test_the_low_weight_cluster_is_anomalous(detector, is_second_heavy):
    x, weights = generate_two_clusters(is_second_heavy)
    assert (
        roc_auc_score(weights < 1, clone(detector).fit(x, sample_weight=weights).decision_scores_)
        > 0.9
    )


def test_a_pyod_detector_trains_on_a_weighted_resample():
    x, weights = generate_two_clusters(True)
    detector = {
        "algorithm": "pyod.models.knn.KNN",
        "options": {},
        "parameter": "n_neighbors",
        "values": [5, 20],
        "pca": True,
    }
    scores = score_hyperparameter_scan(detector, x, weights, x, seed=0)
    assert roc_auc_score(weights < 1, scores[0]) > 0.95
    assert (scores[1] >= scores[0]).all()


def test_a_scan_equals_separate_fits():
    detector = {
        "algorithm": "hbos",
        "options": {},
        "parameter": "n_bins",
        "values": [1, 7],
        "pca": True,
    }
    expected = [HBOS(n, pca=True).fit(X).decision_function(ANOMALIES) for n in (1, 7)]
    np.testing.assert_allclose(
        score_hyperparameter_scan(detector, X, np.ones(3000), ANOMALIES, 0), expected, rtol=1e-6
    )


def test_training_steps_equal_keras():
    import keras

    architecture = Architecture(
        "autoencoder", 2, 1, 16, "leaky_relu", weight_decay=0.01, batch_size=3000, max_epochs=20
    )
    standardised = StandardScaler().fit_transform(X).astype(np.float32)
    weights = (INTEGER_WEIGHTS / INTEGER_WEIGHTS.mean()).astype(np.float32)
    batch = ModelBatch(standardised[None], weights[None])
    untrained = train_collection(
        Architecture("autoencoder", 2, 1, 16, learning_rate=0.0, max_epochs=1), batch, batch, 0
    )
    trained = train_collection(architecture, batch, batch, 0)

    layers = [keras.layers.Dense(16), keras.layers.LeakyReLU(0.3), keras.layers.Dense(2)]
    layers += [keras.layers.Dense(16), keras.layers.LeakyReLU(0.3), keras.layers.Dense(8)]
    model = keras.Sequential([keras.Input([8]), *layers])
    initial_weights = np.split(
        untrained.state.parameters[0], np.cumsum([np.prod(w.shape) for w in model.weights])[:-1]
    )
    model.set_weights(
        [
            flat_weights.reshape(w.shape)
            for flat_weights, w in zip(initial_weights, model.weights, strict=True)
        ]
    )
    model.compile(
        keras.optimizers.Adam(weight_decay=0.01), lambda x, y: keras.ops.sum((x - y) ** 2, axis=1)
    )
    model.fit(
        standardised, standardised, sample_weight=weights, batch_size=3000, epochs=20, verbose=0
    )
    keras_outputs = model(standardised).numpy()
    np.testing.assert_allclose(
        compute_outputs(architecture, trained.state, standardised[None])[0],
        keras_outputs,
        atol=1e-4,
    )
    assert 1 - trained.loss[0] == pytest.approx(
        r2_score(
            standardised, keras_outputs, sample_weight=weights, multioutput="variance_weighted"
        ),
        abs=1e-4,
    )


@pytest.mark.parametrize("normalisation", ["batch", "layer"])
def test_normalisation_and_dropout_learn(normalisation):
    model = AutoEncoder(
        3, 25, layers=1, normalisation=normalisation, dropout=0.1, learning_rate=0.003
    ).fit(X)
    # Layer normalisation removes most of the information in an event's norm.
    assert model.validation_loss_ < (0.2 if normalisation == "layer" else 0.1)
    np.testing.assert_allclose(
        model.decision_function(X[:1]), model.decision_scores_[:1], rtol=1e-3
    )


@pytest.mark.parametrize(("latent_dim", "procedure"), [(1, "paper"), (8, "paper"), (1, "fast")])
def test_svdd_does_not_collapse_under_tuning(tmp_path, latent_dim, procedure):
    data = {
        "train": X[:2000],
        "train_weights": np.ones(2000),
        "validation": X[2000:],
        "validation_weights": np.ones(1000),
    }
    space = SPACES["deep_svdd"] | {"layers": [1, 8], "units": [8, 32], "weight_decay": [0.0, 0.9]}
    fixed = {"latent_dim": latent_dim, "max_epochs": 40, "learning_rate": 0.01}
    study = {
        "algorithm": "deep_svdd",
        "fixed": fixed,
        "space": space,
        "trials": 6,
        "prune": True,
        "procedure": procedure,
        "models": 2,
        "seed": 0,
    }
    collection = tune_and_train(data, study, tmp_path)
    assert (collection["loss"] < 0.5).all()  # the loss of a collapsed network is 1
    for scores in score_collection(collection, np.vstack([X, ANOMALIES])):
        assert scores[:3000].std() > 0.5 * scores[:3000].mean()
        assert roc_auc_score(np.arange(3300) >= 3000, scores) > 0.7


def test_subsamples_are_disjoint():
    rows = draw_subsamples(1005, 10, seed=0)
    assert rows.shape == (10, 100)
    assert len(set(rows.ravel())) == 1000


class SimulatedInterrupt(BaseException):
    pass


def test_an_interrupted_study_resumes_with_identical_trials(tmp_path):
    completed_numbers, interrupted_numbers = [], set()

    def run_trial(parameters, number, report_loss):
        if number in interrupted_numbers:
            interrupted_numbers.remove(number)
            raise SimulatedInterrupt
        completed_numbers.append(number)
        loss = abs(parameters["units"] - 200) + parameters["dropout"]
        for epoch in range(1, 10):
            report_loss(epoch, loss)
        return loss

    uninterrupted_trials = tune_hyperparameters(
        run_trial, SPACES["autoencoder"], 12, True, 0, tmp_path / "uninterrupted.json"
    )
    completed_numbers.clear()
    interrupted_numbers.update([3, 9])
    for _ in range(2):
        with pytest.raises(SimulatedInterrupt):
            tune_hyperparameters(
                run_trial, SPACES["autoencoder"], 12, True, 0, tmp_path / "interrupted.json"
            )
    assert (
        tune_hyperparameters(
            run_trial, SPACES["autoencoder"], 12, True, 0, tmp_path / "interrupted.json"
        )
        == uninterrupted_trials
    )
    assert completed_numbers == list(range(12))
    assert any(trial["loss"] is None for trial in uninterrupted_trials)
    assert all(
        trial["loss"] is not None
        for trial in tune_hyperparameters(
            run_trial, SPACES["autoencoder"], 12, False, 0, tmp_path / "all.json"
        )
    )


@pytest.mark.parametrize(
    "detector",
    [HBOS(0), IsolationForest(0), AutoEncoder(0), DeepSVDD(normalisation="batch")],
    ids=get_class_name,
)
def test_invalid_hyperparameters_are_refused(detector):
    with pytest.raises(ConfigError):
        detector.fit(X)
