"""`read_table` on trees, plain HDF5 datasets and NumPy files."""

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

from kitchensink.errors import InputError
from kitchensink.io import read_table
from kitchensink.io.readers import open_reader
from tests.helpers.events import generate_table

TABLE = generate_table(np.random.default_rng(0), 50)
COLUMNS = {name: TABLE[name].to_numpy() for name in TABLE}
NAMES = np.array(list(TABLE), dtype="S")


def write_root(path, method, **trees):
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            getattr(file, method)(name, columns)


def write_hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


JAGGED = {"hits": ak.Array([[1.0] * (index % 3) for index in range(50)])}
WRITERS = {
    "ttree.root": lambda path: write_root(path, "mktree", events=COLUMNS),
    "rntuple.root": lambda path: write_root(path, "mkrntuple", events=COLUMNS | JAGGED),
    "columns.h5": lambda path: write_hdf5(path, **COLUMNS, version=2, edges=np.arange(3)),
    "group.h5": lambda path: write_hdf5(path, **{f"events/{k}": v for k, v in COLUMNS.items()}),
    "records.h5": lambda path: write_hdf5(path, events=TABLE.to_records(index=False)),
    "matrix.h5": lambda path: write_hdf5(path, data=TABLE.to_numpy(), names=NAMES),
    "records.npy": lambda path: np.save(path, TABLE.to_records(index=False)),
    "columns.npz": lambda path: np.savez(path, **COLUMNS),
    "big_endian.npz": lambda path: np.savez(
        path, x=TABLE.to_numpy().astype(">f8", order="C"), names=NAMES
    ),
    "fortran.npz": lambda path: np.savez_compressed(path, x=np.asfortranarray(TABLE), names=NAMES),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_and_its_shards_are_read_back(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    pd.testing.assert_frame_equal(read_table(path), TABLE, check_like=True)
    reader = open_reader(path)
    assert reader.count_rows() == 50
    pd.testing.assert_frame_equal(
        pd.concat(reader.iter_frames(13, 40, 8)), TABLE[13:40], check_like=True
    )


@pytest.mark.parametrize("method", ["mktree", "mkrntuple"])
def test_key_selects_a_tree_or_a_pair_of_objects(tmp_path, method):
    muons = {"Muon_pt": ak.Array([[1.0, 3, 2], [9], [5, 4]]), "vector": np.eye(3)[:, :2].copy()}
    write_root(path := tmp_path / "trees.root", method, first=COLUMNS, second=muons)
    with pytest.raises(InputError, match="holds the trees first, second"):
        read_table(path)
    assert read_table(path, "second").vector_1.tolist() == [0, 1, 0]
    assert read_table(path, "second/Muon").drop(columns="nMuon_pt", errors="ignore").to_dict(
        "list"
    ) == {"Muon1_pt": [3, 5], "Muon2_pt": [2, 4], "vector_0": [1, 0], "vector_1": [0, 0]}


def test_arrays_of_different_lengths_need_a_key(tmp_path):
    np.savez(tmp_path / "a.npz", signal=np.ones((3, 2)), background=np.zeros((5, 2)))
    write_hdf5(tmp_path / "a.h5", **{"signal/x": np.ones(3), "background/x": np.zeros(5)})
    for path in (tmp_path / "a.npz", tmp_path / "a.h5"):
        with pytest.raises(InputError, match=r"differ in length.*`key`"):
            read_table(path)
        assert read_table(path, "signal").iloc[:, 0].tolist() == [1, 1, 1]


@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
def test_a_shorter_array_is_refused_or_named(tmp_path, caplog, name):
    path, write_arrays = tmp_path / name, np.savez if name == "a.npz" else write_hdf5
    write_arrays(path, **COLUMNS, weight=np.ones(49))
    with pytest.raises(InputError, match=r"differ in length: weight \(49,\), .*mjj \(50,\)"):
        read_table(path)
    write_arrays(path, **COLUMNS, edges=np.arange(3))
    pd.testing.assert_frame_equal(read_table(path), TABLE, check_like=True)
    assert caplog.messages == [f"{path}: has 50 events, so these arrays are left out: edges (3,)."]


def test_pickled_and_truncated_arrays_are_refused(tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="pickled"):
        read_table(path)
    np.save(path, np.ones((9, 2)))
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(InputError, match="truncated"):
        read_table(path)


def test_groups_of_fixed_count_become_columns(reference_directory):
    table = read_table(reference_directory / "cms_dimuons/dimuons_100k.hdf5")
    e, *momentum = (table[f"muons1_{n}"] + table[f"muons2_{n}"] for n in ("e", "px", "py", "pz"))
    counts, edges = np.histogram(np.sqrt(np.abs(e**2 - sum(p**2 for p in momentum))), 300, (2, 5))
    assert len(table) == 100_000
    assert edges[counts.argmax()] == pytest.approx(3.097, abs=0.02)  # the J/psi


@pytest.mark.parametrize("counter", ["n", "jets/njets", "counts"])
def test_an_integer_column_with_a_counters_name_is_a_column(tmp_path, counter):
    directory, _, name = counter.rpartition("/")
    columns = COLUMNS | {name: np.arange(50) % 5}
    write_hdf5(tmp_path / "a.h5", **{f"{directory}/{k}": v for k, v in columns.items()})
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "a.h5"), pd.DataFrame(columns), check_like=True
    )


def test_event_columns_beside_a_counter_are_kept(tmp_path):
    datasets = {"mu/nmu": [2, 2], "mu/pt": [4.0, 3, 2, 1], "mu/weight": [0.5, 1.5]}
    write_hdf5(path := tmp_path / "a.h5", **datasets)
    expected = {"mu1_pt": [4, 2], "mu2_pt": [3, 1], "mu_weight": [0.5, 1.5]}
    assert read_table(path).to_dict("list") == expected
    write_hdf5(path, **{"mu/nmu": [0, 2], "mu/pt": [4.0, 3]})
    with pytest.raises(InputError, match="one value per event or one per object"):
        read_table(path)


def test_a_key_selects_the_leading_pair_of_a_jagged_group(tmp_path):
    datasets = {"mu/nmu": [3, 1, 2], "mu/pt": [1.0, 3, 2, 9, 5, 4], "weight": [0.5, 1.5, 2.5]}
    write_hdf5(path := tmp_path / "a.h5", **datasets)
    assert open_reader(path).list_collections() == ["mu"]
    expected = {"mu1_pt": [3, 5], "mu2_pt": [2, 4], "weight": [0.5, 2.5], "nmu": [3, 2]}
    assert read_table(path, "mu").to_dict("list") == expected
    assert pd.concat(open_reader(path, "mu").iter_frames(1, 2, 1)).mu1_pt.tolist() == [5]


def test_parquet_records_and_fixed_lists_become_columns(tmp_path):
    columns = {
        "jet": pa.array([{"pt": 1.0, "sub": {"n": 2}, "hits": [1]}, None, {"pt": 5.0}]),
        "p": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float64(), 2)),
        "hits": [[1.0], [], [2.0, 3.0]],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet", row_group_size=2)
    expected = {"jet_pt": [1, np.nan, 5], "jet_sub_n": [2, np.nan, np.nan]}
    expected |= {"p_0": [1.0, 3, 5], "p_1": [2.0, 4, 6]}
    pd.testing.assert_frame_equal(read_table(path), pd.DataFrame(expected))


def test_a_nested_parquet_file_from_pandas_has_no_index_column(tmp_path):
    table = TABLE.sample(frac=1, random_state=0)
    table.assign(hits=[[1.0]] * 50).to_parquet(path := tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read_table(path), table.reset_index(drop=True))
