"""The search's e-value, against its definition and against plain toys."""

import numpy as np
import pytest
from scipy import stats

from kitchensink.stats.evalue import MixtureTest, compute_contrast, get_quantile_edges

LOG_MASS = np.linspace(-0.2, 0.2, 7)
SPECTRUM = np.exp(-7 * LOG_MASS) / np.exp(-7 * LOG_MASS).sum()
SIGNAL = stats.norm.pdf(LOG_MASS, 0, 0.05)
TOTALS = np.tile(np.rint(2000 * SPECTRUM).astype(int), (4, 1))
SIZES = np.tile(np.rint(2000 * np.diff(get_quantile_edges(4000))).astype(int), (4, 1))


@pytest.mark.parametrize("slope", [-4, 0, 3])
def test_every_factor_has_the_mean_one_under_a_linear_efficiency(slope):
    test = MixtureTest.from_spectrum(TOTALS, LOG_MASS, SIGNAL, non_closure=0)
    probabilities = TOTALS[0] * (1 + slope * LOG_MASS)
    means = np.exp(test.log_factors) @ (probabilities / probabilities.sum())
    np.testing.assert_allclose(means, 1, rtol=1e-12)


def test_convex_efficiencies_and_the_non_closure_are_part_of_the_null():
    test = MixtureTest.from_spectrum(TOTALS, LOG_MASS, SIGNAL, non_closure=0.05)
    peak = SIGNAL / SPECTRUM / (SIGNAL / SPECTRUM).max()

    def compute_largest_mean(efficiency):
        return np.average(np.exp(test.log_factors), axis=-1, weights=TOTALS[0] * efficiency).max()

    for efficiency in (np.exp(10 * LOG_MASS), np.exp(-10 * LOG_MASS), 1 + 0.049 * peak):
        assert compute_largest_mean(efficiency) <= 1 + 1e-12
    assert compute_largest_mean(1 + 0.06 * peak) > 1


@pytest.mark.parametrize("offset", [0, 0.12, -0.12])
def test_no_convex_efficiency_has_a_positive_contrast(offset):
    """Every convex function is a line plus positive multiples of these hinges."""
    signal = stats.norm.pdf(LOG_MASS, offset, 0.05)
    contrast = compute_contrast(TOTALS, LOG_MASS, signal, 0).values[0]
    hinges = (LOG_MASS - LOG_MASS[:, None]).clip(min=0)
    assert (hinges @ (TOTALS[0] * contrast) < 1e-9).all()
    assert contrast @ signal > 0


def test_the_pvalue_covers_permutations_of_the_masses():
    """The toys are drawn with replacement, so they vary more than permutations do."""
    rng, toy_count = np.random.default_rng(0), 20_000
    test = MixtureTest.from_spectrum(TOTALS, LOG_MASS, SIGNAL, non_closure=0)
    counts = np.zeros((toy_count, *SIZES.shape, len(LOG_MASS)), dtype=np.int16)
    for fold, sizes in enumerate(SIZES):  # without replacement, as a permutation draws them
        remaining = np.tile(TOTALS[fold], (toy_count, 1))
        for rank_bin, size in enumerate(sizes):
            needed = np.full(toy_count, size)
            for mass_bin in range(len(LOG_MASS)):
                others = remaining[:, mass_bin + 1 :].sum(axis=1)
                drawn = rng.hypergeometric(remaining[:, mass_bin], others, needed)
                counts[:, fold, rank_bin, mass_bin], needed = drawn, needed - drawn
            remaining -= counts[:, fold, rank_bin]
    order = np.argsort(-test.compute_log_evalue(counts))
    for rank in (2000, 200, 60):
        pvalue = np.exp(test.compute_log_pvalue(counts[order[rank]], 4000, rng))
        assert pvalue > 0.9 * rank / toy_count


def test_an_impure_selection_keeps_most_of_its_significance():
    """A tenth of 4,000 selected events are signal. The score test knows the cut and the slope."""
    totals = 25 * TOTALS
    test = MixtureTest.from_spectrum(totals, LOG_MASS, SIGNAL, non_closure=0)
    sizes = np.tile(np.diff(50_000 * get_quantile_edges(100_000)), (4, 1))
    is_selected = sizes.cumsum(axis=1) <= 1024
    excess = 0.1 * (SIGNAL / SIGNAL.sum() - SPECTRUM)
    counts = sizes[..., None] * (SPECTRUM + is_selected[..., None] * excess)
    root = np.sqrt(SPECTRUM)
    line = np.vander(LOG_MASS, 2) * root[:, None]
    expected = np.sqrt(sizes[is_selected].sum() * np.linalg.lstsq(line, excess / root)[1].item())
    log_pvalue = test.compute_log_pvalue(np.rint(counts).astype(int), 500, np.random.default_rng(0))
    assert 0.6 * expected < stats.norm.isf(np.exp(log_pvalue)) < expected


def test_importance_sampling_agrees_with_plain_toys():
    rng = np.random.default_rng(0)
    test = MixtureTest.from_spectrum(TOTALS, LOG_MASS, SIGNAL, non_closure=0.05, slope=2)
    toys = test.draw_toys(SIZES, np.zeros(20_000, dtype=bool), rng)
    toy = toys[np.argsort(-test.compute_log_evalue(toys))[200]]
    assert np.exp(test.compute_log_pvalue(toy, 8000, rng)) == pytest.approx(0.01, rel=0.2)


def test_the_pvalue_is_monotonic_and_below_the_inverse_evalue():
    test = MixtureTest.from_spectrum(TOTALS, LOG_MASS, SIGNAL, non_closure=0.05)
    toys = test.draw_toys(SIZES, np.ones(200, dtype=bool), np.random.default_rng(0))
    toys = toys[np.argsort(test.compute_log_evalue(toys))[60::20]]
    log_pvalues = [test.compute_log_pvalue(toy, 500, np.random.default_rng(1)) for toy in toys]
    assert (np.diff(log_pvalues) < 0).all()
    assert (log_pvalues < -test.compute_log_evalue(toys)).all()
