"""An edit of a file that a detector card includes changes the events that Delphes writes."""

import shutil

import awkward as ak
import pytest
import uproot

from kitchensink.planning.run import Run
from tests.helpers.events import ROOT
from tests.helpers.workflow import Project, list_started_rules

TRACKING = "module Efficiency ChargedHadronTrackingEfficiency {{\n  set EfficiencyFormula {}\n}}\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("DelphesPythia8"), reason="needs Delphes")
def test_an_edited_include_is_simulated_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    card = (ROOT / "config/cards/dijet.tcl").read_text()
    (tmp_path / "my.tcl").write_text(f"{card}source tracking.tcl\n")
    simulate = {"card": "lhco_2prong.cmnd", "events": 20, "detector": "my.tcl"}
    samples = {"s": {"role": "signal", "simulate": simulate}}
    project, track_counts = Project(tmp_path, {"name": "a", "samples": samples}), []
    for efficiency in (1.0, 0.25):
        (tmp_path / "tracking.tcl").write_text(TRACKING.format(efficiency))
        assert "run_delphes" in list_started_rules(project.run("simulate"))
        assert not project.count_planned_jobs("simulate")
        (path,) = Run(project.config, ROOT).simulated()
        with uproot.open(path) as file:
            track_counts.append(ak.mean(ak.num(file["Delphes"]["EFlowTrack.PT"].array())))
    assert track_counts[1] / track_counts[0] == pytest.approx(0.25, abs=0.1)
