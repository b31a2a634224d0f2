"""Job keys, file stamps and the history of results."""

import errno
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from kitchensink._utils.atomic import write_text
from kitchensink.errors import InputError
from kitchensink.planning.inputs.probes import get_file_stamp
from kitchensink.runtime.history import archive_job_results, archive_results
from kitchensink.runtime.provenance import ProvenanceStore, UntrackedParam, compute_job_key
from kitchensink.runtime.storage_errors import explain_storage_errors

STORE = ProvenanceStore.from_name("run")


class Params(list):
    def get(self, name):
        return None


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_fake_job(contents, *inputs):
    """Write `contents` by path under the run's directory, with the records that a job writes."""
    outputs = {f"results/run/{name}": text for name, text in contents.items()}
    job = SimpleNamespace(
        rule="rule",
        wildcards={},
        params=Params([contents]),
        input=[f"results/run/{name}" for name in inputs],
        output=list(outputs),
        config={"seed": 0},
    )
    STORE.invalidate_outputs(outputs)
    record = STORE.build_job_record(job)
    for path, text in outputs.items():
        write_text(path, text)
    STORE.write_records(job, record)
    archive_job_results(STORE, job.output)


def read_entry(name):
    entry = STORE.directory / "history" / name
    paths = [path for path in entry.rglob("*.*") if path.stem not in ("config", "provenance")]
    return {str(path.relative_to(entry)): path.read_text() for path in paths}


def test_a_param_that_is_not_json_is_an_error():
    def compute_key(param):
        return compute_job_key("fit", SimpleNamespace(wildcards={}, params=[[param]]), {})

    assert compute_key(UntrackedParam(path="a")) == compute_key(UntrackedParam(path="b"))
    with pytest.raises(TypeError, match="rule fit holds a set"):
        compute_key({1, 2})


@pytest.mark.parametrize("size", [100, 3 << 20])
def test_stamp_depends_only_on_content(size):
    (path := Path("labels.txt")).write_bytes(b"0" * size)
    before = get_file_stamp("labels.txt")
    os.utime(path, (1e9, 1e9))
    assert get_file_stamp("labels.txt") == before
    path.write_bytes(b"0" * (size // 2) + b"1" + b"0" * (size // 2 - 1))
    os.utime(path, (1e9, 1e9))
    assert get_file_stamp("labels.txt") != before


def test_limits_and_reach_are_kept_with_their_workspaces_and_figures():
    run_fake_job({"tables/limits.csv": "observed\n1\n", "limits/workspaces/a.json": "first"})
    run_fake_job({"figures/upper_limits.pdf": "figure"}, "tables/limits.csv")
    run_fake_job({"limits/hepdata.zip": "submission"}, "tables/limits.csv")
    run_fake_job({"tables/reach.csv": "events\n5\n"})
    archive_results(STORE)  # as at the start of the next run
    run_fake_job({"tables/limits.csv": "observed\n2\n", "limits/workspaces/a.json": "second"})
    run_fake_job({"tables/reach.csv": "events\n6\n"})
    assert read_entry("limits/001") == {
        "limits.csv": "observed\n1\n",
        "workspaces/a.json": "first",
        "upper_limits.pdf": "figure",
        "hepdata.zip": "submission",
    }
    assert read_entry("limits/002") == {
        "limits.csv": "observed\n2\n",
        "workspaces/a.json": "second",
    }
    assert [read_entry(f"reach/00{number}") for number in (1, 2)] == [
        {"reach.csv": "events\n5\n"},
        {"reach.csv": "events\n6\n"},
    ]


def test_only_an_intact_output_is_left_for_a_job_to_update():
    run_fake_job({"cache/intact": "a", "cache/corrupt": "a"})
    write_text("results/run/cache/corrupt", "b")
    STORE.invalidate_outputs(["results/run/cache/intact", "results/run/cache/corrupt"])
    assert [path.name for path in Path("results/run/cache").iterdir()] == ["intact"]


def test_a_read_only_directory_is_named_and_other_errors_propagate():
    with (
        pytest.raises(InputError, match=r"/results: Read-only.*writable"),
        explain_storage_errors(),
    ):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), "results")
    with pytest.raises(FileNotFoundError), explain_storage_errors():
        Path("missing").read_text()
