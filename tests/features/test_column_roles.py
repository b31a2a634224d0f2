"""Which columns of a table are features, in the library and in the workflow."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import ConfigError, InputError
from kitchensink.features import dijet_features
from kitchensink.features.column_roles import infer_layout, infer_role
from kitchensink.io.results import read_results, write_results
from kitchensink.planning.run import Run
from kitchensink.search import scan
from kitchensink.weak import Subspace
from tests.helpers.events import DEMO, ROOT, generate_table
from tests.helpers.workflow import create_search_project

FAST_SETTINGS = {"n_members": 2, "n_toys": 1000}


def create_table_with_metadata(row_count):
    """Background sorted by mass, in which each added column would reveal the mass or the label."""
    rng = np.random.default_rng(0)
    table = generate_table(rng, row_count).sort_values("mjj", ignore_index=True)
    label = table.mjj.between(3450, 3550).astype(int)
    metadata = {
        "genWeight": 2.0,
        "SumWeights": (table.mjj / 3000) ** -4,
        "scaleFactor_PILEUP": rng.normal(table.mjj, 1),
        "run": table.index // 500,
        "event": table.index * 3,
        "Unnamed: 0": table.index,
        "n": table.index + 1,
        "label": label,
        "is_signal": label,
        "flag": 1 - label,
        "y": rng.integers(0, 2, row_count),
        "mJJ": table.mjj,
        "M": (table.mjj / 1000).round(3),
        "note": "text",
        "blank": np.nan,
    }
    return table.assign(**metadata), set(metadata)


def plan_search(directory, files, **config):
    samples = {"data": {"role": "unlabelled", "files": [str(directory / name) for name in files]}}
    return Run({"name": "a", "samples": samples, "search": {"centers": 3500}} | config, ROOT)


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("role", "names"),
    [
        (
            "weight",
            "weight Weight genWeight evt_weight PUWeight weight_pileup mcweights w xsec wgt",
        ),
        ("label", "label Label label2 truth isSignal is_bkg signal target class gen_mass label.1"),
        ("label", "B_TRUEID B_BKGCAT B_TRUEP_X B_MC_MOTHER_ID lep1_truthMatched MClepton_px"),
        ("identifier", "RunNum GpsTime EventInfoAuxDyn_eventNumber EventInfoAuxDyn_lumiBlock"),
        ("feature", "K_MC12TuneV2_ProbNNk B_ID pileup_density"),
        ("identifier", "run RUN event eventNumber evt_id luminosityBlock index level_0 id Entry"),
        ("feature", "pt mW m_w pt_weighted tau21_j1 efp_7_j2 n_tracks ip_sig event_shape y1 btag"),
    ],
)
def test_names_imply_roles(role, names):
    assert {name: infer_role(name) for name in names.split()} == dict.fromkeys(names.split(), role)


@pytest.mark.parametrize(
    ("weight", "expected"), [(np.linspace(1, 2, 60), "mcWeight"), (0.0, None)], ids=["mc", "data"]
)
def test_sums_corrections_and_placeholders_are_not_the_weight(weight, expected):
    table = generate_table(np.random.default_rng(0), 60)
    table = table.assign(mcWeight=weight, SumWeights=50.0, scaleFactor_PILEUP=table.a**2)
    layout = infer_layout([table], "a.csv", {})
    assert (layout.weight, layout.features) == (expected, ["a", "b", "c"])


def test_scan_trains_on_no_metadata():
    table, metadata = create_table_with_metadata(20_000)
    result = scan(table.mjj, table.assign(year=2018), 3500, **FAST_SETTINGS)
    assert set(result.excluded_features) == {"mjj", "year", *metadata}
    assert "weight" in result.excluded_features["genWeight"]
    expected = scan(table.mjj, table[["a", "b", "c"]], 3500, **FAST_SETTINGS)
    pd.testing.assert_frame_equal(result.table, expected.table)
    assert result.global_significance < 3


def test_scan_refuses_two_different_weights():
    table = generate_table(np.random.default_rng(0), 3000)
    with pytest.raises(InputError, match=r"ambiguous.*weight, genWeight"):
        scan(table.mjj, table.assign(weight=table.b**2, genWeight=table.a**2), 3500)


def test_copies_of_the_mass_are_excluded_from_an_array():
    table = generate_table(np.random.default_rng(0), 3000)
    result = scan(table.mjj, np.column_stack([table, np.arange(3000)]), 3500, **FAST_SETTINGS)
    assert list(result.excluded_features) == ["x0", "x4"]


def test_a_subspace_keeps_its_columns_when_others_are_excluded():
    table = generate_table(np.random.default_rng(0), 3000)
    table.insert(1, "run", table.index // 100)
    result = scan(table.mjj, table, 3500, subspace=Subspace([0, 1], [(1, [3])]), **FAST_SETTINGS)
    assert result.columns.column[result.columns.is_feature].tolist() == ["a", "c"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_metadata_columns_of_a_file_are_excluded(tmp_path, suffix):
    table, metadata = create_table_with_metadata(3000)
    getattr(table, f"to_{suffix}")(path := tmp_path / f"table.{suffix}", index=False)
    features = dijet_features(path)
    assert features.columns.tolist() == ["mjj", "a", "b", "c", "entry", "label"]
    assert set(features.attrs["excluded_features"]) == {"mjj", *metadata}


def test_a_saved_index_is_no_feature(tmp_path):
    generate_table(np.random.default_rng(0), 30).sample(frac=1, random_state=0).to_csv("once.csv")
    pd.read_csv("once.csv").reset_index().rename(columns={"Unnamed: 0": "Unnamed: 0.1"}).to_csv(
        "twice.csv"
    )
    for name in ("once.csv", "twice.csv"):
        assert dijet_features(name).columns.tolist() == ["mjj", "a", "b", "c", "entry"]


def test_column_roles_override_names_and_values(tmp_path):
    table = generate_table(np.random.default_rng(0), 3000)
    table = table.assign(w=table.a**2, kind=(table.b > 0) * 1)
    table.to_parquet("table.parquet")
    roles = {"w": "feature", "A": "ignored", "kind": "label"}
    features = dijet_features("table.parquet", column_roles=roles)
    assert features.columns.tolist() == ["mjj", "b", "c", "w", "entry", "label"]
    assert features.label.tolist() == table.kind.tolist()
    used_features = scan(
        table.mjj, table, 3500, column_roles=roles, **FAST_SETTINGS
    ).features.feature
    run = plan_search(tmp_path, ["table.parquet"], column_roles=roles)
    assert sorted(used_features) == run.search.feature_set["columns"] == ["b", "c", "w"]
    for roles, message in (({"typo": "ignored"}, "names typo"), ({"mjj": "feature"}, "cannot be")):
        with pytest.raises(ConfigError, match=message):
            plan_search(tmp_path, ["table.parquet"], column_roles=roles)
        with pytest.raises(ConfigError, match=message):
            scan(table.mjj, table, 3500, column_roles=roles)


def test_a_role_without_effect_is_refused(tmp_path):
    create_official_table().to_parquet("table.parquet")
    for name, message in (("mj1", "that column gives mjj"), ("tau21_j1", "not a column of any")):
        with pytest.raises(ConfigError, match=message):
            plan_search(tmp_path, ["table.parquet"], column_roles={name: "ignored"})


def test_a_redefined_random_set_stays_the_default_of_the_search(tmp_path):
    generate_table(np.random.default_rng(0), 400).to_parquet("table.parquet")
    run = plan_search(tmp_path, ["table.parquet"], feature_sets={"random": {"columns": "b"}})
    assert run.search.feature_set["columns"] == ["b"]


@pytest.mark.slow
def test_letter_case_does_not_split_a_column(tmp_path):
    table = generate_table(np.random.default_rng(0), 4000).rename(columns={"a": "btag"})
    project = create_search_project(tmp_path, table.head(2000))
    table.tail(2000).rename(columns={"btag": "BTag"}).to_parquet("more.parquet")
    project.config["samples"]["data"]["files"] = ["data.parquet", "more.parquet"]
    project.run("features")
    cached = pd.read_parquet(project.results / "cache/selected/data")
    np.testing.assert_allclose(cached.sort_values("mjj").btag, table.sort_values("mjj").btag, 1e-6)
    assert project.read_table("columns").query("is_feature").column.tolist() == ["btag", "b", "c"]


@pytest.mark.parametrize("edit", ["renamed", "empty"])
def test_a_column_that_one_file_lacks_is_refused(tmp_path, edit):
    table = generate_table(np.random.default_rng(0), 400)
    table.head(200).to_parquet("one.parquet")
    other = table.tail(200)
    other = other.rename(columns={"a": "a_"}) if edit == "renamed" else other.assign(a=np.nan)
    other.to_parquet("other.parquet")
    files = ["one.parquet", "other.parquet"]
    with pytest.raises(InputError, match=r"a is a feature of .*one.parquet, but not of .*other"):
        plan_search(tmp_path, files)
    search = {"centers": 3500, "feature_set": "mine"}
    with pytest.raises(InputError, match="a is a feature of"):
        plan_search(tmp_path, files, search=search, feature_sets={"mine": {"columns": "*"}})
    run = plan_search(tmp_path, files, search=search, feature_sets={"mine": {"columns": "b"}})
    assert run.search.feature_set["columns"] == ["b"]


@pytest.mark.parametrize("empty_rows", [100, 2500])
def test_a_column_that_starts_empty_is_refused(empty_rows):
    table = generate_table(np.random.default_rng(0), 3000)
    table.assign(a=table.a.where(table.index >= empty_rows)).to_csv("table.csv", index=False)
    with pytest.raises(InputError, match=r"table\.csv: entry 0 .* column a"):
        dijet_features("table.csv")


def create_substructure_table():
    """Enough columns for the Random set, and two user-defined columns."""
    table = dijet_features(DEMO / "dijet/qcd_inclusive.root", degree=3).head(6000)
    rng = np.random.default_rng(0)
    return table.assign(btag=rng.random(len(table)), tracks=rng.poisson(30, len(table)))


def create_official_table():
    """The LHC Olympics' jet columns, from which both interfaces derive masses and ratios."""
    rng = np.random.default_rng(0)
    momentum, columns = generate_table(rng, 5000).mjj / 2, {}
    for jet, sign in ((1, 1), (2, -1)):
        columns |= {f"pxj{jet}": sign * momentum, f"pyj{jet}": 0.0, f"pzj{jet}": 0.0}
        for name in ("m", "tau1", "tau2", "tau3"):
            columns[f"{name}j{jet}"] = rng.uniform(1, 200, 5000)
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    ("create_table", "expected_features"),
    [
        (lambda: create_table_with_metadata(5000)[0], {"a", "b", "c"}),
        pytest.param(
            create_substructure_table,
            {"btag", "tracks", "mj1", "tau_9_b2_j2", "efp_1_j1"},
            marks=pytest.mark.slow,
        ),
        (create_official_table, {"mj1", "delta_mj", "tau_1_b1_j1", "tau21_j2"}),
    ],
    ids=["metadata", "substructure", "official"],
)
def test_the_workflow_equals_scan(tmp_path, create_table, expected_features):
    table = create_table()
    project = create_search_project(tmp_path, table, centers=[3400, 3500])
    project.config["seed"] = 3
    output = project.run("results/search/tables/search_result.csv")
    mass = dijet_features("data.parquet").mjj
    result = scan(mass, table, [3400, 3500], random_state=3, **FAST_SETTINGS)
    assert expected_features <= set(result.features.feature)
    stored_result = project.read_table("search_result").loc[:, "is_simulation":]
    assert stored_result.loc[0, ["is_simulation", "earlier_results"]].tolist() == [False, 0]
    headline = result.build_headline().reset_index(drop=True).join(stored_result)
    tables = {"windows": result.table, "result": headline}
    tables |= {
        name: getattr(result, name) for name in ("spectra", "features", "checks", "distributions")
    }
    for name, expected in tables.items():
        write_results("expected.csv", expected)
        pd.testing.assert_frame_equal(
            project.read_table(f"search_{name}"), read_results("expected.csv")
        )
    assert project.read_table("search_events").entry.tolist() == result.events.row.tolist()
    stored = project.read_table("search_columns").query("not is_feature")
    assert dict(zip(stored.column, stored.reason, strict=True)) == result.excluded_features
    assert f"Global significance: {result.global_significance:.1f} sigma" in output
    assert "The search has the features" in output
    assert all(reason in output for reason in stored.reason)
