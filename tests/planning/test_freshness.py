"""A result is up to date or it is rebuilt, and a finished search is never lost."""

import hashlib
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.helpers.events import generate_table
from tests.helpers.workflow import Project, copy_events, create_search_project, list_started_rules

TARGET = "results/search/tables/search_result.csv"
ALL_RULES = {"select_dijets", "check_search", "score_window", "summarise_search"}


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    table = generate_table(np.random.default_rng(0), 4000)
    project = create_search_project(tmp_path_factory.mktemp("finished"), table)
    project.run("search", "results/search/provenance.json")
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    return finished_project.copy_to(tmp_path, ".snakemake")


def read_json(path):
    return json.loads(path.read_text())


def read_files(directory, pattern):
    return {path.name: path.read_bytes() for path in directory.glob(pattern)}


def test_nothing_reruns_without_a_change(project):
    assert not project.count_planned_jobs("search", "results/search/provenance.json")
    shutil.rmtree(project.results / "cache")
    assert not project.count_planned_jobs(TARGET)


def test_a_changed_file_is_read_again(project):
    generate_table(np.random.default_rng(1), 4000).to_parquet(
        path := project.directory / "data.parquet"
    )
    os.utime(path, (1e9, 1e9))
    assert set(list_started_rules(project.run("results/search/provenance.json"))) > ALL_RULES
    for name in ("provenance.json", "provenance/tables/search_result.csv.json"):
        ((file,),) = (entry["files"] for entry in read_json(project.results / name)["inputs"])
        assert file["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


def test_edit_with_equal_size_and_mtime_is_detected(project):
    assert not project.count_planned_jobs(TARGET)
    status = (path := project.directory / "data.parquet").stat()
    content = bytearray(path.read_bytes())
    content[1000] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert set(project.count_planned_jobs(TARGET)) == ALL_RULES


def test_change_propagates_through_deleted_files(project):
    for name in ("cache", "search", "provenance/cache", "provenance/search"):
        shutil.rmtree(project.results / name)
    project.config["search"]["members"] = 3  # not a param of the rule that writes the tables
    assert set(project.count_planned_jobs(TARGET)) == ALL_RULES


def test_result_is_stale_if_only_inputs_were_rebuilt(project):
    project.config["search"]["members"] = 3
    project.run("results/search/search/windows/3500.npz")
    for path in project.results.glob("tables/*"):
        path.touch()  # as a copy that keeps no file times can leave them
    shutil.rmtree(project.directory / ".snakemake")
    assert project.count_planned_jobs(TARGET) == {"summarise_search": 1}


def test_a_result_without_a_record_is_rebuilt(project):
    shutil.rmtree(project.results / "provenance")
    assert set(project.count_planned_jobs(TARGET)) == ALL_RULES


def test_corrupt_files_are_rebuilt_and_never_archived(project):
    expected = read_files(project.results, "tables/search_*")
    windows = project.results / "tables/search_windows.csv"
    windows.write_text(windows.read_text().splitlines()[0] + "\n")
    assert project.count_planned_jobs(TARGET) == {"summarise_search": 1}
    (shard,) = project.results.glob("cache/selected/data/*.parquet")
    with shard.open("r+b") as file:
        file.seek(shard.stat().st_size // 2)
        file.write(bytes(4096))
    os.utime(shard, (1e9, 1e9))
    probes = list(project.directory.glob(".snakemake/kitchensink/probes/*.json"))
    assert probes
    for probe in probes:
        probe.write_text("")
    (project.results / "provenance/search/checked.json.json").write_text("")
    (project.results / "provenance.json").write_text("")
    assert set(list_started_rules(project.run(TARGET))) == ALL_RULES
    assert read_files(project.results, "tables/search_*") == expected
    assert [path.name for path in project.results.glob("history/search/*")] == ["001"]


def test_a_new_label_is_no_new_result(project):
    project.config["search"]["mass_label"] = "$m$"
    project.run(TARGET)
    result = project.read_table("search_result").iloc[0]
    assert (result.mass_label, result.earlier_results) == ("$m$", 0)
    assert [path.name for path in project.results.glob("history/search/*")] == ["001"]


def test_another_seed_keeps_the_earlier_result(project):
    first = read_files(project.results, "*[ts]/search_*")
    assert len(first) == 18
    assert project.read_table("search_result").earlier_results.tolist() == [0]
    project.config["seed"] = 7
    project.run(TARGET)
    history = project.results / "history/search"
    assert read_files(history / "001", "search_*") == first
    assert read_files(history / "002", "search_*") == read_files(project.results, "tables/search_*")
    for entry, seed in (("001", 0), ("002", 7)):
        assert read_json(history / entry / "provenance.json")["seed"] == seed
        assert read_json(history / entry / "config.json")["seed"] == seed
    assert project.read_table("search_result").earlier_results.tolist() == [1]
    assert not (project.results / "provenance.json").exists()  # it had the other seed

    project.run(TARGET, "--force")
    assert project.read_table("search_result").earlier_results.tolist() == [1]
    assert sorted(path.name for path in history.iterdir()) == ["001", "002"]
    assert not list(history.glob("002/*.pdf"))  # the figures are still those of the first result


def test_a_failure_of_the_last_job_keeps_the_earlier_result(project):
    tables = read_files(project.results, "tables/search_*")
    (project.results / "search/.partial-00000000-result.npz").mkdir()  # the job cannot remove it
    assert "summarise_search" in project.run(TARGET, "--force", fails=True)
    assert not (project.directory / TARGET).exists()
    assert read_files(project.results, "history/search/001/*.csv") == tables
    record = read_json(project.results / "history/search/001/provenance.json")
    assert record["sha256"] == hashlib.sha256(tables["search_result.csv"]).hexdigest()


def test_the_cache_holds_only_the_current_shards(tmp_path):
    copy_events("wkk_3w", 111, tmp_path / "events.root")
    samples = {"s": {"role": "signal", "files": "events.root"}}
    project = Project(tmp_path, {"name": "a", "samples": samples})
    for shard_events in (200, 60):
        project.config["features"] = {"efp_degree": 1, "shard_events": shard_events}
        project.run("features")
        for stage in ("selected", "features"):
            entries = pd.read_parquet(project.results / "cache" / stage / "s").entry
            assert entries.tolist() == list(range(111))
    assert len(pd.read_parquet(project.results / "cache/unused/features/s")) == 111
