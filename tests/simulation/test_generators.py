"""Jet matching, invisible particles, cross-sections and failures of the generators."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from kitchensink.errors import ConfigError
from kitchensink.io import delphes
from kitchensink.io.event_text import inspect_events, write_slice
from kitchensink.planning.config.simulate import SimulateSection
from kitchensink.simulation.invisibles import build_invisibles_card
from kitchensink.simulation.plan import Simulation
from kitchensink.simulation.skim import write_skim_file
from tests.helpers.events import ROOT
from tests.io.helpers import NEW_NEUTRAL_IDS, format_hepmc

SELECTION = {"channel": "dijet", "radius": 1.0, "trigger_pt": 0, "mass_range": None}
needs_delphes = pytest.mark.skipif(not shutil.which("DelphesPythia8"), reason="needs Delphes")


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan_simulation(**settings):
    settings = SimulateSection(**settings).to_dict()
    return Simulation.from_config("s", settings, SELECTION, ROOT / "config/cards", inspect_events)


def run_delphes(simulation, **environment):
    """Do the work of the rules up to run_delphes for the first shard."""
    cards, sources = simulation.build_cards(0), []
    Path("card.cmnd").write_text(cards["pythia"])
    Path("card.tcl").write_text(cards["detector"] + build_invisibles_card())
    if simulation.source:
        events = simulation.get_source_slice(0)
        sources.append(f"slice.{events.format}")
        write_slice(events.path, events.start, events.stop, sources[0])
    command = ["bash", ROOT / "scripts/delphes.sh", "card.cmnd", "card.tcl", "out.root", "out.txt"]
    return subprocess.run(
        [*command, "log", *sources], capture_output=True, text=True, env=os.environ | environment
    )


def get_matched_file(directory, scheme):
    return str(directory / f"lhe/pylhe-testfile-madgraph-2.2.1-Z-{scheme}.lhe.gz")


@needs_delphes
@pytest.mark.parametrize(("commands", "scale"), [([], 15), (["JetMatching:qCut = 30"], 30)])
def test_mlm_matching_uses_the_users_scale(reference_directory, commands, scale):
    source = get_matched_file(reference_directory, "mlm")
    simulation = plan_simulation(source=source, events=100, pythia=commands)
    assert "JetMatching:nJetMax = 2\n" in simulation.pythia  # the file has Z + 0, 1 and 2 jets
    assert run_delphes(simulation).returncode == 0
    assert re.search(rf"\|\s+qCut\s+\|\s+{scale}(\.0*)?\s", Path("out.txt").read_text())
    assert 20 < delphes.read_generator_record("out.root")["event_count"] < 80


def test_fxfx_needs_the_users_commands(reference_directory):
    source = get_matched_file(reference_directory, "fxfx")
    with pytest.raises(ConfigError, match=r"fxfx\.lhe\.gz: .* need FxFx merging"):
        plan_simulation(source=source, pythia=["JetMatching:qCut = 20"])
    commands = ["JetMatching:qCut = 20", "JetMatching:doFxFx = on"]
    assert "setMad = off" in plan_simulation(source=source, pythia=commands).pythia


@needs_delphes
@pytest.mark.parametrize("format_name", ["hepmc2", "hepmc3"])
def test_a_hepmc_shard_has_the_nominal_weight_and_the_files_cross_section(format_name):
    # The soft pions are needed since Delphes crashes on some events without tracks.
    visible = [
        (pdg_id, sign * pt, 0, 0) for pdg_id, pt in [(22, 700), (211, 2)] for sign in (1, -1)
    ]
    particles = [*visible, *((pdg_id, 0, 1500, 0) for pdg_id in NEW_NEUTRAL_IDS)]
    events = [([9, 1 + index], 10 * (index + 1) / 8, particles) for index in range(8)]
    Path("events").write_text(format_hepmc(format_name, events, ["MUR=2", "Weight"]))
    simulation = plan_simulation(source="events", shard_events=2)
    assert run_delphes(simulation).returncode == 0
    with uproot.open("out.root") as file:
        energies = [
            file["Delphes"][f"{n}.{v[0]}"].array() for n, v in delphes.PARTICLE_FLOW.items()
        ]
    np.testing.assert_allclose(sum(ak.sum(e, axis=1) for e in energies), 1400, rtol=0.2)
    write_skim_file("out.root", "skim.root", simulation.selection, Path("out.txt").read_text())
    record = delphes.read_generator_record("skim.root")
    assert (record["weight_range"], record["cross_section_pb"]) == ([1, 2], 10)


@needs_delphes
def test_an_event_that_pythia_fails_on_is_skipped():
    commands = ["Check:epTolErr = 2e-13"]  # about half of the events fail this check
    result = run_delphes(plan_simulation(card="lhco_2prong.cmnd", events=20, pythia=commands))
    assert result.returncode == 0
    assert "check of event revealed problems" in result.stderr
    assert 0 < delphes.read_generator_record("out.root")["event_count"] < 20


def test_a_crash_is_retried_with_other_seeds(tmp_path):
    for directory in ("bin", "cards"):
        Path(directory).mkdir()
    Path("cards/delphes_card_CMS.tcl").touch()
    (program := Path("bin/DelphesPythia8")).write_text(
        '#!/bin/sh\ngrep Random:seed "$2" | tail -n 1 >>seeds\n'
        'echo "PYTHIA Abort from the mock"\nexit 129\n'
    )
    program.chmod(0o755)
    simulation = plan_simulation(card="qcd.cmnd", events=1)
    result = run_delphes(simulation, PATH=f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    assert result.returncode == 1
    assert "PYTHIA Abort from the mock" in result.stderr
    assert len(set(Path("seeds").read_text().splitlines())) == 3


def test_a_comment_can_have_any_encoding():
    card = "! Sjöstrand\nHardQCD:all = on ! Lönnblad\n"
    Path("my.cmnd").write_text(card, encoding="latin-1")
    assert "\nHardQCD:all = on !" in plan_simulation(card="my.cmnd", events=1).pythia
