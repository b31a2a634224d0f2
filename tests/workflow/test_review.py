"""The target `review`: what it shows while blind, and what it adds after unblinding."""

import zipfile

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.helpers import spectra
from tests.helpers.workflow import create_search_project
from tests.workflow.test_blinding import create_blind_project, generate_events, read_visible_outputs

QUICK_REVIEW = {"masses": [3500], "experiments": 2, "seeds": 3}
BROKEN_TEST = """
from kitchensink.search.hypothesis_tests import HYPOTHESIS_TESTS, HypothesisTest, Outcome


@HYPOTHESIS_TESTS.register
class FlatSidebandTest(HypothesisTest):
    name = "flat_sideband"

    def run(self, data, hypothesis, settings):
        center, width = hypothesis.center, hypothesis.width
        count = len(data.select_rows(center - width / 2, center + width / 2))
        expected = len(data.select_rows(center + width / 2, center + 3 * width / 2))
        return Outcome((count - expected) / expected**0.5)
"""


def read_statuses(project):
    return project.read_table("review").set_index("check").status.to_dict()


@pytest.mark.slow
@pytest.mark.parametrize("has_simulation", [True, False])
def test_a_blind_review_does_not_depend_on_the_searched_masses(tmp_path, has_simulation):
    """With a simulation, it does not depend on the searched features either."""
    outputs = []
    for has_signal in (False, True):
        project = create_blind_project(tmp_path / str(has_signal), has_signal and has_simulation)
        if has_simulation:
            generate_events(2).to_parquet(project.directory / "simulation.parquet")
            project.config["samples"]["mc"] = {"role": "background", "files": "simulation.parquet"}
        elif has_signal:
            data = generate_events(0)
            peak = np.random.default_rng(0).normal(3500, 140, len(data))
            data["mjj"] = data.mjj.mask(data.tau21_j1 < 0.2, peak)
            data.to_parquet(project.directory / "data.parquet")
        project.config["review"] = QUICK_REVIEW
        terminal = project.run("review", "--quiet", "all", cores=1)
        outputs.append(read_visible_outputs(project) | {"terminal": terminal})
    assert outputs[0] == outputs[1]
    assert {"review.html", "figures/review_null.png", "tables/review_seeds.csv"} < set(outputs[1])
    statuses = sorted(read_statuses(project).values())
    assert statuses == ["passed"] * 3 + ["passed" if has_simulation else "skipped"] * 2
    assert not (project.results / "history/unblinding.json").exists()


@pytest.mark.slow
def test_an_unblinded_review_fails_a_broken_plugin_and_adds_the_fits(tmp_path):
    rng = np.random.default_rng(0)
    background = spectra.generate_background(rng, 20_000, spectra.WIDE_RANGE)[["mjj"]]
    signal = spectra.generate_signal(rng, 2600)[["mjj"]]
    signal[600:].to_parquet(tmp_path / "signal.parquet")
    data = pd.concat([background, signal[:600]], ignore_index=True)
    project = create_search_project(tmp_path, data)
    (tmp_path / "broken.py").write_text(BROKEN_TEST)
    project.config["samples"]["s"] = {"role": "signal", "files": "signal.parquet"}
    project.config["samples"]["s"]["generated_events"] = 4000
    uncertainties = {"luminosity": 0.1, "jet_energy_scale": 0.01}
    project.config |= {"plugins": ["broken.py"], "review": QUICK_REVIEW}
    project.config |= {"limits": {"luminosity_fb": 10, "uncertainties": uncertainties}}
    project.config |= {"publication": {"experiment": "$X", "energy_tev": 13.6}}
    output = project.run("results", cores=1)

    failed = [check for check, status in read_statuses(project).items() if status == "failed"]
    assert failed == ["background_pvalues"]
    assert "FAILED Background p-values. Too many small p-values from: flat_sideband" in output
    assert "Too many small p-values" in (project.results / "summary.html").read_text()
    impacts = project.read_table("review_impacts").query("signal == 's'").set_index("parameter")
    assert {"luminosity", "jet_energy_scale"} < set(impacts.index)
    assert abs(impacts.signal_count.iloc[0] - 600) < 2 * impacts.signal_count_error.iloc[0]

    with zipfile.ZipFile(project.results / "limits/hepdata.zip") as archive:
        spectrum, scan = (
            yaml.safe_load(archive.read(f"{name}.yaml"))
            for name in ("full_spectrum", "p-value_scan")
        )
        assert "13600" in archive.read("submission.yaml").decode()
    assert sum(row["value"] for row in spectrum["dependent_variables"][0]["values"]) == len(data)
    significance = project.read_table("search_windows").flat_sideband_significance[0]
    column = next(c for c in scan["dependent_variables"] if "flat_sideband" in str(c["qualifiers"]))
    assert column["values"][0]["value"] == pytest.approx(significance, 1e-3)
