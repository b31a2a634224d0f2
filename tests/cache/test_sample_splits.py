"""A sample's yields and cross-section do not depend on its files, shards and formats."""

from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

from kitchensink.cache.events import load_sample
from kitchensink.cache.limit_acceptance import compute_acceptance
from kitchensink.errors import ConfigError, InputError
from kitchensink.features.dijet_files import DijetFile
from kitchensink.io import delphes
from tests.helpers.events import create_lhco_frame, generate_table
from tests.helpers.shards import plan_run, write_shards
from tests.io.helpers import create_jet_columns, format_hepmc, write_nanoaod

ALL_MASSES = (0, np.inf)
CROSS_SECTION, SKIM_PT = 10.0, 1000
SKIM = {"channel": "dijet", "radius": 1.0, "trigger_pt": SKIM_PT, "mass_range": None}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_files(config=None, **sample):
    return load_sample(write_shards({"a": sample}, **(config or {})), ALL_MASSES)


def create_jets(pt, count=2, **fields):
    """Back-to-back massless jets at eta = 0, so that mjj = 2 pt."""
    ones = np.ones((len(pt), 2))
    columns = {"pt": pt[:, None] * ones, "eta": 0 * ones, "phi": [0, np.pi] * ones}
    columns |= {"mass": 0 * ones} | {name: value * ones for name, value in fields.items()}
    jets = ak.unflatten(ak.zip({name: v.ravel() for name, v in columns.items()}), [2] * len(pt))
    return jets[ak.local_index(jets) < count] if len(pt) else jets


def write_delphes(path, pt, weights, header=None):
    jets = create_jets(np.append(pt, 1))
    objects = {"Tower": ak.zip({"ET": jets.pt, "Eta": jets.eta, "Phi": jets.phi})}
    objects["Event"] = delphes.to_weight_collection(np.append(weights, 1))
    delphes.write_skim(path, {name: v[:-1] for name, v in objects.items()}, SKIM | (header or {}))


def write_delphes_skim(path, pt, weights):
    cut_flow = {"generated": len(pt), "generated_weight": weights.sum()}
    write_delphes(path, pt[pt > SKIM_PT], weights[pt > SKIM_PT], {"cut_flow": cut_flow})


def write_hepmc_events(path, pt, weights, format_name="hepmc2"):
    events = [
        ([7, weight], CROSS_SECTION, [(22, value, 0, 0), (22, -value, 0, 0)])
        for value, weight in zip(pt, weights, strict=True)
    ]
    Path(path).write_text(format_hepmc(format_name, events, ["MUR=2", "Weight"]))


def write_particle_table(path, pt, weights):
    padded = np.zeros((len(pt), 700, 3))
    padded[:, :2, 0], padded[:, 1, 2] = pt[:, None], np.pi
    frame = create_lhco_frame(padded).rename(columns=str)
    pd.concat([frame, pd.Series(weights, name="weight")], axis=1).to_parquet(path)


def write_jet_skim(path, pt, weights, is_skimmed=True):
    """NanoAOD whose soft events have one FatJet, or are dropped by a skim."""
    rows = pt > SKIM_PT * is_skimmed
    pt = np.append(pt[rows], 1)
    columns = create_jet_columns("FatJet", create_jets(pt, 1 + (pt > SKIM_PT))[:-1])
    columns |= create_jet_columns("Jet", create_jets(pt * 5)[:-1])
    write_nanoaod(path, columns | {"genWeight": weights[rows]}, weights if is_skimmed else None)


def create_frame(pt, weights):
    return pd.DataFrame({"mjj": 2 * pt, "weight": weights})


