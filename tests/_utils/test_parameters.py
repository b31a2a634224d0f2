"""The library's arguments work as users write them, or raise a named error."""

import numpy as np
import pandas as pd
import pytest
from pyod.models.hbos import HBOS as PyodHBOS
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

from kitchensink.errors import ConfigError, InputError, KitchensinkError
from kitchensink.features.names import list_stored_names
from kitchensink.outliers import HBOS, AutoEncoder, DeepSVDD, IsolationForest
from kitchensink.search import scan
from kitchensink.stats import permutation_test
from kitchensink.weak import BoostedEnsemble, Subspace
from tests.helpers.events import generate_table

TABLE = generate_table(np.random.default_rng(0), 3000)
X, Y = TABLE[["a", "b", "c"]].to_numpy(), np.arange(3000) % 2


def run_scan(**settings):
    return scan(TABLE.mjj, TABLE, **{"centers": [3500], "n_members": 1, "n_toys": 100} | settings)


def test_a_single_center_and_integers_written_as_floats():
    result = run_scan(centers=3500, n_toys=1e3, n_members=2.0, working_points=0.01, n_folds=3.0)
    expected = run_scan(n_toys=1000, n_members=2, working_points=[0.01], n_folds=3)
    pd.testing.assert_frame_equal(result.build_headline(), expected.build_headline())
    assert run_scan(centers="3500").table.center.tolist() == [3500]  # as in a config
    assert len(permutation_test(X[:, 0], X[:, 1], n_permutations=1e2).null_distribution) == 100
    np.testing.assert_array_equal(HBOS(5.0).fit(X).labels_, HBOS(5).fit(X).labels_)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_toys", value) for value in (1e9, 100.5, "many", None)],
        *[("centers", value) for value in ([], "3.5 TeV", [np.nan], None, range(10**9))],
        *[("non_closure", value) for value in (5, -1, np.nan)],
        *[("random_state", value) for value in (-1, 0.5, "seed")],
        *[("subspace", value) for value in ([0, 1], Subspace(["a"]), Subspace([0], [1]))],
        ("n_members", 1e9),
        ("n_folds", 1),
        ("n_jobs", "all"),
        *[("width", value) for value in ("wide", "-5%", "x%", 0)],
        ("resolution", 4),
        ("working_points", [0.01, 3]),
        ("recipe", ["paper"]),
        ("column_roles", {"a": "resonance"}),
    ],
)
def test_scan_names_an_invalid_argument(name, value):
    with pytest.raises(ConfigError, match=name):
        run_scan(**{name: value})


def test_text_and_masked_arrays_are_named():
    with pytest.raises(InputError, match="mass must be"):
        scan(["heavy"] * 3000, X, 3500)
    with pytest.raises(InputError, match="X: entry 4"):
        scan(TABLE.mjj, np.ma.array(X, mask=np.indices(X.shape)[0] == 4), 3500)
    with pytest.raises(InputError, match="control must be"):
        permutation_test([[1], [2, 3]], [1])


@pytest.mark.parametrize("create_state", [np.random.default_rng, np.random.RandomState])
def test_a_generator_is_accepted_as_random_state(create_state):
    def compute_results(seed):
        ensemble = BoostedEnsemble(1, random_state=create_state(seed)).fit(X, Y)
        forest = IsolationForest(5, random_state=create_state(seed)).fit(X)
        test = permutation_test(X[:, 0], X[:, 1], random_state=create_state(seed))
        events = run_scan(random_state=create_state(seed), working_points=0.1).events
        return (
            ensemble.predict_proba(X),
            forest.decision_scores_,
            test.null_distribution,
            events.row,
        )

    for first, same, other in zip(*map(compute_results, (0, 0, 1)), strict=True):
        assert np.array_equal(first, same)
        assert not np.array_equal(first, other)


@pytest.mark.parametrize("contamination", ["auto", 0.9, 0, None])
@pytest.mark.parametrize("detector", [HBOS, IsolationForest, AutoEncoder])
def test_contamination_is_checked(detector, contamination):
    with pytest.raises(ConfigError, match=r"contamination must be a number in \(0, 0.5\]"):
        detector(contamination=contamination).fit(X)


