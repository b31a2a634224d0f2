"""The unweighting of a search's samples."""

import logging

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest, truncexpon

from kitchensink.cache.selection import write_selected_shard
from kitchensink.errors import CalibrationError, InputError, TooFewEventsError
from kitchensink.studies.search.events import compute_searched_luminosity, load_search_events
from tests.helpers.shards import write_shards

RANGE = (3000, 4000)


@pytest.fixture
def write_sample(tmp_path):
    def write_shard(name, mass, weights=None):
        table = pd.DataFrame({"mjj": mass, "a": np.random.default_rng(1).random(len(mass))})
        path, target = tmp_path / f"{name}.parquet", tmp_path / f"{name}-shard.parquet"
        (table if weights is None else table.assign(weight=weights)).to_parquet(path)
        shard = {"key": None, "index": 0, "count": 1, "role": "unlabelled", "labels": None}
        write_selected_shard(path, shard, {"radius": 1.0, "trigger_pt": 1200.0}, target)
        return [str(target)]

    return write_shard


@pytest.fixture
def mass():
    return np.random.default_rng(0).uniform(1000, 5000, 40_000)


def test_mass_range_keeps_more_events_of_a_steep_spectrum(write_sample, mass, caplog):
    data = write_sample("data", mass, np.exp(-mass / 400))
    with caplog.at_level(logging.INFO, "kitchensink"):
        events = load_search_events(data, [], 0, 0, RANGE)
    assert events.weights is None
    assert len(events) == pytest.approx(10_000 * (1 - np.exp(-2.5)) / 2.5, rel=0.04)
    assert len(set(events.identifiers["entry"])) == len(events)
    assert kstest(events.mass, truncexpon(2.5, 3000, 400).cdf).pvalue > 0.01
    assert f"keeps {len(events)} of {((mass >= 3000) & (mass <= 4000)).sum()}" in caplog.text
    assert (load_search_events(data, [], 0, 0).mass > 3000).sum() < len(events) / 50


@pytest.mark.parametrize("weight", [None, 0.25])
def test_mass_range_does_not_apply_to_equal_weights(write_sample, mass, weight):
    events = load_search_events(write_sample("data", mass, weight), [], 0, 0, RANGE)
    np.testing.assert_array_equal(events.mass, mass)
    assert events.weights is None


def test_injection_is_drawn_from_the_unweighted_signal(write_sample, mass):
    mass[:2] = mass.min(), mass.max()
    data = write_sample("data", mass[:100])
    signal = write_sample("signal", mass[100:4100], np.where(mass[100:4100] > 3000, 9.0, 1))
    events = load_search_events(data, signal, 1000, 0, RANGE)
    np.testing.assert_array_equal(events.mass[:100], mass[:100])
    assert len(set(events.mass[100:])) == 1000
    assert (events.mass[100:] > 3000).mean() == pytest.approx(0.9, abs=0.03)
    with pytest.raises(TooFewEventsError, match=r"has 2\d{3} after unweighting its 4000"):
        load_search_events(data, signal, 3000, 0)


def test_only_negative_weights_in_the_mass_range_raise(write_sample, mass):
    data = write_sample("data", mass, np.where(mass < 1100, -1.0, 1))
    assert len(load_search_events(data, [], 0, 0, RANGE)) == ((mass >= 3000) & (mass <= 4000)).sum()
    with pytest.raises(CalibrationError, match=r"data\.parquet.* have negative weights"):
        load_search_events(data, [], 0, 0)


def test_injected_events_beyond_the_data_are_dropped(write_sample):
    data = write_sample("data", np.linspace(3000, 4000, 100))
    signal = write_sample("signal", np.array([2900.0, 3500.0, 4100.0]))
    assert load_search_events(data, signal, 3, 0).mass[100:].tolist() == [3500]


def write_searched_sample(directory, mass, weights, **sample):
    path = directory / "data.parquet"
    pd.DataFrame({"mjj": mass, "weight": weights}).to_parquet(path)
    return write_shards({"data": {"role": "unlabelled", "files": str(path), **sample}})


def test_one_heavy_row_costs_no_events(tmp_path, monkeypatch, mass):
    monkeypatch.chdir(tmp_path)
    data = write_searched_sample(tmp_path, mass, np.where(mass == mass[mass > 3500][0], 10.0, 1))
    np.testing.assert_array_equal(load_search_events(data, [], 0, 0, (3000, np.inf)).mass, mass)
    assert compute_searched_luminosity(data, 138, (3000, np.inf)) == 138


@pytest.mark.parametrize("layout", ["histogram", "prescaled", "heavy row"])
def test_recorded_counts_are_never_thinned(tmp_path, monkeypatch, mass, layout):
    monkeypatch.chdir(tmp_path)
    counts, edges = np.histogram(mass, 200)
    columns = {
        "histogram": (edges[1:], counts),
        "prescaled": (mass, np.where(mass < 3200, 10, 1)),
        "heavy row": (np.r_[mass, 3500], np.r_[np.ones(len(mass)), 1e4]),
    }
    data = write_searched_sample(tmp_path, *columns[layout])
    with pytest.raises(InputError, match=r"data\.parquet.* histogram or after a prescale"):
        load_search_events(data, [], 0, 0, RANGE)


@pytest.mark.parametrize(
    ("sample", "events_per_fb"),
    [({}, 10_000 / 2), ({"role": "background", "cross_section_pb": 8}, 2000)],
)
def test_luminosity_is_that_of_the_kept_events(tmp_path, monkeypatch, mass, sample, events_per_fb):
    monkeypatch.chdir(tmp_path)
    weights = np.random.default_rng(1).uniform(0, 2, len(mass))
    data = write_searched_sample(tmp_path, mass, weights, **sample)
    kept_count = len(load_search_events(data, [], 0, 0, RANGE))
    luminosity = compute_searched_luminosity(data, 2, RANGE)
    assert kept_count / luminosity == pytest.approx(events_per_fb, rel=0.04)
