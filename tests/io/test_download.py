"""Downloads and archive extraction, against a local mock of Zenodo."""

import hashlib
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from kitchensink import __version__
from kitchensink.errors import InputError
from kitchensink.io.download import fetch_file, unpack_member
from tests.helpers.events import create_lhco_frame, read_demo_particles
from tests.helpers.workflow import Project, wait_until
from tests.helpers.zenodo import create_archive, start_server

CONTENT = np.random.default_rng(0).bytes(3 << 20)
ENTRY = {"record": 1, "md5": hashlib.md5(CONTENT).hexdigest()}


@pytest.fixture
def server(monkeypatch):
    with start_server(monkeypatch) as server:
        yield server


@pytest.mark.parametrize("supports_range", [True, False])
def test_an_aborted_transfer_is_resumed(server, tmp_path, supports_range):
    server.responses["/records/1/files/a.h5"] = [CONTENT[: 1 << 20], CONTENT]
    server.supports_range = supports_range
    fetch_file(server.url, "a.h5", ENTRY, tmp_path / "a.h5")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert [headers["Range"] for _, headers in server.requests] == [None, "bytes=1048576-"]


def test_retry_after_is_respected(server, tmp_path):
    server.responses["/records/1/files/a.h5"] = [(429, {"Retry-After": 2}), (503, {}), CONTENT]
    fetch_file(server.url, "a.h5", ENTRY, tmp_path / "a.h5")
    times, headers = zip(*server.requests, strict=True)
    assert times[1] - times[0] >= 2
    assert [header["User-Agent"] for header in headers] == [f"kitchensink/{__version__}"] * 3


def test_a_killed_download_is_resumed_and_leaves_no_other_file(server, tmp_path):
    server.responses["/records/1/files/a.h5"] = [CONTENT[: 1 << 20], CONTENT]
    server.may_close.clear()
    arguments = server.url, "a.h5", ENTRY, str(tmp_path / "a.h5")
    code = f"from kitchensink.io.download import fetch_file; fetch_file(*{arguments})"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        wait_until(lambda: sum(path.stat().st_size for path in tmp_path.iterdir()) > 500_000)
        process.kill()
    assert not (tmp_path / "a.h5").exists()
    fetch_file(*arguments)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert int(server.requests[-1][1]["Range"][6:-1]) > 500_000


def test_corrupt_bytes_of_an_earlier_attempt_are_replaced(server, tmp_path):
    server.responses["/records/1/files/a.h5"] = [CONTENT]
    (tmp_path / ".a.h5.partial").write_bytes(b"corrupt")
    fetch_file(server.url, "a.h5", ENTRY, tmp_path / "a.h5")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]


def test_a_black_box_is_planned_with_its_master_key(tmp_path):
    box = "events_LHCO2020_BlackBox3"
    sample = {"role": "signal", "public": f"{box}.h5", "labels": f"{box}.masterkey"}
    project = Project(tmp_path, {"name": "a", "samples": {"box": sample}})
    assert project.count_planned_jobs("download")["fetch_public_file"] == 2


@pytest.mark.parametrize(("responses", "cause"), [([b"other"], "MD5 hash"), ([], "404")])
def test_a_failed_download_leaves_no_file(server, tmp_path, monkeypatch, responses, cause):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    server.responses["/records/1/files/a.h5"] = responses
    with pytest.raises(InputError, match=f"a.h5: could not be fetched .*{cause}.*local_copies"):
        fetch_file(server.url, "a.h5", ENTRY, tmp_path / "a.h5")
    assert list(tmp_path.iterdir()) == []


def test_only_the_needed_member_is_unpacked(tmp_path):
    members = {"../out.txt": b"x", "link/events.h5": "../a.tar.gz", "sample/events.h5": CONTENT}
    (tmp_path / "a.tar.gz").write_bytes(content := create_archive(members))
    unpack_member(tmp_path / "a.tar.gz", "events.h5", tmp_path / "in/events.h5")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.tar.gz", "events.h5", "in"]
    assert (tmp_path / "in/events.h5").read_bytes() == CONTENT
    (tmp_path / "a.tar.gz").write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match="Download it again"):
        unpack_member(tmp_path / "a.tar.gz", "events.h5", tmp_path / "cut/events.h5")
    assert list((tmp_path / "cut").iterdir()) == []


def test_the_workflow_fetches_with_the_records_checksum(server, tmp_path):
    name = "bkg_pythia_sanitised_features.h5"
    record = {"files": [{"key": name, "checksum": f"md5:{ENTRY['md5']}"}]}
    server.responses["/api/records/5126747"] = [json.dumps(record).encode()]
    server.responses[f"/records/5126747/files/{name}"] = [CONTENT]
    sample = {"role": "background", "public": name, "gen_xsec": "per_event"}
    config = {"name": "a", "downloads": {"url": server.url}, "dilepton": {"samples": {"b": sample}}}
    Project(tmp_path, config).run("download")
    assert (tmp_path / "results/downloads" / name).read_bytes() == CONTENT


def test_a_local_archive_is_used_without_a_network(server, tmp_path):
    frame = (
        create_lhco_frame(read_demo_particles("x_yy_4q", 0, 9)).rename(columns=str).assign(signal=1)
    )
    frame.to_hdf(tmp_path / "events.h5", key="Particles", format="table")
    (tmp_path / "mine").mkdir()
    content = create_archive({"XtoYYprime/events.h5": (tmp_path / "events.h5").read_bytes()})
    (tmp_path / "mine/XtoYYprime.tar.gz").write_bytes(content)
    config = {
        "name": "a",
        "downloads": {"url": server.url, "local_copies": "mine"},
        "features": {"efp_degree": 2, "shard_events": 30_000},
        "samples": {"s": {"role": "signal", "public": "XtoYYprime.tar.gz"}},
    }
    Project(tmp_path, config).run("features")
    assert pd.read_parquet(tmp_path / "results/a/cache/features/s").entry.tolist() == [*range(9)]
    assert (tmp_path / "mine/XtoYYprime.tar.gz").read_bytes() == content
