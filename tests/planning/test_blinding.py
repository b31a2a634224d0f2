"""Planning a blind analysis, and the record of its unblinding."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from kitchensink.cli.initial_config import write_initial_config
from kitchensink.errors import ConfigError, InputError
from kitchensink.io.stored import save_record
from kitchensink.planning.run import Run
from kitchensink.planning.targets import list_results
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.unblinding import UnblindingLog, iter_changes
from tests.helpers.events import ROOT, generate_table

LOG = UnblindingLog(ProvenanceStore.from_name("blind"))
RECORD_PATH = Path("results/blind/history/unblinding.json")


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


def get_state(config):
    settings = json.loads(json.dumps(Run(config, ROOT).search.frozen_settings))
    return {"settings": settings, "files": {}, "software": ""}


def unblind(config):
    request = Run(config, ROOT, is_unblinding=True).gates.request
    save_record(RECORD_PATH, **request, earlier_results=0, frozen=get_state(config))


def list_changes(config):
    return "; ".join(iter_changes(LOG.list_records()[0]["frozen"], get_state(config)))


def test_the_default_results_depend_on_the_blinding(config):
    config["search"]["scored_signals"] = ["new"]
    assert list_prefixes(Run(config, ROOT)) == {"cut", "columns.csv", "closure", "blind"}
    unblinded = {"cut", "columns.csv", "closure", "search"}
    assert list_prefixes(Run(config, ROOT, is_unblinding=True)) == unblinded
    assert not Path("results").exists()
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


@pytest.mark.parametrize("copy", ["mc", "new"])
@pytest.mark.parametrize("columns", [{}, {"label": 0}])
def test_a_copy_of_the_data_is_no_simulation(config, copy, columns):
    pd.read_parquet("data.parquet").assign(**columns).to_parquet("data.parquet")
    shutil.copy("data.parquet", f"{copy}.parquet")
    with pytest.raises(ConfigError, match=f"sample {copy} has a file of the searched events"):
        Run(config, ROOT)


def test_an_unblinding_covers_only_its_own_files(config):
    unblind(config)
    shutil.move("data.parquet", "renamed.parquet")
    config["samples"]["data"]["files"] = "renamed.parquet"
    assert not Run(config, ROOT).search.is_blind
    generate_table(np.random.default_rng(1), 2000).to_parquet("renamed.parquet")
    assert Run(config, ROOT).search.is_blind
    assert Run(config, ROOT, is_unblinding=True).gates.request


def test_the_black_box_is_searched_blind(config):
    assert Run(yaml.safe_load((ROOT / "config/black_box.yaml").read_text()), ROOT).search.is_blind


def test_only_settings_of_the_result_count_as_changes(config):
    unblind(config)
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
    unblind(config)
    assert list_changes(config) == ""
    config["limits"]["theory"] = {"new": {"masses": [3500], "cross_sections_pb": [1]}}
    assert list_changes(config) == ""
    config["limits"]["luminosity_fb"] = 2
    assert list_changes(config) == "limits.luminosity_fb: 1.0 -> 2.0"


def test_a_corrupt_record_is_an_error(config):
    unblind(config)
    with pytest.raises(ConfigError, match="holds an unblinded analysis"):
        write_initial_config(["data.parquet"], None, Path("blind.yaml"), ROOT)
    RECORD_PATH.write_text("{")
    with pytest.raises(InputError, match="is not a readable record"):
        Run(config, ROOT)
