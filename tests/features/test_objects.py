"""Physics objects from files, and the channels that are made of them."""

from collections import Counter

import awkward as ak
import numpy as np
import pandas as pd
import pyhepmc
import pytest
import uproot
import vector

from kitchensink.errors import InputError
from kitchensink.features import channel_events, dijet_features
from kitchensink.features.channel_events import add_channel_features, select_channel
from kitchensink.features.object_files import ObjectFile
from kitchensink.features.object_settings import ChannelSection, ObjectSettings
from kitchensink.search.channels.library import read_object_table
from tests.helpers.objects import create_object, write_ntuple, write_pair_ntuple


def read_objects(path, key=None, **settings):
    file = ObjectFile.inspect(path, key, ObjectSettings(**{"efp": None, **settings}))
    tables = file.iter_tables(0, file.n_events, cut_flow=Counter())
    frames = [pd.DataFrame(t.features.values, columns=t.features.names) for t in tables]
    return pd.concat(frames, ignore_index=True)


def read_channel(path, settings=None, **definition):
    channel = ChannelSection(**definition)
    settings = ObjectSettings.from_channels([channel], **{"efp": None, **(settings or {})})
    table = read_object_table([ObjectFile.inspect(path, None, settings)], 0)
    return add_channel_features(table, channel, select_channel(table, channel, "test"))


@pytest.fixture
def ntuple(tmp_path):
    """A photon that is also a jet and a large jet; then two muons beside a large jet."""
    return write_ntuple(
        tmp_path / "events.parquet",
        Photon=[[create_object(400, 0, 0, iso=0.5)], []],
        Muon=[
            [],
            [
                create_object(30, 1, 2, looseId=True),
                create_object(90, 0, 1, looseId=False),
                create_object(50, -1, 0, looseId=True),
                create_object(20, 0, 3, looseId=True),
            ],
        ],
        Jet=[
            [
                create_object(410, 0.1, 0, btagDeepB=0.0),
                create_object(60, 2, 1.5, btagDeepB=0.9),
                create_object(380, 0.5, 3, btagDeepB=0.1),
            ],
            [create_object(20, 2, -2, btagDeepB=0.9)],
        ],
        FatJet=[
            [create_object(420, 0, 0, mass=5.0), create_object(390, 0.5, 3, mass=80.0)],
            [create_object(300, 0, 3.1, mass=40.0)],
        ],
        MET_pt=[10.0, 200.0],
        MET_phi=[0.0, 0.1],
        HLT_Photon=[True, False],
    )


def test_objects_are_identified_sorted_and_unique(ntuple):
    table = read_objects(ntuple)
    expected = {"photon": [1, 0], "muon": [0, 3], "lepton": [0, 3], "electron": [0, 0]}
    expected |= {"jet": [2, 0], "b_jet": [1, 0], "large_jet": [1, 1], "missing_momentum": [0, 1]}
    assert {name: table[f"{name}_count"].tolist() for name in expected} == expected
    assert table.loc[1, ["muon1_pt", "muon2_pt", "muon3_pt"]].tolist() == [50, 30, 20]
    assert table.loc[0, ["jet1_pt", "b_jet1_pt", "large_jet1_pt", "ht"]].tolist() == [
        380,
        60,
        390,
        840,
    ]
    assert np.isnan(table.muon1_pt[0])


def test_settings_replace_the_defaults(ntuple):
    objects = {
        "muon": {"identification": [], "selection": ["pt > 40"]},
        "b_jet": {"identification": ["btagDeepB > 0.05"]},
    }
    table = read_objects(ntuple, objects=objects)
    assert (table.muon_count.tolist(), table.b_jet_count.tolist()) == ([0, 2], [2, 0])
    assert read_objects(ntuple, selection=["HLT_Photon", "photon.iso < 1"]).ht.tolist() == [840]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objects": {"muon": {"collection": "Mu"}}}, "no collection Mu .* Photon, Muon"),
        ({"objects": {"muon": {"selection": ["iso < 1"]}}}, "Muon has no field iso"),
        ({"objects": {"missing_momentum": {"collection": "X"}}}, "neither X_pt"),
        ({"channel_expressions": ["photon.ptt > 1"]}, "no column photon.ptt"),
    ],
)
def test_unknown_names_are_refused_at_inspection(ntuple, settings, message):
    with pytest.raises(InputError, match=message):
        ObjectFile.inspect(ntuple, None, ObjectSettings(**settings))


