"""Every value of each reference table equals what the library of its format reads."""

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pylhe
import pytest
import uproot

from kitchensink.cli.inspection import inspect_file
from kitchensink.io import read_table
from kitchensink.io.readers import open_reader


def list_files(directory, pattern):
    paths = sorted(directory.glob(pattern))
    assert paths
    return paths


def assert_has_columns(table, expected):
    assert expected
    for name, values in expected.items():
        np.testing.assert_array_equal(table[name], values, err_msg=name)


def test_text_tables_equal_pandas(reference_directory):
    for path in list_files(reference_directory, "*/*.csv"):
        expected = pd.read_csv(path, comment="#").rename(columns=str.strip)
        pd.testing.assert_frame_equal(read_table(path), expected, check_exact=True, obj=path.name)


def test_parquet_tables_equal_pandas(reference_directory):
    for path in list_files(reference_directory, "lhco_rd/*.parquet"):
        expected = pd.read_parquet(path).reset_index(drop=True)
        pd.testing.assert_frame_equal(read_table(path), expected, check_exact=True)


def test_arrays_equal_numpy(reference_directory):
    for path in list_files(reference_directory, "*/*.npy"):
        np.testing.assert_array_equal(read_table(path), np.load(path))
    with np.load(path := reference_directory / "top_tagging/toptagging_mini.npz") as arrays:
        for key, values in arrays.items():
            assert np.array_equal(read_table(path, key), values.reshape(len(values), -1))


def test_hdf5_files_equal_h5py_and_pandas(reference_directory, lhco_tiny):
    assert np.array_equal(read_table(lhco_tiny), pd.read_hdf(lhco_tiny))
    with h5py.File(path := reference_directory / "cms_dimuons/dimuons_100k.hdf5") as file:
        expected = {
            f"muons{index + 1}_{name}": file["muons"][name][:][index::2]
            for index in range(2)
            for name in ("e", "px", "py", "pz", "q")
        }
    assert_has_columns(read_table(path), expected)


@pytest.mark.parametrize(
    ("pattern", "key"),
    [
        ("formats/uproot-Zmumu.root", "events"),
        ("ntuples/uproot-HZZ.root", "events"),
        ("ntuples/atlas*.root", "mini"),
        ("lhcb/lhcb_job6.root", "B02K0mupmum/DecayTree"),
        *(
            pytest.param(*arguments, marks=pytest.mark.slow)
            for arguments in [
                ("formats/*nano*.root", "Events"),
                ("ntuples/treemaker.root", "PreSelection"),
                ("lhcb/*.root", "B02K0mupmum/DecayTree"),
            ]
        ),
    ],
)
def test_scalar_branches_equal_uproot(reference_directory, pattern, key):
    for path in list_files(reference_directory, pattern):
        with uproot.open(path) as file:
            types = file[key].typenames()  # uproot cannot read some classes and their members
            names = [
                name
                for name, text in types.items()
                if not set("[<") & set(text) | set("./") & set(name)
            ]
            arrays = file[key].arrays(filter_name=names)
        expected = {
            name: ak.to_numpy(arrays[name])
            for name in arrays.fields
            if isinstance(arrays[name].type.content, ak.types.NumpyType)
        }
        assert_has_columns(read_table(path, key), expected)


def test_muon_pairs_of_an_rntuple_equal_uproot(reference_directory):
    (path,) = list_files(reference_directory, "formats/Run2012*.root")
    with uproot.open(path) as file:
        names = [f"Muon_{field}" for field in ("pt", "eta", "phi", "mass", "charge")]
        muons = ak.zip({name: file["Events"][name].array() for name in names})
    muons = muons[ak.argsort(muons.Muon_pt, ascending=False)][ak.num(muons) >= 2]
    expected = {
        name.replace("_", f"{index + 1}_"): muons[name][:, index]
        for index in range(2)
        for name in names
    }
    assert_has_columns(read_table(path, "Events/Muon"), expected)


@pytest.mark.slow
def test_all_lhe_events_equal_pylhe(reference_directory):
    for path in list_files(reference_directory, "*/*.lhe*"):
        table, events = read_table(path), list(pylhe.LHEFile.fromfile(path).events)
        final_states = [[p for p in event.particles if p.status == 1] for event in events]
        leading = [max(np.hypot(p.px, p.py) for p in particles) for particles in final_states]
        assert table.weight.tolist() == [event.eventinfo.weight for event in events]
        np.testing.assert_allclose(np.hypot(table.px1, table.py1), leading)


@pytest.mark.slow
def test_all_delphes_particles_equal_uproot(reference_directory):
    collections = {"EFlowTrack": "PT", "EFlowPhoton": "ET", "EFlowNeutralHadron": "ET"}
    paths = list_files(reference_directory, "qcd/*") + list_files(
        reference_directory, "delphes/*.root"
    )
    for path in (path for path in paths if "dilep" not in path.name):
        with uproot.open(path) as file:
            pt, eta, phi = (
                ak.concatenate(
                    [file["Delphes"][f"{n}.{leaf or pt}"].array() for n, pt in collections.items()],
                    axis=1,
                )
                for leaf in (None, "Eta", "Phi")
            )
        chunks = open_reader(path).iter_particles(0, len(pt), 5000)
        values = np.concatenate([events.particles.values for events in chunks])
        expected = np.column_stack([ak.to_numpy(ak.ravel(each[pt > 0])) for each in (pt, eta, phi)])
        assert np.array_equal(values, expected), path.name


def test_inspect_lists_the_collections_of_nanoaod_as_parquet(reference_directory):
    text = " ".join(inspect_file(str(reference_directory / "ntuples/nano_dy.parquet")).split())
    assert "Events 40 " in text and "Muon" in text
