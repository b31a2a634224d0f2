"""The `kitchensink` command."""

import importlib.metadata
import re

import pytest

from kitchensink.cli.main import HELP, resolve_shipped_path
from tests.cli.helpers import run_cli
from tests.helpers.events import ROOT


def test_the_version_is_the_packages(tmp_path):
    expected = f"kitchensink {importlib.metadata.version('kitchensink')}\n"
    assert run_cli(tmp_path, "--version").stdout == expected


def test_an_option_with_an_equals_sign_finds_a_shipped_config(tmp_path):
    process = run_cli(tmp_path, "-n", "--configfile=config/black_box.yaml", "--config", "name=1.10")
    assert "results/1.10/report.html" in process.stdout, process.stderr


def test_user_path_takes_precedence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        resolve_shipped_path("--profile=profiles/slurm", ROOT) == f"--profile={ROOT}/profiles/slurm"
    )
    (tmp_path / "profiles/slurm").mkdir(parents=True)
    assert resolve_shipped_path("--profile=profiles/slurm", ROOT) == "--profile=profiles/slurm"


@pytest.mark.parametrize("case", ["loop", "bomb"])
def test_aliases_of_sections_are_refused_before_snakemake_expands_them(tmp_path, case):
    lines = [
        f"a{i}: &a{i} {{" + ", ".join(f"k{k}: *a{i - 1}" for k in range(9)) + "}"
        for i in range(1, 12)
    ]
    text = "a: &a {b: *a}" if case == "loop" else "\n".join(["a0: &a0 {}", *lines])
    (tmp_path / "my.yaml").write_text(text)
    process = run_cli(tmp_path, "-n", "--configfile", "my.yaml")
    assert process.returncode == 1
    assert process.stderr.startswith("Error: my.yaml, line")
    assert "limit" in process.stderr


def test_help_fits_24_lines_of_80_columns(tmp_path):
    lines = run_cli(tmp_path, "--help").stdout.splitlines()
    assert 10 < len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert "--rerun-triggers" in run_cli(tmp_path, "--help-snakemake").stdout


def test_help_names_the_documented_targets():
    table = (ROOT / "docs/running.md").read_text().split("| Target | Builds |")[1].split("\n\n")[0]
    targets = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    assert "search" in targets
    assert [target for target in targets if not re.search(rf"\b{target}\b", HELP)] == []


@pytest.mark.parametrize("arguments", [["--corse", "2"], ["--config", "seed"]])
def test_an_invalid_option_gives_one_line(tmp_path, arguments):
    process = run_cli(tmp_path, *arguments)
    assert process.returncode != 0
    (line,) = process.stderr.splitlines()
    assert line.startswith("Error: ")
