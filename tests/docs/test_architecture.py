"""The architecture page matches the import contract, and its extension examples work."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.docs.snippets import ROOT, link_workflow, read_snippets, run_shell
from tests.helpers.events import DEMO, generate_table

PAGE = ROOT / "docs/architecture.md"
READER_CODE, TEMPLATE_CODE, DETECTOR_CODE = read_snippets(PAGE, "python")
PLUGIN_CONFIG, DETECTOR_CONFIG = read_snippets(PAGE, "yaml")


def test_layer_table_matches_the_import_contract():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    contracts = project["tool"]["importlinter"]["contracts"]
    (layers,) = [contract["layers"] for contract in contracts if contract["type"] == "layers"]
    section = PAGE.read_text().partition("## Layers")[2].partition("\n## ")[0]
    assert re.findall(r"^\| `([a-z_]+)` \|", section, re.MULTILINE) == layers


def test_workflow_runs_with_the_reader_and_the_template(tmp_path):
    link_workflow(tmp_path)
    (tmp_path / "npz_reader.py").write_text(READER_CODE)
    (tmp_path / "upper_sideband.py").write_text(TEMPLATE_CODE)
    (tmp_path / "my.yaml").write_text(PLUGIN_CONFIG)
    rng = np.random.default_rng(0)
    np.savez(tmp_path / "background.npz", **generate_table(rng, 25_000))
    np.savez(tmp_path / "signal.npz", **generate_table(rng, 1000, signal=True))

    run_shell("snakemake --cores 2 max_sic_upper_sideband --configfile my.yaml", tmp_path)

    runs = pd.read_csv(tmp_path / "results/extended/tables/runs.csv")
    assert list(runs.template) == ["upper_sideband"] * 2
    assert runs.auc.min() > 0.9


@pytest.mark.slow
def test_workflow_runs_with_the_pyod_detector(tmp_path):
    link_workflow(tmp_path)
    samples = {
        "background": {
            "role": "background",
            "files": str(DEMO / "dilepton/background.parquet"),
            "gen_xsec": "per_event",
        },
        "signal": {"role": "signal", "files": str(DEMO / "dilepton/hq_1400.parquet")},
    }
    test = {"permutations": 19, "s_over_sqrt_b": [2], "pseudo_experiments": 1}
    study = {"samples": samples, "models": 1, "test": test} | yaml.safe_load(DETECTOR_CONFIG)
    (tmp_path / "my.yaml").write_text(yaml.safe_dump({"name": "pyod", "dilepton": study}))

    run_shell("snakemake --cores 2 results/pyod/tables/auc.csv --configfile my.yaml", tmp_path)

    table = pd.read_csv(tmp_path / "results/pyod/tables/auc.csv")
    auc = table[table.detector == "gaussian_mixture"].auc
    assert len(auc) == 2
    assert auc.min() > 0.8


def test_detector_class_flags_the_outlier():
    namespace = {"__name__": "example"}
    exec(DETECTOR_CODE, namespace)
    assert namespace["labels"].tolist() == [0, 1]
