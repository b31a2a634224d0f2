"""The demo's cached tables equal those of commit 69353de, whose checksums are stored."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
import yaml

from kitchensink.cache.features import update_features
from kitchensink.cache.selection import write_selected_shard
from kitchensink.planning.run import Run
from kitchensink.studies.outliers.dilepton_samples import build_sample_table, read_samples
from tests.helpers.events import ROOT

EXPECTED_PATH = ROOT / "tests/data/demo_tables.json"


def compute_checksum(table):
    return hashlib.sha256(table.to_csv(index=False).encode()).hexdigest()[:16]


def summarize_features(table):
    """Rounding differs among processors, so each family of features gets a row-weighted mean."""
    weights = np.arange(len(table)) % 7 + 1
    means = {
        family: np.average(np.log1p(table.filter(regex=f"^{family}")).mean(axis=1), weights=weights)
        for family in ("mjj", "mj1", "delta_mj", "tau", "efp")
    }
    return {"entry": compute_checksum(table[["entry"]]), "columns": table.shape[1], **means}


def build_dijet_table(run, sample):
    """Select all events, and compute the features of a narrow range of masses."""
    for name, shard in run.dijet.shards.by_sample[sample].items():
        paths = [run.paths.get_shard(stage, sample, name) for stage in shard.stages]
        write_selected_shard(
            shard.source.path, shard.job_param, run.config.jets.to_dict(), paths[0]
        )
        update_features(*paths, (3490, 3510), (run.config.features.efp_degree, 1.0), "")
    return pd.read_parquet(run.dijet.shards.list_feature_paths([sample]))


def build_dilepton_tables(run):
    study = run.dilepton
    for sample, shards in study.shards.by_sample.items():
        for name, shard in shards.items():
            path = run.paths.get_shard("dilepton", sample, name)
            write_selected_shard(shard.source.path, shard.job_param, {}, path)
    samples = read_samples(study.get_sample_specs(study.names))
    columns = "^(entry|process|slice|xsec|[A-Z].*)$"
    tables = {sample.name: sample.events.filter(regex=columns) for sample in samples}
    return tables | {"cut_flow": build_sample_table(samples, 150).round(3)}


def plan_demo():
    return Run(yaml.safe_load((ROOT / "config/config.yaml").read_text()), ROOT)


@pytest.fixture
def expected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return json.loads(EXPECTED_PATH.read_text())


def test_dilepton_tables_are_unchanged(expected):
    tables = build_dilepton_tables(plan_demo())
    assert {name: compute_checksum(tables[name]) for name in tables} == expected["dilepton"]


@pytest.mark.slow
def test_dijet_tables_are_unchanged(expected):
    run = plan_demo()
    for sample, summary in expected["dijet"].items():
        assert summarize_features(build_dijet_table(run, sample)) == pytest.approx(summary, 1e-6)
