"""The `reach` target, and its choice of background."""

import numpy as np
import pytest

from kitchensink.errors import ConfigError
from kitchensink.planning.run import Run
from tests.helpers import spectra
from tests.helpers.events import ROOT
from tests.helpers.workflow import create_search_project

EVENT_COUNT = 12_000


def create_reach_project(directory, simulation_count=None, masses=(3500,)):
    rng = np.random.default_rng(0)
    data = spectra.generate_background(rng, EVENT_COUNT, spectra.WIDE_RANGE)
    project = create_search_project(
        directory, data, centers=[3100, 3500], blind=True, toys=200, folds=5
    )
    for mass in masses:
        signal = spectra.add_signal(rng, data, 12, mass).iloc[EVENT_COUNT:]
        signal.head(400).to_csv(directory / f"x{mass}.csv", index=False)
    project.config["samples"]["x"] = {"role": "signal", "files": "x{mass}.csv", "grid": [*masses]}
    if simulation_count:
        simulation = spectra.generate_background(rng, simulation_count, spectra.WIDE_RANGE)
        simulation.to_parquet(directory / "simulation.parquet")
        project.config["samples"]["mc"] = {"role": "background", "files": "simulation.parquet"}
    project.config["reach"] = {"repeats": 2, "targets": [3]}
    return project


def test_blind_reach_of_a_grid_on_pseudo_data(tmp_path):
    project = create_reach_project(tmp_path, masses=(3500, 4200))
    project.config["samples"]["x"]["generated_events"] = 1600
    project.config["limits"] = {"luminosity_fb": 2}
    project.run("reach", cores=1)
    table = project.read_table("reach").set_index(["signal", "method"])
    search, inclusive = table.loc["x_3500", "search"], table.loc["x_3500", "inclusive"]
    assert (search.background, search.events_bound, search.center) == ("pseudo_data", "exact", 3500)
    assert (search.trials_factor, inclusive.trials_factor) == (8, 4)  # with the wide peaks
    assert search.events_low <= search.events <= search.events_high < inclusive.events_low / 2
    assert search.cross_section_pb == pytest.approx(search.events / (2000 * 400 / 1600))
    assert table.loc["x_4200"].events.isna().all()
    assert table.loc["x_4200"].cause.str.contains("from every hypothesis").all()
    assert (project.results / "figures/reach_curves.pdf").exists()
    assert not (project.results / "search").exists()


@pytest.mark.slow
def test_simulation_is_thinned_to_the_data_or_else_replaced(tmp_path):
    tables = {}
    for count in (4 * EVENT_COUNT, EVENT_COUNT // 2):
        (directory := tmp_path / str(count)).mkdir()
        project = create_reach_project(directory, count)
        project.run("results/search/tables/reach.csv", cores=1)
        row = project.read_table("reach").iloc[0]
        tables[row.background] = row.events / row.s_over_sqrt_b  # proportional to sqrt(B)
    assert tables["simulation"] == pytest.approx(tables["pseudo_data"], rel=0.1)
    project.config["reach"]["background"] = "simulation"
    assert "at least 90% of the expected size, and it has 50%" in project.run("reach", fails=True)


@pytest.mark.parametrize(
    ("reach", "limits", "message"),
    [
        ({"signals": ["data"]}, None, "reach.signals names data"),
        ({"background": "simulation"}, None, "needs search.closure_samples of role background"),
        ({"targets": [0]}, None, "reach.targets.0"),
        ({}, {"luminosity_fb": 1}, "samples.x_3500.generated_events"),
    ],
)
def test_invalid_reach_is_refused_at_start_up(tmp_path, monkeypatch, reach, limits, message):
    monkeypatch.chdir(tmp_path)
    config = create_reach_project(tmp_path).config | {"reach": reach}
    with pytest.raises(ConfigError, match=message):
        Run(config | ({"limits": limits} if limits else {}), ROOT)
