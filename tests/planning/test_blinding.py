"""Planning a blind analysis, and the record of its unblinding."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from kitchensink.cli.initial_config import write_initial_config
from kitchensink.errors import ConfigError, InputError
from kitchensink.planning.run import Run
from kitchensink.planning.targets import list_results
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.unblinding import UnblindingRecord
from tests.helpers.events import ROOT, generate_table

RECORD = UnblindingRecord(ProvenanceStore.from_name("blind"))


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, roles = (
        np.random.default_rng(0),
        {"data": "unlabelled", "mc": "background", "new": "signal"},
    )
    for name in roles:
        generate_table(rng, 2000).to_parquet(f"{name}.parquet")
    samples = {name: {"role": role, "files": f"{name}.parquet"} for name, role in roles.items()}
    return {"name": "blind", "samples": samples, "search": {"centers": [3500], "blind": True}}


def list_prefixes(run):
    return {Path(path).name.split("_")[0] for path in list_results(run) if "/tables/" in path}


def list_changes(config):
    state = {"settings": Run(config, ROOT).search.frozen_settings, "files": {}, "software": ""}
    return RECORD.compare_state(state)["changes_after_unblinding"]


def test_the_default_results_depend_on_the_blinding(config):
    config["search"]["scored_signals"] = ["new"]
    assert list_prefixes(Run(config, ROOT)) == {"cut", "columns.csv", "closure", "blind"}
    unblinded = {"cut", "columns.csv", "closure", "search"}
    assert list_prefixes(Run(config, ROOT, is_unblinding=True)) == unblinded
    assert not RECORD.path.exists()
    del config["search"]["blind"]
    assert list_prefixes(Run(config, ROOT)) == unblinded - {"closure"}


@pytest.mark.parametrize(
    ("settings", "selection", "message"),
    [
        ({"closure_samples": ["data"]}, [], "would reveal the searched sample data"),
        ({"samples": ["mc"]}, [], "would reveal the searched sample mc"),
        ({"validation": {"selection": ["a > 0"]}}, [], "selects events that are searched"),
        ({"validation": {"selection": ["a > 0", "b > 0"]}}, ["a > 0"], "invert one of those cuts"),
    ],
)
def test_settings_that_would_reveal_the_data_are_refused(config, settings, selection, message):
    config["search"] |= settings
    with pytest.raises(ConfigError, match=message):
        Run(config | {"selection": selection}, ROOT)


def test_a_copy_of_the_data_is_no_simulation(config):
    shutil.copy("data.parquet", "mc.parquet")
    with pytest.raises(ConfigError, match="background sample mc has the searched events"):
        Run(config, ROOT)


def test_only_settings_of_the_result_count_as_changes(config):
    RECORD.create_if_missing("2027-01-01", 0)
    assert list_changes(config) == ""
    config["search"] |= {"scored_signals": ["new"], "mass_label": "$m$", "blind": False}
    config["samples"]["data"]["label"] = "Data"
    assert list_changes(config) == ""
    changes = list_changes(config | {"seed": 1, "selection": ["a > 0"]})
    assert changes == 'seed: 0 -> 1; selection: [] -> ["a > 0"]'
    changes = list_changes(config | {"column_roles": {"c": "ignored"}})
    assert "feature set (hash)" in changes
    assert 'column_roles.c: unset -> "ignored"' in changes


def test_limit_settings_are_frozen_but_not_theory_curves(config):
    config["samples"]["new"]["generated_events"] = 4000
    config["limits"] = {"luminosity_fb": 1}
    RECORD.create_if_missing("2027-01-01", 0)
    assert list_changes(config) == ""
    config["limits"]["theory"] = {"new": {"masses": [3500], "cross_sections_pb": [1]}}
    assert list_changes(config) == ""
    config["limits"]["luminosity_fb"] = 2
    assert list_changes(config) == "limits.luminosity_fb: 1.0 -> 2.0"


def test_earlier_results_and_new_software_are_flagged(config):
    RECORD.create_if_missing("2027-01-01", 2)
    state = {"settings": {}, "files": {"a": "1"}, "software": "old"}
    assert RECORD.compare_state(state)["changes_after_unblinding"].endswith("frozen: 2")
    status = RECORD.compare_state(state | {"files": {"b": "1"}, "software": "new"})
    assert status["changes_after_unblinding"].startswith(
        "input file a removed; input file b added; the code, a library or a plugin changed"
    )


def test_a_corrupt_record_is_an_error(config):
    RECORD.create_if_missing("2027-01-01", 0)
    with pytest.raises(ConfigError, match="holds an unblinded analysis"):
        write_initial_config(["data.parquet"], None, Path("blind.yaml"), ROOT)
    RECORD.path.write_text("{")
    with pytest.raises(InputError, match="is not a readable record"):
        Run(config, ROOT)
