"""The examples of docs/inputs.md."""

import numpy as np
import yaml

from kitchensink.features import dijet_features, optional
from tests.docs.snippets import ROOT, read_snippets
from tests.helpers.events import cluster_with_fastjet, create_lhco_frame, read_demo_particles

PAGE = ROOT / "docs/inputs.md"
READ_TABLE_CODE, FEATURE_CODE = read_snippets(PAGE, "python")


def test_the_text_example_reads_both_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(READ_TABLE_CODE, namespace)
    assert namespace["table"].to_dict("list") == {"mjj": [3500, 3620], "tau21": [0.2, 0.7]}


def test_the_table_example_reads_real_muon_pairs(reference_directory):
    settings = yaml.safe_load(read_snippets(PAGE, "yaml")[0])
    features = dijet_features(reference_directory / "cms_dimuons/Zmumu_Run2011A.csv", **settings)
    assert abs(features.mjj.median() - 91.2) < 1
    assert features.max_iso.equals(features[["iso1", "iso2"]].max(axis=1))


def test_the_feature_example_agrees_with_fastjet(tmp_path, monkeypatch):
    monkeypatch.setitem(optional.DIJET_FEATURES, "leading_fraction", None)  # removed afterwards
    del optional.DIJET_FEATURES["leading_fraction"]
    exec(FEATURE_CODE, {"__name__": "plugin"})
    particles = read_demo_particles("lhco_2prong", 0, 5)
    create_lhco_frame(particles).to_hdf(tmp_path / "events.h5", key="df")
    features = dijet_features(tmp_path / "events.h5", degree=1, extra_features="leading_fraction")
    jets = [cluster_with_fastjet(event)[2] for event in particles]
    expected = [[jet[:, 0].max() / jet[:, 0].sum() for jet in pair] for pair in jets]
    np.testing.assert_allclose(features[["leading_fraction_j1", "leading_fraction_j2"]], expected)