WRITERS = {
    "particles": [
        write_delphes,
        write_delphes_skim,
        write_hepmc_events,
        lambda *arguments: write_hepmc_events(*arguments, "hepmc3"),
        write_particle_table,
    ],
    "nanoaod": [write_jet_skim, lambda *arguments: write_jet_skim(*arguments, is_skimmed=False)],
    "tables": [
        lambda path, *arrays: create_frame(*arrays).to_csv(path, index=False),
        lambda path, *arrays: create_frame(*arrays).to_parquet(path),
        lambda path, pt, weights: write_nanoaod(path, {"mjj": 2 * pt, "weight": weights}),
    ],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", WRITERS)
def test_any_split_gives_the_same_yields(family, seed):
    rng = np.random.default_rng(seed)
    # Sorted, so that some files have no selected event, and others have only equal weights.
    pt = np.sort(rng.uniform(500, 2500, 60))
    weights = np.where(np.isin(np.arange(60), [3, 58]), -250.0, 250.0)
    cuts = np.sort([0, 5, *rng.integers(6, 60, 3 + seed)])
    writers = WRITERS[family]
    for index, rows in enumerate(np.split(np.arange(60), cuts)):
        writers[(index + seed) % len(writers)](f"part{index}", pt[rows], weights[rows])
    config = {"selection": "mjj > 3000", "features": {"shard_events": int(rng.integers(4, 30))}}
    is_selected = pt > 1500
    sample = load_files(config, files="part*", cross_section_pb=CROSS_SECTION)
    np.testing.assert_allclose(sample.events.mass, 2 * pt[is_selected], rtol=1e-6)
    expected = CROSS_SECTION * weights[is_selected] / weights.sum()
    np.testing.assert_allclose(sample.events.weights, expected)
    assert (sample.cut_flow["generated"], sample.empty_file_count > 0) == (60, True)
    assert sample.weight_flow["generated"] == pytest.approx(CROSS_SECTION)
    assert compute_acceptance(sample) == pytest.approx(expected.sum() / CROSS_SECTION)


def test_a_constant_weight_is_ignored_only_if_it_is_constant_in_all_files():
    for name, weight in {"a": 250.0, "b": 250.01, "c": -250.0}.items():
        write_delphes(name, np.full(3, 1500 + weight), np.full(3, weight))
    assert load_files(files=["a", "b"]).events.weights is None
    paths = write_shards({"first": {"files": ["a", "b"]}, "second": {"files": "c"}})
    assert load_sample(paths, ALL_MASSES).selected_weight == pytest.approx(750.03)


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ({}, None),
        ({"column_roles": {"genWeight": "ignored"}}, None),
        ({"columns": {"total_weight": "genWeight / 7"}}, None),
        ({"columns": {"mjj": "mass(FatJet1, FatJet2)"}}, "Events/FatJet"),
    ],
)
def test_a_nanoaod_skim_keeps_its_fraction_of_the_cross_section(config, key):
    write_jet_skim("a.root", np.r_[np.full(1800, 500), np.arange(1300.0, 1500)], np.full(2000, 3.0))
    sample = load_files(config, files="a.root", key=key, cross_section_pb=10)
    assert sample.events.weights.sum() == pytest.approx(1)


def test_hepmc_files_record_their_cross_section():
    write_hepmc_events("a", np.array([1500.0, 900]), [1, 3])
    assert load_files(files="a", cross_section_pb="simulated").selected_weight == pytest.approx(2.5)


def test_one_tagger_serves_all_files():
    for name, first_tag, count in (("a", -10, 2), ("b", 0.9, 2), ("c", -10, 20)):
        jets = create_jets(np.arange(count) + 1500 + first_tag, btagDeepB=first_tag, btagCSVV2=0.5)
        write_nanoaod(name, create_jet_columns("FatJet", jets))
    tags = load_files(files=["a", "b"]).events.read_features(["btag_j1"])
    np.testing.assert_allclose(tags.ravel(), [-1, -1, 0.9, 0.9])
    assert load_files(files="a").events.read_features(["btag_j1"]).tolist() == [[0.5]] * 2
    with pytest.raises(InputError, match="b takes its b-tag from FatJet_btagDeepB, and c from"):
        plan_run({"a": {"files": ["b", "c"]}})


def test_large_and_small_jets_are_never_pooled():
    for name in ("FatJet", "Jet"):
        write_nanoaod(name, create_jet_columns(name, create_jets(np.array([1500.0]))))
    with pytest.raises(InputError, match="takes its jets from FatJet, and Jet from Jet"):
        plan_run({"a": {"files": "FatJet"}, "b": {"files": "Jet", "role": "signal"}})


def test_a_sample_of_empty_files_is_refused():
    Path("a.csv").write_text("mjj,a\n")
    with pytest.raises(InputError, match=r"a\.csv: has no rows"):
        plan_run({"a": {"files": "a.csv"}})


def test_generated_events_apply_to_the_cut_flow_and_the_cross_section():
    generate_table(np.random.default_rng(0), 1000).to_parquet("a.parquet")
    sample = load_files(files="a.parquet", role="signal", generated_events=10_000)
    assert sample.cut_flow["generated"] == sample.weight_flow["generated"] == 10_000
    assert compute_acceptance(sample) == 0.1
    scaled = load_files(files="a.parquet", generated_events=10_000, cross_section_pb=5)
    assert scaled.selected_weight == pytest.approx(0.5)
    with pytest.raises(ConfigError, match="generated_events is 999, but its files hold 1000"):
        plan_run({"a": {"files": "a.parquet", "generated_events": 999}})


def test_searched_files_need_one_weight():
    table = generate_table(np.random.default_rng(0), 300)
    table[:100].assign(weight=0.01).to_parquet("a.parquet")
    table[100:200].to_parquet("b.parquet")
    table[200:].assign(genWeight=2.0, puWeight=3.0).to_parquet("c.parquet")
    samples = {name: {"role": "unlabelled", "files": f"{name}.parquet"} for name in "abc"}
    with pytest.raises(InputError, match=r"b\.parquet has none"):
        plan_run({"a": samples["a"] | {"files": "[ab].parquet"}})
    with pytest.raises(InputError, match=r"searched samples: .* b\.parquet has none"):
        plan_run({name: samples[name] for name in "ab"}, search={"centers": [3500]})
    with pytest.raises(InputError, match="its event weight is ambiguous"):
        plan_run({"c": samples["c"]})


