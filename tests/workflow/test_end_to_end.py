"""One tiny run of everything, from ROOT files to the report."""

import base64
import hashlib
import json
import re
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from kitchensink.features import dijet_features
from tests.helpers.events import ROOT
from tests.helpers.fork_server import get_forking_python
from tests.helpers.workflow import LABEL, Project, create_particle_project, list_started_rules


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = create_particle_project(tmp_path_factory.mktemp("a directory's name"))
    project.run(python=get_forking_python(preloads_package=False))  # tests each script's imports
    return project


def test_second_run_executes_no_job(project):
    assert "Nothing to be done" in project.run(python=sys.executable)  # with another hash seed


def test_figures_tables_and_report(project):
    figures = {path.name for path in (project.results / "figures").iterdir()}
    for name in ("max_sic_iad", "sigma_min", "auc", "r2", "search_spectra"):
        assert {f"{name}.pdf", f"{name}.png"} <= figures
    row = r"\_50\% \& \$5 \textless{}/script\textgreater{}\textless{}b\textgreater{} & =6+6 &"
    assert row in (project.results / "tables/signals.tex").read_text()
    report = (project.results / "report.html").read_text()
    assert all(name in report for name in ("regret.csv", "pvalues.csv", "provenance.json"))


def test_a_label_stays_text_in_the_report(project):
    report = (project.results / "report.html").read_text()
    script = re.search(r'<script id="results">\s*var results = (.*?);?\s*</script>', report, re.S)
    figure = json.loads(script[1])["results/tiny/figures/max_sic_iad.png"]
    assert LABEL in figure["job_properties"]["params"]
    assert "</script><b>" not in report


def test_the_report_holds_the_summary_and_links_to_it(project):
    report = (project.results / "report.html").read_text()
    summary = (project.results / "summary.html").read_bytes()
    assert re.search(r'var workflow_desc = .*href=\\?"summary\.html', report)
    assert base64.b64encode(summary).decode() in report
    titles = re.findall("<h2>(.*?)</h2>", summary.decode())
    assert titles == ["Data", "Checks", "Result", "Dijet study", "Semi-supervised study"]


def test_dilepton_tables_name_their_mode_and_luminosity(project):
    def read_luminosities(name):
        return project.read_table(name).groupby("mode").luminosity.max().fillna(0).to_dict()

    expected = read_luminosities("pvalues")
    assert read_luminosities("power") == {"pseudo_experiment": expected["pseudo_experiment"]}
    assert read_luminosities("null_distributions") == {"weighted": 150, "recorded": 0}
    assert project.read_table("dilepton_samples").luminosity.dropna().tolist() == [150]


def test_every_job_writes_its_log(project):
    logs = list(project.results.glob("logs/**/*.log"))
    assert len(logs) > 50
    assert [log for log in logs if "Finished in" not in log.read_text()] == []


def test_every_result_has_its_provenance(project):
    summary = json.loads((project.results / "provenance.json").read_text())
    for path in [*project.results.glob("tables/*"), *project.results.glob("figures/*")]:
        record_path = project.results / "provenance" / path.parent.name / f"{path.name}.json"
        record = json.loads(record_path.read_text())
        assert record["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
        assert (record["config"], record["versions"]) == (summary["config"], summary["versions"])
        assert record["inputs"]
        assert all(entry in summary["inputs"] for entry in record["inputs"])


def test_a_result_on_recorded_dileptons_is_archived(project):
    assert set(project.read_table("pvalues").earlier_results) == {0}
    archived = project.results / "history/dilepton/001/pvalues.csv"
    assert archived.read_bytes() == (project.results / "tables/pvalues.csv").read_bytes()


def test_a_copy_without_snakemakes_directory_is_up_to_date(project, tmp_path):
    copy = project.copy_to(tmp_path, ".snakemake")
    (copy.results / "report.html").unlink()
    assert list_started_rules(copy.run()) == ["html_report", "all"]
    assert "results/tiny/tables/regret.csv" in (copy.results / "report.html").read_text()


def test_an_injected_signal_is_learnt(project):
    sic = project.read_table("max_sic").set_index(["template", "injection"]).max_sic
    for template in ("iad", "cwola", "interpolated"):
        assert sic[template, 130] > 2.5 > sic[template, 0]
    assert sic["supervised", 0] > 3
    families = set(project.read_table("families").family)
    assert families == {"supervised", "weakly supervised", "semi-supervised"}


def test_only_a_learnt_signal_has_a_capped_sic(project):
    table = project.read_table("max_sic").set_index(["template", "injection"])
    assert table.max_sic_capped["supervised", 0]
    assert not table.max_sic_capped["iad", 0]


def test_the_search_names_the_signal_events(project):
    assert project.read_table("search_result").global_pvalue[0] < 0.01
    assert (
        project.read_table("search_events").file.head(20).str.endswith("signal.root").mean() > 0.8
    )


def test_an_unlabelled_sample_is_tested(project):
    pvalues = project.read_table("pvalues").query("detector == 'global'")
    assert set(pvalues["mode"]) == {"weighted", "pseudo_experiment", "recorded"}
    assert pvalues.query("mode == 'recorded'").pvalue.tolist() == [0.01]


def test_the_cache_opens_in_pandas_and_equals_the_library(project):
    cached = pd.read_parquet(project.results / "cache/features/g_kk.4t")
    direct = dijet_features(project.directory / cached.file[0], degree=4)
    np.testing.assert_allclose(cached[direct.columns], direct, rtol=1e-6)


def test_inputs_are_recorded(project):
    record = (project.results / "provenance.json").read_text()
    assert hashlib.sha256((project.directory / "sm.parquet").read_bytes()).hexdigest() in record
    assert json.loads(record)["versions"]["numpy"] == np.__version__


@pytest.mark.parametrize(
    ("file", "addition", "rerun_rules", "unaffected_rules"),
    [
        ("features/nsubjettiness.py", "# a comment", set(), {"compute_features", "sigma_min"}),
        ("plots/style.py", "x = 1", {"sigma_min", "auc"}, {"train_ensembles", "tune_detector"}),
        (
            "features/nsubjettiness.py",
            "ACCURACY = 1e-3",
            {"compute_features", "train_ensembles", "score_window", "sigma_min"},
            {"select_dijets", "test_scores"},
        ),
        (
            "weak/gbdt/splitting.py",
            "x = 1",
            {"train_ensembles", "score_window"},
            {"compute_features"},
        ),
    ],
)
def test_edited_code_reruns_only_what_uses_it(
    project, tmp_path, file, addition, rerun_rules, unaffected_rules
):
    for directory in ("src", "scripts", "rules", "config", "envs", "profiles", "report"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    with (tmp_path / "src/kitchensink" / file).open("a") as source:
        source.write(addition + "\n")
    planned = set(Project(project.directory, project.config, tmp_path).count_planned_jobs())
    assert rerun_rules <= planned
    assert not unaffected_rules & planned


@pytest.mark.parametrize(
    ("section", "key", "value", "first"),
    [
        ("jets", "trigger_pt", 1300, "select_dijets"),
        ("features", "efp_beta", 2, "compute_features"),
        ("weak", "members", 4, "train_ensembles"),
        ("search", "non_closure", 0.2, "summarise_search"),
        ("dilepton", "luminosity", 100, "dilepton_training_set"),
    ],
)
def test_a_changed_setting_reruns_its_stage(project, section, key, value, first):
    config = project.config | {section: project.config.get(section, {}) | {key: value}}
    planned = Project(project.directory, config).count_planned_jobs()
    assert first in planned
    assert ("select_dijets" in planned) == (section == "jets")
