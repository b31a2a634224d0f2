"""A user's network as columns: from an ONNX file, a function or a table."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import softmax

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.dijets import Dijets
from kitchensink.events.particles import ParticleLists
from kitchensink.features import dijet_features
from kitchensink.features.names import list_stored_names
from kitchensink.features.networks.network import load_networks
from kitchensink.features.networks.onnx_model import list_external_files
from kitchensink.features.sets import resolve_search_default
from kitchensink.planning.config.root import Config
from kitchensink.planning.search.search_blinding import collect_frozen_settings
from tests.docs.snippets import ROOT, read_snippets
from tests.helpers.networks import INPUTS, WEIGHTS, write_identity_model, write_model

EVENT_COUNT = 37


@pytest.fixture
def dijets():
    """Jets of 1 to 60 particles in random order, on both sides of phi = pi."""
    rng = np.random.default_rng(0)
    counts = np.append(1, rng.integers(2, 61, 2 * EVENT_COUNT - 1))
    values = rng.normal([0, 0.5, np.pi], 0.2, (counts.sum(), 3))
    values[:, 0] = rng.exponential(30, len(values))
    particles = ParticleLists.from_counts(values, counts)
    p4 = np.add.reduceat(particles.compute_four_momenta().T, particles.offsets[:-1])
    entry, label = 3 * np.arange(EVENT_COUNT), np.ones(EVENT_COUNT)
    return Dijets(entry, label, p4.reshape(-1, 2, 4), particles)


def compute_columns(dijets, source="data/a.root", **settings):
    (network,) = load_networks({"mine": settings})
    return pd.DataFrame(network.compute_columns(dijets, source))


def compute_hidden(dijets, length):
    """Return the model's output `hidden` as [jet, component], by a loop over the jets."""
    rows = []
    for index, (px, py, pz, _) in enumerate(dijets.p4.reshape(-1, 4)):
        pt, eta, phi = np.array(sorted(dijets.constituents[index].tolist())[::-1][:length]).T
        jet_pt = np.hypot(px, py)
        dphi = np.angle(np.exp(1j * phi) / (px + 1j * py))
        girth = pt @ np.hypot(eta - np.arcsinh(pz / jet_pt), dphi) / jet_pt
        rows.append([girth, np.log(pt).sum(), len(pt)])
    return np.array(rows)


@pytest.mark.parametrize(
    ("model", "settings", "length"),
    [
        ({}, {}, 128),
        ({}, {"particles": 10}, 10),
        ({"batch": 1, "length": 20}, {}, 20),
        ({"batch": 8, "feature_axis": 2}, {}, 128),
        ({"length": 3, "feature_axis": 2}, {"feature_axis": 2}, 3),
    ],
)
def test_onnx_embedding_equals_a_loop_over_jets(dijets, tmp_path, model, settings, length):
    path = write_model(tmp_path / "model.onnx", **model)
    actual = compute_columns(dijets, onnx=path, inputs=INPUTS, embedding="hidden", **settings)
    assert list(actual)[:3] == ["embedding_mine_0_j1", "embedding_mine_0_j2", "embedding_mine_1_j1"]
    actual = actual.to_numpy().reshape(-1, 3, 2).transpose(0, 2, 1).reshape(-1, 3)
    np.testing.assert_allclose(actual, compute_hidden(dijets, length), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("output", ["softmax", "logits"])
def test_score_is_the_log_ratio_of_summed_classes(dijets, tmp_path, output):
    actual = compute_columns(
        dijets,
        onnx=write_model(tmp_path / "model.onnx"),
        inputs=INPUTS,
        scores={"wide": f"{output}[:2]"},
        background=f"{output}[2]",
        logits=output == "logits",
    )
    probabilities = softmax(compute_hidden(dijets, 128) @ WEIGHTS, axis=1)
    expected = np.log(probabilities[:, :2].sum(axis=1) / probabilities[:, 2])
    assert list(actual) == ["tagger_mine_wide_j1", "tagger_mine_wide_j2"]
    np.testing.assert_allclose(actual.to_numpy().ravel(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"inputs": {"features": INPUTS["features"]}}, r"takes features \['N', 3, 'P'\], mask"),
        ({"inputs": INPUTS | {"features": ["pt", "eta"]}}, "has 2 expressions.*'N', 3, 'P'"),
        ({"inputs": INPUTS | {"mask": "charge"}}, "has no column charge.*dphi"),
        ({"inputs": INPUTS | {"mask": "log(0 * pt)"}}, r"'log\(0 \* pt\)' gives -inf"),
        ({"scores": {"a": "softmax[3]"}}, r"softmax\[3\], and the outputs are softmax\[0:3\]"),
        ({"scores": {"a": "softmax[1:9]"}}, "refers to softmax"),
        ({"scores": {"a": "logits[2]"}, "background": "logits[0]"}, "logits: true"),
        ({"scores": {"a b": "softmax"}}, "use letters, digits and underscores"),
        ({"scores": {"weight": "softmax"}}, "implies the role weight"),
        ({"table": "scores.csv"}, "exactly one of"),
        ({"jet_order": "pt"}, "applies only to `table`"),
        ({"onnx": "absent.onnx"}, "absent.onnx, which is not a file"),
        ({"onnx": __file__}, "cannot load this model"),
        ({"score": {}}, "Did you mean scores"),
    ],
)
def test_invalid_onnx_entry_fails_when_loaded(tmp_path, settings, message):
    valid = {"onnx": write_model(tmp_path / "model.onnx"), "inputs": INPUTS}
    with pytest.raises((ConfigError, InputError), match=message):
        load_networks({"mine": valid | settings})


