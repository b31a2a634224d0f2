"""A reader, a template and a test, each one class in one file, are used by the whole workflow."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.helpers import masses
from tests.helpers.workflow import create_search_project, create_table_project

TARGET = "max_sic_sidebands"
READER = """
import numpy as np

from kitchensink.io.readers import READERS, TableReader


@READERS.register
class NpzReader(TableReader):
    name = "npz"

    @classmethod
    def matches_file(cls, path, head):
        return path.suffix == ".npz"

    def read_frames(self, start, stop, size):
        import pandas as pd

        with np.load(self.path) as arrays:
            table = pd.DataFrame(dict(arrays)).iloc[start:stop]
        for first_row in range(0, len(table), size):
            yield table.iloc[first_row : first_row + size]
"""
# Equal to the built-in cwola template.
TEMPLATE = """
from kitchensink.templates import TEMPLATES, Template, TrainingProblem


@TEMPLATES.register
class PlainSidebandTemplate(Template):
    name = "sidebands"
    uses_sidebands = True

    def build_problem(self, events, rng):
        return TrainingProblem.from_events(events.sidebands, events.data, events.test)
"""


def create_project(directory):
    project = create_table_project(directory)
    project.config["weak"] |= {"templates": ["cwola"], "injections": [100]}
    return project


def create_extended_project(directory):
    """The same events as .npz files, and both plugins."""
    project = create_project(directory)
    tables = {
        "background": pd.read_parquet(directory / "background.parquet"),
        "first": pd.read_csv(directory / "first.csv"),
    }
    for name, table in tables.items():
        np.savez(directory / f"{name}.npz", **table)
        project.config["samples"][name]["files"] = f"{name}.npz"
    (directory / "npz reader.py").write_text(READER)
    (directory / "template.py").write_text(TEMPLATE)
    project.config["plugins"] = ["npz reader.py", "template.py"]
    project.config["weak"]["templates"] = ["cwola", "sidebands"]
    del project.config["weak"]["template_events"]  # its default exceeds the sample's size
    return project


@pytest.fixture(scope="module")
def finished_project(tmp_path_factory):
    project = create_extended_project(tmp_path_factory.mktemp("extended"))
    project.run(TARGET)
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    return finished_project.copy_to(tmp_path)


def test_plugins_give_the_results_of_their_built_in_equivalents(finished_project, tmp_path):
    built_in_project = create_project(tmp_path)
    built_in_project.run("results/toys/tables/runs.csv")
    assert (built_in_project.read_table("max_sic").max_sic > 2).all()
    for name in ("runs", "max_sic", "sigma_min", "regret"):
        expected = built_in_project.read_table(name).drop(columns="template")
        rows = finished_project.read_table(name).query("template == 'sidebands'")
        actual = rows.drop(columns="template").reset_index(drop=True)
        assert len(actual) > 0
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    assert (finished_project.results / f"figures/{TARGET}.pdf").read_bytes().startswith(b"%PDF")


def test_editing_a_template_reruns_only_its_training(project):
    (project.directory / "npz reader.py").write_text(f"{READER}# A comment is not an edit.\n")
    (project.directory / "template.py").write_text(f"{TEMPLATE}    label = 'Sidebands'\n")
    assert project.count_planned_jobs(TARGET) == {
        "train_ensembles": 1,
        "summarise_ensembles": 1,
        TARGET: 1,
    }


def test_editing_a_reader_reads_the_files_again(project):
    (project.directory / "npz reader.py").write_text(f"{READER}    remedy = 'Save it again.'\n")
    assert project.count_planned_jobs(TARGET)["select_dijets"] == 2


def test_editing_a_reader_invalidates_the_cached_probes(project):
    source = READER.replace("yield table", "yield table.drop(columns='c')")
    (project.directory / "npz reader.py").write_text(source)
    assert "feature_sets.mine needs 'c'" in project.run(TARGET, "-n", fails=True)


def test_an_incomplete_class_is_refused_before_any_job(project):
    (project.directory / "template.py").write_text(TEMPLATE.replace("build_problem", "build"))
    output = project.run(TARGET, fails=True)
    assert "template.py registers PlainSidebandTemplate, which lacks build_problem" in output
    assert "Traceback" not in output


HYPOTHESIS_TEST = """
from scipy.stats import binom, norm

from kitchensink.search.hypothesis_tests import HYPOTHESIS_TESTS, HypothesisTest, Outcome


@HYPOTHESIS_TESTS.register
class ParityTest(HypothesisTest):
    name = "parity"

    def run(self, data, hypothesis, settings):
        low, high = hypothesis.list_windows()[0].signal_region
        values = data.events.take(data.select_rows(low, high)).read_features(["a"])
        return Outcome(norm.isf(binom.sf((values > 0).sum() - 1, len(values), 0.5)))
"""


def test_plugin_adds_a_fourth_hypothesis_test(tmp_path):
    rng = np.random.default_rng(0)
    mass = masses.generate_smooth(rng, 20_000)
    table = pd.DataFrame({"mjj": mass, "a": rng.normal(0.6 * (abs(mass - 3500) < 200))})
    project = create_search_project(tmp_path, table, disabled_tests=["classifier"])
    (tmp_path / "parity.py").write_text(HYPOTHESIS_TEST)
    project.config["plugins"] = ["parity.py"]
    output = project.run("results/search/figures/search_pvalues.png")
    result, values = (
        project.read_table("search_result").iloc[0],
        table.query("3300 <= mjj < 3700").a,
    )
    expected = stats.binomtest((values > 0).sum(), len(values), alternative="greater").pvalue
    assert result.global_pvalue == pytest.approx(4 * expected, rel=1e-4, abs=0)
    assert project.read_table("search_excesses").test.tolist() == ["parity"]
    assert "Accepted excess at 3500 GeV" in output