def test_a_channel_takes_distinct_objects(ntuple):
    large_jet = vector.obj(pt=390, eta=0.5, phi=3, mass=80)
    outer_jet, inner_jet = (
        vector.obj(pt=p, eta=e, phi=f, mass=0) for p, e, f in [(60, 2, 1.5), (380, 0.5, 3)]
    )
    events, _ = read_channel(ntuple, objects=["jet", "large_jet"], selection=["jet.pt < 100"])
    assert events.mass == pytest.approx([(large_jet + outer_jet).mass])
    events, _ = read_channel(ntuple, objects=["jet", "b_jet"])
    assert events.mass == pytest.approx([(inner_jet + outer_jet).mass])
    assert len(read_channel(ntuple, objects=["jet", "jet", "b_jet"])[0]) == 0
    assert len(read_channel(ntuple, objects=["jet", "jet"], selection=["b_jet_count == 1"])[0]) == 1


def test_missing_momentum_gives_a_transverse_mass(ntuple):
    events, _ = read_channel(ntuple, objects=["large_jet", "missing_momentum"])
    expected = np.sqrt(40**2 + 2 * 200 * (np.hypot(40, 300) - 300 * np.cos(3.0)))
    assert events.mass == pytest.approx([expected])


def test_a_table_channel_has_the_rows_with_its_mass(tmp_path):
    columns = {"mjj": [5.0, np.nan, 7, 9], "m_ee": [np.nan, 2, 3, 0], "x": [np.nan, 1, 4.5, 6]}
    pd.DataFrame(columns | {"label": [0, 1, 0, 1]}).to_csv(path := tmp_path / "a.csv", index=False)
    events, report = read_channel(path, mass="mjj", selection=["mjj < 8"])
    assert (events.mass.tolist(), report) == ([5, 7], {"x": None})
    assert events.read_features(["x"]).ravel().tolist() == [3, 4.5]
    assert read_channel(path, mass="2 * x")[1] == {}
    assert read_channel(path, mass="m_ee")[0].mass.tolist() == [2, 3]


def test_features_on_disk_equal_those_in_memory(tmp_path, monkeypatch):
    path = write_pair_ntuple(tmp_path / "a.parquet", np.arange(50.0, 90), np.arange(500.0, 520))
    expected, _ = read_channel(path, objects=["photon", "jet"])
    monkeypatch.setattr(channel_events, "_MAX_LOADED_CELLS", 0)
    monkeypatch.setattr(channel_events, "count_chunk_rows", lambda column_count: 3)
    actual, _ = read_channel(path, objects=["photon", "jet"])
    assert type(actual.features) is not type(expected.features)
    rows, names = np.array([19, 0, 7, 8, 3]), expected.features.names
    assert "delta_eta_photon1_jet1" in names
    np.testing.assert_array_equal(*(x.take(rows).read_features(names) for x in (actual, expected)))


