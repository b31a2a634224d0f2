"""The `closure` and `slim` targets."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.features import dijet_features
from kitchensink.io import delphes
from kitchensink.search import scan
from tests.helpers.events import DEMO, generate_table
from tests.helpers.workflow import Project, copy_events, create_search_project


@pytest.mark.slow
def test_closure_searches_the_simulation_and_never_the_data(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.concat([generate_table(rng, 8000), generate_table(rng, 300, signal=True)])
    project = create_search_project(tmp_path, data, injection={"signal": "signal", "events": 200})
    (simulation := generate_table(rng, 8000)).to_parquet(tmp_path / "background.parquet")
    generate_table(rng, 300, signal=True).to_parquet(tmp_path / "signal.parquet")
    for role in ("background", "signal"):
        project.config["samples"][role] = {"role": role, "files": f"{role}.parquet"}
    project.run("closure")
    expected = scan(simulation.mjj, simulation, 3500, n_members=2, n_toys=1000)
    assert (
        project.read_table("closure_windows").observed.tolist() == expected.table.observed.tolist()
    )
    assert project.read_table("closure_result").global_pvalue[0] == pytest.approx(
        expected.global_pvalue
    )
    assert expected.global_significance < 2
    assert [path.name for path in project.results.glob("cache/selected/*")] == ["background"]
    assert {path.name.split("_")[0] for path in project.results.glob("*[ts]/*.*")} == {"closure"}


def test_slim_copies_are_read_as_their_sources(reference_directory, tmp_path):
    source = reference_directory / "delphes/small_2prong.root"
    slim = {"events": 20, "mass_range": [3300, 3700]}
    samples = {"s": {"role": "signal", "files": str(source), "slim": slim}}
    Project(tmp_path, {"name": "a", "samples": samples}).run("slim")
    copy = dijet_features(tmp_path / "results/a/slim/dijet/s.root", degree=2)
    expected = dijet_features(source, degree=2).query("3300 < mjj < 3700").head(20)
    np.testing.assert_allclose(copy.mjj, expected.mjj, rtol=2e-3)
    np.testing.assert_allclose(copy[["mj1", "delta_mj"]], expected[["mj1", "delta_mj"]], atol=3)
    assert not np.array_equal(copy.mjj, expected.mjj)


@pytest.mark.slow
def test_slim_keeps_the_range_and_the_cross_section(tmp_path):
    copy_events("wkk_3w", 100, tmp_path / "s.root")
    table = pd.read_parquet(DEMO / "dilepton/background.parquet").query("ScalarHT_HT > 501")
    table.head(300).drop(columns="gen_xsec").to_parquet(tmp_path / "b.parquet")
    sample = {
        "role": "signal",
        "files": "s.root",
        "slim": {"events": 9, "mass_range": [3000, 3500]},
    }
    background = {"role": "background", "files": "b.parquet", "cross_section_pb": 2}
    config = {"name": "a", "samples": {"s": sample}, "dilepton": {"samples": {"b": background}}}
    (project := Project(tmp_path, config)).run("slim")
    path = project.results / "slim/dijet/s.root"
    event_count, header = delphes.inspect_file(path, delphes.PARTICLE_FLOW)
    assert (event_count, header["mass_range"]) == (9, [3000, 3500])
    assert dijet_features(path, degree=1).mjj.between(3000, 3500).all()
    copy = pd.read_parquet(project.results / "slim/dilepton/background.parquet")
    assert (len(copy), copy.gen_xsec.sum()) == (300, pytest.approx(2))
    np.testing.assert_allclose(copy.Jet1_PT, table.Jet1_PT.head(300), rtol=1e-3)
    sample["slim"]["events"] = 99
    assert "needs 99 events" in project.run("slim", fails=True)
