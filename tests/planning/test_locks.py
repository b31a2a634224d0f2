"""A run recovers the locks of a killed run, and leaves all others alone."""

import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

from tests.helpers.events import generate_table
from tests.helpers.workflow import create_search_project, wait_until

OTHER_WORKFLOW = """
rule wait:
    output: "other.txt"
    shell: "touch started; while [ ! -e stop ]; do sleep 0.1; done; touch {output}"
"""


@pytest.fixture
def project(tmp_path):
    return create_search_project(tmp_path, generate_table(np.random.default_rng(0), 3000))


def list_locks(project):
    return sorted(project.directory.glob(".snakemake/locks/*.lock"))


def test_lock_of_another_workflow_is_not_released(project):
    (project.directory / "other.smk").write_text(OTHER_WORKFLOW)
    command = [sys.executable, "-m", "snakemake", "--snakefile", "other.smk", "--cores", "1"]
    with subprocess.Popen(command, cwd=project.directory, stderr=subprocess.DEVNULL):
        try:
            wait_until((project.directory / "started").exists)
            locks = list_locks(project)
            assert locks
            for arguments in (["-n"], ["features"]):
                project.run(*arguments)
                assert list_locks(project) == locks
        finally:
            (project.directory / "stop").touch()


@pytest.mark.slow
def test_lock_blocks_only_while_its_process_runs(project):
    with project.start("features") as process:
        wait_until(lambda: [p for p in list_locks(project) if "output" in p.name and p.read_text()])
        os.killpg(process.pid, signal.SIGSTOP)
        try:
            assert "cannot be locked" in project.run("features", fails=True)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert list_locks(project)
    # A live run on another host looks the same if that host's flock is local to it.
    (owner_path,) = project.directory.glob(".snakemake/kitchensink/lock_owners/*")
    assert owner_path.read_text() == socket.gethostname()
    owner_path.write_text("another-login-node")
    assert "cannot be locked" in project.run("features", fails=True)
    owner_path.write_text(socket.gethostname())
    assert "cannot be locked" not in project.run("features", "-n")
    project.run("features")
    assert list_locks(project) == []
