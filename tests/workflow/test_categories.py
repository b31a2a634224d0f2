"""Categories and histograms, through the workflow."""

import numpy as np
import pandas as pd
import pytest
import yaml

from kitchensink.search import load_result, scan, scan_histogram
from tests.cli.helpers import run_cli
from tests.helpers.masses import generate_smooth
from tests.helpers.workflow import Project, create_search_project
from validation.categories import EDGES, build_years


def test_histogram_goes_from_init_to_limits(tmp_path):
    counts = np.random.default_rng(0).poisson(build_years(1e5, 1500))
    bins = {"low": EDGES[:-1], "high": EDGES[1:]}
    frames = [pd.DataFrame(bins | {"year": 2016 + i, "events": counts[i]}) for i in range(2)]
    pd.concat(frames).to_csv(tmp_path / "spectrum.csv", index=False)
    assert "1400 bins in 2 categories" in run_cli(tmp_path, "inspect", "spectrum.csv").stdout
    assert run_cli(tmp_path, "init", "spectrum.csv").returncode == 0
    project = Project(tmp_path, yaml.safe_load((tmp_path / "spectrum.yaml").read_text()))
    low, high = project.config["search"].pop("mass_range")
    assert low < 2500 and high > 6000
    project.config["search"] |= {"centers": [3500], "resolution": 0.04}
    project.config["limits"] = {"luminosity_fb": 2}
    project.run(
        "limits", "features", "results/spectrum/search/result.npz", "--config", "unblind=true"
    )

    expected = scan_histogram(EDGES, counts, 3500, categories=[2016, 2017])
    actual = load_result(project.results / "search/result.npz")
    pd.testing.assert_frame_equal(actual.excesses, expected.excesses)
    assert actual.global_significance > 5
    assert project.read_table("cut_flow").in_range.item() == counts.sum()
    limit = project.read_table("model_independent_limits").query("width_in_resolutions == 1")
    assert 1500 < limit.observed_events.item() < 2200
    assert limit.observed_pb.item() == pytest.approx(limit.observed_events.item() / 2000)


def generate_years():
    rng = np.random.default_rng(0)
    masses = generate_smooth(rng, 20_000), generate_smooth(rng, 5000, 2900)
    frames = [pd.DataFrame({"mjj": m, "Year": f"201{i}B"}) for i, m in enumerate(masses)]
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize("categories", ["year", pytest.param("samples", marks=pytest.mark.slow)])
def test_workflow_has_the_categories_of_scan(tmp_path, categories):
    table = generate_years()
    project = create_search_project(tmp_path, table, categories=categories)
    if categories == "samples":
        project.config["samples"] = {}
        for year, rows in table.groupby("Year"):
            rows[["mjj"]].to_parquet(tmp_path / f"{year}.parquet")
            project.config["samples"][year] = {"role": "unlabelled", "files": f"{year}.parquet"}
    project.run("results/search/search/result.npz")
    actual = load_result(project.results / "search/result.npz")
    pd.testing.assert_frame_equal(
        actual.spectra, scan(table.mjj, None, 3500, categories=table.Year).spectra
    )


def test_missing_category_column_is_refused(tmp_path):
    project = create_search_project(tmp_path, generate_years(), categories="era")
    assert "has no column era, which search.categories" in project.run("-n", fails=True)
