"""Ntuples with collections of objects, against uproot, awkward and pyarrow."""

import shutil

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import uproot

from kitchensink.errors import InputError
from kitchensink.events.column_scope import ColumnScope
from kitchensink.features import dijet_features
from kitchensink.io import read_table
from kitchensink.io.readers import open_reader
from kitchensink.io.readers.root import RootReader
from tests.helpers.events import ROOT
from tests.helpers.shards import plan_run

FILES = ROOT / "tests/data/root"
JETS = {
    "jet_px": ak.Array([[1.0, 0, -9], [7], [3, 0]]),
    "jet_py": ak.Array([[1.0, 5, 0], [0], [0, -4]]),
    "jet_subjet_pt": ak.Array([[1.0, 2, 3], [4], [5, 6, 7]]),  # aligned until the last event
    "jet_syst": ak.Array([[1.0]] * 3)[:, :0],
    "mcWeight": np.array([0.5, 1.5, 2.5]),
}


def write_ntuple(path, layout, columns):
    """Write `columns`, and return the key of their jets."""
    if layout == "parquet":
        ak.to_parquet(ak.Array(columns), path, row_group_size=2)
        return "jet"
    with uproot.recreate(path) as file:
        getattr(file, layout)("t", columns)
    return "t/jet"


@pytest.mark.parametrize("layout", ["mktree", "mkrntuple", "parquet"])
def test_pairs_are_leading_and_aligned_and_keep_event_columns(tmp_path, layout):
    key = write_ntuple(path := tmp_path / "ntuple", layout, JETS)
    table = read_table(path, key)
    assert table.filter(regex="^[^n]").to_dict("list") == {  # without uproot's counters
        **{"jet1_px": [-9, 0], "jet1_py": [0, -4], "jet2_px": [0, 3], "jet2_py": [5, 0]},
        "mcWeight": [0.5, 2.5],
    }
    reader = open_reader(path, key)
    shards = [pd.concat(reader.iter_frames(row, row + 1, 1)) for row in range(reader.count_rows())]
    pd.testing.assert_frame_equal(pd.concat(shards), table)
    assert open_reader(path).open_table().list_collections()[0] == key


def test_a_parquet_list_of_records_is_a_collection(tmp_path):
    jets = ak.zip({"pt": JETS["jet_py"], "index": ak.local_index(JETS["jet_py"])})
    write_ntuple(path := tmp_path / "a.parquet", "parquet", {"jet": jets, "w": JETS["mcWeight"]})
    assert read_table(path, "jet").jet1_index.tolist() == [1, 0]
    assert read_table(path).to_dict("list") == {"w": [0.5, 1.5, 2.5]}


def write_jet_kinematics(path, **columns):
    pt = ak.Array([[1500.0, 1400], [1600], [1700, 1650]])
    jets = {
        "Jet_pt": pt,
        "Jet_eta": pt * 0,
        "Jet_phi": 3.0 * ak.local_index(pt),
        "Jet_mass": pt / 9,
    }
    write_ntuple(path, "mkrntuple", jets | columns)
    return path


def test_an_ntuple_with_nanoaod_jet_names_keeps_its_weight(tmp_path):
    path = write_jet_kinematics(tmp_path / "a.root", mcWeight=JETS["mcWeight"], mjj=np.zeros(3))
    features = dijet_features(path)
    assert features.weight.tolist() == [0.5, 2.5]
    assert features.mjj.min() > 2800  # from the jets


def test_a_required_field_of_another_length_is_refused(tmp_path):
    path = write_jet_kinematics(tmp_path / "a.root", Jet_eta=JETS["jet_subjet_pt"])
    with pytest.raises(
        InputError, match=r"a\.root: Jet_eta and Jet_pt differ in length in entry 0"
    ):
        dijet_features(path)


def test_vector_classes_become_numbers():
    table = read_table(FILES / "vectors.root")
    expected = {"j1_fCoordinates_fPt": 102, "j2_fCoordinates_fPt": 202, "j2_fCoordinates_fM": 20}
    expected |= {"dotted_fCoordinates_fEta": 0.5, "lepton_fP_fX": 3, "lepton_fE": 40}
    assert table.loc[2, list(expected)].to_dict() == expected
    assert table.dtypes.tolist() == [np.float64] * 16
    scope = ColumnScope.from_frame(table, {"a": "mass(j2)", "b": "mass(lepton)"}, "vectors.root")
    assert [scope.read_column(name)[2] for name in "ab"] == pytest.approx([20, (1600 - 22) ** 0.5])
    muons = read_table(FILES / "vectors.root", "t/muons")
    assert (muons.muons1_fP_fY.tolist(), muons.muons2_fP_fY.tolist()) == ([2, 3, 4], [1, 2, 3])