@pytest.mark.parametrize("method", ["linear", "unify"])
def test_predict_proba_and_fit_predict_equal_pyod(method):
    model, reference_model = HBOS(), PyodHBOS().fit(X)
    np.testing.assert_array_equal(model.fit_predict(X), model.predict(X))
    test = X[:500] * 0.9
    expected = reference_model.predict_proba(test, method=method)
    np.testing.assert_allclose(model.predict_proba(test, method=method), expected, atol=1e-3)


@pytest.mark.parametrize("bins", [1, 10])
@pytest.mark.parametrize("pca", [False, True])
@pytest.mark.parametrize("deviation", [0.01, 100])
def test_an_outlier_in_a_constant_column_scores_high(bins, pca, deviation):
    x = np.column_stack([X, np.full(3000, 0.3)])
    model = HBOS(bins, pca=pca).fit(x)
    inlier, outlier = model.decision_function([[0, 0, 0, 0.3], [0, 0, 0, 0.3 + deviation]])
    assert inlier <= model.threshold_ < outlier


def test_rounding_along_a_redundant_column_is_no_outlier():
    x = np.column_stack([X, X[:, 0] + X[:, 1]]).astype(np.float32)
    model = HBOS(1, pca=True).fit(x[:2000])
    assert np.ptp(model.decision_function(x[2000:] / 2)) == 0
    assert model.predict([[0, 0, 0, 0.01]]).tolist() == [1]


@pytest.mark.parametrize(
    ("model", "x"), [(DeepSVDD(2, 10, learning_rate=0.5), X), (AutoEncoder(2, 2), np.ones((50, 3)))]
)
def test_a_network_with_constant_scores_is_an_error(model, x):
    with pytest.raises(KitchensinkError, match="diverged or collapsed"):
        model.fit(x)


def test_an_array_of_1034_columns_is_not_treated_as_dijet_features():
    x = np.random.default_rng(0).normal(size=(3000, 1034)).astype(np.float32)
    assert scan(TABLE.mjj, x, 3500, n_members=1).features.feature.str.fullmatch(r"x\d+").all()
    model = BoostedEnsemble(1, recipe="sensitive")
    unnamed, named, favoured = (
        clone(model).set_params(subspace=subspace).fit(table, Y).predict_proba(table)
        for table, subspace in (
            (x, None),
            (pd.DataFrame(x, columns=list_stored_names()), None),
            (x, Subspace(range(1034), favoured=[0, 1])),
        )
    )
    assert np.array_equal(named, favoured)
    assert not np.array_equal(named, unnamed)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_sklearn_engine_starts_no_openmp_threads(monkeypatch, n_jobs):
    from sklearn.ensemble import HistGradientBoostingClassifier as Booster

    thread_counts = []

    def record_threads(method):
        def call_method(*arguments, **settings):
            pools = [pool for pool in threadpool_info() if pool["user_api"] == "openmp"]
            thread_counts.append(max(pool["num_threads"] for pool in pools))
            return method(*arguments, **settings)

        return call_method

    for name in ("fit", "predict_proba"):
        monkeypatch.setattr(Booster, name, record_threads(getattr(Booster, name)))
    with threadpool_limits(4, user_api="openmp"):
        BoostedEnsemble(2, engine="sklearn", n_jobs=n_jobs).fit(X, Y).predict_proba(X)
    assert thread_counts == [1] * 4


def test_the_sensitive_recipe_starts_no_blas_threads(monkeypatch):
    thread_counts, outer = [], np.outer

    def record_threads(*arguments):  # called next to the recipe's matrix product
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        thread_counts.append(max(pool["num_threads"] for pool in pools))
        return outer(*arguments)

    monkeypatch.setattr(np, "outer", record_threads)
    with threadpool_limits(2, user_api="blas"):
        BoostedEnsemble(2, recipe="sensitive").fit(X, Y)
    assert set(thread_counts) == {1}
