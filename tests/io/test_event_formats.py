"""NanoAOD, HepMC and LHE files, compared with their own columns and with their libraries."""

import itertools
from collections import Counter

import awkward as ak
import numpy as np
import pandas as pd
import pyhepmc
import pylhe
import pytest
import uproot

from kitchensink.errors import InputError
from kitchensink.events.dijets import compute_invariant_mass
from kitchensink.features import dijet_features
from kitchensink.features.dilepton import DILEPTON_OBJECTS
from kitchensink.features.jets import find_dijets
from kitchensink.io import read_table
from kitchensink.io.readers import open_reader
from tests.io.helpers import NEW_NEUTRAL_IDS, format_hepmc, write_hepmc, write_nanoaod


def read_dijets(path, start=0, stop=1000):
    return find_dijets(
        next(open_reader(path).iter_particles(start, stop, 1000)), 1.0, 0, Counter()
    )[0]


def read_columns(path, pattern):
    with uproot.open(path) as file:
        return file["Events"].arrays(filter_name=pattern, how=dict)


@pytest.mark.parametrize("name", ["pfnano", "nano_tt_v15"])
def test_rebuilt_jets_match_the_uncorrected_fatjets(reference_directory, name):
    path = reference_directory / f"formats/{name}.root"
    dijets, columns = read_dijets(path), read_columns(path, ["FatJet_*", "genWeight"])
    rows = np.flatnonzero(ak.num(columns["FatJet_pt"]) >= 2)
    assert dijets.entry.tolist() == rows.tolist() != []
    pt, mass = (
        ak.to_numpy((columns[f"FatJet_{field}"] * (1 - columns["FatJet_rawFactor"]))[rows, :2])
        for field in ("pt", "mass")
    )
    expected_pt = np.take_along_axis(pt, mass.argsort(axis=1), axis=1)
    np.testing.assert_allclose(np.hypot(*dijets.p4.T[:2]).T, expected_pt, rtol=0.005)
    np.testing.assert_allclose(compute_invariant_mass(dijets.p4), np.sort(mass), rtol=0.005)
    np.testing.assert_array_equal(dijets.weights, columns["genWeight"][rows])


def test_nanoaod_as_rntuple_gives_the_same_features(reference_directory, tmp_path):
    path = reference_directory / "formats/pfnano.root"
    with uproot.recreate(tmp_path / "ntuple.root") as file:
        file.mkrntuple(
            "Events",
            read_columns(path, ["FatJet_[pembr]*", "FatJetPF*Idx", "PFCands_[pem]*", "genWeight"]),
        )
    features = dijet_features(path)
    assert features.filter(regex="^(tau|efp|mj1|delta_mj)").shape == (10, 1034)
    pd.testing.assert_frame_equal(dijet_features(tmp_path / "ntuple.root"), features)


def test_nanoaod_without_constituents_serves_its_jet_columns(reference_directory, tmp_path):
    columns = read_columns(reference_directory / "formats/nano_tt_v15.root", "FatJet_[pemt][tahs]*")
    with uproot.recreate(tmp_path / "jets.root") as file:
        file.mktree("Events", columns)
    jets = ak.zip(columns)[ak.num(columns["FatJet_pt"]) >= 2][:, :2]
    lighter = jets[ak.argsort(jets.FatJet_mass)][:, 0]
    reader = open_reader(tmp_path / "jets.root")
    table = pd.concat([*reader.iter_frames(0, 3, 50), *reader.iter_frames(3, 1000, 50)])
    assert reader.count_rows() == len(table) == len(jets) > 3
    np.testing.assert_allclose(table.mj1, lighter.FatJet_mass)
    np.testing.assert_allclose(table.tau21_j1, lighter.FatJet_tau2 / lighter.FatJet_tau1, rtol=1e-6)


def test_nanoaod_with_single_fatjets_serves_its_small_jets(reference_directory):
    path = reference_directory / "formats/nanoAOD_2015_CMS_Open_Data_ttbar.root"
    jets = ak.zip({name[4:]: v for name, v in read_columns(path, "Jet_*").items()})
    first, second = (jets[ak.num(jets) >= 2][:, index] for index in range(2))
    massless = np.sqrt(
        2
        * first.pt
        * second.pt
        * (np.cosh(first.eta - second.eta) - np.cos(first.phi - second.phi))
    )
    mjj = pd.concat(open_reader(path).iter_all_frames(50)).mjj
    assert np.median(mjj / ak.to_numpy(massless)) == pytest.approx(1.02, abs=0.03)


