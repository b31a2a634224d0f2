"""A search of several channels in the workflow."""

import re

import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import ConfigError
from kitchensink.planning.run import Run
from kitchensink.search import compute_model_independent_limits
from kitchensink.search.channels import load_channel_result
from tests.cli.helpers import run_cli
from tests.helpers.events import ROOT
from tests.helpers.objects import write_pair_ntuple
from tests.helpers.workflow import Project
from tests.workflow.test_blinding import read_visible_outputs

RESULT_PATH = "results/all/tables/search_result.csv"


def create_project(directory, has_signal=False):
    """The signal replaces events, and extends the masses that are tested."""
    directory.mkdir(exist_ok=True)
    muon_mass, mass = (1 + np.random.default_rng(0).exponential(0.1, (2, 2000))) * [[200], [500]]
    if has_signal:
        mass[:80] = np.random.default_rng(1).normal(850, 34, 80)
    write_pair_ntuple(directory / "data.parquet", muon_mass, mass)
    config = {"name": "all", "samples": {"data": {"role": "unlabelled", "files": "data.parquet"}}}
    search = {"blind": True, "disabled_tests": ["classifier"], "wide_peaks": False}
    return Project(directory, config | {"channels": "auto", "search": search})


@pytest.mark.slow
def test_no_blind_output_reveals_a_signal_that_unblinding_finds(tmp_path):
    outputs = []
    for has_signal in (False, True):
        project = create_project(tmp_path / str(has_signal), has_signal)
        terminal = project.run("results", "--quiet", "all", cores=1)
        outputs.append(read_visible_outputs(project) | {"terminal": terminal})
    assert outputs[0] == outputs[1]
    assert {"tables/blind_checks.csv", "summary.html"} < outputs[1].keys()
    assert "The analysis is blind" in project.run(RESULT_PATH, fails=True)

    output = project.run("summary", "--config", "unblind=true", cores=1)
    result = project.read_table("search_result").iloc[0]
    assert (result.channel, result.blinding) == ("photon_jet", "unblinded")
    assert result.global_significance > 5
    assert "Best channel: photon_jet" in output
    assert "in photon_jet" in (project.results / "summary.html").read_text()
    stored = load_channel_result(project.results / "search/channels.npz")
    assert stored.global_significance == pytest.approx(result.global_significance)

    project.config["channels"] = {"mine": {"objects": ["photon", "jet"], "selection": ["flag"]}}
    assert 'CHANGED AFTER UNBLINDING: channels: "auto"' in project.run(RESULT_PATH, cores=1)
    assert project.read_table("search_channels").events.tolist() == pytest.approx([1000], abs=70)


@pytest.mark.slow
def test_closure_validation_injection_and_categories_use_the_channels(tmp_path):
    project, rng = create_project(tmp_path), np.random.default_rng(2)
    write_pair_ntuple(tmp_path / "mc.parquet", np.empty(0), 500 + rng.exponential(50, 900), seed=1)
    write_pair_ntuple(tmp_path / "new.parquet", rng.normal(260, 5, 400), np.empty(0), seed=2)
    project.config["samples"] |= {
        "mc": {"role": "background", "files": "mc.parquet"},
        "new": {"role": "signal", "files": "new.parquet"},
    }
    project.config["selection"] = ["flag == 1"]
    project.config["search"] |= {"validation": {"selection": ["flag == 0"]}}
    project.config["search"] |= {"injection": {"signal": "new", "events": 150}}
    project.config["search"]["categories"] = "side"
    project.config["columns"] = {"side": "muon.eta > 0 or jet.eta > 0"}
    project.run(RESULT_PATH, "--config", "unblind=true", cores=1)
    assert project.read_table("search_spectra").category.nunique() == 2
    assert project.read_table("search_excesses").channel[0] == "muon_muon"
    for name in ("closure", "validation"):
        assert project.read_table(f"{name}_result").global_significance[0] < 3


@pytest.mark.slow
def test_limits_of_channels_equal_those_of_their_masses(tmp_path):
    project = create_project(tmp_path, has_signal=True)
    project.config["limits"] = {"luminosity_fb": 2, "widths": [1]}
    project.config["channels"] = {
        "muons": {"objects": ["muon", "muon"], "mass_range": [240, 245]},
        "photon_jet": {"objects": ["photon", "jet"], "mass_range": [830, 850]},
    }
    assert "compute_channel_limits" not in project.count_planned_jobs("results")
    assert "The analysis is blind" in project.run("limits", fails=True)
    project.run("limits", "--config", "unblind=true", cores=1)
    table, best = map(project.read_table, ("channel_limits", "model_independent_limits"))
    assert (set(table.channel), set(best.channel)) == ({"muons", "photon_jet"}, {"photon_jet"})
    assert best.observed_events.iloc[-1] > 80 > best.expected_events.iloc[-1]
    np.testing.assert_allclose(table.observed_pb, table.observed_events / 2000, rtol=1e-4)
    mass = 200 * (1 + np.random.default_rng(0).exponential(0.1, 2000))
    expected = compute_model_independent_limits(mass, centers=[240], resolution=0.02, widths=[1])
    assert table.observed_events[0] == pytest.approx(expected.observed_events[0], rel=0.03)


@pytest.mark.slow
def test_init_and_one_command_find_the_z(tmp_path, reference_directory):
    run_cli(tmp_path, "init", reference_directory / "ntuples/uproot-HZZ.root", "-o", "all.yaml")
    process = run_cli(tmp_path, "unblind", RESULT_PATH, "--configfile", "all.yaml", "--cores", "1")
    assert "Known particle Z at 9" in process.stderr


@pytest.mark.slow
def test_init_and_one_command_find_the_b_meson(tmp_path, reference_directory):
    run_cli(tmp_path, "init", *sorted(reference_directory.glob("lhcb/*.root")), "-o", "all.yaml")
    process = run_cli(tmp_path, "unblind", "--configfile", "all.yaml", "--cores", "1", timeout=1200)
    assert process.returncode == 0, process.stderr
    assert int(re.search(r"Jobs to run: (\d+)", process.stderr)[1]) <= 25
    excess = pd.read_csv(tmp_path / "results/all/tables/search_excesses.csv").iloc[0]
    assert excess.mass == pytest.approx(5279.7, abs=5)  # MeV, from the Particle Data Group
    assert (excess.status, excess.global_significance > 5) == ("accepted", True)


def test_the_job_count_does_not_grow_with_the_channels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    channel = {"objects": ["muon", "muon"]}
    config = create_project(tmp_path).config | {"channels": {f"c{i}": channel for i in range(900)}}
    groups = Run(config, ROOT).channels.groups
    assert len(groups) == 16
    assert sorted(name for group in groups.values() for name in group) == sorted(config["channels"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reach": {}}, "reach needs a search of one mass"),
        ({"limits": {"signals": ["a"]}}, "limits.signals needs a search of one mass"),
        ({"channels": {"a": {"objects": ["muon", "tau"]}}}, "channels.a.objects"),
        ({"channels": {"a": {"selection": ["flag"]}}}, "needs `objects`, or the `mass`"),
        ({"channels": {"a": {"objects": ["jet", "b_jet"]}}}, "objects.b_jet"),
    ],
)
def test_invalid_configs_are_refused_at_planning(tmp_path, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match=message):
        Run(create_project(tmp_path).config | change, ROOT)