def test_external_weights_are_listed(tmp_path):
    options = {"save_as_external_data": True, "location": "my weights.bin", "size_threshold": 0}
    write_model(tmp_path / "model.onnx", **options)
    assert list_external_files(tmp_path / "model.onnx") == [tmp_path / "my weights.bin"]


@pytest.mark.parametrize(
    ("result", "columns"),
    [
        ("counts", ["tagger_mine_j1", "tagger_mine_j2"]),
        ("counts.reshape(-1, 2)", ["tagger_mine_j1", "tagger_mine_j2"]),
        ("{'a': counts[::2], 'b': counts[1::2]}", ["tagger_mine_a", "tagger_mine_b"]),
    ],
)
def test_function_gets_constituents_and_no_labels(dijets, tmp_path, result, columns):
    (path := tmp_path / "my net.py").write_text(
        "def score(dijets):\n    assert dijets.label is None\n"
        f"    counts = dijets.constituents.counts\n    return {result}\n"
    )
    actual = compute_columns(dijets, function=f"{path}:score")
    assert list(actual) == columns
    assert actual.to_numpy().ravel().tolist() == dijets.constituents.counts.tolist()


@pytest.mark.parametrize(
    ("body", "message"),
    [("1 / 0", "ZeroDivisionError"), ("[1, 2]", r"shape \(2,\)"), ("[[0] * 40] * 6", "40 outputs")],
)
def test_invalid_function_fails_when_loaded(tmp_path, body, message):
    (path := tmp_path / "net.py").write_text(f"def score(dijets):\n    return {body}\n")
    with pytest.raises(ConfigError, match=message):
        load_networks({"mine": {"function": f"{path}:score"}})


def create_score_table(dijets):
    """Each jet's pT, the leading one first, in shuffled rows beside those of another file."""
    pt = -np.sort(-np.hypot(dijets.p4[..., 0], dijets.p4[..., 1]))
    rows = pd.DataFrame({"file": "a.root", "entry": dijets.entry, "s_j1": pt[:, 0], "label": 1})
    rows["s_j2"] = pt[:, 1]
    return pd.concat([rows, rows.assign(file="aa.root", s_j1=0)]).sample(frac=1, random_state=0)


def test_table_is_joined_by_file_entry_and_jet_order(dijets, tmp_path):
    create_score_table(dijets).to_csv(path := tmp_path / "scores.csv", index=False)
    actual = compute_columns(dijets, table=str(path), jet_order="pt")
    assert list(actual) == ["tagger_mine_j1", "tagger_mine_j2"]  # the label is no score
    np.testing.assert_allclose(actual, np.hypot(dijets.p4[..., 0], dijets.p4[..., 1]), rtol=1e-6)


