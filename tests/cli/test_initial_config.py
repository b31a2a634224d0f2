"""`kitchensink inspect` and `kitchensink init`."""

import os
import re
import shlex
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import yaml

from kitchensink.cli.initial_config import write_initial_config
from kitchensink.cli.inspection import inspect_file
from kitchensink.cli.search_proposal import find_mass_range
from kitchensink.cli.table_proposal import find_object_pair
from kitchensink.errors import KitchensinkError
from kitchensink.features import dijet_features
from kitchensink.planning.run import Run
from tests.cli.helpers import run_cli
from tests.features.test_column_roles import create_official_table
from tests.helpers.events import DEMO, ROOT


@pytest.fixture
def pairs(tmp_path, monkeypatch):
    """Back-to-back massless pairs at eta = 0, whose mass is 2 pT: uniform from 50 to 150."""
    monkeypatch.chdir(tmp_path)
    rng, row_count = np.random.default_rng(0), 5000
    pt, phi = rng.uniform(25, 75, row_count), rng.uniform(-np.pi, 0, row_count)
    columns = {"mu1_pt": pt, "mu1_eta": 0.0, "mu1_phi": phi}
    columns |= {"mu2_pt": pt, "mu2_eta": 0.0, "mu2_phi": phi + np.pi}
    columns |= {"iso": rng.random(row_count), "Run": 7, "label": rng.integers(2, size=row_count)}
    return pd.DataFrame(columns)


def create_config(*paths):
    write_initial_config(list(map(str, paths)), None, Path("my.yaml"), ROOT)
    return yaml.safe_load(Path("my.yaml").read_text())


def list_features(config):
    return Run(config, ROOT).search.feature_set["columns"]


def test_momenta_define_the_mass(pairs):
    pairs.to_csv("pairs.csv", index=False)
    config = create_config("pairs.csv")
    assert config["columns"] == {"M": "mass(mu1, mu2)"}
    assert config["search"]["mass_range"] == pytest.approx([50 / 0.95, 150 / 1.05], rel=0.01)
    assert config["search"]["resolution"] == 0.02
    assert list_features(config) == ["iso"]
    assert len(Path("my.yaml").read_text().splitlines()) < 25


def test_a_stored_mass_excludes_the_momenta_that_give_it(pairs):
    pairs.assign(**{"m(ll)": 2 * pairs.mu1_pt}).to_csv("pairs.csv", index=False)
    config = create_config("pairs.csv")
    assert config["column_roles"]["m(ll)"] == "mass"
    assert "columns" not in config
    assert list_features(config) == ["iso"]


def test_missing_values_in_any_file_are_imputed_and_counted(pairs):
    table = pd.DataFrame({"M": 2000 * pairs.mu1_pt, "iso": pairs.iso, "dxy": pairs.mu1_phi})
    table.loc[10, "M"] = table.loc[4000, "dxy"] = np.nan
    paths = ["it's: #1 [a].csv", "no.csv"]
    table[:2500].to_csv(paths[0], index=False)
    table[2500:].to_csv(paths[1], index=False)
    config = create_config(*paths)
    assert config["samples"]["data"]["files"] == paths
    assert config["selection"] == ["isfinite(M)"]
    assert config["search"]["mass_unit"] == "MeV"
    assert list_features(config) == ["iso", "dxy"]
    assert "missing in 1 of 5000 rows" in Path("my.yaml").read_text()
    features = dijet_features(paths[1], columns=config["columns"], column_roles={"M": "mass"})
    assert features.dxy[1500] < table.dxy.min()
    np.testing.assert_allclose(features.dxy.drop(1500), table.dxy[2500:].dropna(), rtol=1e-6)


def test_lhco_jets_keep_their_features_despite_missing_values(pairs):
    table = create_official_table()
    table.loc[7, "tau2j1"], table.loc[8, "mj2"] = np.inf, np.nan
    table.to_parquet("jets.parquet")
    config = create_config("jets.parquet")
    assert config["selection"] == ["isfinite(mj2)"]
    assert {"mj1", "delta_mj", "tau21_j1", "tau32_j1"} <= set(list_features(config))


