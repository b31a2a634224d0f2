"""Storing a search, and scoring new events with its classifiers."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.search import load_result, scan
from kitchensink.search.model import WindowModel
from tests.helpers import spectra

SETTINGS = {"n_members": 3, "n_toys": 200, "n_folds": 5}
TABLES = ["table", "spectra", "features", "distributions", "events", "checks", "columns"]
TABLES += ["excesses"]


def generate_events(seed, strength):
    """Return a table with a discrete feature, and whether each event is signal."""
    rng = np.random.default_rng(seed)
    table = spectra.add_signal(rng, spectra.generate_background(rng, 20_000), strength)
    return table.assign(tags=rng.integers(3, size=len(table))), table.index >= 20_000


@pytest.fixture(scope="module", params=["sensitive", "paper"])
def result(request):
    table, _ = generate_events(0, 5)
    return scan(table.mjj, table, [3500, 3300, 5000], recipe=request.param, **SETTINGS)


def test_a_loaded_result_equals_the_saved_one(result, tmp_path):
    result.save(tmp_path / "my result")
    loaded = load_result(tmp_path / "my result")
    assert loaded.global_pvalue == result.global_pvalue
    assert loaded.global_significance == result.global_significance > 5
    for name in TABLES:
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(result, name), check_exact=True
        )
    table, is_signal = generate_events(1, 5)
    scores = loaded.score_events(table.mjj, table)
    np.testing.assert_array_equal(scores, result.score_events(table.mjj, table, 3500, n_jobs=2))
    assert roc_auc_score(is_signal, scores) > 0.95
    assert (scores != loaded.score_events(table.mjj, table, 3300)).any()


def test_a_score_depends_only_on_its_event(result):
    table, _ = generate_events(1, 5)
    scores = result.score_events(table.mjj, table)
    for count in (0, 1, 500):
        subset = table.sample(count, random_state=0).iloc[:, ::-1].assign(note="text")
        np.testing.assert_array_equal(result.score_events(subset.mjj, subset), scores[subset.index])
    assert np.isfinite(result.score_events([-1, 0, 1e9], table.head(3))).all()


def test_stored_cuts_select_what_the_search_selected(result):
    model = WindowModel.from_bytes(result.classifiers[3500], "test")

    assert model.hypothesis == pytest.approx((3500, 140, 400, 700, False))
    assert (model.classifier.n_members, model.fold_count) == (3, 5)
    is_selected = model.tested_efficiency <= result.best.working_point
    assert sorted(model.tested_mass[is_selected]) == sorted(result.events.mjj)

    def compute_efficiencies(table, points):
        features = ArrayFeatures(model.features, table[model.features].to_numpy(np.float32))
        events = EventTable(table.mjj.to_numpy(), features)
        return model.compute_pass_probabilities(events, points).mean(axis=1)

    table, is_signal = generate_events(1, 5)
    points = [0.5, 0.1, 0.03]
    assert compute_efficiencies(table, points) == pytest.approx(points, rel=0.15)
    _, is_searched_signal = generate_events(0, 5)
    tested_count = 0.8 * is_searched_signal.sum()
    held_out_efficiency = is_searched_signal[result.events.row].sum() / tested_count
    efficiency = compute_efficiencies(table[is_signal], [result.best.working_point])
    assert efficiency[0] == pytest.approx(held_out_efficiency, abs=0.06)


def test_invalid_arguments_name_the_cause(result):
    table, _ = generate_events(1, 0)
    with pytest.raises(InputError, match=r"lacks 1 of .* features: tags"):
        result.score_events(table.mjj, table.drop(columns="tags"))
    with pytest.raises(InputError, match="column mj1"):
        result.score_events(table.mjj, table.assign(mj1=np.nan))
    with pytest.raises(ConfigError, match=r"one of table.center; got 3400"):
        result.score_events(table.mjj, table, 3400)
    with pytest.raises(ConfigError, match=r"5000 has no classifier .* center=3500"):
        result.score_events(table.mjj, table, 5000)


def test_an_index_out_of_bounds_is_refused(result):
    arrays = dict(np.load(io.BytesIO(result.classifiers[3500])))
    arrays["splits" if "splits" in arrays else "pairs"] += 1000
    np.savez(buffer := io.BytesIO(), **arrays)
    table, _ = generate_events(1, 0)
    with pytest.raises(InputError, match="invalid shape or index"):
        replace(result, classifiers={3500: buffer.getvalue()}).score_events(table.mjj, table)


def test_arrays_need_the_same_columns():
    table, _ = generate_events(0, 5)
    values = table.drop(columns="mjj").to_numpy()
    result = scan(table.mjj, values, 3500, **SETTINGS)
    assert result.score_events(table.mjj, values).shape == (len(table),)
    with pytest.raises(InputError, match="X has 6 columns, and the search had 5"):
        result.score_events(table.mjj, table.to_numpy())


def test_a_result_without_features_is_stored(tmp_path):
    table, _ = generate_events(0, 5)
    result = scan(table.mjj, None, 3500)
    result.save(path := tmp_path / "result.npz")
    loaded = load_result(path)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    with pytest.raises(ConfigError, match="there are no features"):
        loaded.score_events(table.mjj, table)


@pytest.mark.parametrize(
    ("write_file", "message"),
    [
        (lambda path: None, "cannot be read"),
        (lambda path: path.write_text("mjj,a"), "not a stored search result"),
        (lambda path: np.savez(path, format_version=1), "not a stored search result"),
        (lambda path: np.savez(path, format_version=1, global_result={}), "allow_pickle=False"),
        (lambda path: np.savez(path, format_version=99), "format version 99"),
    ],
)
def test_an_invalid_file_is_refused(tmp_path, write_file, message):
    write_file(path := tmp_path / "other.npz")
    with pytest.raises(InputError, match=f"other.npz: .*{message}"):
        load_result(path)
