"""A blind analysis: what it shows, what it refuses, and its unblinding."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest

from tests.cli.helpers import run_cli
from tests.helpers import spectra
from tests.helpers.workflow import create_search_project, list_started_rules, read_visible_outputs

EVENT_COUNT, SIGNAL_COUNT = 30_000, 300
TABLE_PATH = "results/search/tables/search_result.csv"


def generate_events(seed):
    rng = np.random.default_rng(seed)
    table = spectra.generate_background(rng, EVENT_COUNT, (2500, 5200))
    return table.assign(deta=rng.uniform(0, 2, EVENT_COUNT))


def create_blind_project(directory, has_signal):
    """The signal replaces searched events, so that the cut flow's totals stay equal too."""
    directory.mkdir(exist_ok=True)
    data = generate_events(0)
    if has_signal:
        rng = np.random.default_rng(1)
        signal = spectra.add_signal(rng, data, 10).iloc[EVENT_COUNT:].head(SIGNAL_COUNT)
        rows = rng.choice(np.flatnonzero(data.deta < 1.3), SIGNAL_COUNT, replace=False)
        columns = data.columns.drop("deta")
        data.loc[rows, columns] = signal[columns].to_numpy()
    # The signal is in the second hypothesis's signal region, and in the first one's sideband.
    project = create_search_project(directory, data, centers=[3100, 3500], blind=True, toys=200)
    project.config |= {"selection": ["deta < 1.3"], "column_roles": {"deta": "ignored"}}
    return project


def test_no_blind_output_reveals_a_signal_that_unblinding_finds(tmp_path):
    outputs = []
    for has_signal in (False, True):
        project = create_blind_project(tmp_path / str(has_signal), has_signal)
        generate_events(2).to_parquet(project.directory / "simulation.parquet")
        project.config["samples"]["mc"] = {"role": "background", "files": "simulation.parquet"}
        project.config["search"]["validation"] = {"selection": ["deta >= 1.3"]}
        terminal = project.run("results", "--quiet", "all", cores=1)
        outputs.append(read_visible_outputs(project) | {"terminal": terminal})
    assert outputs[0] == outputs[1]
    expected = ["tables/blind_checks.csv", "tables/closure_result.csv", "logs/blind_checks.log"]
    assert {*expected, "figures/validation_pvalues.png"} < set(outputs[1])
    assert project.read_table("blind_checks").status.tolist() == ["passed", "passed"]
    assert "Result of the validation region" in terminal
    assert "The analysis is blind" in terminal
    assert not list(project.results.glob("**/search*"))
    validation = project.read_table("validation_result").iloc[0]
    assert validation.searched_events == (generate_events(0).deta >= 1.3).sum()

    output = project.run("results/search/tables/search_result.csv", "--config", "unblind=true")
    result = project.read_table("search_result").iloc[0]
    assert (result.center, result.blinding) == (3500, "unblinded")
    assert result.global_significance > 5
    assert list_started_rules(output).count("score_window") == 2


def test_results_are_refused_until_unblinding_and_later_changes_are_flagged(tmp_path):
    project = create_blind_project(tmp_path, has_signal=True)
    project.config["search"]["centers"] = [3500]
    record_path = project.results / "history/unblinding.json"
    output = project.run(TABLE_PATH, fails=True)
    assert "run `kitchensink unblind`, or add `--config unblind=true`" in output
    assert "Traceback" not in output

    process = run_cli(tmp_path, "unblind", TABLE_PATH, "--configfile", "my config.yaml")
    assert "Unblinded, with the frozen settings" in process.stderr
    assert project.read_table("search_result").global_significance[0] > 5
    record = record_path.read_text()
    checksum = hashlib.sha256((tmp_path / "data.parquet").read_bytes()).hexdigest()
    assert json.loads(record)["frozen"]["files"] == {"data.parquet": checksum}

    # Neither another unblinding nor `blind: false` replaces the record.
    project.config["search"] |= {"members": 1, "blind": False}
    pd.read_parquet(tmp_path / "data.parquet")[1:].to_parquet(
        tmp_path / "data.parquet", index=False
    )
    output = project.run(TABLE_PATH, "--config", "unblind=true")
    changes = "search.members: 2 -> 1; input file data.parquet changed"
    assert f"CHANGED AFTER UNBLINDING: {changes}" in output
    result = project.read_table("search_result").iloc[0]
    assert result.blinding == "changed after unblinding"
    assert (result.changes_after_unblinding, result.earlier_results) == (changes, 1)
    assert record_path.read_text() == record