def test_a_placeholder_or_a_lighter_object_is_not_the_mass(pairs):
    pairs.assign(ditau_m=0.0, jet_mass=20 * pairs.iso**2 + 1).to_csv("pairs.csv", index=False)
    assert create_config("pairs.csv")["columns"] == {"M": "mass(mu1, mu2)"}


def test_the_only_column_is_the_mass(pairs):
    pd.DataFrame({"data": 2 * pairs.mu1_pt}).to_csv("masses.csv")
    assert create_config("masses.csv")["column_roles"] == {"data": "mass"}


def test_a_decay_candidate_gives_the_mass(pairs):
    rng = np.random.default_rng(1)
    mass = rng.uniform(5000, 5600, len(pairs))
    table = pairs.assign(B_MM=mass + rng.normal(size=len(mass)), B_M=mass, B_MMERR=16.0)
    table = table.assign(Jpsi_M=rng.normal(3097, 9, len(mass)), mu1_M=105.66)
    table = table.assign(B_TRUEID=rng.choice([0, 511], len(mass)), B_BKGCAT=table.B_M // 100)
    table.to_parquet("decays.parquet")
    config = create_config("decays.parquet")
    assert config["column_roles"]["B_M"] == "mass"
    assert (config["search"]["resolution"], config["search"]["mass_unit"]) == (0.003, "MeV")
    assert list_features(config) == ["iso", "Jpsi_M"]


def test_the_lhcb_mass_is_that_of_the_b_meson(pairs, reference_directory):
    config = create_config(reference_directory / "lhcb/lhcb_job6.root")
    assert (config["column_roles"]["B0_M"], config["search"]["mass_unit"]) == ("mass", "MeV")
    assert config["search"]["resolution"] < 0.02  # 805 events are too few for the stored 0.003


def test_a_narrow_spectrum_gets_a_fine_resolution(pairs):
    rng = np.random.default_rng(0)
    peaks = np.array([3000, 3050, 3066, 3090, 3119])
    mass = np.append(rng.uniform(2960, 3200, 3000), rng.normal(rng.choice(peaks, 2000), 3))
    pd.DataFrame({"mass": mass}).to_csv("peaks.csv", index=False)
    search = create_config("peaks.csv")["search"]
    assert 2 < search["resolution"] * 3050 < 7
    assert search["mass_range"][0] < peaks[0] < peaks[-1] < search["mass_range"][1]


def test_an_ntuple_without_a_key_names_its_collections(pairs):
    muons = ak.Array([[9.0, 8.0], []])
    ak.to_parquet(ak.Array({"Muon_pt": muons, "met": [1.0, 2.0]}), "ntuple.parquet")
    assert "two leading objects: Muon" in " ".join(inspect_file("ntuple.parquet").split())


def test_a_closed_pipe_gives_no_traceback(pairs, tmp_path):
    pairs.to_csv("pairs.csv", index=False)
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = run_cli(tmp_path, "init", "pairs.csv", stdout=write_end)
    os.close(write_end)
    assert (process.stderr, Path("pairs.yaml").exists()) == ("", True)


def test_an_unnamed_label_is_no_feature(pairs):
    np.save("rows.npy", pairs[["mu1_phi", "mu1_pt", "label"]].to_numpy())
    config = create_config("rows.npy")
    assert config["column_roles"] == {"column_1": "mass", "column_2": "ignored"}


@pytest.mark.parametrize(
    ("edit_table", "message"),
    [
        (lambda table: table.head(40), r"too few events \(40\)"),
        (lambda table: table[["iso", "mu1_pt"]], "has no mass to search"),
        (lambda table: table.assign(weight=table.iso - 0.1), "negative event weights"),
    ],
)
def test_no_config_is_written_that_cannot_run(pairs, edit_table, message):
    edit_table(pairs).to_csv("pairs.csv", index=False)
    with pytest.raises(KitchensinkError, match=f"pairs.csv: .*{message}"):
        create_config("pairs.csv")
    assert not Path("my.yaml").exists()
    assert "iso" in inspect_file("pairs.csv")


def test_init_prints_a_command_and_never_overwrites(pairs, tmp_path):
    pairs.to_csv("1.10 data.csv", index=False)
    process = run_cli(tmp_path, "init", "1.10 data.csv", "--output", "my search.yaml")
    program, *arguments = shlex.split(process.stdout.splitlines()[-1])
    assert program == "kitchensink"
    planned_jobs = run_cli(tmp_path, *arguments, "-n").stdout
    assert "results/my_search/report.html" in planned_jobs
    assert "results/my_search/tables/search_result.csv" in planned_jobs
    _, *arguments = shlex.split(re.search("^  kitchensink .*", process.stdout, re.M)[0])
    planned_jobs = run_cli(tmp_path, *arguments, "-n").stdout
    assert "results/my_search/tables/blind_checks.csv" in planned_jobs
    assert "score_window" not in planned_jobs
    Path("my search.yaml").write_text("edited")
    with pytest.raises(KitchensinkError, match="exists already"):
        write_initial_config(["1.10 data.csv"], None, Path("my search.yaml"), ROOT)
    assert Path("my search.yaml").read_text() == "edited"


def test_inspect_reports_each_file_and_fails_for_a_missing_one(pairs, tmp_path):
    pairs.to_csv("pairs.csv", index=False)
    process = run_cli(tmp_path, "inspect", "absent.csv", "pairs.csv")
    assert process.returncode == 1
    assert process.stderr.startswith("Error: absent.csv: cannot be opened")
    mass = 2 * pairs.mu1_pt
    for text in ("CSV", "5000", "feature: iso", "identifier: Run", "truth label: label"):
        assert text in process.stdout
    assert f"{mass.min():.5g} to {mass.max():.5g} GeV" in process.stdout


@pytest.mark.parametrize(
    ("template", "names", "expected"),
    [
        ("{component}_{name}", ["lead", "sub"], {"lead", "sub"}),
        ("{name}_{component}", ["Jet1", "Jet2", "Muon1", "Muon2", "Muon10"], {"Muon1", "Muon2"}),
        ("lep_{component}_{name}", ["0", "1"], {"lep_0", "lep_1"}),
        ("{name}_{component}", ["gen_1", "gen_2", "mu1"], set()),
    ],
)
def test_object_pairs(template, names, expected):
    columns = [template.format(name=n, component=c) for n in names for c in ("pt", "eta", "phi")]
    assert set(find_object_pair(columns) or ()) == expected


def test_outliers_do_not_extend_the_mass_range():
    masses = np.append(np.linspace(50, 150, 10_000), [-1, 0, 1e-3, 1e4])
    low, high = find_mass_range(masses, np.ones(len(masses)), 0.02)
    assert 50 < low < 53
    assert 142 < high < 150


def test_a_delphes_range_starts_above_the_triggers_turn_on(pairs):
    config = create_config(DEMO / "dijet/qcd_inclusive.root")
    assert config["jets"] == {"trigger_pt": 1200}
    low, high = config["search"]["mass_range"]
    assert 2700 < low < 3500 < high < 6000


@pytest.mark.slow
def test_one_edit_and_one_command_find_the_upsilon(tmp_path, reference_directory):
    run_cli(tmp_path, "init", reference_directory / "cms_dimuons/dimuons_100k.hdf5")
    config = yaml.safe_load((path := tmp_path / "dimuons_100k.yaml").read_text())
    config["search"]["mass_range"] = [8.5, 11]
    path.write_text(yaml.safe_dump(config))
    process = run_cli(tmp_path, "unblind", "--configfile", path.name)
    assert process.returncode == 0, process.stderr
    result = pd.read_csv(tmp_path / "results/dimuons_100k/tables/search_result.csv").iloc[0]
    assert result["center"] == pytest.approx(9.46, rel=0.02)
    assert result["global_significance"] > 5
