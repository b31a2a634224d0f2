"""What a change of the config runs, and what it leaves alone."""

import os
import re
import sys

import numpy as np
import pandas as pd
import pytest

from tests.helpers.events import generate_table
from tests.helpers.workflow import (
    assert_same_tables,
    create_table_project,
    list_started_rules,
)

TARGET = "results/toys/tables/regret.csv"


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    project = create_table_project(tmp_path_factory.mktemp("finished"))
    project.run(TARGET)
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    return finished_project.copy_to(tmp_path)


def test_a_new_injection_runs_only_its_own_job(project):
    project.config["weak"]["injections"] = [0, 50, 100]
    assert project.count_planned_jobs(TARGET) == {"train_ensembles": 1, "summarise_ensembles": 1}


@pytest.mark.slow
def test_a_new_signal_runs_only_its_own_jobs(project):
    before = project.read_table("runs")
    project.config["samples"]["second"] = {"role": "signal", "files": "second.csv"}
    output = project.run(TARGET)
    assert "signal=first" not in output
    assert "sample=background" not in output
    after = project.read_table("runs")
    assert set(after.signal) == {"first", "second"}
    assert after[after.signal == "first"].equals(before)


@pytest.mark.slow
def test_grid_trials_do_not_change_regret(project):
    regret = project.read_table("regret")
    project.config["samples"]["second"] = {"role": "signal", "files": "second.csv"}
    project.config["feature_sets"]["narrow"] = {"columns": ["a"]}
    project.config["weak"] |= {"signals": ["first"], "feature_sets": ["mine"]}
    project.config["weak"]["grids"] = {
        "first": {"narrow": {"cwola": [100], "repeats": 3}},
        "second": {"mine": {"iad": [20, 60], "supervised": True}},
    }
    assert "signal=first, feature_set=mine" not in project.run(TARGET)
    assert project.read_table("regret").equals(regret)
    point = ["template", "signal", "feature_set", "injection"]
    assert project.read_table("runs").groupby(point).size().to_dict() == {
        ("iad", "first", "mine", 0): 2,
        ("iad", "first", "mine", 100): 2,
        ("cwola", "first", "narrow", 100): 3,
        ("iad", "second", "mine", 20): 2,
        ("iad", "second", "mine", 60): 2,
        ("supervised", "second", "mine", 0): 2,
    }
    sigma_min = project.read_table("sigma_min").query("target == 5 and signal == 'second'")
    weak, limit = (sigma_min[sigma_min.template == name].iloc[0] for name in ("iad", "supervised"))
    # With every signal event and only 26 of the 1500 background events, 5 sigma takes 29 events.
    assert limit.sigma_min_bound == "exact"
    assert 29 / np.sqrt(1500) < limit.sigma_min <= weak.sigma_min


def test_a_grid_replaces_the_injections_of_its_pair(project):
    project.config["weak"]["grids"] = {"first": {"mine": {"iad": [50, 100]}}}
    assert project.count_planned_jobs(TARGET) == {"train_ensembles": 1, "summarise_ensembles": 1}


def test_a_file_replaced_by_an_older_one_is_read_again(project):
    path = project.directory / "first.csv"
    generate_table(np.random.default_rng(5), 1000, signal=True).to_csv(path, index=False)
    os.utime(path, (1e9, 1e9))
    assert project.count_planned_jobs(TARGET)["train_ensembles"] == 2


def test_the_core_count_changes_no_number(finished_project, tmp_path):
    project = create_table_project(tmp_path)
    project.run(TARGET, "--set-threads", "train_ensembles=3", cores=3, python=sys.executable)
    assert_same_tables(project.read_tables(), finished_project.read_tables())


@pytest.mark.parametrize("options", [[], ["--max-jobs-per-timespan", "5/1s"]])
def test_only_a_users_own_rate_limit_applies(project, options):
    output = project.run(TARGET, "--force", "--verbose", *options)
    (free_slots,) = re.findall(r"Resources after job selection.*'_job_count': (\d+)", output)
    assert int(free_slots) == (5 if options else sys.maxsize)


@pytest.mark.slow
def test_too_few_events_stop_the_run_before_training(project):
    project.config["weak"]["template_events"] = 20_000
    assert project.count_planned_jobs(TARGET)["train_ensembles"] == 2
    logs = {path: path.read_text() for path in project.results.glob("logs/train/*/*/*/*.log")}
    output = project.run(TARGET, fails=True, cores=1)
    assert list_started_rules(output) == ["event_counts"]
    assert "for 23000 in all" in (project.results / "logs/event_counts.log").read_text()
    assert {path: path.read_text() for path in logs} == logs != {}
    assert "Traceback" not in output


def test_sizes_beyond_all_rows_are_refused_before_any_job(project):
    del project.config["weak"]["template_events"]
    output = project.run(TARGET, fails=True)
    assert "have 25000 events in all" in output
    assert list_started_rules(output) == []


@pytest.mark.slow
def test_sidebands_need_no_template_events(project):
    project.config["weak"]["templates"] = ["iad", "cwola"]
    project.run(TARGET)
    expected = project.read_table("runs").query("template == 'cwola'").reset_index(drop=True)
    project.config["weak"]["templates"] = ["cwola"]
    del project.config["weak"]["template_events"]
    assert "train_ensembles" not in list_started_rules(project.run(TARGET))
    assert project.read_table("runs").equals(expected)
    assert project.read_table("event_counts").set_index("set").events["template"] == 0


def test_the_same_events_in_two_files_are_refused(project):
    table = pd.read_parquet(project.directory / "background.parquet")
    copied = table[table.mjj.between(3300, 3700)].head(3)
    copied[["c", "b", "a", "mjj"]].astype("float32").to_hdf(project.directory / "more.h5", key="t")
    more = {"role": "extra_background", "files": "more.h5"}
    project.config["samples"] = project.config["samples"] | {"more": more}
    output = project.run(TARGET, fails=True)
    assert "3 events are given twice" in output
    assert f"entry {copied.index[0]} of background.parquet equals entry 0 of more.h5" in output


def test_new_signal_does_not_mask_other_changes(project):
    project.config["samples"]["second"] = {"role": "signal", "files": "second.csv"}
    project.config["weak"]["members"] = 4
    assert project.count_planned_jobs(TARGET)["train_ensembles"] == 4
