"""A user's scores in the tagger test, its checks and its limits."""

import numpy as np
import pandas as pd
import pytest

from kitchensink.search import compute_upper_limit, scan
from tests.helpers import spectra

SETTINGS = {"disabled_tests": ["classifier", "inclusive"], "n_toys": 300}
SCORES = ["tagger_mine_j1", "tagger_mine_j2"]


def generate_events(rng, background_count, signal_count=0):
    """Both jets of a signal have a score that is higher by 2.5 standard deviations."""
    background = spectra.generate_background(rng, background_count, spectra.WIDE_RANGE).mjj
    mass = np.append(background, rng.normal(3500, 140, signal_count))
    table = pd.DataFrame(rng.normal(size=(len(mass), 2)), columns=SCORES).assign(mjj=mass)
    table.loc[background_count:, SCORES] += 2.5
    table["mj1"], table["delta_mj"] = rng.exponential(100, (2, len(mass)))
    return table


def run_scan(table):
    return scan(table.mjj, table, 3500, wide_peaks=False, n_folds=5, **SETTINGS)


@pytest.mark.parametrize("columns", [[*SCORES, "mj1", "delta_mj"], SCORES, ["tagger_event"]])
def test_own_score_finds_a_signal_and_is_named(columns):
    table = generate_events(np.random.default_rng(0), 20_000, 80)
    table["tagger_event"] = table[SCORES].sum(axis=1)
    best = run_scan(table[["mjj", *columns]]).best
    assert best.tagger_significance > 5
    assert columns[0].removesuffix("_j1") in best.tagger_selection


def test_null_pvalues_of_own_scores_are_valid():
    tables = (generate_events(np.random.default_rng(seed), 5000) for seed in range(12))
    significances = [run_scan(table).best.tagger_significance for table in tables]
    assert np.mean(significances) < 0.6  # two standard errors
    assert max(significances) < 3


def add_revealing_score(table):
    """The score `peaked` selects the mass of the hypothesis."""
    noise = np.random.default_rng(1).normal(size=len(table))
    return table.assign(tagger_peaked=noise - abs(table.mjj - 3500) / 100)


def test_own_score_that_reveals_the_mass_is_excluded():
    best = run_scan(add_revealing_score(generate_events(np.random.default_rng(0), 20_000))).best
    assert best.tagger_significance < 2.5
    assert "peaked" not in best.tagger_selection


def test_limit_uses_own_scores_that_hide_the_mass():
    rng = np.random.default_rng(0)
    data, signal = (
        add_revealing_score(generate_events(rng, *counts)) for counts in ((20_000, 100), (0, 2000))
    )
    limit = compute_upper_limit(
        data.mjj, data, signal.mjj, signal, 3500, disabled_tests=["classifier"]
    )
    assert limit.test == "tagger"
    assert "tagger_mine" in limit.selection
    assert "peaked" not in limit.selection
    assert limit.expected[2] < limit.inclusive_expected[2] / 5
    assert 100 < limit.observed < 170
