"""Event weights and cross-sections, from the config and the files to `load_sample`."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.cache.events import load_sample
from kitchensink.errors import ConfigError, InputError
from kitchensink.io import delphes
from tests.helpers.events import DEMO, create_lhco_frame, generate_table, read_demo_particles
from tests.helpers.shards import plan_run, write_shards
from tests.helpers.workflow import Project

ALL_MASSES = (0, np.inf)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    return generate_table(rng, 300).assign(weight=rng.normal(1, 1, 300))


def write_skim(path, cross_section, generated_count, sample="qcd_inclusive"):
    source = DEMO / f"dijet/{sample}.root"
    _, header = delphes.inspect_file(source, delphes.PARTICLE_FLOW)
    ((_, objects),) = delphes.iter_collections(source, delphes.PARTICLE_FLOW, 0, 10, 10)
    header |= {"cross_section_pb": cross_section, "cut_flow": {"generated": generated_count}}
    delphes.write_skim(path, objects, header)


def test_table_weights_keep_their_sign(table):
    table.to_csv("a.csv", index=False)
    sample = load_sample(write_shards({"a": {"files": "a.csv"}}, selection="a > 0"), (3000, 4000))
    assert sample.events.features.names == ["a", "b", "c"]
    np.testing.assert_allclose(
        sample.events.weights, table.query("a > 0 and 3000 < mjj < 4000").weight
    )
    assert sample.events.weights.min() < 0
    assert sample.selected_count == (table.a > 0).sum()
    assert sample.selected_weight == pytest.approx(table.weight[table.a > 0].sum())
    paths = write_shards({"a": {"files": "a.csv"}}, column_roles={"weight": "feature"})
    events = load_sample(paths, ALL_MASSES).events
    assert (events.weights, events.features.names) == (None, ["a", "b", "c", "weight"])


def test_slices_add_up_to_their_cross_sections(table, tmp_path):
    first, second, unweighted = table[:100], table[100:200], table[200:].drop(columns="weight")
    for name, part in {"low1": first, "low2": second, "high": unweighted}.items():
        part.to_parquet(f"{name}.parquet", index=False)
    samples = {
        "low": {"role": "background", "files": "low?.parquet", "cross_section_pb": 50},
        "high": {"role": "background", "files": "high.parquet", "cross_section_pb": "2e-1"},
    }
    project = Project(tmp_path, {"name": "a", "samples": samples, "selection": "b > 0"})
    project.run("results/a/tables/cut_flow.csv")
    expected = np.r_[50 * table.weight[:200] / table.weight[:200].sum(), np.full(100, 0.2 / 100)]
    expected *= table.b > 0
    sample = load_sample(plan_run(samples).dijet.shards.list_feature_paths(samples), ALL_MASSES)
    np.testing.assert_allclose(sample.events.weights, expected[table.b > 0])
    cut_flow = project.read_table("cut_flow")
    assert cut_flow.generated_weight.tolist() == pytest.approx([50, 0.2])
    yields = [expected[:200].sum(), expected[200:].sum()]
    assert cut_flow["cut(b > 0)_weight"].tolist() == pytest.approx(yields)


def test_particle_weights_pass_through_both_stages(table):
    frame = create_lhco_frame(read_demo_particles("qcd_inclusive", 0, 30)).rename(columns=str)
    pd.concat([frame, weights := table.weight[:30]], axis=1).to_parquet("a.parquet")
    samples = {"a": {"files": "a.parquet", "cross_section_pb": 3}}
    paths = write_shards(samples, selection="abs(deta) < 1", features={"shard_events": 15})
    events = load_sample(paths, ALL_MASSES).events
    assert 0 < len(events) < 30
    assert "weight" not in events.features.names
    np.testing.assert_allclose(
        events.weights, 3 * weights[events.identifiers["entry"]] / weights.sum()
    )


def test_recorded_cross_sections_scale_skims(table):
    write_skim("low.root", 8.0, 400)
    write_skim("high.root", 0.5, 100, "qcd_window")
    samples = {name: {"files": f"{name}.root"} for name in ("low", "high")}
    assert load_sample(write_shards({"low": samples["low"]}), ALL_MASSES).events.weights is None
    for pooled in (samples, {"all": {"files": "*.root"}}):
        with pytest.raises(InputError, match=r"high\.root has a cross-section of 0\.5 pb"):
            plan_run(pooled)
    for sample in samples.values():
        sample["cross_section_pb"] = "simulated"
    sample = load_sample(write_shards(samples), ALL_MASSES)
    np.testing.assert_allclose(
        sample.events.weights, np.array([8 / 400, 0.5 / 100])[sample.shard_indices]
    )


def test_only_simulations_of_different_processes_are_slices(table):
    def plan_fractions(samples):
        entries = plan_run(samples).dijet.normalisations.values()
        return [entry["cross_section_pb"] and entry["fraction"] for entry in entries]

    samples = {
        f"s{n}": {"simulate": {"card": "qcd.cmnd", "events": n, "seed": n}} for n in (10, 30)
    }
    assert plan_fractions(samples) == [None, None]
    other = {"card": "qcd.cmnd", "events": 5, "pythia": "PhaseSpace:pTHatMin = 2000."}
    assert plan_fractions(samples | {"other": {"simulate": other}}) == [0.25, 0.75, 1]


def test_undefined_scales_are_refused(table):
    table.to_parquet("a.parquet")
    table.drop(columns="weight").to_parquet("plain.parquet")
    table.assign(xsec=2.0).to_parquet("two.parquet")
    with pytest.raises(InputError, match=r"two\.parquet .* ambiguous, .* weight, xsec"):
        plan_run({"a": {"files": "two.parquet"}})
    with pytest.raises(InputError, match=r"plain\.parquet has none"):
        plan_run({"a": {"files": ["a.parquet", "plain.parquet"]}})
    with pytest.raises(InputError, match="records no cross-section"):
        plan_run({"a": {"files": "a.parquet", "cross_section_pb": "simulated"}})
    with pytest.raises(ConfigError, match=r"samples\.b needs cross_section_pb"):
        plan_run(
            {"a": {"files": "a.parquet", "cross_section_pb": 1}, "b": {"files": "plain.parquet"}}
        )
    with pytest.raises(ConfigError, match="cross_section_pb: -1 is neither"):
        plan_run({"a": {"files": "a.parquet", "cross_section_pb": -1}})
    table.assign(weight=-1.0).to_parquet("a.parquet")
    with pytest.raises(InputError, match="generated events is -300"):
        load_sample(write_shards({"a": {"files": "a.parquet", "cross_section_pb": 1}}), ALL_MASSES)


def test_an_empty_selection_names_its_cut(table):
    table.to_parquet("a.parquet")
    paths = write_shards({"a": {"files": "a.parquet"}}, selection=["a > 0", "b > 99", "c > 0"])
    with pytest.raises(InputError, match=rf"its {(table.a > 0).sum()} remaining .*\(b > 99\)"):
        load_sample(paths, ALL_MASSES).check_not_empty("a")
