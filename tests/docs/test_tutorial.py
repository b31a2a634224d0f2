"""The tutorial's config and commands give the results that its text states."""

import re

import pandas as pd
import pytest

from tests.docs.snippets import ROOT, link_workflow, read_snippets, run_shell

TUTORIAL = ROOT / "docs/tutorial.md"


def test_the_first_two_commands_plan_a_search(tmp_path):
    link_workflow(tmp_path)
    commands = read_snippets(TUTORIAL, "sh")[1].strip()
    output = run_shell(f"{commands} --dry-run", tmp_path)
    assert f"  {commands.splitlines()[1]}\n" in output  # as `init` prints it
    assert "results/qcd_inclusive/tables/search_result.csv" in output


@pytest.mark.slow
def test_the_first_two_commands_find_no_excess_in_background(tmp_path):
    link_workflow(tmp_path)
    output = run_shell(read_snippets(TUTORIAL, "sh")[1], tmp_path)
    assert float(re.search(r"Global significance: (\S+) sigma", output)[1]) < 2


@pytest.mark.slow
def test_tutorial_gives_sigma_min_and_a_search_result(tmp_path, monkeypatch):
    link_workflow(tmp_path)
    (config,) = read_snippets(TUTORIAL, "yaml")
    (tmp_path / "tutorial.yaml").write_text(config)
    install_commands, _, study_command, search_command = read_snippets(TUTORIAL, "sh")
    assert install_commands.startswith("make install")  # the tests already run in that environment

    run_shell(study_command, tmp_path)
    table = pd.read_csv(tmp_path / "results/tutorial/tables/sigma_min.csv")
    assert set(table.sigma_min_bound) == {"exact"}
    sigma_min = table[table.target == 5].set_index("feature_set").sigma_min
    assert sigma_min.to_dict() == pytest.approx({"subjettiness": 0.5, "baseline": 0.6}, abs=0.1)
    assert sigma_min.subjettiness < sigma_min.baseline

    run_shell(search_command, tmp_path)
    assert "compute_features" not in max(tmp_path.glob(".snakemake/log/*")).read_text()
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec("".join(read_snippets(TUTORIAL, "python")), namespace)
    result = namespace["result"]
    assert result["center"] == 3500
    assert result["global_significance"] > 3
    assert result["global_pvalue"] < 0.00135

    output_paths = re.findall(r"`(results/tutorial/\S+)`", TUTORIAL.read_text())
    assert output_paths
    assert [path for path in output_paths if not (tmp_path / path).is_file()] == []
