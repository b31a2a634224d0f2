"""Configs as users write them, and the shipped ones."""

import re

import numpy as np
import pandas as pd
import pytest
import yaml

from kitchensink._utils import parameters
from kitchensink.errors import KitchensinkError
from kitchensink.planning.figures import DIJET, collect_labels
from kitchensink.planning.run import Run
from tests.helpers.events import ROOT
from tests.helpers.workflow import Project, create_table_project

CONFIG_TEXT = """
name: 2018
samples:
  background: {role: background, files: background.parquet}
  first: {role: signal, files: [first.csv]}
feature_sets:
  mine: {columns: [a, b]}
weak:
  data_events: 1e3
  template_events: 2000
  test_background_events: 2000
  templates: iad
jets:
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return create_table_project(tmp_path)


def plan_run(project, text):
    path = project.directory / "typed.yaml"
    path.write_text(text)
    return Run(yaml.safe_load(text), ROOT, [path])


def test_shorthands_are_coerced(project):
    config = plan_run(project, CONFIG_TEXT).config.to_dict()
    assert (config["name"], config["jets"]["radius"]) == ("2018", 1.0)
    assert (config["weak"]["data_events"], config["weak"]["templates"]) == (1000, ["iad"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("data_events", "data_event", "weak.data_event. Did you mean data_events"),
        ("1e3", "many", "weak.data_events: 'many'"),
        ("templates: iad", "templates: idea", "'idea' is not one of"),
        ("first: {", "background: {", "line 5: the key background appears twice"),
        ("first.csv", "none*.csv", r"samples.first.files: 'none\*.csv' matches no file"),
        ("first.csv", "first.csv, ./first.csv", "same events are given twice"),
        ("[a, b]", "[a, mjj]", "mjj and labels are never features"),
        ("jets:", "features: {efp_degree: 8}", "EFPs go up to degree 7"),
        ("templates: iad", "feature_sets: [combined]", "needs 'mj1'"),
        ("templates: iad", "signal_region: [3700, 3300]", "lower mass first"),
        ("templates: iad", "grids: {frist: {mine: {iad: 5}}}", "weak.grids names frist"),
        ("templates: iad", "grids: {first: {mien: {iad: 5}}}", "weak.grids.first names mien"),
        ("iad", "iad\n  grids: {first: {mine: {cwola: 5}}}", "cwola, which is not in weak.templ"),
        ("1e3", "true", "weak.data_events: True is not an integer"),
        ("1e3", "100.5", "weak.data_events: 100.5 is not an integer"),
        ("templates: iad", "templates: [iad, iad]", "weak.templates: lists 'iad' 2 times"),
        ("templates: iad", "templates: supervised", "only supervised templates"),
        ("templates: iad", "grids: {first: {mine: {ida: 5}}}", "first.mine.ida. Did you mean iad"),
        ("templates: iad", "grids: {first: {mine: {iad: true}}}", "mine.iad.0: True is not an int"),
        ("templates: iad", "grids: {first: {mine: {supervised: 5}}}", "5 is not true or false"),
        ("first: {", "a b: {", "samples.a b: 'a b' does not match .* Use up to 80 letters"),
        ("role: signal, ", "", "samples.first.role: is required"),
        ("role: signal", "role: sig", "samples.first.role: 'sig' is not one of"),
        ("jets:", "jets: {radius: .nan}", "jets.radius: .?nan is not a finite number"),
        ("jets:", "jets: 1", "jets: 1 is not a section"),
        ("jets:", "search:", "search: Give either centers, or a mass_range"),
        ("name: 2018", "name: ../elsewhere", "name: '../elsewhere' does not match"),
    ],
)
def test_errors_name_the_key(project, old, new, message):
    with pytest.raises(KitchensinkError, match=message):
        plan_run(project, CONFIG_TEXT.replace(old, new))


def test_a_config_error_ends_the_run_without_a_traceback(project):
    project.config["weak"]["member"] = 3
    output = project.run(fails=True)
    assert "Did you mean members?" in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in ROOT.glob("config/*.yaml")} - {"schema", "public_files"})
)
def test_shipped_configs_plan_without_their_data(name, tmp_path):
    config = yaml.safe_load((ROOT / f"config/{name}.yaml").read_bytes())
    if name == "cms_dimuons":  # users fetch this file themselves; it has their header here
        muon = ("Type{}", "E{}", "px{} ", "py{}", "pz{}", "pt{}", "eta{}", "phi{}", "Q{}")
        columns = ["Run", "Event", *(key.format(index) for index in (1, 2) for key in muon), "M"]
        table = pd.DataFrame(np.random.default_rng(0).uniform(2, 9, (60, 21)), columns=columns)
        table.to_csv(tmp_path / "MuRun2010B.csv", index=False)
    assert Project(tmp_path, config).count_planned_jobs()["html_report"] == 1


def test_every_key_is_documented():
    def iter_keys(schema):
        for name, child in schema.get("properties", {}).items():
            yield name
            yield from iter_keys(child)
        for inner in (schema.get("additionalProperties"), schema.get("items")):
            yield from iter_keys(inner) if isinstance(inner, dict) else ()

    manual = (ROOT / "config/README.md").read_text()
    schema = yaml.safe_load((ROOT / "config/schema.yaml").read_bytes())
    assert [name for name in iter_keys(schema) if not re.search(rf"[`.]{name}[`.]", manual)] == []


@pytest.mark.parametrize("text", ["1.10", "007", "1_000", "1e3", "2018-01-01", "no", "0x10"])
def test_names_and_labels_keep_their_text(project, text):
    typed = CONFIG_TEXT.replace("name: 2018", f"name: {text}")
    typed = typed.replace("first: {", f"{text}: {{label: {text}, ")
    run = plan_run(project, typed + "seed: 010\n")
    assert run.paths.directory == f"results/{text}"
    assert collect_labels(run.config, run.dijet.feature_sets, DIJET)[0][text] == text
    assert run.config.seed == 10


DETECTOR = "comparison: {feature_sets: mine, detectors: {%s}}"


@pytest.mark.parametrize(
    ("section", "limit"),
    [
        ("  members: 1e9", "maximum of 10000"),
        ("  repeats: 1e9", "maximum of 10000"),
        ("  injections: [1e15]", "maximum of 10000000"),
        (f"  injections: {list(range(1001))}", "1001 items, and the limit is 1000"),
        ("search: {centers: 3500, toys: 1e9}", "maximum of 10000000"),
        (
            "search: {centers: 3500, non_closure: 5}",
            "maximum of 1. .* as a fraction: 0.05 means 5%",
        ),
        ("search: {centers: 3.5, width: 400}", "must start above 0"),
        ("search: {centers: 3500, resolution: 1e-300}", "search.resolution: .* minimum"),
        (DETECTOR % "hbos: {scan: {n_bins: {from: 1, to: 1e9}}}", "limit of 1000 values"),
        (DETECTOR % "hbos: {scan: {n_bins: [1e9]}}", "from 1 to 100000"),
        (DETECTOR % "iforest: {options: {max_samples: 1e12}}", "from 1 to 100000000"),
        (DETECTOR % "autoencoder: {space: {units: {from: 8, to: 1e9}}}", "from 1 to 8192"),
        ("loop: &a [*a]", "nesting limit is 30"),
        ("deep: " + "[" * 40 + "]" * 40, "nesting limit of 30"),
        (
            "a0: &a0 []\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)),
            "limit of 500000 keys and values",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_out_of_bounds_value_is_refused(project, section, limit):
    with pytest.raises(KitchensinkError, match=limit):
        plan_run(project, CONFIG_TEXT.replace("jets:", section))


def test_a_simulation_of_too_many_shards_is_refused():
    sample = {"role": "signal", "simulate": {"card": "qcd.cmnd", "events": 1e9}}
    with pytest.raises(KitchensinkError, match="100000 shards, and the limit is 20000"):
        Run({"name": "a", "samples": {"s": sample}}, ROOT)


def iter_schemas(schema, key=""):
    yield key, schema
    for name, child in schema.get("properties", {}).items():
        yield from iter_schemas(child, f"{key}.{name}")
    for inner in (schema.get("additionalProperties"), schema.get("items")):
        yield from iter_schemas(inner, f"{key}.*") if isinstance(inner, dict) else ()


def test_config_and_library_share_all_bounds():
    schemas = dict(iter_schemas(yaml.safe_load((ROOT / "config/schema.yaml").read_bytes())))
    limits = {"integer": "maximum", "number": "maximum", "array": "maxItems"}
    for key, schema in schemas.items():
        if "exclusiveMaximum" in schema:
            schema["maximum"] = schema["exclusiveMaximum"]
        assert all(
            limit in schema for name, limit in limits.items() if name in schema.get("type", "")
        ), key
    shared = {
        ".weak.members": parameters.MAX_MEMBERS,
        ".search.toys": parameters.MAX_TOYS,
        ".search.folds": parameters.MAX_FOLDS,
        ".search.non_closure": parameters.MAX_NON_CLOSURE,
        ".search.centers": parameters.MAX_CENTERS,
        ".search.working_points": parameters.MAX_WORKING_POINTS,
        ".dilepton.test.permutations": parameters.MAX_PERMUTATIONS,
        ".jets.radius": parameters.MAX_RADIUS,
        ".features.efp_beta": parameters.MAX_EFP_BETA,
    }
    stated = {key: schemas[key].get("maximum") or schemas[key]["maxItems"] for key in shared}
    assert stated == shared
