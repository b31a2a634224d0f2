"""The semi-supervised study on a user's own table, from the config to the detectors' arrays."""

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
import yaml

from kitchensink.cache.selection import write_selected_shard
from kitchensink.errors import KitchensinkError
from kitchensink.features.dilepton import DILEPTON_OBJECTS
from kitchensink.features.dilepton_layout import DileptonFile
from kitchensink.io.readers import open_reader
from kitchensink.planning.dilepton import dilepton_samples
from kitchensink.planning.dilepton.detectors import build_detector_spec
from kitchensink.planning.run import Run
from kitchensink.studies.outliers.datasets import build_dilepton_evaluation_set
from kitchensink.studies.outliers.dilepton_samples import (
    build_sample_table,
    read_samples,
)
from tests.docs.snippets import read_snippets
from tests.helpers.events import DEMO, ROOT
from tests.helpers.workflow import Project
from tests.io.helpers import write_nanoaod

BACKGROUND = {"role": "background", "files": "events.csv"}
SIGNAL = {"role": "signal", "files": "events.csv"}


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Lepton pairs, of which every tenth is a signal with larger momenta, in events.csv."""
    monkeypatch.chdir(tmp_path)
    rng, row_count = np.random.default_rng(0), 3000
    label = np.arange(row_count) % 10 == 0
    columns = {"eventNumber": rng.integers(10**6, size=row_count), "note": "text"}
    for index in "12":
        columns[f"pt{index}"] = rng.exponential(40, row_count) + 150 * label
        columns[f"eta{index}"], columns[f"phi{index}"] = rng.uniform(-2.5, 2.5, (2, row_count))
    columns |= {"genWeight": rng.uniform(0.5, 1.5, row_count), "label": label.astype(int)}
    frame = pd.DataFrame(columns)
    frame.to_csv("events.csv", index=False)
    return frame


def plan_study(samples=None, top_level=None, **settings):
    section = {"samples": samples or {"sm": BACKGROUND, "new": SIGNAL}, **settings}
    return Run({"name": "study", "dilepton": section, **(top_level or {})}, ROOT).dilepton


def select_samples(study):
    for name, shards in study.shards.by_sample.items():
        for shard, path in zip(
            shards.values(), study.shards.list_feature_paths([name]), strict=True
        ):
            write_selected_shard(shard.source.path, shard.job_param, {}, path)
    return read_samples(study.get_sample_specs(study.names))


def compute_pair_mass(pt1, pt2, delta_eta, delta_phi):
    return np.sqrt(2 * pt1 * pt2 * (np.cosh(delta_eta) - np.cos(delta_phi)))


@pytest.mark.parametrize("cross_section_pb", [None, 2.0])
def test_columns_selection_labels_and_weights(table, cross_section_pb):
    study = plan_study(
        {"sm": BACKGROUND | {"cross_section_pb": cross_section_pb}, "new": SIGNAL},
        columns={"weight_free": "mass(1, 2)", "leak": "pt1 * label"},
        column_roles={"weight_free": "feature"},
        selection=["pt1 > 20", "weight_free > 30"],
        luminosity=3,
    )
    assert study.features.names == ["pt1", "eta1", "phi1", "pt2", "eta2", "phi2", "weight_free"]
    samples = select_samples(study)
    table["weight_free"] = compute_pair_mass(
        table.pt1, table.pt2, table.eta1 - table.eta2, table.phi1 - table.phi2
    )
    background = table.query("label == 0")
    selected = background.query("pt1 > 20 and weight_free > 30")
    scale = 2.0 * 3000 / background.genWeight.sum() if cross_section_pb else 1
    row = build_sample_table(samples, 3).iloc[0]
    counts = row[["read", "cut(pt1 > 20)", "cut(weight_free > 30)"]].tolist()
    assert counts == [2700, (background.pt1 > 20).sum(), len(selected)]
    assert row.expected == pytest.approx(scale * selected.genWeight.sum())

    arrays = build_dilepton_evaluation_set(samples, study.dataset, 0)
    rows = table.loc[arrays["entry"]]
    np.testing.assert_allclose(arrays["x"], rows[study.features.names], rtol=1e-6)
    assert (arrays["group_names"][arrays["group"]] == "new").tolist() == (rows.label == 1).tolist()


def test_top_level_keys_serve_a_config_without_dijet_samples(table):
    samples = select_samples(plan_study(top_level={"selection": ["pt1 > 100"]}))
    assert (
        samples[0].events.entry.tolist() == table.query("label == 0 and pt1 > 100").index.tolist()
    )


def test_shards_do_not_inspect_the_table_again(table, monkeypatch):
    monkeypatch.setattr(dilepton_samples, "_SHARD_EVENTS", 700)
    study = plan_study()
    monkeypatch.delattr(DileptonFile, "inspect")
    assert len(study.shards.by_sample["sm"]) == 5
    assert (
        select_samples(study)[0].events.entry.tolist() == table.query("label == 0").index.tolist()
    )


@pytest.mark.parametrize("name", ["label", "genWeight", "eventNumber", "leak", "note", "absent"])
def test_metadata_cannot_be_listed_as_a_feature(table, name):
    with pytest.raises(KitchensinkError, match=f"events.csv: .*column {name}"):
        plan_study(features=["pt1", name], columns={"leak": "pt1 + label"})


def test_a_column_that_only_identifies_the_file_is_no_feature(table):
    for label, rows in table.groupby("label"):
        rows[["pt1", "pt2"]].assign(kind=label + 5).rename(
            columns={"pt2": "PT2"} if label else {}
        ).to_csv(f"{label}.csv", index=False)
    study = plan_study({"sm": BACKGROUND | {"files": "0.csv"}, "new": SIGNAL | {"files": "1.csv"}})
    assert study.features.names == ["pt1", "pt2"]
    background, signal = select_samples(study)
    assert background.compute_weights(150).tolist() == [1] * 2700
    np.testing.assert_allclose(signal.events["feature:pt2"], table.pt2[::10], rtol=1e-6)


@pytest.mark.parametrize(
    ("edit_table", "message"),
    [
        (lambda rows: rows.drop(columns="genWeight"), "whose events are not"),
        (lambda rows: rows.drop(columns="eta1"), "has no column eta1"),
        (lambda rows: rows.assign(eta1=np.nan), "column eta1 cannot be a feature.*empty"),
        (lambda rows: rows.assign(pileupWeight=rows.pt1), "ambiguous among genWeight"),
        (lambda rows: rows.assign(pt1=rows.pt1 + 1, genWeight=-1.0), "negative weights"),
        (lambda rows: rows.head(100), "90 events are given twice"),
    ],
)
def test_an_inconsistent_second_background_is_refused(table, edit_table, message):
    edit_table(table).to_csv("other.csv", index=False)
    with pytest.raises(KitchensinkError, match=message):
        study = plan_study({"sm": BACKGROUND, "other": BACKGROUND | {"files": "other.csv"}})
        build_dilepton_evaluation_set(select_samples(study), study.dataset, 0)


@pytest.mark.parametrize("paper_cuts", [True, False])
def test_the_papers_layout_takes_defined_columns_and_a_selection(table, paper_cuts):
    events = pd.read_parquet(DEMO / "dilepton/rs.parquet").head(500)
    events.to_parquet("paper.parquet")
    study = plan_study(
        {"sm": {"role": "background", "files": "paper.parquet", "gen_xsec": "per_event"}},
        columns={"m_ll": "mass(Lepton1, Lepton2)"},
        selection=["m_ll > 100"],
        features=["m_ll", "Jet1_px"],
        min_ht=800,
        paper_cuts=paper_cuts,
    )
    (sample,) = select_samples(study)
    events = events.filter(regex="Lepton|HT").astype(float)
    mass = compute_pair_mass(
        *(events[f"Lepton{index}_PT"] for index in (1, 2)),
        *(events[f"Lepton1_{leaf}"] - events[f"Lepton2_{leaf}"] for leaf in ("Eta", "Phi")),
    )
    expected = mass[(mass > 100) & (events.ScalarHT_HT > 800 * paper_cuts)]
    assert sample.events.entry.tolist() == expected.index.tolist() != []
    np.testing.assert_allclose(sample.events["feature:m_ll"], expected, rtol=1e-5)


def test_an_incomplete_paper_layout_is_refused_by_default(table):
    events = pd.read_parquet(DEMO / "dilepton/rs.parquet").head(100)
    events.drop(columns="Jet5_Phi").to_parquet("paper.parquet")
    samples = {"sm": {"role": "background", "files": "paper.parquet", "gen_xsec": "per_event"}}
    with pytest.raises(KitchensinkError, match="lacks the columns Jet5_Phi"):
        plan_study(samples)
    assert plan_study(samples, features=["Jet1_PT"]).features.names == ["Jet1_PT"]


def test_real_dimuons(table, reference_directory):
    path = reference_directory / "cms_dimuons/Zmumu_Run2011A.csv"
    study = plan_study({"z": {"role": "background", "files": str(path)}}, selection=["Q1 != Q2"])
    dimuons = pd.read_csv(path)
    assert study.features.names == dimuons.columns.drop(["Run", "Event"]).tolist()
    assert len(select_samples(study)[0].events) == (dimuons.Q1 != dimuons.Q2).sum()


@pytest.mark.slow
def test_the_documented_config_detects_the_signal(table, tmp_path):
    config = yaml.safe_load(read_snippets(ROOT / "docs/papers.md", "yaml")[0])
    project = Project(tmp_path, config)
    project.run("dilepton", cores=1)
    assert project.read_table("auc").auc.min() > 0.9


def test_generator_weights_of_a_delphes_file_are_scaled_to_the_cross_section(
    table, reference_directory
):
    collections = {**DILEPTON_OBJECTS, "Event": ("Weight",)}
    reader = open_reader(reference_directory / "delphes/small_ttbar_dilep.root")
    ((entry, objects),) = reader.iter_objects(collections, 0, 300, 300)
    weights = 1.0 + entry % 7
    objects["Event"] = ak.zip({"Weight": ak.unflatten(weights, np.ones(300, dtype=int))})
    with uproot.recreate("weighted.root") as file:
        file["Delphes"] = objects
    sample = {"role": "background", "files": "weighted.root", "cross_section_pb": 2}
    (sample,) = select_samples(plan_study({"tt": sample}, min_ht=200))
    assert 0 < len(sample.events) < 300
    np.testing.assert_allclose(sample.events.xsec, 2 * weights[sample.events.entry] / weights.sum())


def test_nanoaod_supplies_the_papers_features(table, reference_directory):
    path = reference_directory / "formats/nanoAOD_2015_CMS_Open_Data_ttbar.root"
    background = {"role": "background", "files": "resources/demo/dilepton/rs.parquet"}

    def plan_nanoaod(**sample):
        samples = {"sm": background | {"gen_xsec": "per_event"}, "tt": sample}
        return plan_study(samples, paper_cuts=False, selection=["Jet1_PT > 50"])

    with pytest.raises(KitchensinkError, match="negative weights"):
        select_samples(plan_nanoaod(role="unlabelled", files=str(path)))
    with uproot.open(path) as file:
        names = ["*Jet_[pem][tha]*", "Jet_btag*", "Muon_[pem]*", "Electron_[pem]*", "MET_p*"]
        columns = file["Events"].arrays(filter_name=[*names, "Electron_cutBased"], how=dict)
    write_nanoaod("skim.root", columns | {"genWeight": np.full(200, 2.0)}, np.full(2000, 2.0))
    write_nanoaod("empty.root", {n: v[:0] for n, v in columns.items()}, np.full(2000, 2.0))
    study = plan_nanoaod(role="background", files="*.root", cross_section_pb=10)
    events = select_samples(study)[1].events
    np.testing.assert_allclose(events.xsec, 10 / 4000)
    with uproot.open(path) as file:
        leading_pt = ak.fill_none(ak.max(file["Events/Jet_pt"].array(), axis=1), 0).to_numpy()
    assert len(study.features.names) == 32
    assert events.Jet1_PT.min() > 50
    assert (events.Jet1_PT <= leading_pt[events.entry]).all()  # less if that jet is a lepton
    assert (events.Jet1_PT == leading_pt[events.entry]).mean() > 0.5


@pytest.mark.parametrize(
    ("convention", "expected"), [("per_event", [1, 3]), ("per_subsample", [1 / 10, 3 / 30])]
)
def test_a_signal_takes_the_backgrounds_convention_of_gen_xsec(table, convention, expected):
    events = pd.read_parquet(DEMO / "dilepton/rs.parquet").query("ScalarHT_HT > 501")
    events[40:100].to_parquet("sm.parquet")
    slices = {"gen_xsec": [1.0] * 10 + [3.0] * 30, "gen_filter": ["a"] * 10 + ["b"] * 30}
    events[:40].assign(**slices).to_parquet("new.parquet")
    background = BACKGROUND | {"files": "sm.parquet", "gen_xsec": convention}
    study = plan_study({"sm": background, "new": SIGNAL | {"files": "new.parquet"}})
    np.testing.assert_allclose(select_samples(study)[1].events.xsec, np.repeat(expected, [10, 30]))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"gen_xsec": "auto", "expected_pb": 1000}, "per_event"),
        ({"gen_xsec": "auto", "expected_pb": 5}, "per_subsample"),
        ({"gen_xsec": "auto", "expected_pb": 0.01}, "400 pb with per_event and 2 pb with per_sub"),
        ({"gen_xsec": "per_event", "expected_pb": 5}, "have 400 pb, and its expected_pb is 5"),
    ],
)
def test_expected_cross_section_checks_or_chooses_the_convention(table, settings, expected):
    events = pd.read_parquet(DEMO / "dilepton/rs.parquet").query("ScalarHT_HT > 501")
    events[40:240].assign(gen_xsec=2.0).to_parquet("sm.parquet")
    events[:40].assign(gen_xsec=[1.0, 3.0] * 20).to_parquet("new.parquet")
    background = BACKGROUND | {"files": "sm.parquet", **settings}
    study = plan_study({"new": SIGNAL | {"files": "new.parquet"}, "sm": background})
    if expected.startswith("per_"):
        assert [sample.convention for sample in select_samples(study)] == [expected] * 2
    else:
        with pytest.raises(KitchensinkError, match=expected):
            select_samples(study)


def test_an_empty_file_is_skipped_and_counted(table):
    table[:0].to_csv("empty.csv", index=False)
    samples = select_samples(plan_study({"sm": BACKGROUND | {"files": "*.csv"}, "new": SIGNAL}))
    rows = build_sample_table(samples, 150)[["read", "empty_files"]]
    assert rows.to_numpy().tolist() == [[2700, 1], [300, 0]]


def test_the_weights_of_an_unlabelled_table_are_applied_or_refused(table):
    samples = {"sm": BACKGROUND, "data": {"role": "unlabelled", "files": "data.csv"}}
    table[:500].to_csv("data.csv", index=False)
    weights = select_samples(plan_study(samples))[1].compute_weights(150)
    np.testing.assert_allclose(weights, table.genWeight[:500])
    table[:500].assign(genWeight=[1, 10] * 250).to_csv("data.csv", index=False)
    with pytest.raises(KitchensinkError, match="after a prescale"):
        select_samples(plan_study(samples))


def test_patience_is_used_or_refused(table):
    def plan_procedure(**detector):
        samples = {"sm": BACKGROUND, "new": SIGNAL}
        section = {"samples": samples, "detectors": {"autoencoder": detector}}
        detectors = Run({"name": "a", "dilepton": section}, ROOT).config.dilepton.detectors
        return build_detector_spec("key", "autoencoder", detectors["autoencoder"].to_dict())[
            "procedure"
        ]

    assert (plan_procedure(), plan_procedure(options={"patience": 5})) == ("fast", "paper")
    with pytest.raises(KitchensinkError, match="never stops early"):
        plan_procedure(options={"patience": 5}, procedure="fast")