def write_pair_table(path, pt, **columns):
    """Write jets of which only the events above SKIM_PT have two, and return their key."""
    jets = create_jets(pt, 1 + (pt > SKIM_PT))
    if path.endswith(".root"):
        write_nanoaod(path, create_jet_columns("jet", jets) | columns)
        return "Events/jet"
    if path.endswith(".parquet"):
        ak.to_parquet(ak.Array({"jet": jets, **columns}), path, extensionarray=False)
        return "jet"
    with h5py.File(path, "w") as file:
        file.update({f"jet/{name}": ak.flatten(jets[name]).to_numpy() for name in jets.fields})
        file.update({"jet/njet": ak.num(jets).to_numpy(), **columns})
    return "jet"


PAIR_MASS = {"mjj": "mass(jet1, jet2)"}


@pytest.mark.parametrize("path", ["a.root", "a.parquet", "a.h5"])
@pytest.mark.parametrize(
    ("definitions", "fraction"),
    [
        ({}, 0.5),
        ({"total_weight": "weight * factor"}, 0.25),
        ({"weight": "weight * factor"}, 0.25),
    ],
)
def test_a_pair_table_counts_all_entries_as_generated(path, definitions, fraction):
    pt = np.r_[np.full(30, 500), np.arange(1300.0, 1310)]
    is_pair = pt > SKIM_PT
    key = write_pair_table(path, pt, weight=1.0 + 2 * is_pair, factor=3.0 - 2 * is_pair)
    config = {"columns": PAIR_MASS | definitions}
    sample = load_files(config, files=path, key=key, cross_section_pb=1)
    assert sample.cut_flow["generated"] == 40
    assert sample.selected_weight == pytest.approx(fraction)


@pytest.mark.parametrize("path", ["a.root", "a.parquet", "a.h5"])
@pytest.mark.parametrize(
    ("role", "count", "fraction"), [("signal", 9, 0.9), ("background", 31, 0.4)]
)
def test_a_role_counts_the_entries_with_its_label(path, role, count, fraction):
    pt = np.r_[np.full(30, 500), np.arange(1300.0, 1310)]
    label = np.isin(np.arange(40), [0, 1, 2, *range(30, 36)]).astype(int)
    key = write_pair_table(path, pt, weight=np.where(pt > SKIM_PT, 4.5, 1), label=label)
    sample = load_files({"columns": PAIR_MASS}, files=path, key=key, role=role, cross_section_pb=1)
    assert sample.cut_flow["generated"] == count
    assert sample.selected_weight == pytest.approx(fraction)


def test_a_labelled_skim_is_normalised_only_if_its_role_has_known_totals():
    write_jet_skim("a.root", np.r_[np.full(90, 500), np.arange(1300.0, 1310)], np.full(100, 3.0))
    sample = {"files": "a.root", "role": "signal", "cross_section_pb": 10}
    pure, mixed = ({"columns": {"label": f"pt_j1 >= {pt}"}} for pt in (1300, 1305))
    assert load_files(pure, **sample).selected_weight == pytest.approx(1)
    with pytest.raises(InputError, match=r"labels of 90 .* unknown.*samples\.a\.generated_events"):
        plan_run({"a": sample}, **mixed)
    assert load_files(mixed, **sample, generated_events=20).selected_weight == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("collection", "leaf", "pileup_value"),
    [("Vertex", "Z", [0.0, 1.0]), ("Particle", "IsPU", [1.0]), ("Rho", "Rho", [20.0])],
)
def test_pileup_is_decided_on_all_events_of_a_sample(collection, leaf, pileup_value):
    def write_events(path, indices):
        """Give each event an isolated soft tower, and the events from 210 a sign of pile-up."""
        towers = {
            "ET": [[1500.0 + index, 1500, 5] for index in indices],
            "Eta": [[0, 0, 0.5]] * len(indices),
            "Phi": [[0, np.pi, 0]] * len(indices),
        }
        signs = [pileup_value if index >= 210 else [0.0] for index in indices]
        with uproot.recreate(path) as file:
            file.mktree("Delphes", {"Tower": ak.zip(towers), collection: ak.zip({leaf: signs})})

    for path, indices in {"all": range(430), "a": range(210), "b": range(210, 430)}.items():
        write_events(path, indices)

    def count_particles(files):
        shards = plan_run({"a": {"files": files}}).dijet.shards.by_sample["a"].values()
        files = [DijetFile(**shard.source.inspected) for shard in shards]
        chunks = [events for file in files for events in file.iter_particles(0, file.n_events)]
        return {int(count) for events in chunks for count in events.particles.counts}

    assert count_particles("a") == {3}
    assert count_particles("all") == count_particles(["a", "b"]) == {2}