def test_friends_add_their_columns():
    assert read_table(FILES / "friends.root").weight.tolist() == [10, 11, 12, 13]
    table = read_table(FILES / "external_friends.root", "with_scores")
    assert table.iloc[1].to_dict() == {"event": 1, "mjj": 3001, "scores_event": 1, "score": 1.5}


def test_a_friend_that_cannot_be_joined_is_refused(tmp_path):
    for key, message in (("with_indexed", "joined by an index"), ("with_short", "3 entries")):
        with pytest.raises(InputError, match=message):
            read_table(FILES / "external_friends.root", key)
    with pytest.raises(InputError, match=r"scores\.root, which does not exist"):
        read_table(shutil.copy(FILES / "external_friends.root", tmp_path), "with_scores")


def test_a_key_selects_a_cycle(tmp_path):
    with uproot.recreate(path := tmp_path / "a.root") as file:
        for scale in (1, 2):
            file.mktree("t", {"jet_pt": JETS["jet_py"] * scale, "x": np.full(3, scale)})
    keys = {"t": 2, "t;1": 1, "t;2": 2, "t;1/jet": 1, "t/jet;1": 1}
    assert {key: read_table(path, key).x[0] for key in keys} == keys
    with pytest.raises(InputError, match=r"has no t;3\. Name t;1 or t;2"):
        read_table(path, "t;3")


@pytest.mark.parametrize(
    ("name", "key", "pt", "field", "omitted", "event_column"),
    [
        (
            "treemaker.root",
            "PreSelection/JetsAK8",
            ".fCoordinates.fPt",
            "_girth",
            "subjets_",
            "Weight",
        ),
        ("uproot-HZZ.root", "events/Muon", None, "_Iso", "^$", "EventWeight"),
        ("atlas_data_A.4lep.root", "mini/lep", "_pt", "_eta", "truthMatched", "eventNumber"),
        (
            "PHYSLITE_example.root",
            "CollectionTree/AnalysisJetsAuxDyn",
            ".pt",
            ".m",
            "^$",
            "EventInfoAuxDyn.mcEventWeights",
        ),
    ],
    ids=["treemaker", "hzz", "atlas", "physlite"],
)
def test_real_ntuples_equal_uproot(
    reference_directory, name, key, pt, field, omitted, event_column
):
    table = read_table(path := reference_directory / "ntuples" / name, key)
    tree_name, collection = key.split("/")
    with uproot.open(path) as file:
        tree = file[tree_name]
        if pt:
            momenta = tree[collection + pt].array()
        else:
            momenta = np.hypot(tree["Muon_Px"].array(), tree["Muon_Py"].array())
        values, event_values = tree[collection + field].array(), tree[event_column].array()
    has_pair = ak.num(momenta) >= 2
    values = values[ak.argsort(momenta, ascending=False)][has_pair]
    for index in range(2):
        assert table[f"{collection}{index + 1}_{field[1:]}"].tolist() == values[:, index].tolist()
    nominal = event_values[:, 0] if event_values.ndim == 2 else event_values
    assert table[event_column.replace(".", "_")].tolist() == nominal[has_pair].tolist()
    assert table.filter(regex=f"{collection}1_{omitted}").columns.empty


def test_classes_without_members_are_omitted(reference_directory):
    reader = RootReader(str(reference_directory / "ntuples/PHYSLITE_example.root"))
    table = pd.concat(reader.iter_all_frames(1000))
    assert table.EventInfoAuxDyn_eventNumber.nunique() == 100
    assert table.select_dtypes(object).columns.empty


def test_nanoaod_as_parquet_equals_pyarrow(reference_directory):
    stored = pq.read_table(path := reference_directory / "ntuples/nano_dy.parquet")
    table = read_table(path)
    pd.testing.assert_frame_equal(table, stored.select(list(table)).to_pandas())
    assert table.shape == (40, 1120)
    expected = [max(pt) for pt in stored["Muon_pt"].to_pylist() if len(pt) >= 2]
    assert read_table(path, "Muon").Muon1_pt.tolist() == expected


def test_editing_a_friend_file_changes_the_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FILES / "external_friends.root", tmp_path)

    def plan_shard(scores):
        with uproot.recreate("scores.root") as file:
            file.mktree("scores", {"score": np.array(scores)})
        sample = {"files": "external_friends.root", "key": "with_scores"}
        (shard,) = plan_run({"a": sample}).dijet.shards.by_sample["a"].values()
        return shard

    constant, varying = plan_shard([1.0] * 4), plan_shard([1.0, 3, 2, 4])
    assert constant.job_param["stamp"] != varying.job_param["stamp"]
    constants = [shard.source.metadata["layout"]["constants"] for shard in (constant, varying)]
    assert constants == [["score"], []]
    assert varying.input_paths == ["external_friends.root", "scores.root"]
