import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from kitchensink.errors import ConfigError, InputError
from kitchensink.stats.roc import Roc
from kitchensink.weak import BoostedEnsemble, Subspace
from tests.weak.mixture import generate_mixture


def test_predictions_are_invariant_to_threads_and_pickling():
    x, y = generate_mixture(4000, 20)
    model = BoostedEnsemble(5, subspace=Subspace([0], [(4, range(1, 20))])).fit(x, y)
    expected = model.predict_proba(x)
    np.testing.assert_array_equal(
        clone(model).set_params(n_jobs=2).fit(x, y).predict_proba(x), expected
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(x), expected)
    assert not np.array_equal(
        clone(model).set_params(random_state=1).fit(x, y).predict_proba(x), expected
    )
    used_columns = [
        set(
            np.concatenate(
                [tree[:size, 1] for tree, size in zip(m.splits, m.split_counts, strict=True)]
            )
        )
        for m in model.members_
    ]
    assert all(len(columns) == 5 and 0 in columns for columns in used_columns)
    assert len(set().union(*used_columns)) > 5


def test_classes_are_balanced():
    x = np.random.default_rng(0).normal(size=(20_000, 2))
    assert BoostedEnsemble(3).fit(x, np.arange(20_000) % 4 == 0).predict_proba(x)[
        :, 1
    ].mean() == pytest.approx(0.5, abs=0.03)


def test_engines_agree_on_100_features():
    x, y = generate_mixture(6000, 100)
    test = np.random.default_rng(1).normal(size=(4000, 100))
    test[2000:, :3] += 1.5
    scores = [
        BoostedEnsemble(5, engine=name).fit(x, y).predict_proba(test)[:, 1]
        for name in ("fast", "sklearn")
    ]
    fast, reference = (
        roc_auc_score(np.arange(4000) >= 2000, engine_scores) for engine_scores in scores
    )
    assert reference > 0.8
    assert fast == pytest.approx(reference, abs=0.03)


@pytest.mark.slow
def test_max_sic_on_real_lhco_rows(reference_directory):
    data, validation, test = (
        np.load(reference_directory / f"lhco_baseline/innerdata_{part}.npy")
        for part in ("train", "val", "test")
    )
    x = np.vstack([data, validation[validation[:, 5] == 0]])[:, 1:5]
    sics = []
    for seed in range(10):
        model = BoostedEnsemble(random_state=seed).fit(x, np.arange(len(x)) < len(data))
        score = model.predict_proba(test[:, 1:5])[:, 1]
        sics.append(
            Roc.from_scores(score[test[:, 5] == 0], score[test[:, 5] == 1]).compute_max_sic(25)
        )
    assert np.median(sics) == pytest.approx(10.1, rel=0.1)  # scikit-learn's result


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": "best"}, "recipe must be one of paper, sensitive; got 'best'"),
        ({"engine": "x"}, "engine must be one of fast, sklearn; got 'x'"),
        ({"subspace": Subspace([5])}, "0 to 1"),
        ({"subspace": Subspace([0], favoured=[1])}, r"subspace.favoured .* got \[1\]"),
        ({"subspace": Subspace(draws=[(3, [0, 1])])}, r"subspace.draws .* \(2\); got 3"),
        ({"recipe": "sensitive", "engine": "sklearn"}, "got recipe 'sensitive'"),
        ({"n_members": 0}, "n_members"),
    ],
)
def test_invalid_parameters_raise(settings, message):
    with pytest.raises(ConfigError, match=message):
        BoostedEnsemble(**settings).fit(*generate_mixture(100, 2))


def test_invalid_data_raises():
    x, y = generate_mixture(100, 2)
    with pytest.raises(InputError, match="1 class"):
        BoostedEnsemble().fit(x, np.ones(100))
    with pytest.raises(ValueError, match="NaN"):
        BoostedEnsemble().fit(x * np.nan, y)
