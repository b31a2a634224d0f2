"""The record of seen events, and the state that each unblinding freezes."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from kitchensink._utils.atomic import write_text
from kitchensink.cache.shards import write_shard
from kitchensink.errors import ConfigError, InputError
from kitchensink.io.stored import save_record
from kitchensink.runtime.gates import check_control_results, check_sample_is_not_searched
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.seen_events import list_seen_paths
from kitchensink.runtime.unblinding import (
    UnblindingLog,
    build_state,
    list_earlier_results,
    record_searched_events,
)
from tests.helpers.events import generate_table

STORE = ProvenanceStore.from_name("run")
LOG = UnblindingLog(STORE)
FIRST, SECOND = (generate_table(np.random.default_rng(seed), 500) for seed in (0, 1))
JOB_RECORD = {"inputs": []}
COUNTER = itertools.count()


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_shards(table, store=STORE):
    path = f"{store.directory}/cache/{next(COUNTER)}.parquet"
    write_shard(path, dict(table.items()), {"file": "events"})
    save_record(store.get_record_path(path), key=path)
    return [path]


def finish_job(table, search_type="search", store=STORE):
    output = f"{store.directory}/{search_type}/windows/3500.npz"
    job = SimpleNamespace(input={"data": write_shards(table, store)}, output=[output])
    record_searched_events(store, job, JOB_RECORD)


def unblind(table, seed=0, reason=""):
    """Unblind a new file with the events of `table`, and return the result's blinding columns."""
    time, settings = str(next(COUNTER)), {"seed": seed}
    request = {"time": time, "sources": [[time, None]], "reason": reason, "settings": settings}
    LOG.replace_request(request | {"software": "", "seen_paths": list_seen_paths(STORE, True)})
    assert LOG.find_by_time(time) is None
    finish_job(table)
    return LOG.compare_state(time, build_state(JOB_RECORD, settings, ""))


def test_only_unseen_events_are_frozen_anew():
    assert unblind(FIRST) == {"blinding": "unblinded", "changes_after_unblinding": ""}
    assert unblind(SECOND, seed=1, reason="Known") == {
        "blinding": "unblinded",
        "changes_after_unblinding": "",
        "unblinding_reason": "Known",
    }
    assert unblind(SECOND[100:], seed=2)["changes_after_unblinding"] == "seed: 1 -> 2"


@pytest.mark.parametrize(
    ("name", "search_type"), [("run", "validation"), ("run", "search"), ("other", "closure")]
)
def test_events_that_were_seen_under_any_name_are_flagged(name, search_type):
    finish_job(FIRST, search_type, ProvenanceStore.from_name(name))
    directory, seen_paths = f"results/{name}/history/{search_type}", list_seen_paths(STORE, True)
    assert list_earlier_results(STORE, seen_paths, write_shards(SECOND)) == []
    assert list_earlier_results(STORE, seen_paths, write_shards(FIRST[["mjj"]])) == [directory]
    assert unblind(SECOND)["blinding"] == "unblinded"
    columns = unblind(FIRST[::2])
    assert columns["blinding"] == "changed after unblinding"
    assert directory in columns["changes_after_unblinding"]


def test_released_record_format_is_valid():
    frozen = {"settings": {"seed": 5}, "files": {"data.h5": "abc"}, "software": "old"}
    path = STORE.directory / "history/unblinding.json"
    save_record(path, time="2027-01-01", earlier_results=2, frozen=frozen)
    assert LOG.find_by_sources([["abc", None]])["time"] == "2027-01-01"
    assert LOG.find_by_sources([["abc", None], ["def", None]]) is None
    assert unblind(FIRST)["changes_after_unblinding"] == (
        "seed: 5 -> 0; input file data.h5 removed; the code, a library or a plugin changed; "
        "results that existed before the settings were frozen: 2"
    )


def test_a_result_without_a_record_of_its_events_is_flagged():
    write_text(STORE.directory / "history/search/001/search_result.csv", "")
    assert list_earlier_results(STORE, [], write_shards(FIRST)) == ["results/run/history/search"]
    assert unblind(FIRST)["changes_after_unblinding"].endswith("frozen: 1")


def test_a_corrupt_record_of_seen_events_is_an_error():
    finish_job(FIRST)
    write_text(*list_seen_paths(STORE, True), "")
    with pytest.raises(InputError, match=r"search-\w+\.npz: the record of searched events"):
        unblind(FIRST)


def test_a_sample_with_searched_events_is_refused():
    searched = write_shards(FIRST)
    check_sample_is_not_searched("mc", write_shards(SECOND), searched)
    with pytest.raises(ConfigError, match="sample mc has searched events"):
        check_sample_is_not_searched(
            "mc", write_shards(SECOND) + write_shards(FIRST[:50]), searched
        )


@pytest.mark.parametrize("name", ["closure", "validation"])
def test_an_excess_in_a_control_result_is_refused(name):
    path = STORE.directory / f"tables/{name}_result.csv"
    for significance in ("2.9", ""):
        write_text(path, f"center,global_significance\n1,{significance}\n")
        check_control_results(STORE)
    write_text(path, "center,global_significance\n1,3.7\n")
    with pytest.raises(ConfigError, match=rf"stays blind.*{name}.*3\.7 sigma.*--reason"):
        check_control_results(STORE)
