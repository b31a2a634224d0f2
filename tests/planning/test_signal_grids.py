"""One config entry for a signal at several masses, and adaptive injections in the job list."""

import pytest
import yaml

from kitchensink.errors import ConfigError
from kitchensink.planning.config.loading import load_config
from kitchensink.planning.inputs.signal_grids import select_signals
from kitchensink.planning.run import Run
from tests.helpers.events import ROOT

SIMULATE = "simulate: {card: wkk_3w.cmnd, events: 100, pythia: ['34:m0 = {mass}']}"


@pytest.fixture
def plan_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan(entry, further_lines=""):
        text = f"name: x\nsamples:\n  w: {{role: signal, {entry}}}\n{further_lines}"
        (path := tmp_path / "config.yaml").write_text(text)
        return Run(yaml.safe_load(text), ROOT, [path])

    return plan


def test_grid_simulates_each_mass(plan_samples):
    entry = SIMULATE.replace("']", "', '34:mMin = {mass - 100}', '34:mMax = { mass*1.1 }']")
    run = plan_samples(f"grid: [3000, 4e3], {entry}")
    assert select_signals(run.config.samples, "key", ["w"]) == {
        "w_3000": ("w", 3000),
        "w_4e3": ("w", 4000),
    }
    first, second = (simulation.pythia for simulation in run.simulations.values())
    assert first.endswith("34:m0 = 3000\n34:mMin = 2900\n34:mMax = 3300\n")
    assert second.endswith("34:m0 = 4e3\n34:mMin = 3900\n34:mMax = 4400\n")
    assert load_config(run.config.to_dict()) == run.config


def test_file_names_keep_the_typed_mass_and_take_overrides(tmp_path):
    text = """
name: x
samples:
  z:
    role: signal
    label: $m_{mass}$
    files: z_{mass}.csv
    grid: {3.10: , 9.46: {files: upsilon.csv, cross_section_pb: 2}}
"""
    (path := tmp_path / "config.yaml").write_text(text)
    samples = load_config(yaml.safe_load(text), [path]).samples
    assert {name: (s.files, s.mass, s.cross_section_pb) for name, s in samples.items()} == {
        "z_3.10": (["z_3.10.csv"], 3.1, None),
        "z_9.46": (["upsilon.csv"], 9.46, 2),
    }
    assert samples["z_3.10"].label == "$m_{mass}$"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("grid: [3000, 4000], simulate: {card: wkk_3w.cmnd, events: 9}", "have the same source"),
        (f"grid: [3000, 3000.0], {SIMULATE}", "samples.w.grid lists 3000 twice"),
        (f"grid: [3 TeV], {SIMULATE}", "'3 TeV' must be a mass"),
        (f"grid: [], {SIMULATE}", "must list 1 to 1000 masses"),
        (f"grid: {{3000: a.root}}, {SIMULATE}", "grid.3000 must be empty, or a section"),
        (f"grid: [3000], mass: 3000, {SIMULATE}", "and no `mass`"),
        ("grid: [3000], files: '{mass ** 2}.root'", "samples.w.files: .* invalid placeholder"),
        ("grid: [3000], files: '{mass / 0}.root'", "divides by zero"),
        (f"grid: [3000], {SIMULATE}}}\n  w_3000: {{role: signal", "has another of that name"),
    ],
)
def test_invalid_grid_is_refused(plan_samples, entry, message):
    with pytest.raises(ConfigError, match=message):
        plan_samples(entry)


def test_weak_study_takes_the_nearest_mass_and_one_adaptive_job_per_curve(plan_samples):
    lines = """  qcd: {role: background, simulate: {card: qcd.cmnd, events: 1000000}}
weak:
  injections: adaptive
  feature_sets: [baseline]
  templates: [iad, cwola, supervised]
  grids: {w_3400: {baseline: {cwola: [20, 10]}}}
"""
    weak = plan_samples(f"grid: [3000, 3400, 4000], {SIMULATE}", lines).weak
    assert weak.all_signals == ["w_3400"]
    assert [(point.template, point.injection) for point in weak.points] == [
        ("iad", "adaptive"),
        ("cwola", 10),
        ("cwola", 20),
        ("supervised", 0),
    ]
