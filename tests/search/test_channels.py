"""The scan over channels."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from kitchensink.errors import ConfigError, InputError, TooFewEventsError
from kitchensink.events.object_types import OBJECT_TYPES
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.search import scan
from kitchensink.search.channels import load_channel_result, scan_channels
from kitchensink.search.channels.catalog import list_auto_channels
from kitchensink.search.channels.final_states import count_boosted_jets, list_final_states
from kitchensink.search.channels.populated_masses import list_populated_masses
from kitchensink.search.channels.scanning import ChannelScanner
from kitchensink.search.channels.screening import MIN_PILOT_SIGNIFICANCE
from tests.helpers.objects import write_pair_ntuple

INCLUSIVE = {"disabled_tests": ["classifier"], "wide_peaks": False}


def generate_spectrum(rng, start, count, *peaks):
    """A falling spectrum, and each peak (mass, relative width, count)."""
    parts = [rng.normal(mass, mass * width, size) for mass, width, size in peaks]
    return np.concatenate([start * (1 + rng.exponential(0.25, count)), *parts])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(0)
    muon_mass = generate_spectrum(rng, 65, 4000, (91.2, 0.02, 5000))
    photon_jet_mass = generate_spectrum(rng, 500, 4000, (900, 0.04, 150))
    return write_pair_ntuple(
        tmp_path_factory.mktemp("data") / "a.parquet", muon_mass, photon_jet_mass
    )


@pytest.fixture(scope="module")
def result(path):
    return scan_channels(path, **INCLUSIVE)


def test_a_known_particle_does_not_hide_a_new_one(result):
    assert result.known_particles[["channel", "particle"]].values.tolist() == [["muon_muon", "Z"]]
    assert result.known_particles.signal_count[0] == pytest.approx(5000, rel=0.05)
    assert (result.best_channel, list(result.results)) == (
        "photon_jet",
        ["muon_muon", "photon_jet"],
    )
    assert result.global_significance > 5
    assert result.excesses.mass[0] == pytest.approx(900, rel=0.02)
    assert result.results["muon_muon"].global_significance < 2.5
    assert "Known particle Z at 91" in repr(result)


def test_the_global_pvalue_counts_the_tests_of_all_channels(result):
    trial_count = result.channels.hypotheses.sum()  # each has one test
    assert trial_count > len(result.table)
    expected = trial_count * norm.sf(result.table.inclusive_significance.max())
    assert result.global_pvalue == pytest.approx(expected, rel=1e-6)
    for significance in (result.global_significance, result.excesses.global_significance[0]):
        assert significance == pytest.approx(norm.isf(expected))
    headline = result.build_headline().iloc[0]
    assert (headline.channel, headline.planned_tests) == ("photon_jet", len(result.table))


def test_the_map_has_a_cell_for_each_tested_mass(result):
    axes = result.plot().axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["muon_muon", "photon_jet"]
    assert len(axes.patches) == len(result.table)


def test_a_stored_result_is_equal(result, tmp_path):
    result.save(tmp_path / "result.npz")
    loaded = load_channel_result(tmp_path / "result.npz")
    for name in ("table", "channels", "excesses", "known_particles"):
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(result, name), check_dtype=False
        )


def test_one_channel_of_a_table_equals_its_scan(tmp_path):
    mass = generate_spectrum(np.random.default_rng(1), 500, 3000, (800, 0.04, 100)).astype("f4")
    pd.DataFrame({"m_jj": mass, "m_ee": mass[::-1] / 2}).to_parquet(path := tmp_path / "a.parquet")
    actual = scan_channels(path, {"a": {"mass": "m_jj", "mass_range": [700, 900]}})
    expected = scan(mass, None, mass_range=(700, 900))
    assert actual.global_significance == pytest.approx(expected.global_significance)
    assert list(scan_channels(path, centers=[400], **INCLUSIVE).outcomes) == ["m_jj", "m_ee"]


@pytest.mark.parametrize("must_fall", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_no_peak_changes_whether_its_own_mass_is_tested(seed, must_fall):
    rng = np.random.default_rng(seed)
    background = np.sort(500 * rng.lognormal(0, 0.3, 1000))
    tested = list_populated_masses(background, 0.04, must_fall)
    grid = list_populated_masses(np.geomspace(100, 3000, 10_000), 0.04, False)
    assert 10 < len(tested) < len(grid)
    assert (min(tested) > 450) == must_fall
    for center in grid:
        peak = center * rng.uniform(0.9, 1.1, 5000)
        with_peak = list_populated_masses(np.sort(np.append(background, peak)), 0.04, must_fall)
        assert (center in with_peak) == (center in tested)


@pytest.mark.parametrize("must_fall", [False, True])
def test_masses_above_the_last_event_are_tested(must_fall):
    assert list_populated_masses(np.geomspace(100, 200, 1000), 0.04, must_fall)[-1] > 400


def test_the_catalog_has_distinct_final_states():
    channels = list_auto_channels(OBJECT_TYPES, [])
    assert len({tuple(sorted(channel.objects)) for channel in channels.values()}) == len(channels)
    assert {"photon_large_jet", "jet_jet_jet", "large_jet_missing_momentum"} < channels.keys()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"channels": "all"}, ConfigError, "neither `auto` nor"),
        ({"channels": {"a": {"objects": ["muon"]}}}, ConfigError, "at least 2"),
        ({"channels": {"a": {"objects": ["electron"] * 2}}}, ConfigError, "a needs electron"),
        ({"members": 2}, ConfigError, "members is no setting"),
        ({"selection": ["muon.pt > 1e4"]}, TooFewEventsError, "No channel has a mass"),
    ],
)
def test_invalid_arguments_are_refused(path, arguments, error, message):
    with pytest.raises(error, match=message):
        scan_channels(path, **arguments)


def test_a_repeated_file_is_refused(path):
    with pytest.raises(InputError, match="given twice"):
        scan_channels([path, path])


@pytest.mark.parametrize("seed", range(3))
def test_the_maximum_of_a_second_threshold_is_not_tested(seed):
    rng = np.random.default_rng(seed)
    parts = [start * (1 + rng.pareto(5, 5000)) * rng.normal(1, 0.08, 5000) for start in (230, 600)]
    tested = np.array(list_populated_masses(np.sort(np.concatenate(parts)), 0.07, True))
    assert not ((tested > 480) & (tested < 800)).any()
    assert ((tested > 1000) & (tested < 2000)).sum() == 10


def test_a_known_peak_fills_no_sideband():
    mass = np.sort(np.append(np.linspace(88, 94, 70), [205, 210, 225, 250, 265]))
    assert max(list_populated_masses(mass, 0.02, False)) > 218
    assert list_populated_masses(mass, 0.02, False, [91.2]) == []


def test_pilots_change_no_excess(path, result):
    screened = result.results["photon_jet"].table
    channels = {"photon_jet": {"objects": ["photon", "jet"]}}
    full = scan_channels(path, channels, centers=screened.center.tolist(), **INCLUSIVE).table
    is_pilot = screened.is_pilot
    assert is_pilot.mean() > 0.4
    assert not full.is_pilot.any()
    assert screened.significance[is_pilot].max() < MIN_PILOT_SIGNIFICANCE
    assert full.significance[is_pilot].max() < 3 < full.significance.max()
    np.testing.assert_array_equal(screened.significance[~is_pilot], full.significance[~is_pilot])


def test_a_known_particle_that_the_first_fit_misses_is_masked(path, monkeypatch):
    monkeypatch.setattr(ChannelScanner, "_iter_known_peaks", lambda *arguments: ())
    channels = {"muons": {"objects": ["muon", "muon"], "mass_range": [86, 110]}}
    result = scan_channels(path, channels, **INCLUSIVE)
    assert result.known_particles.particle.tolist() == ["Z"]
    assert result.global_significance < 2.5


@pytest.mark.parametrize(("signal_tau21", "expected"), [(0.25, 1), (0.6, 0)])
def test_a_jet_with_more_prongs_than_the_sidebands_is_boosted(signal_tau21, expected):
    rng = np.random.default_rng(0)
    mass = generate_spectrum(rng, 500, 3000, (900, 0.04, 120))
    tau1 = rng.uniform(0.1, 0.3, 3120)
    tau21 = rng.normal(np.repeat([0.6, signal_tau21], [3000, 120]), 0.15)
    features = ArrayFeatures(["tau1_j1", "tau2_j1"], np.column_stack([tau1, tau1 * tau21]))
    excess = {"mass": 900, "width": 36, "signal_count": 120, "selected_count": np.nan}
    assert count_boosted_jets(EventTable(mass, features), 1, excess) == expected


@pytest.mark.parametrize(("boosted_jets", "expected"), [(0, "photon_jet"), (1, "photon_large_jet")])
def test_an_excess_is_named_by_its_boosted_jets(boosted_jets, expected):
    channels = {n: c.to_dict() for n, c in list_auto_channels(OBJECT_TYPES, []).items()}
    names = ["photon_jet", "photon_large_jet", "photon_jet", "muon_jet"]
    excesses = pd.DataFrame({"channel": names, "mass": [1450, 1500, 3000, 1450]}).assign(
        width=60, status="accepted", boosted_jets=[np.nan, boosted_jets, np.nan, np.nan]
    )
    assert list_final_states(excesses, channels) == [expected, expected, "photon_jet", "muon_jet"]
