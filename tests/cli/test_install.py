"""Installing as users do, and running the `kitchensink` command in a directory of its own."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.helpers.events import ROOT

PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


def run_command(*command, directory, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        command,
        cwd=directory,
        env=environment | variables,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def test_the_python_versions_agree():
    assert "{}.{}".format(*sys.version_info) == PYTHON_VERSION
    assert f'requires-python = ">={PYTHON_VERSION},' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("uv_script", "remedy"),
    [
        (None, "Install uv"),
        ("exit 1", f"Install Python {PYTHON_VERSION}"),
        ('[ "$1" = venv ] && mkdir .venv', "Install a C compiler"),
    ],
)
def test_make_error_names_the_missing_dependency(tmp_path, uv_script, remedy):
    for name in ("Makefile", ".python-version", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "envs", tmp_path / "envs")
    (programs := tmp_path / "bin").mkdir()
    for name in ("cat", "touch", "mkdir"):
        (programs / name).symlink_to(shutil.which(name))
    if uv_script:
        (programs / "uv").write_text(f"#!/bin/sh\n{uv_script}\n")
        (programs / "uv").chmod(0o755)
    process = run_command(shutil.which("make"), "install", directory=tmp_path, PATH=str(programs))
    assert process.returncode != 0
    assert [
        line.startswith(remedy) for line in process.stdout.splitlines() if "Install" in line
    ] == [True]


@pytest.mark.slow
def test_pip_on_a_later_python_states_the_reason(tmp_path):
    if run_command("uv", "venv", "--seed", "--python", "3.15", directory=tmp_path).returncode:
        pytest.skip("Python 3.15 is not available")
    process = run_command(tmp_path / ".venv/bin/pip", "install", ROOT, directory=tmp_path)
    assert process.returncode != 0
    assert "TensorFlow, fastjet and h5py have no build" in process.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["git", "wheel"])
def test_an_installation_makes_the_demos_regret_table(tmp_path, source):
    def run(*command, directory=tmp_path):
        process = run_command(*command, directory=directory)
        assert process.returncode == 0, process.stdout[-3000:]
        return process.stdout

    package = f"git+file://{ROOT}"
    if source == "wheel":
        run("uv", "build", "--wheel", "--python", sys.executable, "--out-dir", "dist", ROOT)
        (package,) = tmp_path.glob("dist/*.whl")
    run("uv", "venv", "--python", PYTHON_VERSION, "venv")
    run("uv", "pip", "install", "--compile-bytecode", "--python", "venv/bin/python", package)
    (empty := tmp_path / "empty").mkdir()
    command = [tmp_path / "venv/bin/kitchensink", "--cores", "2"]
    assert "fetch_public" in run(*command, "-n", "--configfile", "config/black_box.yaml")
    run(*command, "results/demo/tables/regret.csv", directory=empty)
    regret = pd.read_csv(empty / "results/demo/tables/regret.csv").query("target == 5")
    sigma_min = regret[regret.template == "iad"].set_index("feature_set").avg_sigma_min
    assert sigma_min["combined"] < sigma_min["baseline"]
