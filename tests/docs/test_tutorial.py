"""The tutorial's config and commands give the results that its text states."""

import re
import zipfile

import pandas as pd
import pytest

from tests.docs.snippets import ROOT, link_workflow, read_snippets, run_shell

TUTORIAL = ROOT / "docs/tutorial.md"


def write_config(directory):
    """Follow the first step, and return the commands of the others."""
    link_workflow(directory)
    install_commands, init_command, *commands = read_snippets(TUTORIAL, "sh")
    assert install_commands.startswith("make install")  # the tests already run in that environment
    run_shell(init_command, directory)
    path = directory / "tutorial.yaml"
    *lines, last_line = path.read_text().splitlines()
    assert last_line.startswith("limits:")
    path.write_text("\n".join([*lines, *read_snippets(TUTORIAL, "yaml")]))
    return commands


def list_promised_paths():
    text = TUTORIAL.read_text()
    paths = re.findall(r"`(results/tutorial/\S+\.\w+)`", text)
    for figures, tables in re.findall(r"(?m)^\|[^|]*\|([^|]*)\|([^|]*)\|$", text):
        paths += [f"results/tutorial/figures/{n}.pdf" for n in re.findall(r"`(\w+)`", figures)]
        paths += [f"results/tutorial/tables/{n}.csv" for n in re.findall(r"`(\w+)`", tables)]
    assert len(paths) > 20
    return paths


def test_unblinding_plans_every_file_that_the_tutorial_names(tmp_path):
    unblind_command = write_config(tmp_path)[2].strip()
    output = run_shell(f"{unblind_command} --dry-run", tmp_path)
    assert [path for path in list_promised_paths() if path not in output] == []


@pytest.mark.slow
def test_the_tutorial_finds_and_describes_the_hidden_signal(tmp_path, monkeypatch):
    blind_command, review_command, unblind_command, hepdata_command = write_config(tmp_path)
    monkeypatch.chdir(tmp_path)
    run_shell(blind_command, tmp_path)
    assert "3 passed, 0 failed, 2 skipped" in run_shell(review_command, tmp_path)
    assert not list(tmp_path.glob("results/tutorial/**/search*"))
    assert "7 passed, 0 failed, 0 skipped" in run_shell(unblind_command, tmp_path)
    run_shell(hepdata_command, tmp_path)
    assert [path for path in list_promised_paths() if not (tmp_path / path).is_file()] == []

    namespace = {}
    exec("".join(read_snippets(TUTORIAL, "python")), namespace)
    result = namespace["result"]
    assert result.global_significance > 5
    assert result.excesses.mass[0] == pytest.approx(3500, rel=0.02)
    masses = result.properties.query("quantity == 'mass'")
    assert (abs(masses.value - [100, 500]) < masses.error.mul(2).clip(lower=[5, 25])).all()

    particles = pd.read_csv("results/tutorial/tables/search_particles.csv")
    assert particles.drop_duplicates("rank").file.str.contains("hidden_signal").sum() >= 4
    cross_section = pd.read_csv("results/tutorial/tables/search_cross_sections.csv").iloc[0]
    assert abs(cross_section.accepted_pb - 200 / 16_000) < 2 * cross_section.accepted_pb_error
    with zipfile.ZipFile("results/tutorial/limits/hepdata.zip") as archive:
        names = " ".join(archive.namelist())
    assert all(name in names for name in ("cut_flow", "p-value_scan", "spectrum", "gaussian"))