def test_missing_or_repeated_rows_are_errors(dijets, tmp_path):
    table, settings = create_score_table(dijets), {"table": str(path := tmp_path / "s.parquet")}
    table.query("entry != 6").to_parquet(path, index=False)
    with pytest.raises(ConfigError, match="jet_order"):
        compute_columns(dijets, **settings)
    settings["jet_order"] = "mass"
    with pytest.raises(InputError, match=r"no row for 1 of 37 .*data/a\.root, such as entry 6"):
        compute_columns(dijets, **settings)
    assert compute_columns(dijets, **settings, default=-1).iloc[2].tolist() == [-1, -1]
    table.drop(columns="file").to_parquet(path, index=False)
    with pytest.raises(InputError, match="several rows for entry 0"):
        compute_columns(dijets, **settings)


def test_file_name_of_two_inputs_is_an_error(dijets, tmp_path):
    create_score_table(dijets).to_csv(path := tmp_path / "scores.csv", index=False)
    (network,) = load_networks({"mine": {"table": str(path), "jet_order": "pt"}})
    network.backend.check_files(["x/a.root", "y/aa.root"])
    with pytest.raises(InputError, match=r"can be x/a\.root or y/a\.root"):
        network.backend.check_files(["x/a.root", "y/a.root"])


def test_dijet_features_runs_a_network_on_real_events(lhco_tiny, tmp_path):
    model = write_model(tmp_path / "model.onnx")
    network = {"onnx": model, "inputs": INPUTS, "particles": 700, "scores": {"n": "hidden[2]"}}
    table = dijet_features(
        lhco_tiny, degree=1, extra_features="multiplicity", networks={"mine": network}
    )
    np.testing.assert_array_equal(table.filter(like="tagger_"), table.filter(like="multiplicity"))
    table.drop(columns="tagger_mine_n_j1").to_parquet(path := tmp_path / "features.parquet")
    with pytest.raises(ConfigError, match="table of features without tagger_mine_n_j1"):
        dijet_features(path, networks={"mine": network})


def test_search_draws_from_a_large_embedding():
    embedding = [f"embedding_mine_{index}_j1" for index in range(64)]
    resolved = resolve_search_default([*list_stored_names(5), "tagger_mine", *embedding])
    names = np.array(resolved["columns"])
    assert names[resolved["always"]].tolist() == ["mj1", "delta_mj", "tagger_mine"]
    assert names[resolved["draws"][-1][1]].tolist() == embedding


def test_documented_entries_run(dijets, tmp_path, monkeypatch):
    """The model returns its inputs, so the embedding shows what the documented entry feeds it."""
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs/networks.md"
    shapes = {"pf_features": [7, 128], "pf_vectors": [4, 128], "pf_mask": [1, 128], "jet": [2]}
    write_identity_model("model.onnx", shapes, {"hidden": "pf_features", "softmax": "pf_mask"})
    entry = yaml.safe_load(read_snippets(page, "yaml")[0])["networks"]["part"]
    entry |= {"jet_inputs": {"jet": ["jet_multiplicity", 0]}, "embedding": ["hidden", "jet_copy"]}
    columns = compute_columns(dijets, **entry).filter(regex="embedding.*_j2").to_numpy()
    pt = np.sort(dijets.constituents[1][:, 0])[::-1]
    expected = np.pad((np.log(pt) - 1.7) * 0.7, (0, 128 - len(pt)))
    np.testing.assert_allclose(columns[0, :128], expected, atol=1e-6)
    assert columns[0, -2:].tolist() == [len(pt), 0]

    (tmp_path / "my_net.py").write_text(read_snippets(page, "python")[0])
    assert compute_columns(dijets, function="my_net.py:score").tagger_mine_j1[0] == -1


def test_unblinding_freezes_the_models_content(tmp_path):
    entry = {"onnx": write_model(path := tmp_path / "model.onnx"), "inputs": INPUTS}
    config = Config(name="a", networks={"mine": entry})
    before = collect_frozen_settings(config, [], {})
    write_model(path, weights=2 * WEIGHTS)
    after = collect_frozen_settings(config, [], {})
    assert [key for key in before if before[key] != after[key]] == ["networks (hash).mine"]
