"""A simulation reruns for the files that its detector card names, and for the skim's code."""

from pathlib import Path

import pytest

from kitchensink.errors import ConfigError
from kitchensink.planning.run import Run
from kitchensink.runtime.shared_outputs import write_shared_record
from tests.helpers.events import ROOT
from tests.helpers.workflow import Project, copy_events


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cards").mkdir()
    Path("cards/my.tcl").write_text("source jets.tcl\nset PileUpFile minbias.pileup\n")
    Path("cards/jets.tcl").write_text('module A B {\n  source "radius value.tcl" ;# R\n}\n')
    Path("cards/radius value.tcl").write_text("set ParameterR 0.8\n")
    Path("minbias.pileup").write_text("1")
    simulate = {"card": "qcd.cmnd", "events": 10, "detector": "cards/my.tcl"}
    return {"name": "a", "samples": {"qcd": {"role": "background", "simulate": simulate}}}


@pytest.mark.parametrize("name", ["cards/radius value.tcl", "minbias.pileup"])
def test_an_edit_of_an_included_file_gives_a_new_simulation(config, name):
    run = Run(config, ROOT)
    (simulation,) = run.simulations.values()
    assert simulation.detector.startswith("module A B {\nset ParameterR 0.8\n}\n")
    Path(name).write_text("set ParameterR 0.4\n")
    assert Run(config, ROOT).simulated() != run.simulated()


@pytest.mark.parametrize(("name", "cause"), [("my.tcl", "includes itself"), ("x", "is not a file")])
def test_an_invalid_include_is_named(config, name, cause):
    Path("cards/jets.tcl").write_text(f"source {name}\n")
    with pytest.raises(ConfigError, match=f"jets.tcl includes cards/{name}, which {cause}"):
        Run(config, ROOT)


def test_a_skim_of_other_code_is_repeated(config, tmp_path):
    run, project = Run(config, ROOT), Project(tmp_path, config)
    (path,) = run.simulated()
    copy_events("qcd_inclusive", 10, path)
    write_shared_record(path, run.code_hashes.hash_skim())
    assert not project.count_planned_jobs("simulate")
    write_shared_record(path, "other code")
    assert {"run_delphes", "skim"} < set(project.count_planned_jobs("simulate"))
