"""Simulations whose source is an LHE or HepMC file."""

import gzip
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from kitchensink.errors import KitchensinkError
from kitchensink.features.jets import find_dijets
from kitchensink.io import delphes
from kitchensink.planning.run import Run
from tests.helpers.events import ROOT
from tests.helpers.workflow import Project
from tests.io.helpers import write_hepmc

HEADER = """<LesHouchesEvents version="1.0">
<init>
2212 2212 6500 6500 0 0 0 0 3 1
1.0 0.1 1.0 1
</init>
"""
ENERGIES = np.geomspace(1400, 4500, 5)


def format_lhe(energies):
    """Gluon pairs that scatter by 90 degrees, with mJJ twice each of `energies`."""
    events = [
        f"<event>\n4 1 1.0 {e} 0.0078 0.1\n"
        f"21 -1 0 0 501 502 0 0 {e} {e} 0 0 9\n21 -1 0 0 502 503 0 0 {-e} {e} 0 0 9\n"
        f"21 1 1 2 501 504 {e} 0 0 {e} 0 0 9\n21 1 1 2 504 503 {-e} 0 0 {e} 0 0 9\n</event>\n"
        for e in energies
    ]
    return HEADER + "".join(events) + "</LesHouchesEvents>\n"


def create_sample(events=5, *commands):
    simulate = {"card": "lhe.cmnd", "events": events, "shard_events": 3, "pythia": list(commands)}
    return {"role": "signal", "simulate": simulate}


def create_source_sample(source, **settings):
    return {"role": "signal", "simulate": {"source": source, "shard_events": 3, **settings}}


def plan_files(**samples):
    return Run({"name": "a", "samples": samples}, ROOT).simulated()


@pytest.fixture(autouse=True)
def write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my events.lhe.gz").write_bytes(gzip.compress(format_lhe(ENERGIES).encode()))
    (tmp_path / "lhe.cmnd").write_text(
        "Beams:frameType = 4\nbeams:lhef = my events.lhe.gz ! a comment\n"
        "PartonLevel:ISR = off\nPartonLevel:FSR = off\n"
    )


@pytest.mark.skipif(not shutil.which("DelphesPythia8"), reason="needs Delphes")
def test_each_event_is_showered_once(tmp_path):
    config = {"name": "a", "features": {"efp_degree": 1}, "samples": {"s": create_sample()}}
    config |= {"jets": {"trigger_pt": 500}, "simulation": {"directory": "my simulation"}}
    (project := Project(tmp_path, config)).run("features")
    events = pd.read_parquet(project.results / "cache/features/s").sort_values(["mjj"])
    np.testing.assert_allclose(events.mjj, 2 * ENERGIES, rtol=0.14)  # they are 34% apart
    assert events.file.str[-6].tolist() == list("00011")


def test_an_edited_file_is_simulated_again(tmp_path):
    before = plan_files(s=create_sample())
    (tmp_path / "my events.lhe.gz").touch()
    assert plan_files(s=create_sample()) == before
    (tmp_path / "my events.lhe.gz").write_bytes(gzip.compress(format_lhe(ENERGIES + 1).encode()))
    assert not set(plan_files(s=create_sample())) & set(before)


def test_an_edited_spectrum_is_simulated_again(tmp_path):
    sample, planned = create_sample(5, "SLHA:file = masses.slha"), set()
    for text in ("BLOCK MASS\n25 125", "BLOCK MASS\n25 400"):
        (tmp_path / "masses.slha").write_text(text)
        planned.update(plan_files(s=sample))
    assert len(planned) == 4


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ({"s": create_sample(6)}, "has 5 events, and sample s needs 6"),
        ({"s": create_sample(3, "Beams:nSkipLHEFatInit = 3")}, "sample s needs 6"),
        ({"s": create_sample(3, "Beams:LHEF = absent.lhe")}, "'absent.lhe', which is not a file"),
        ({"s": create_sample(1, "Beams:LHEF = cut.lhe")}, "cut.lhe: is truncated"),
        ({"s": create_sample(3), "t": create_sample(2)}, "2 of its events would be in both"),
        ({"s": {"role": "signal", "simulate": {"card": "qcd.cmnd"}}}, "needs simulate.source"),
        ({"s": create_source_sample("absent.lhe")}, "'absent.lhe', which is not a file"),
        ({"s": create_source_sample("lhe.cmnd")}, "is not an LHE, HepMC 2 or HepMC 3"),
    ],
)
def test_a_card_is_refused_before_any_job(tmp_path, samples, message):
    (tmp_path / "cut.lhe").write_text(format_lhe(ENERGIES)[:-50])
    with pytest.raises(KitchensinkError, match=message):
        plan_files(**samples)


def test_two_samples_can_split_one_file():
    assert len(plan_files(s=create_sample(3), t=create_sample(2, "Beams:nSkipLHEFatInit = 3"))) == 2


def test_first_event_splits_a_source():
    first = create_source_sample("my events.lhe.gz", events=3)
    assert len(plan_files(s=first, t=create_source_sample("my events.lhe.gz", first_event=3))) == 2
    with pytest.raises(KitchensinkError, match="1 of its events would be in both"):
        plan_files(s=first, t=create_source_sample("my events.lhe.gz", first_event=2))


@pytest.mark.skipif(not shutil.which("DelphesPythia8"), reason="needs Delphes")
@pytest.mark.parametrize("source_format", ["lhe", "hepmc2", "hepmc3"])
@pytest.mark.slow
def test_a_source_keeps_its_weights_and_cross_section(tmp_path, source_format):
    weights = [2.0, 2.0, 2.0, -1.0, 5.0]  # equal within the first shard; each shard's mean is 2
    if source_format == "lhe":
        text = format_lhe(ENERGIES).replace(" 3 1\n", " -4 1\n")
        for weight in weights:
            text = text.replace("4 1 1.0 ", f"4 1 {weight:.2f} ", 1)
        (tmp_path / "events").write_text(text)
        settings = {"pythia": ["PartonLevel:ISR = off", "PartonLevel:FSR = off"]}
    else:
        write_hepmc(tmp_path / "events", source_format, ENERGIES, weights, cross_section=2)
        settings = {}
    samples = {"s": create_source_sample("events", **settings)}
    config = {"name": "a", "jets": {"trigger_pt": 500}, "samples": samples}
    Project(tmp_path, config).run("simulate")
    masses, skim_weights = [], []
    for path, event_count in zip(Run(config, ROOT).simulated(), (3, 2), strict=True):
        _, header = delphes.inspect_file(path)
        assert header["cross_section_pb"] == pytest.approx(2, rel=1e-3)
        assert header["cut_flow"]["generated_weight"] == pytest.approx(2 * event_count)
        dijets, _ = find_dijets(next(delphes.iter_events(path, 0, 3, 3)), 1.0, 500, Counter())
        masses += dijets.mjj.tolist()
        skim_weights += dijets.weights.tolist()
    np.testing.assert_allclose(masses, 2 * ENERGIES, rtol=0.14)
    np.testing.assert_allclose(skim_weights, weights)