def test_nanoaod_objects_are_unique(reference_directory):
    path = reference_directory / "formats/nanoAOD_2015_CMS_Open_Data_ttbar.root"
    reader, collections = (
        open_reader(path).open_objects(),
        {**DILEPTON_OBJECTS, "Event": ("Weight",)},
    )
    assert reader.inspect_objects(collections).event_count == 200
    ((_, objects),) = reader.iter_objects(collections, 0, 200, 200)
    columns = read_columns(path, ["genWeight", "MET_pt"])
    assert ak.ravel(objects["Event"].Weight).tolist() == columns["genWeight"].tolist()
    assert ak.ravel(objects["MissingET"].MET).tolist() == columns["MET_pt"].tolist()
    jet, electron = ak.unzip(ak.flatten(ak.cartesian([objects["Jet"], objects["Electron"]])))
    assert len(jet) > 10
    assert ak.min(np.hypot(jet.Eta - electron.Eta, jet.Phi - electron.Phi)) > 0.4


@pytest.mark.parametrize("format_name", ["hepmc2", "hepmc3"])
@pytest.mark.parametrize("unit", ["GEV", "MEV"])
def test_hepmc_gives_visible_particles_in_gev(tmp_path, format_name, unit):
    energies, weights = np.linspace(1300, 2000, 60), np.linspace(-1, 5, 60)
    write_hepmc(path := tmp_path / "events.txt", format_name, energies, weights, unit=unit)
    assert open_reader(path).inspect_particles().event_count == 60
    dijets = read_dijets(path, 2, 59)
    assert dijets.entry.tolist() == list(range(2, 59))
    np.testing.assert_allclose(dijets.mjj, 2 * energies[2:59], rtol=0.01)
    np.testing.assert_allclose(dijets.weights, weights[2:59])
    assert (dijets.jet_columns["charged_multiplicity"] == 1).all()
    path.write_bytes(path.read_bytes() * 2)
    assert read_table(path).event.tolist() == [*range(60)] * 2
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="is truncated"):
        open_reader(path).inspect_particles()


def test_lhe_matches_pylhe(reference_directory):
    path = reference_directory / "formats/pylhe-testfile-madgraph5-3.5.8-pp_to_jj.lhe.gz"
    incoming = [event.particles[:2] for event in pylhe.LHEFile.fromfile(path).events]
    expected = [2 * np.sqrt(first.e * second.e) for first, second in incoming]
    np.testing.assert_allclose(read_table(path).mjj, expected, rtol=1e-6)


@pytest.mark.slow
def test_every_reference_file_loads(reference_directory):
    for directory in ("formats", "cms_dimuons", "delphes"):
        for path in (reference_directory / directory).iterdir():
            assert path.name.startswith("LICENSE") or not read_table(path).empty


def test_nanoaod_objects_use_the_branches_that_are_filled(reference_directory):
    path = reference_directory / "formats/nanoAOD_2015_CMS_Open_Data_ttbar.root"
    reader = open_reader(path).open_objects()
    ((_, objects),) = reader.iter_objects(DILEPTON_OBJECTS, 0, 200, 200)
    columns = read_columns(path, ["Jet_pt", "Jet_btagCSVV2"])
    tagged_pt = ak.ravel(columns["Jet_pt"][columns["Jet_btagCSVV2"] > 0.85]).tolist()
    assert ak.ravel(objects["Jet"].PT[objects["Jet"].BTag == 1]).tolist() == tagged_pt
    assert len(tagged_pt) == 7
    muons = ak.zip({name[5:]: v for name, v in read_columns(path, "Muon_[pi]*").items()})
    is_selected = muons.isPFcand & (muons.pt > 10) & (muons.pfRelIso04_all <= 0.25)
    assert ak.count(objects["Muon"].PT) == ak.sum(is_selected) == 36


def test_computed_muon_id_equals_the_stored_one(reference_directory):
    path = reference_directory / "formats/nano_tt_v15.root"
    ((_, objects),) = open_reader(path).iter_objects(DILEPTON_OBJECTS, 0, 200, 200)
    muons = ak.zip({name[5:]: values for name, values in read_columns(path, "Muon_[pl]*").items()})
    is_selected = muons.looseId & (muons.pt > 10) & (muons.pfRelIso04_all <= 0.25)
    assert objects["Muon"].PT.tolist() == muons.pt[is_selected].tolist()


