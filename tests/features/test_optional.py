"""Optional features, defined columns and the selection of clustered dijets."""

import fastjet
import numpy as np
import pandas as pd
import pytest

from kitchensink.cache.features import update_features
from kitchensink.cache.selection import write_selected_shard
from kitchensink.errors import ConfigError, InputError
from kitchensink.features import dijet_features
from tests.helpers.events import cluster_with_fastjet, create_lhco_frame, read_demo_particles


@pytest.fixture(scope="module")
def particles():
    return read_demo_particles("qcd_inclusive", 0, 40)


@pytest.fixture(scope="module")
def path(particles, tmp_path_factory):
    path = tmp_path_factory.mktemp("particles") / "events.h5"
    create_lhco_frame(particles, np.arange(40) % 2).to_hdf(path, key="df")
    return path


def test_jet_features_agree_with_fastjet(particles, path):
    features = dijet_features(path, degree=1, extra_features=["pt", "eta", "multiplicity"])
    assert len(features) > 30
    for row in features.itertuples():
        for jet, members in enumerate(cluster_with_fastjet(particles[row.entry])[2], start=1):
            p4 = sum((fastjet.PtYPhiM(*member, 0.0) for member in members), fastjet.PseudoJet())
            actual = [getattr(row, f"{name}_j{jet}") for name in ("pt", "eta", "multiplicity")]
            assert actual == pytest.approx([p4.pt(), p4.eta(), len(members)])


def test_selection_and_definitions(path):
    complete = dijet_features(path, degree=1, extra_features="eta")
    features = dijet_features(
        path,
        degree=1,
        columns={"ratio": "mj1 / mass(j1, j2)", "parity": "entry % 2", "tev": "mjj / 1000"},
        selection=["abs(deta) < 1.3", "tau21_j1 < 0.6"],
    )
    expected = complete.query("abs(eta_j1 - eta_j2) < 1.3 and tau_2_b1_j1 < 0.6 * tau_1_b1_j1")
    expected = expected.drop(columns=["eta_j1", "eta_j2"]).reset_index(drop=True)
    assert 0 < len(expected) < len(complete)
    pd.testing.assert_frame_equal(features.drop(columns="ratio"), expected)
    np.testing.assert_allclose(features.ratio, expected.mj1 / expected.mjj, rtol=0.05)


def test_feature_function_receives_no_labels_or_weights(path):
    def energy(jets):
        assert jets.label is None
        assert jets.weights is None
        total = jets.p4[..., 3].sum(axis=1)
        jets.p4[:] = 0
        return total

    features = dijet_features(path, degree=1, extra_features=[energy])
    assert (features.energy >= features.mjj).all()
    pd.testing.assert_frame_equal(features.drop(columns="energy"), dijet_features(path, degree=1))


def test_invalid_features_are_refused(path):
    def by_jet(jets):
        return jets.p4[..., 0]

    for settings, error, message in (
        ({"extra_features": ["btag"]}, InputError, r"events\.h5: provides no btag"),
        ({"extra_features": ["typo"]}, ConfigError, "Choose from pt, eta"),
        ({"extra_features": [by_jet]}, ConfigError, "per_jet=True"),
        ({"columns": {"mjj": "mj1"}}, ConfigError, "cannot replace"),
        ({"columns": {"x": "log(-mj1)"}}, InputError, "has x = nan"),
        ({"selection": ["label == 1"]}, InputError, "has no column label"),
    ):
        with pytest.raises(error, match=message):
            dijet_features(path, degree=1, **settings)


def test_weights_of_a_particle_table_are_kept(particles, tmp_path):
    weights = np.linspace(-1, 3, 40)
    frame = create_lhco_frame(particles).rename(columns=str)
    pd.concat([pd.Series(weights, name="weight"), frame], axis=1).to_parquet(tmp_path / "a.parquet")
    features = dijet_features(tmp_path / "a.parquet", degree=1)
    assert features.weight.tolist() == weights[features.entry].tolist() != []


def test_nanoaod_jet_columns_are_cached(reference_directory, tmp_path):
    path, extra = reference_directory / "formats/pfnano.root", ["btag", "charged_multiplicity"]
    expected = dijet_features(path, degree=1, extra_features=[*extra, "multiplicity"])
    assert (expected.charged_multiplicity_j1.between(1, expected.multiplicity_j1 - 1)).all()
    assert expected.btag_j2.nunique() > 1
    shard = {"key": None, "index": 0, "count": 1, "role": "unlabelled", "labels": None}
    write_selected_shard(path, shard, {"radius": 1.0, "trigger_pt": 1200}, tmp_path / "jets")
    update_features(tmp_path / "jets", tmp_path / "features", None, (1, 1.0), "", extra=extra)
    columns = [f"{name}_j{jet}" for name in extra for jet in (1, 2)]
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "features")[columns], expected[columns])
