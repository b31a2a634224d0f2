"""The search through `scan`: discoveries, false discoveries, and any resonance variable."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kitchensink.errors import ConfigError, InputError, TooFewEventsError
from kitchensink.search import scan
from kitchensink.search.hypotheses import build_hypotheses
from tests.helpers import spectra
from tests.helpers.events import generate_table

CENTERS = [3300, 3500, 3700]
FAST_SETTINGS = {"n_members": 4, "n_toys": 500}


def scan_table(table, centers=3500, **settings):
    return scan(table.mjj, table, centers, **FAST_SETTINGS | settings)


def generate_drifting_table(rng, count):
    """Background whose features, and their correlation, change with mJJ."""
    table = generate_table(rng, count)
    trend = np.log(table.mjj / 3500)
    return table.assign(
        a=table.a + 4 * trend, b=table.b * np.exp(2 * trend), c=table.c + 2 * trend * table.a
    )


def test_drifting_background_gives_no_excess():
    rng = np.random.default_rng(0)
    table = pd.concat(scan_table(generate_drifting_table(rng, 20_000)).table for _ in range(12))
    significances = table[["classifier_significance", "inclusive_significance"]]
    assert (table.status == "tested").all()
    assert abs(table.classifier_significance.mean()) < 0.6
    assert significances.max(axis=None) < 3


def test_a_bump_is_found_and_described():
    rng = np.random.default_rng(1)
    parts = [generate_drifting_table(rng, 50_000), generate_table(rng, 300, signal=True)]
    table = pd.concat(parts, ignore_index=True)
    result = scan_table(table.assign(label=table.index >= 50_000), CENTERS)
    assert result.table.center.tolist() == CENTERS
    assert result.best.center == 3500
    assert result.global_significance > 5
    assert result.global_pvalue == pytest.approx(10 * result.best.classifier_pvalue)
    assert result.features.feature.tolist()[-1] == "c"
    assert (result.events.row.head(20) >= 50_000).mean() > 0.6
    histogram = result.distributions.query("feature == 'a'")
    assert histogram.observed.sum() == result.best.observed == result.events.signal_region.sum()
    assert histogram.low[histogram.observed.idxmax()] == pytest.approx(2, abs=0.5)
    arrays = table.mjj.to_numpy(), table[["a", "b", "c"]].to_numpy()
    pd.testing.assert_frame_equal(
        scan(*arrays, CENTERS, n_jobs=2, **FAST_SETTINGS).table, result.table
    )


@pytest.mark.parametrize(
    ("case", "revealing_columns"),
    [
        ("kinematics", {"pt1", "pt2", "deta"}),
        ("scalar_sum", {"ht", "deta"}),
        ("sliced_counter", {"counter"}),
        ("correlation_drift", {"a", "b"}),
    ],
)
def test_columns_that_reveal_the_mass_are_excluded(case, revealing_columns):
    result = scan_table(getattr(spectra, f"generate_{case}")(np.random.default_rng(0), 50_000))
    excluded = {name for name, reason in result.excluded_features.items() if "reveals" in reason}
    assert set() < excluded <= revealing_columns
    assert result.best.status == "tested"
    assert result.global_significance < 3


def test_a_signal_is_found_beside_columns_that_reveal_the_mass():
    rng = np.random.default_rng(0)
    table = spectra.add_signal(rng, spectra.generate_background(rng, 50_000), strength=4)
    assert scan_table(spectra.add_kinematics(rng, table)).global_significance > 5


@pytest.mark.parametrize("case", ["turn_on", "turn_off"])
def test_a_step_in_the_efficiency_gives_no_pvalue(case):
    result = scan_table(getattr(spectra, f"generate_{case}")(np.random.default_rng(0)))
    assert "classifier: a step, turn-on or endpoint" in result.best.cause
    assert np.isnan(result.best.classifier_pvalue)
    assert not result.global_significance >= 3


def test_a_fixed_jet_mass_peak_is_no_resonance():
    table = spectra.generate_jet_mass_peak(np.random.default_rng(0))
    result = scan_table(table, n_members=6, n_toys=400)
    check = result.checks.query("not is_wide").set_index("check").loc["peak_in_raw_features"]
    assert check.limit > 5  # the significance with decorrelated features
    assert check.value < 3
    assert not result.global_significance >= 3


def test_a_scan_without_a_testable_hypothesis_has_no_pvalue():
    mass = spectra.generate_background(np.random.default_rng(0), 9000, spectra.WIDE_RANGE).mjj
    result = scan(mass, None, 3500, fit_range=(3400, 5000))
    assert result.best.status == "not testable"
    assert np.isnan([result.global_pvalue, result.global_significance]).all()


def test_the_significance_grows_with_the_signal_in_a_sparse_window():
    rng = np.random.default_rng(0)
    background = spectra.generate_background(rng, 5000, spectra.WIDE_RANGE)
    tables = [spectra.add_signal(rng, background, strength) for strength in (4, 10, 26, 60)]
    significances = [scan_table(table).global_significance for table in tables]
    assert significances == sorted(significances)
    assert significances[2] > 8


def test_the_result_does_not_depend_on_the_unit():
    rng = np.random.default_rng(0)
    table = spectra.add_signal(rng, spectra.generate_background(rng, 20_000, spectra.WIDE_RANGE), 9)
    results = [
        scan(table.mjj / unit, None, mass_range=(3200 / unit, 3900 / unit)) for unit in (1, 1000)
    ]
    assert results[0].best.center == pytest.approx(3500, rel=0.03)
    assert results[1].best.center == pytest.approx(results[0].best.center / 1000)
    assert results[1].global_significance == pytest.approx(results[0].global_significance)
    assert results[0].global_pvalue == pytest.approx(
        7 * stats.norm.sf(results[0].best.significance)
    )


@pytest.mark.parametrize(("resolution", "width"), [(0.013, None), (None, 90), (None, "5%")])
def test_no_mass_is_further_than_half_a_resolution_from_a_hypothesis(resolution, width):
    hypotheses = build_hypotheses(None, (1000, 5000), resolution, width, None)
    centers, resolutions, widths, *_ = np.transpose(hypotheses)
    assert centers[[0, -1]].tolist() == [1000, 5000]
    assert 0.9 < (np.diff(centers) / resolutions[:-1]).max() < 1.05
    expected_widths = {None: 2.857 * 0.013 * centers, 90: 90, "5%": 0.05 * centers}[width]
    assert widths == pytest.approx(expected_widths, rel=1e-3)


def test_real_dimuon_resonances(reference_directory):
    import tables

    with tables.open_file(reference_directory / "cms_dimuons/dimuons_100k.hdf5") as file:
        muons = {
            name: file.root.muons[name][:].reshape(-1, 2) for name in ("e", "px", "py", "pz", "q")
        }
    energy, *momenta, charge = (values.sum(axis=1, dtype=float) for values in muons.values())
    mass = np.sqrt((energy**2 - np.square(momenta).sum(axis=0)).clip(min=0))
    table = scan(mass[charge == 0], None, mass_range=(2.5, 20), resolution=0.02).table
    for resonance_mass in (3.097, 9.460):
        assert table.significance[abs(table.center / resonance_mass - 1) < 0.012].max() > 6
    assert (
        scan(mass[charge != 0], None, mass_range=(5, 20), resolution=0.02).global_significance < 3
    )


def test_a_table_that_is_too_large_to_copy_gives_the_same_result(monkeypatch):
    rng = np.random.default_rng(0)
    names = ["mj1", "delta_mj", "tau_1_b1_j1", "tau_2_b1_j1"]
    table = pd.DataFrame(rng.lognormal(size=(3000, 4)), columns=names)
    arguments = 2700 + rng.exponential(500, 3000), table, 3500
    expected = scan(*arguments, n_members=2, n_toys=100)
    assert "tau21_j1" in expected.features.feature.tolist()
    monkeypatch.setattr("kitchensink.search.feature_input._MAX_COPIED_CELLS", 0)
    result = scan(*arguments, n_members=2, n_toys=100)
    pd.testing.assert_frame_equal(result.table, expected.table)
    pd.testing.assert_frame_equal(result.features, expected.features)


def test_bad_input():
    table = generate_table(np.random.default_rng(0), 3000)
    for mass, centers in ((table.mjj / 1000, CENTERS), (table.mjj, 3.5)):
        with pytest.raises(TooFewEventsError, match="masses are in GeV"):
            scan(mass, table, centers)
    with pytest.raises(InputError, match=r"X: entry 7 .* 'nan' in column a"):
        scan(table.mjj, table.assign(a=table.a.mask(table.index == 7)), CENTERS)
    with pytest.raises(InputError, match="shape"):
        scan(table.mjj, table.head(), CENTERS)
    with pytest.raises(ConfigError, match="must start above 0"):
        scan(table.mjj, table, 3.5, width=400)
    with pytest.raises(ConfigError, match="either centers, or a mass_range"):
        scan(table.mjj, table, CENTERS, mass_range=(3300, 3700))
    with pytest.raises(ConfigError, match="the limit is 1000"):
        scan(table.mjj, table, mass_range=(1, 5000), resolution=1e-4)
