"""Edges are no discoveries, signals do not vanish, and no excess is silent."""

import numpy as np
import pandas as pd
import pytest
import uproot

from kitchensink.errors import ConfigError, InputError
from kitchensink.search import scan, scan_histogram
from kitchensink.stats.spectra.building import ModelBuilder
from kitchensink.stats.spectra.histogram import Spectrum
from tests.helpers import masses, spectra
from validation import backgrounds

FAST_SETTINGS = {"n_members": 3, "n_toys": 300}


def scan_masses(mass, **settings):
    return scan(mass, None, **{"centers": [3230, 3360, 3500, 3640]} | settings)


def add_peak(rng, mass, count, center=3500, width=140):
    return np.append(mass, rng.normal(center, width, count))


@pytest.mark.parametrize("count", [30_000, 1_000_000])
@pytest.mark.parametrize("shape", ["stray_events", "turn_on", "threshold", "endpoint", "notch"])
def test_edge_of_the_spectrum_is_no_narrow_excess(shape, count):
    mass = getattr(masses, f"generate_{shape}")(np.random.default_rng(0), count)
    excesses = scan_masses(mass).excesses.query("status == 'accepted' and global_significance > 3")
    # With few events, a triangle cannot be told from a wide peak.
    assert excesses.is_wide.all() if (shape, count) == ("endpoint", 30_000) else excesses.empty


def test_narrow_peaks_in_adjacent_bins_do_not_describe_a_cut():
    counts = [2, 0, 0, 1, 1, 0, 6, 2, 6, 5, 5, 5, 8, 8, 9073, 8884, 7384, 6227, 5527]
    edges = 2756 + 126.5 * np.linspace(-7.5, 2, len(counts) + 1)
    mass = np.repeat((edges[1:] + edges[:-1]) / 2, counts)
    model = ModelBuilder().build_whole(Spectrum.from_edges(2756, 126.5, edges, mass))
    assert model.error_scale > 2


@pytest.mark.parametrize(
    ("generate", "count", "seed", "center"),
    [
        (backgrounds.generate_acceptance_loss, 2_000_000, 7, 3200),  # two kinks in one range
        (backgrounds.generate_later_trigger, 300_000, 2, 3519),  # a range that ends on a shoulder
    ],
)
def test_edge_that_fits_like_a_peak_is_rejected(generate, count, seed, center):
    mass = generate(np.random.default_rng([seed, 7]), count).mjj
    (excess,) = scan(mass, None, center, wide_peaks=False).excesses.itertuples()
    assert (excess.status, excess.local_significance > 3.5) == ("rejected", True)


@pytest.mark.parametrize("seed", range(4))
def test_cut_within_a_wide_peak_is_no_excess(seed):
    rng = np.random.default_rng(seed)
    mass = masses.generate_smooth(rng, 70_000, 2700, 4600)
    mass = np.append(mass, 2700 - rng.exponential(300, 50))
    assert scan(mass, None, 2850).excesses.status.ne("accepted").all()


def test_rejected_excess_is_listed_and_printed():
    result = scan_masses(masses.generate_endpoint(np.random.default_rng(0), 2_000_000))
    rejected = result.excesses.iloc[0]
    assert (rejected.status, rejected.local_significance > 5) == ("rejected", True)
    assert f"local {rejected.local_significance:.1f} sigma" in repr(result)
    assert f"not counted, since {rejected.cause}" in repr(result)
    lost_count = result.table.filter(regex="inclusive_significance").isna().sum(axis=None) - 2
    assert f"Tests: 6, of which {lost_count} lost" in repr(result)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(s, marks=pytest.mark.slow) for s in range(2, 8))]
)
def test_significance_never_falls_as_a_signal_grows(seed):
    """The position, the width and the tail of the peak are random."""
    rng = np.random.default_rng(seed)
    center, width, tail = rng.uniform(3300, 3600), rng.uniform(40, 420), rng.uniform(0, 0.3)
    significances = []
    for count in (1500, 6000, 25_000, 100_000):
        values = []
        for _ in range(3):
            signal = rng.normal(center, width, count)
            signal -= rng.exponential(2 * width, count) * (rng.random(count) < tail)
            mass = np.append(masses.generate_smooth(rng, 200_000), signal[signal > 2000])
            values.append(scan_masses(mass).global_significance)
        significances.append(np.median(np.nan_to_num(values)))
    assert (np.diff(significances) > -0.5).all()
    assert significances[-1] > 8


def test_wide_peak_is_reported_as_wide():
    rng = np.random.default_rng(0)
    mass = add_peak(rng, masses.generate_smooth(rng, 200_000), 5000, width=350)
    (excess,) = (result := scan_masses(mass)).excesses.itertuples()
    assert (excess.status, excess.is_wide, result.best.is_wide) == ("accepted", True, True)
    assert excess.width == pytest.approx(350, abs=2.5 * excess.width_error)
    assert excess.global_significance == result.global_significance
    assert scan_masses(mass, wide_peaks=False).global_significance < result.global_significance


@pytest.mark.parametrize("height", [0.03, 0.2])
def test_a_wide_peak_is_no_more_significant_than_its_height_allows(height):
    """A mass scale that is off by 0.2% can raise the density by 3%."""
    edges = np.linspace(1500, 8000, 651)
    mass = (edges[1:] + edges[:-1]) / 2
    background = 1e6 * (mass / 3500) ** -5
    peak = height * 1e6 * np.exp(-(((mass - 3500) / 370) ** 2) / 2)

    def get_significance(**settings):
        result = scan_histogram(edges, np.rint(background + peak), [3500], **settings)
        return result.table.wide_inclusive_significance.item()

    assert get_significance(wide_non_closure=0) > 30
    assert get_significance() == pytest.approx(height / 0.02, rel=0.15)


