"""A change of the config repeats only the trainings that it affects."""

import shutil

import numpy as np
import pandas as pd
import pytest

from kitchensink.search.options import SearchOptions
from tests.workflow.test_limits import create_limit_project


def build_groups(mass_range, **options):
    return SearchOptions(mass_range=list(mass_range), **options).build_hypotheses()


@pytest.mark.parametrize("options", [{}, {"resolution": 0.013}, {"width": 90}, {"width": "5%"}])
def test_a_wider_range_keeps_every_inner_hypothesis(options):
    rng = np.random.default_rng(0)
    for _ in range(50):
        outer_low, low, high, outer_high = np.sort(rng.uniform(1000, 6000, 4)).tolist()
        groups = build_groups((low, high), **options)
        wider = build_groups((outer_low, outer_high), **options)
        assert [group for group in groups[1:-1] if group not in wider] == []
        narrow = np.array([group[0][:2] for group in groups])
        wide = np.array([group[1].center for group in groups if len(group) == 2])
        assert (np.diff(narrow[:, 0]) < 1.06 * narrow[:-1, 1]).all()
        assert (abs(narrow[:, :1] - wide).min(axis=1) < 1.15 * narrow[:, 1]).all()


def test_the_grid_is_the_same_in_gev_and_tev():
    in_gev, in_tev = (
        [h.center / scale for group in build_groups((3 * scale, 4.5 * scale)) for h in group]
        for scale in (1000, 1)
    )
    assert in_gev == pytest.approx(in_tev)


@pytest.mark.slow
def test_a_rerun_trains_only_new_hypotheses_and_gives_a_fresh_runs_limit(tmp_path):
    project = create_limit_project(tmp_path / "first", centers=None, mass_range=[3400, 3600])
    log_path = project.results / "logs/limits/signal-low.log"
    target = str(project.results.relative_to(project.directory) / "tables/limits.csv")
    project.run(target)
    assert "Training 1:" in log_path.read_text()

    project.config["search"]["mass_range"] = [3200, 3600]  # adds 3200 and 3286
    project.config["limits"]["uncertainties"] = {"luminosity": 0.03}
    assert project.count_planned_jobs(target)["score_window"] == 2
    project.run(target)
    assert "Training" not in log_path.read_text()

    fresh = project.copy_to(tmp_path / "fresh")
    shutil.rmtree(fresh.results / "limits")
    (fresh.directory / target).unlink()
    (fresh.results / "cache/calibrations/low.npz").write_bytes(b"corrupt")
    fresh.run(target)
    pd.testing.assert_frame_equal(fresh.read_table("limits"), project.read_table("limits"))

    project.config["limits"]["uncertainties"] = {"jet_mass_scale": 0.03}
    project.run(target)
    assert "Training 1:" in log_path.read_text()
