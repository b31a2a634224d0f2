"""Each repeat's draw of the background, and the events outside the window."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from kitchensink.studies.weak.pools import EventPools
from kitchensink.studies.weak.samples import BackgroundSplit, SampleSizes, SignalSplit
from kitchensink.studies.weak.sampling import TrialSampler
from kitchensink.templates import TEMPLATES

SIZES = SampleSizes((3300, 3700), 200, 1000, 1000, 1000, 300, seed=0)
SET_NAMES = ("data", "sidebands", "template", "test")


def create_pools(mjj, sizes=SIZES, weights=None, main_count=None):
    main_count = main_count or len(mjj)
    split = BackgroundSplit.draw(mjj, main_count, sizes, weights)
    return EventPools(
        sizes, SimpleNamespace(mjj=mjj, weights=weights), split, None, None, main_count
    )


def test_repeats_overlap_as_independent_draws_do():
    pools = create_pools(np.random.default_rng(0).uniform(2700, 4300, 40_000))
    first, second, third, repeated = (
        pools.redraw_background(repeat).background_split for repeat in (0, 1, 2, 1)
    )
    for name in (*SET_NAMES, "outer"):
        np.testing.assert_array_equal(getattr(first, name), getattr(pools.background_split, name))
        np.testing.assert_array_equal(getattr(second, name), getattr(repeated, name))
        overlap = np.isin(getattr(second, name), getattr(third, name)).mean()
        assert overlap == pytest.approx(0.1, abs=0.035)  # 1,000 of 10,000 in the signal region
    rows = np.concatenate([getattr(second, name) for name in (*SET_NAMES, "outer")])
    assert len(set(rows)) == len(rows)


@pytest.mark.parametrize(
    ("name", "is_weighted", "expected_fractions"),
    [("iad", False, (0.5, 0.5)), ("iad", True, (0, 1)), ("cwola", False, (0, 1))],
)
def test_only_unweighted_iad_data_have_the_roles_of_the_template(
    name, is_weighted, expected_fractions
):
    weights = np.r_[np.ones(1000), np.linspace(1, 2, 2000)] if is_weighted else None
    pools = create_pools(np.full(3000, 3500.0), weights=weights, main_count=1000)
    split = TrialSampler(pools, []).redraw_background(TEMPLATES[name](), 1).pools.background_split
    extra_fractions = np.mean(split.data >= 1000), np.mean(split.template >= 1000)
    assert extra_fractions == pytest.approx(expected_fractions, abs=0.04)
    assert len({*split.data, *split.template, *split.test}) == 3000


def test_a_draw_that_leaves_too_few_events_keeps_the_first_split():
    rng = np.random.default_rng(0)
    mjj, weights = np.full(4000, 3500.0), rng.random(4000)
    # The data consume 2,000 +- 30 events, so about half of the draws leave too few.
    pools = create_pools(mjj, replace(SIZES, template_events=0), weights)
    pools = replace(pools, sizes=SIZES)
    redrawn = [pools.redraw_background(repeat) for repeat in range(1, 30)]
    template_counts = {
        len(other.background_split.template) for other in redrawn if other is not pools
    }
    assert template_counts == {1000}
    assert any(other is pools for other in redrawn)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_events_outside_the_window_change_no_other_set(is_weighted):
    rng = np.random.default_rng(0)
    mjj = rng.uniform(2000, 5000, 60_000)
    weights = rng.random(len(mjj)) if is_weighted else np.ones(len(mjj))
    rows = np.flatnonzero(np.abs(mjj - 3500) <= 400)
    wide = BackgroundSplit.draw(mjj, len(mjj), SIZES, weights)
    narrow = BackgroundSplit.draw(mjj[rows], len(rows), SIZES, weights[rows])
    for name in SET_NAMES:
        np.testing.assert_array_equal(getattr(wide, name), rows[getattr(narrow, name)])
    # The spectrum is flat, and 2200 GeV of it are outside the window.
    assert len(wide.outer) == pytest.approx(1000 * 2200 / 400, rel=0.08)
    assert weights[wide.outer].mean() == pytest.approx(2 / 3 if is_weighted else 1, abs=0.015)


def test_outer_events_end_at_the_size_limit_or_at_an_excessive_weight():
    mjj = np.random.default_rng(0).uniform(-500, 6000, 130_000)
    split = BackgroundSplit.draw(mjj, len(mjj), SIZES, np.where(mjj > 4200, 100.0, 1.0))
    mass = mjj[split.outer]
    assert (mass < 3100).sum() == 3000
    assert mass.min() == pytest.approx(3100 - 3 * 400, abs=100)
    assert 4190 < mass.max() <= 4200


def test_outer_injection_is_proportional_to_the_signal_tails():
    mjj = np.random.default_rng(0).normal(3500, 400, 20_000)
    split = SignalSplit.draw("s", mjj, len(mjj), SIZES)
    draws = [split.draw_outer_injection(100, repeat) for repeat in range(200)]
    assert np.mean([len(rows) for rows in draws]) == pytest.approx(31.7, abs=1.5)  # beyond 1 sigma
    assert (np.abs(mjj[np.concatenate(draws)] - 3500) > 400).all()
