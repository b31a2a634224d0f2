"""The cache that runs share: reuse by content, concurrent writers and unusable entries."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from kitchensink.cache.features import update_features
from kitchensink.cache.selection import write_selected_shard
from kitchensink.cache.shared import SharedCache
from kitchensink.features.table_settings import TableSettings
from tests.helpers.workflow import Project, copy_events

SHARD = {"key": None, "index": 0, "count": 1, "role": "background", "labels": None}
PLUGIN = """
from kitchensink.features import register_dijet_feature

@register_dijet_feature(per_jet=True)
def energy(jets):
    return jets.p4[..., 3] * {factor}
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_events("qcd_inclusive", 60, "events.root")
    return SharedCache(tmp_path / "shared")


def run_stages(name, cache, file="events.root", mass_range=None, radius=1.0, cuts=()):
    """Return whether the jets were reused, the number of computed events, and the features."""
    jets, target = f"{name}/jets.parquet", f"{name}/features.parquet"
    is_reused = write_selected_shard(
        file, SHARD, {"radius": radius, "trigger_pt": 1200}, jets, cache
    )
    settings = TableSettings(selection=cuts)
    count = update_features(jets, target, mass_range, (2, 1.0), "", settings=settings, cache=cache)
    return is_reused, count, pd.read_parquet(target)


def test_entries_are_found_by_content(cache):
    _, total_count, expected = run_stages("uncached", None)
    is_reused, narrow_count, narrow = run_stages("first", cache, mass_range=(3300, 3700))
    assert not is_reused
    shutil.copy("events.root", "copy.root")
    is_reused, count, features = run_stages("second", cache, "copy.root")
    assert (is_reused, count) == (True, total_count - narrow_count)
    assert set(features.pop("file")) == {"copy.root"}
    pd.testing.assert_frame_equal(features, expected.drop(columns="file"), check_exact=True)
    # What other runs have computed does not change a run's shard.
    pd.testing.assert_frame_equal(run_stages("third", cache, mass_range=(3300, 3700))[2], narrow)
    assert run_stages("radius", cache, radius=0.8)[0] is False
    copy_events("lhco_2prong", 60, "events.root")
    assert run_stages("edited", cache)[:2] == (False, 60)


def test_a_new_selection_computes_no_event_twice(cache):
    _, total_count, expected = run_stages("uncached", None)
    _, first_count, features = run_stages("run", cache, cuts=["mj1 > 100"])
    assert features.entry.tolist() == expected.query("mj1 > 100").entry.tolist() != []
    _, second_count, features = run_stages("run", cache, cuts=["mj1 <= 100"])
    assert features.entry.tolist() == expected.query("mj1 <= 100").entry.tolist() != []
    assert first_count + second_count == total_count
    assert run_stages("run", cache, cuts=["tau21_j1 < 0.5"])[1] == 0


def test_unusable_entries_are_recomputed(cache, tmp_path):
    _, count, expected = run_stages("first", cache)
    for path in cache.directory.glob("*/*"):
        path.write_bytes(path.read_bytes()[:-20])
        path.with_name(f".partial-00000000-{path.name}").write_text("left by a killed job")
    is_reused, second_count, features = run_stages("second", cache)
    assert (is_reused, second_count, features.equals(expected)) == (False, count, True)
    assert run_stages("third", cache)[:2] == (True, 0)
    assert list(cache.directory.glob("*/.partial-*")) == []
    assert run_stages("unwritable", SharedCache(tmp_path / "events.root/x"))[2].equals(expected)


@pytest.mark.parametrize("stage", ["jets", "features"])
def test_an_entry_with_zeroed_values_is_recomputed(cache, stage):
    _, count, expected = run_stages("first", cache)
    (path,) = cache.directory.glob(f"{stage}/*.parquet")
    with path.open("r+b") as file:
        file.seek(200)
        file.write(bytes(64))
    is_reused, second_count, features = run_stages("second", cache)
    assert (is_reused, second_count) == ((False, 0) if stage == "jets" else (True, count))
    assert features.equals(expected)
    assert run_stages("third", cache)[:2] == (True, 0)


def test_concurrent_writers_leave_valid_entries(cache):
    expected = run_stages("uncached", None)[2]
    ranges = [(low, 9000) for low in range(2800, 3600, 100)]
    with ThreadPoolExecutor(len(ranges)) as pool:
        results = pool.map(lambda r: run_stages(f"run{r[0]}", cache, mass_range=r)[2], ranges)
    for mass_range, features in zip(ranges, results, strict=True):
        assert features.equals(expected[expected.mjj.between(*mass_range)].reset_index(drop=True))
    is_reused, count, features = run_stages("last", cache)
    assert (is_reused, count < len(expected), features.equals(expected)) == (True, True, True)


def test_a_new_name_recomputes_nothing_but_an_edited_plugin(cache, tmp_path):
    config = {
        "name": "first",
        "plugins": "plugin.py",
        "samples": {"qcd": {"role": "background", "files": "events.root"}},
        "features": {"efp_degree": 2, "extra": ["energy"]},
        "selection": ["abs(deta) < 1.3"],
    }
    (tmp_path / "plugin.py").write_text(PLUGIN.format(factor=1))
    (first := Project(tmp_path, config)).run("features")
    (tmp_path / "plugin.py").write_text(PLUGIN.format(factor=2))
    (second := Project(tmp_path, config | {"name": "second"})).run("features")
    logs = "".join(path.read_text() for path in second.results.glob("logs/*/qcd/*.log"))
    assert "Took the jets from the shared cache" in logs
    assert "Computed the features of 0 events" in logs
    before, after = (pd.read_parquet(run.results / "cache/features/qcd") for run in (first, second))
    assert after.equals(
        before.assign(energy_j1=2 * before.energy_j1, energy_j2=2 * before.energy_j2)
    )
    assert second.read_table("cut_flow")["cut(abs(deta) < 1.3)"].tolist() == [len(after)]
    assert first.count_planned_jobs("features").keys() == {
        "compute_features",
        "cut_flow",
        "features",
    }
