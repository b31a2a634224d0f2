"""A forked job behaves as one in a new interpreter does."""

import subprocess
import sys

import pytest

CLIENT = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
from kitchensink.runtime.job_server import start_job_server

with start_job_server() as server, ThreadPoolExecutor(int(sys.argv[1])) as pool:
    os.chdir("jobs")
    environment = os.environ | {"JOB_VARIABLE": "value"}
    exit_codes = list(pool.map(lambda path: server.run_script(path, environment), sys.argv[2:]))
print(exit_codes)
"""


def run_scripts(directory, sources, thread_count=1):
    (directory / "jobs").mkdir()
    names = [f"job {index}.py" for index in range(len(sources))]
    for name, source in zip(names, sources, strict=True):
        (directory / "jobs" / name).write_text(source)
    command = [sys.executable, "-c", CLIENT, str(thread_count), *names]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=60)
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines(), process.stderr


@pytest.mark.parametrize(
    ("source", "exit_code", "message"),
    [
        ("raise SystemExit(3)", 3, ""),
        ("raise SystemExit('the cause')", 1, "the cause"),
        ("1 / 0", 1, "ZeroDivisionError"),
        ("import missing_module", 1, "ModuleNotFoundError"),
        ("def (", 1, "SyntaxError"),
        ("import signal; signal.raise_signal(signal.SIGINT)", 1, "KeyboardInterrupt"),
        ("import signal; signal.raise_signal(signal.SIGKILL)", -9, ""),
    ],
)
def test_a_failure_affects_only_its_job(tmp_path, source, exit_code, message):
    lines, errors = run_scripts(tmp_path, [source, "print('next')"])
    assert lines == ["next", f"[{exit_code}, 0]"]
    assert message in errors


def test_modules_are_imported_once_and_jobs_share_no_state(tmp_path):
    (tmp_path / "shared_module.py").write_text("print('imported', flush=True)\nvalues = []")
    source = "import shared_module\nshared_module.values.append(1)\nprint(shared_module.values)"
    assert run_scripts(tmp_path, [source] * 2)[0] == ["imported", "[1]", "[1]", "[0, 0]"]


def test_a_job_has_its_directory_environment_and_random_state(tmp_path):
    source = """import atexit, os, numpy.random
atexit.register(print, numpy.random.random())
print(os.path.basename(os.getcwd()), os.environ["JOB_VARIABLE"], __name__)"""
    lines, _ = run_scripts(tmp_path, [source] * 2)
    assert lines[0] == lines[2] == "jobs value __main__"
    assert lines[1] != lines[3]


def test_jobs_run_concurrently(tmp_path):
    source = """import os, time
open("{}", "w").close()
while not os.path.exists("{}"):
    time.sleep(0.01)"""
    sources = [source.format("a", "b"), source.format("b", "a")]
    assert run_scripts(tmp_path, sources, thread_count=2)[0] == ["[0, 0]"]
