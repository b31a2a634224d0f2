"""Results that a released version stored open whole, and survive a rerun."""

import json
import tarfile

import pandas as pd
import pyhf
import pytest
import yaml

from kitchensink.cache.codes import BinnedEvents
from kitchensink.cache.jets import read_jets
from kitchensink.cache.shards import read_shard_record
from kitchensink.features import dijet_features
from kitchensink.io.results import read_results
from kitchensink.io.stored import load_arrays, load_record
from kitchensink.outliers.deep.collection import score_collection
from kitchensink.search import compute_upper_limit, load_result
from kitchensink.search.result_files import load_model
from tests.helpers.events import ROOT
from tests.helpers.workflow import Project


@pytest.fixture
def directory(tmp_path):
    with tarfile.open(ROOT / "tests/data/results_1b08ef9.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def count_items(path):
    """Open a stored file with the reader of its kind."""
    match path.suffix:
        case ".csv":
            return read_results(path).size
        case ".npz":
            return len(load_arrays(path))
        case ".npy":
            events = BinnedEvents([path.with_suffix(".npz")])
            return events.read_codes(["a", "b", "c"], events.mjj.argsort()).size
        case ".json":
            return len(json.loads(path.read_text()) if path.stem == "config" else load_record(path))
        case ".parquet":
            assert len(pd.read_parquet(path)) == read_shard_record(path)["rows"]
            return read_shard_record(path)["rows"]
        case ".root":
            return len(dijet_features(path, degree=2))
    assert path.suffix in (".tex", ".pdf", ".png")
    return path.stat().st_size


def test_every_stored_file_opens(directory):
    results = directory / "results"
    files = [path for path in results.rglob("*") if path.is_file()]
    assert len(files) == 65
    assert [path for path in files if count_items(path) == 0] == []
    assert read_results(results / "study/tables/signals.csv").prongs.tolist() == ["=2+2"]

    cached = pd.read_parquet(results / "jets/cache/features/file")
    expected = dijet_features(directory / "jets.root", degree=2)
    pd.testing.assert_frame_equal(cached[expected.columns], expected, check_dtype=False, rtol=1e-6)
    (shard,) = results.glob("jets/cache/selected/file/*.parquet")
    assert read_jets(shard).mjj == pytest.approx(expected.mjj)

    outliers = results / "study/outliers/dilepton"
    collection = load_arrays(outliers / "collections/autoencoder/setting-2.npz")
    scores = score_collection(collection, load_arrays(outliers / "evaluation.npz")["x"])
    stored = load_arrays(outliers / "scores/autoencoder/setting-2.npz")["scores"]
    assert scores == pytest.approx(stored, rel=1e-4)


def test_a_rerun_keeps_the_stored_search_and_its_provenance(directory):
    project = Project(directory, yaml.safe_load((directory / "study.yaml").read_text()))
    patterns = ("tables/search_*", "figures/search_*", "*.json")
    stored = {p.name: p.read_bytes() for pattern in patterns for p in project.results.glob(pattern)}
    project.config["seed"] = 1
    project.run("results/study/tables/search_result.csv")
    archived = project.results.glob("history/search/001/*")
    assert {path.name: path.read_bytes() for path in archived} == stored
    assert project.read_table("search_result").earlier_results.tolist() == [1]
    assert not (project.results / "provenance.json").exists()
    (moved,) = project.results.glob("history/provenance-*.json")
    assert moved.read_bytes() == stored["provenance.json"]


def test_stored_simulations_are_reused(directory):
    project = Project(directory, yaml.safe_load((directory / "jets.yaml").read_text()))
    planned = project.count_planned_jobs("features")
    assert planned["select_dijets"] == 2
    assert "run_delphes" not in planned


@pytest.fixture
def search_directory(tmp_path):
    with tarfile.open(ROOT / "tests/data/results_962d0c7.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_stored_search_and_its_classifiers_open(search_directory):
    results = search_directory / "results/stored"
    for path in results.rglob("*.*"):
        if "workspaces" in path.parent.name and "provenance" not in path.parts:
            assert pyhf.Workspace(json.loads(path.read_text())).model().config.poi_name == "mu"
        elif path.stem not in ("limit_theory", "limit_systematics", "limit_injections"):
            assert count_items(path) > 0, path

    result, stored = load_result(results / "search/result.npz"), "tables/search_result.csv"
    assert result.global_pvalue == pytest.approx(read_results(results / stored).global_pvalue[0])
    (excess,) = result.excesses.itertuples()
    assert (excess.mass, excess.test, excess.status) == (3500, "classifier", "accepted")
    assert excess.global_significance == pytest.approx(result.global_significance)
    assert "Global significance: 4.8 sigma" in repr(result)

    data, signal = (pd.read_parquet(search_directory / f"{n}.parquet") for n in ("data", "signal"))
    expected = pd.read_csv(search_directory / "scores.csv").score
    assert result.score_events(signal.mjj[:20], signal[:20]) == pytest.approx(expected, rel=1e-6)
    assert load_model(results / "search/windows/3500.npz").hypothesis.center == 3500
    limit = compute_upper_limit(data.mjj, data, signal.mjj, signal, result=result, n_injections=8)
    assert limit.observed > 80  # the data have 75 signal events
    result.save(search_directory / "again.npz")
    pd.testing.assert_frame_equal(load_result(search_directory / "again.npz").table, result.table)


@pytest.mark.slow
def test_rerun_keeps_stored_limits(search_directory):
    config = yaml.safe_load((search_directory / "search.yaml").read_text())
    project = Project(search_directory, config)
    stored = (project.results / "tables/limits.csv").read_bytes()
    project.run("results/stored/tables/limits.csv", "results/stored/tables/search_result.csv")
    assert (project.results / "history/limits/001/limits.csv").read_bytes() == stored
    assert project.read_table("search_result").earlier_results.tolist() == [1]