def test_undefined_jet_values_have_one_mark(reference_directory, tmp_path):
    path = reference_directory / "formats/nano_tt_v15.root"
    fields = ("pt", "eta", "phi", "mass", "n2b1", "n3b1", "particleNet_XbbVsQCD")
    columns = read_columns(path, [f"FatJet_{field}" for field in fields])
    columns = {name: ak.concatenate([v, v], axis=1) for name, v in columns.items()}
    write_nanoaod(tmp_path / "jets.root", columns)
    assert (ak.min(columns["FatJet_n2b1"]), ak.min(columns["FatJet_particleNet_XbbVsQCD"])) == (
        -99968,
        -10,
    )
    table = pd.concat(open_reader(tmp_path / "jets.root").iter_all_frames(500))
    assert table[["n2b1_j1", "n3b1_j1", "btag_j1"]].min().tolist() == [-1] * 3


@pytest.mark.parametrize("format_name", ["hepmc2", "hepmc3"])
def test_hepmc_weight_is_chosen_by_name_and_new_neutral_particles_are_invisible(
    tmp_path, format_name
):
    visible = [(pdg_id, 100 + index, 0, 0) for index, pdg_id in enumerate([22, 130, -1000015])]
    particles = [*visible, *((pdg_id, 0, 1500, 0) for pdg_id in NEW_NEUTRAL_IDS)]
    names = ["MUF=2 MUR=2" if format_name == "hepmc2" else "MUF=2", "Weight", "Weight_MERGING=0"]
    path = tmp_path / "events"
    path.write_text(format_hepmc(format_name, [([9, 2, 5], 1, particles)], names))
    events = next(open_reader(path).iter_particles(0, 1, 1))
    with pyhepmc.open(path) as file:
        assert events.weights.tolist() == [file.read().weight("Weight")] == [2]
    assert events.particles.values[:, 0].tolist() == [100, 101, 102]


@pytest.mark.parametrize("name", ["last_event_issue.hepmc", "eposlhc_large.dat"])
def test_hepmc_matches_pyhepmc(reference_directory, name):
    with pyhepmc.open(path := reference_directory / "formats" / name) as file:
        event = file.read()
    final = [p for p in event.particles if p.status == 1 and p.abs_pid not in (12, 14, 16)]
    events = next(open_reader(path).iter_particles(0, 1, 1))
    expected = [(p.momentum.pt(), p.momentum.eta(), p.momentum.phi()) for p in final]
    np.testing.assert_allclose(events.particles.values, [v for v in expected if v[0]], rtol=1e-5)
    weights = [1] if events.weights is None else events.weights.tolist()
    assert weights == (list(event.weights[:1]) or [1])


@pytest.mark.parametrize(
    "name", ["testlhef3.lhe", *(f"testfile-madgraph-2.2.1-Z-{n}.lhe.gz" for n in ("mlm", "fxfx"))]
)
def test_lhe_weights_and_momenta_match_pylhe(reference_directory, name):
    reader = open_reader(path := reference_directory / f"lhe/pylhe-{name}")
    file, table = pylhe.LHEFile.fromfile(path), pd.concat(reader.iter_frames(0, 100, 100))
    events = list(itertools.islice(file.events, 100))
    assert table.weight.tolist() == [event.eventinfo.weight for event in events]
    assert len(table) == (59 if name == "testlhef3.lhe" else 100)
    leading_pt = [max(np.hypot(p.px, p.py) for p in e.particles if p.status == 1) for e in events]
    np.testing.assert_allclose(np.hypot(table.px1, table.py1), leading_pt)
    cross_section = sum(process.xSection for process in file.init.procInfo)
    assert reader.read_generator_record()["cross_section_pb"] == pytest.approx(cross_section)


def test_delphes_particles_match_uproot(reference_directory):
    paths = [*reference_directory.glob("delphes/*.root"), *reference_directory.glob("qcd/*.root")]
    assert len(paths) == 10
    for path in paths:
        with uproot.open(path) as file:
            names = ["EFlowTrack.PT", "EFlowPhoton.ET", "EFlowNeutralHadron.ET"]
            if "dilep" in path.name:
                expected = file["Delphes"]["Jet.PT"].array(entry_stop=10)
                ((_, objects),) = open_reader(path).iter_objects({"Jet": ["PT"]}, 0, 10, 10)
                assert objects["Jet"].PT.tolist() == expected.tolist()
                continue
            pt = ak.concatenate([file["Delphes"][n].array(entry_stop=10) for n in names], axis=1)
        particles = next(open_reader(path).iter_particles(0, 10, 10)).particles
        assert particles.values[:, 0].tolist() == ak.ravel(pt[pt > 0]).tolist()