@pytest.mark.slow
@pytest.mark.parametrize(
    "target", ["search", "search_pvalues", "unblind", "results/search/search/windows/3500.npz"]
)
def test_every_target_of_the_search_is_refused(tmp_path, target):
    project = create_blind_project(tmp_path, has_signal=True)
    assert "score_window" in project.count_planned_jobs(target, "--config", "unblind=true")
    assert "The analysis is blind" in project.run(target, fails=True)
    assert not project.results.exists()


def create_small_project(directory):
    """A blind search with a peak among the events of `deta` >= 1.3, and no features."""
    rng = np.random.default_rng(0)
    data = generate_events(0)[["mjj", "deta"]]
    peak = pd.DataFrame({"mjj": rng.normal(3500, 120, 700), "deta": 1.5})
    project = create_search_project(
        directory, pd.concat([data, peak], ignore_index=True), blind=True
    )
    project.config |= {"selection": ["deta < 1.3"], "column_roles": {"deta": "ignored"}}
    return project


def test_a_text_copy_of_the_data_gets_no_closure_test(tmp_path):
    project = create_small_project(tmp_path)
    pd.read_parquet(tmp_path / "data.parquet").to_csv(tmp_path / "mc.csv", index=False)
    project.config["samples"]["mc"] = {"role": "background", "files": "mc.csv"}
    output = project.run("closure", "--keep-going", fails=True)
    assert "the sample mc has searched events" in output
    assert set(list_started_rules(output)) == {"select_dijets", "check_blind_sample"}


@pytest.mark.slow
def test_a_failed_validation_needs_a_reason_and_its_events_stay_seen(tmp_path):
    project = create_small_project(tmp_path)
    project.config["search"]["validation"] = {"selection": ["deta >= 1.3"]}
    output = project.run(TABLE_PATH, "--config", "unblind=true", "--keep-going", fails=True)
    assert "stays blind, since its validation region shows" in output
    assert not (project.results / "search").exists()
    assert "The analysis is blind" in project.run(TABLE_PATH, "-n", fails=True)

    project.config["selection"] = ["deta >= 1.3"]
    project.config["search"]["validation"] = {"selection": ["deta < 1.3"]}
    project.run("summary")
    assert "see results/search/history/validation" in (project.results / "summary.html").read_text()
    reason = "Swapped: it's a #test"
    run_cli(tmp_path, "unblind", TABLE_PATH, "--reason", reason, "--configfile", "my config.yaml")
    result = project.read_table("search_result").iloc[0]
    assert (result.blinding, result.unblinding_reason) == ("changed after unblinding", reason)
    assert "results/search/history/validation" in result.changes_after_unblinding


@pytest.mark.slow
def test_any_output_of_the_search_freezes_the_settings(tmp_path):
    project = create_small_project(tmp_path)
    project.config["search"]["validation"] = {"selection": ["deta >= 1.6"]}
    window_path = "results/search/search/windows/3500.npz"
    assert "check_controls" in project.run(window_path, "--config", "unblind=true")
    assert not project.count_planned_jobs(window_path)  # although it no longer has its gate
    project.config["search"]["centers"] = [3600]
    assert "CHANGED AFTER UNBLINDING: search.centers" in project.run(TABLE_PATH)

    generate_events(3)[["mjj", "deta"]].to_parquet(tmp_path / "data.parquet")
    assert "The analysis is blind" in project.run(TABLE_PATH, fails=True)
    assert "Unblinded, with the frozen" in project.run(TABLE_PATH, "--config", "unblind=true")


@pytest.mark.slow
def test_an_overlapping_validation_region_is_refused_before_training(tmp_path):
    project = create_blind_project(tmp_path, has_signal=True)
    project.config["search"]["validation"] = {"selection": ["deta > 1.2"]}
    output = project.run("validation", "--keep-going", fails=True)
    assert "not disjoint from the searched events" in output
    assert "score_window" not in list_started_rules(output)
