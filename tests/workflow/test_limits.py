"""The targets `limits` and `hepdata`."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from kitchensink.io.results import read_results
from tests.helpers import spectra
from tests.helpers.workflow import (
    LABEL,
    create_search_project,
    list_started_rules,
    read_visible_outputs,
)

GENERATED_COUNT, SIGNAL_COUNT, LUMINOSITY_FB = 4000, 1000, 2


def add_signal(project, name, center, **keys):
    table = spectra.generate_signal(np.random.default_rng(center), SIGNAL_COUNT, center)
    table.to_parquet(project.directory / f"{name}.parquet")
    sample = {"role": "signal", "files": f"{name}.parquet", "generated_events": GENERATED_COUNT}
    project.config["samples"][name] = sample | keys


def create_limit_project(directory, true_count=0, **search):
    directory.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    data = spectra.generate_background(rng, 12_000, spectra.WIDE_RANGE)
    data = pd.concat([data, spectra.generate_signal(rng, true_count).query("3100 < mjj < 3900")])
    search = {"centers": [3500], "folds": 4, "toys": 100} | search
    project = create_search_project(directory, data.reset_index(drop=True), **search)
    add_signal(project, "low", 3500, model="007", mass=3500, label=LABEL)
    project.config["limits"] = {"injections": 8, "luminosity_fb": LUMINOSITY_FB}
    return project


def run_command(name, *arguments):
    command = [Path(sys.executable).with_name(name), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_limits_are_exported_and_a_new_signal_reuses_the_search(tmp_path):
    project = create_limit_project(tmp_path, centers=[3500, 3800])
    add_signal(project, "varied", 3530, generated_events=GENERATED_COUNT * 10 // 11)
    add_signal(project, "distant", 9000)
    project.config["limits"] |= {
        "uncertainties": {"luminosity": 0.03, "jet_mass_scale": 0.1},
        "varied_samples": {"low": {"shower": {"up": "varied"}}},
        "theory": {"007": {"masses": [3000, 4000], "cross_sections_pb": [0.3, 0.03]}},
    }
    project.run("limits")
    first = project.read_table("limits").set_index("signal")
    assert first.test.to_dict() == {"low": "classifier", "distant": "none"}
    assert "median mass is 9" in first.cause["distant"]

    add_signal(project, "high", 3800, model="007", mass=3800)
    rules = list_started_rules(project.run("limits", "hepdata"))
    assert rules.count("compute_limit") == 1 and "score_window" not in rules
    table = project.read_table("limits").set_index("signal")
    pd.testing.assert_series_equal(table.loc["low"], first.loc["low"])
    history = sorted(project.results.glob("history/limits/*/limits.csv"))
    assert [set(read_results(path).signal) for path in history] == [{*first.index}, {*table.index}]
    row = table.loc["high"]
    assert (row.model, row.center, row.acceptance) == ("007", 3800, 0.25)
    assert row.observed_pb == pytest.approx(row.observed_events / (1000 * LUMINOSITY_FB * 0.25))

    effects = project.read_table("limit_systematics").set_index(["signal", "test", "uncertainty"])
    assert effects.up["low", "inclusive", "shower"] == pytest.approx(0.1, abs=0.005)
    assert effects.up["low", "inclusive", "jet_mass_scale"] == pytest.approx(0)
    assert effects.down["low", "classifier", "jet_mass_scale"] < -0.02

    path = project.results / "limits/workspaces/low.json"
    assert json.loads(run_command("pyhf", "cls", path))["CLs_obs"] == pytest.approx(0.05, abs=1e-3)
    signal = json.loads(path.read_text())["channels"][0]["samples"][0]
    assert sum(signal["data"]) == pytest.approx(table.excluded_count["low"])

    gaussians = project.read_table("model_independent_limits")
    assert gaussians[["mass", "width"]].to_numpy().tolist()[:2] == [[3500, 140], [3500, 350]]
    assert gaussians.observed_pb[0] == pytest.approx(
        table.inclusive_observed_pb["low"] * 0.25, rel=0.1
    )

    path = project.results / "limits/hepdata.zip"
    assert "is valid" in run_command("hepdata-validate", "--archive", path)
    with zipfile.ZipFile(path) as archive:
        assert {"low.json", "high.json", "gaussian_peaks_of_2.5_resolutions.yaml"} < set(
            archive.namelist()
        )
        observed = yaml.safe_load(archive.read("limits_1_007.yaml"))["dependent_variables"][0]
    values = [item["value"] for item in observed["values"]]
    assert values == pytest.approx(table.observed_pb[["low", "high"]].tolist(), rel=1e-4)


def replace_events_by_signal(project, center):
    """Keep the total count, which a blind run shows."""
    data = pd.read_parquet(path := project.directory / "data.parquet")
    signal = spectra.generate_signal(np.random.default_rng(2), 400, center)
    data.loc[data.index[data.mjj.between(3100, 4400)][:400]] = signal.to_numpy()
    data.to_parquet(path)


def create_blind_limit_project(directory, signal_center=None):
    project = create_limit_project(directory, centers=[3500, 3900], blind=True)
    project.config["reach"] = {"repeats": 2, "hypotheses": 1, "targets": [3]}
    project.config["limits"]["widths"] = [1]
    if signal_center:
        replace_events_by_signal(project, signal_center)
    return project


@pytest.mark.slow
def test_blind_figures_and_summary_do_not_depend_on_an_excess_at_the_signals_mass(tmp_path):
    outputs = []
    for center in (None, 3500):
        project = create_blind_limit_project(tmp_path / str(center), center)
        terminal = project.run("results", "hepdata", "summary", "--quiet", "all", cores=1)
        outputs.append(read_visible_outputs(project) | {"terminal": terminal})
    assert outputs[0] == outputs[1]
    assert {"figures/upper_limits.png", "figures/reach_curves.pdf", "summary.html"} < {*outputs[0]}


def test_blind_limits_and_reach_do_not_depend_on_an_excess_at_any_tested_mass(tmp_path):
    outputs = []
    for center in (None, 3900):
        project = create_blind_limit_project(tmp_path / str(center), center)
        output = project.run("hepdata", "results/search/tables/reach.csv")
        assert "score_window" not in list_started_rules(output)
        outputs.append(read_visible_outputs(project))
    assert outputs[0] == outputs[1]
    assert {"tables/reach.csv", "limits/hepdata.zip", "limits/workspaces/low.json"} < {*outputs[0]}
    blind = project.read_table("limits").iloc[0]
    assert blind.is_blind and np.isnan([blind.observed_pb, blind.inclusive_observed_pb]).all()
    assert blind.test == "classifier"

    project.run("results/search/tables/model_independent_limits.csv", "--config", "unblind=true")
    unblinded = project.read_table("model_independent_limits").iloc[1]
    assert (unblinded.mass, unblinded.blinding) == (3900, "unblinded")
    assert unblinded.observed_events > 300 > 2 * unblinded.expected_events


@pytest.mark.slow
def test_blind_limits_take_the_background_from_simulation(tmp_path):
    limits = []
    for signal_count in (0, 200):
        project = create_limit_project(tmp_path / str(signal_count), blind=True)
        data = pd.read_parquet(path := project.directory / "data.parquet")
        # The signal replaces events, and lies in the sideband of the tested mass.
        signal = spectra.generate_signal(np.random.default_rng(2), signal_count, 4100)
        data.loc[data.index[data.mjj.between(2800, 5000)][:signal_count]] = signal.to_numpy()
        data.to_parquet(path)
        simulation = spectra.generate_background(np.random.default_rng(1), 9000, spectra.WIDE_RANGE)
        simulation.to_parquet(project.directory / "simulation.parquet")
        project.config["samples"]["qcd"] = {"role": "background", "files": "simulation.parquet"}
        project.run(path := "results/search/limits/signals/low.json")
        limits.append(json.loads((project.directory / path).read_text())["limit"])
    assert limits[0] == limits[1] and limits[0]["test"] == "classifier"
    (observation,) = limits[0]["workspaces"]["inclusive"]["observations"]
    assert sum(observation["data"]) == pytest.approx(len(data), rel=0.04)


@pytest.mark.parametrize(
    ("limits", "sample", "message"),
    [
        ({}, {"generated_events": None}, "Give samples.low.generated_events"),
        ({"varied_samples": {"low": {"a": {"up": "lost"}}}}, {}, "varied_samples names lost"),
    ],
)
def test_an_invalid_section_is_refused_before_any_job(tmp_path, limits, sample, message):
    project = create_limit_project(tmp_path)
    project.config["limits"] |= limits
    keys = project.config["samples"]["low"] | sample
    project.config["samples"]["low"] = {key: value for key, value in keys.items() if value}
    assert message in project.run("limits", "-n", fails=True)