def test_hepmc_objects_are_isolated_and_b_tagged(tmp_path):
    particles = [  # (pT, eta, phi, PDG ID, status)
        *((100, 0, 0, 22, 1), (40, 1, 1.5, -13, 1), (70, -1, -2, 14, 1)),
        *((80, 0, 3, 211, 1), (20, 0.05, 3, 11, 1), (30, 0, 3.05, 22, 1), (90, 0, 3, 511, 2)),
    ]
    event, vertex = pyhepmc.GenEvent(), pyhepmc.GenVertex()
    vertex.add_particle_in(pyhepmc.GenParticle((0, 0, 1, 1), 2212, 4))
    momenta = [vector.obj(pt=pt, eta=eta, phi=phi, mass=0) for pt, eta, phi, *_ in particles]
    for p4, (*_, pdg_id, status) in zip(momenta, particles, strict=True):
        vertex.add_particle_out(pyhepmc.GenParticle((p4.px, p4.py, p4.pz, p4.E), pdg_id, status))
    event.add_vertex(vertex)
    with pyhepmc.open(tmp_path / "event.hepmc", "w") as file:
        file.write(event)
    objects = {"missing_momentum": {"selection": []}}
    row = read_objects(tmp_path / "event.hepmc", objects=objects).iloc[0]
    counts = [row[f"{name}_count"] for name in ("photon", "muon", "electron", "jet", "b_jet")]
    assert (counts, row.muon1_charge) == ([1, 1, 0, 1, 1], 1)
    visible = momenta[0] + momenta[1] + momenta[3] + momenta[4] + momenta[5]
    assert row.missing_momentum1_pt == pytest.approx(visible.pt)


def test_dimuon_masses_equal_those_of_vector(reference_directory):
    path = reference_directory / "ntuples/uproot-HZZ.root"
    arrays = uproot.open(path)["events"].arrays(filter_name="Muon_*")
    fields = {name.lower(): arrays[f"Muon_{name}"] for name in ("Px", "Py", "Pz")}
    fields["mass"] = ak.full_like(arrays.Muon_Px, 0.10566)
    muons = vector.zip({name: ak.values_astype(array, float) for name, array in fields.items()})
    muons = muons[ak.argsort(muons.pt, ascending=False)][ak.num(muons) >= 2]
    events, _ = read_channel(path, {"roles": {"EventWeight": "ignored"}}, objects=["muon", "muon"])
    np.testing.assert_allclose(events.mass, (muons[:, 0] + muons[:, 1]).mass, rtol=1e-4)


def test_atlas_leptons_are_split_by_flavor_and_converted_to_gev(reference_directory):
    path = reference_directory / "ntuples/atlas_data_A.4lep.root"
    arrays, table = uproot.open(path)["mini"].arrays(["lep_pt", "lep_type"]), read_objects(path)
    assert table.muon_count.tolist() == ak.sum(arrays.lep_type == 13, axis=1).tolist()
    np.testing.assert_allclose(table.lepton1_pt, ak.max(arrays.lep_pt, axis=1) / 1000, rtol=1e-6)


@pytest.mark.slow
def test_the_channel_of_two_large_jets_has_the_papers_features(reference_directory):
    path = reference_directory / "delphes/small_2prong.root"
    expected = dijet_features(path, degree=2).set_index("entry")
    settings = {"efp": (2, 1.0), "objects": {"large_jet": {"selection": []}}}
    events, _ = read_channel(
        path, settings, objects=["large_jet"] * 2, selection=["large_jet.pt > 1200"]
    )
    assert events.identifiers["entry"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(events.mass, expected.pop("mjj"), rtol=1e-5)
    np.testing.assert_allclose(events.read_features(list(expected)), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("ntuples/PHYSLITE_example.root", {"electron", "muon", "jet", "large_jet"}),
        ("ntuples/nano_dy.parquet", {"electron", "muon", "jet", "missing_momentum"}),
        ("ntuples/treemaker.root", {"jet", "large_jet", "missing_momentum"}),
        ("formats/nanoAOD_2015_CMS_Open_Data_ttbar.root", {"electron", "muon", "b_jet"}),
        ("formats/nano_tt_v15.root", {"electron", "muon", "photon", "b_jet", "large_jet"}),
        ("delphes/small_ttbar_dilep.root", {"electron", "muon", "b_jet", "large_jet"}),
        ("lhco_tiny/events_anomalydetection_tiny.h5", {"jet", "large_jet", "missing_momentum"}),
    ],
)
def test_each_format_has_objects_in_gev(reference_directory, name, types):
    table = read_objects(reference_directory / name)
    for object_type in types:
        assert 3 < table[f"{object_type}1_pt"].median() < 2000, object_type