@pytest.mark.parametrize("has_features", [False, True])
def test_both_of_two_peaks_are_listed(has_features):
    rng, count = np.random.default_rng(0), 300 if has_features else 1500
    parts = [spectra.generate_signal(rng, count, center) for center in (3500, 4100)]
    table = pd.concat([spectra.generate_background(rng, 40_000, (2500, 5200)), *parts])
    result = scan(table.mjj, table if has_features else None, [3500, 3800, 4100], **FAST_SETTINGS)
    excesses = result.excesses.sort_values("mass")
    assert excesses.status.tolist() == ["accepted", "accepted"]
    assert (abs(excesses.mass - [3500, 4100]) < 3 * excesses.mass_error).all()
    assert (abs(excesses.signal_count - count) < 3 * excesses.signal_count_error).all()
    assert (excesses.global_significance > 5).all()


def test_masked_range_and_fit_range_are_not_read():
    rng = np.random.default_rng(0)
    table = spectra.generate_background(rng, 20_000, (2500, 5200))
    other = spectra.generate_signal(rng, 3000, 4100).query("3900 < mjj < 4300")
    other = pd.concat([other, spectra.generate_signal(rng, 3000, 2500).query("mjj < 2800")])
    settings = {"masked_ranges": [(3900, 4300)], "fit_range": (2800, 5200)} | FAST_SETTINGS
    clean, dirty = (
        scan(data.mjj, data, [3500, 4100], **settings)
        for data in (table, pd.concat([table, other]))
    )
    pd.testing.assert_frame_equal(clean.table, dirty.table)
    assert clean.table.status.tolist() == ["tested", "not testable"]
    assert "masked" in clean.table.cause[1]


def test_background_shape_absorbs_a_known_peak_and_no_more():
    rng, grid = np.random.default_rng(0), np.linspace(2000, 9000, 2000)
    mass = add_peak(rng, masses.generate_smooth(rng, 200_000), 10_000, 3300, 200)
    density = 200_000 * 5 * grid**-6 / (2000**-5.0 - 9000**-5.0)
    density += 10_000 * np.exp(-(((grid - 3300) / 200) ** 2) / 2) / 200 / np.sqrt(2 * np.pi)
    shape = {"masses": grid, "densities": density}
    assert scan_masses(mass).global_significance > 10
    assert scan_masses(mass, background_shape=shape).global_significance < 2.5
    result = scan_masses(add_peak(rng, mass, 1500, 3640), background_shape=shape)
    assert result.excesses.mass.tolist() == [pytest.approx(3640, abs=50)]


def test_disabled_test_is_no_trial():
    table = spectra.generate_background(np.random.default_rng(0), 5000, spectra.WIDE_RANGE)
    result = scan(table.mjj, table, 3500, disabled_tests=["classifier"])
    assert result.global_pvalue == scan(table.mjj, None, 3500).global_pvalue
    with pytest.raises(ConfigError, match=r"names inclusve\. Choose from classifier, tagger, inc"):
        scan(table.mjj, table, 3500, disabled_tests=["inclusve"])
    with pytest.raises(ConfigError, match="leaves no test"):
        scan(table.mjj, None, 3500, disabled_tests=["inclusive"])


def test_weighted_events_are_unweighted():
    rng = np.random.default_rng(0)
    mass = masses.generate_smooth(rng, 300_000, 2500)
    is_oversampled = mass * rng.normal(1, 0.04, len(mass)) > 3400
    table = pd.DataFrame({"mjj": mass, "weight": np.where(is_oversampled, 0.02, 0.1)})
    table = table[is_oversampled | (rng.random(len(mass)) < 0.2)]
    result = scan(table.mjj, table, [3360, 3500, 3640])
    assert result.excesses.empty
    assert result.build_headline().searched_events.item() == pytest.approx(60_000, rel=0.02)
    with pytest.raises(InputError, match="weight is ambiguous"):
        scan(table.mjj, table.assign(genWeight=table.mjj / 1e4 % 0.1), 3500)


def test_convex_efficiency_is_no_excess():
    rng = np.random.default_rng(0)
    mass = masses.generate_smooth(rng, 150_000, 2600, 4400)
    flag = rng.random(len(mass)) < 0.06 * (mass / 2600) ** -30.0
    result = scan(mass, pd.DataFrame({"flag": flag}), 3100, wide_peaks=False, **FAST_SETTINGS)
    assert result.best.classifier_significance < 3


def test_real_higgs_boson_is_testable(reference_directory):
    paths = (reference_directory / "cms_four_leptons").glob("*.csv")
    mass = pd.concat(map(pd.read_csv, paths)).M
    table = scan(mass, None, mass_range=(110, 160), resolution=0.02).table
    best = table.loc[table.inclusive_significance.idxmax()]
    assert best.center == pytest.approx(125, abs=2)
    assert best.inclusive_significance > 2


def test_real_b_meson_is_found_at_its_mass(reference_directory):
    paths = (reference_directory / "lhcb").glob("*.root")
    trees = dict.fromkeys(sorted(paths), "B02K0mupmum/DecayTree")
    mass = uproot.concatenate(trees, ["B0_M"], library="np")["B0_M"]
    excess = scan(mass, None, mass_range=(5240, 5320), resolution=0.004).excesses.iloc[0]
    assert (excess.status, excess.global_significance > 10) == ("accepted", True)
    assert excess.mass == pytest.approx(5279.7, abs=5)
