import numpy as np
import pytest
from scipy.stats import norm, spearmanr

from kitchensink.stats.roc import Roc
from kitchensink.weak import BoostedEnsemble
from kitchensink.weak.binning import encode_features
from kitchensink.weak.boxes.inheritance import Parent
from kitchensink.weak.boxes.residuals import DerivedFeatures, FeatureSampler
from tests.weak.mixture import generate_mixture


def test_the_sensitive_recipe_finds_an_excess_between_correlated_features():
    """The signal breaks a correlation, and is at the centre of every single feature."""

    def generate_events(rng, row_count, signal_count):
        x = rng.normal(size=(row_count, 6))
        x[:, 1] = 0.95 * x[:, 0] + 0.31 * x[:, 1]
        x[:signal_count, :3] = rng.normal([0.45, -0.45, 1], 0.15, (signal_count, 3))
        return x

    rng = np.random.default_rng(0)
    x, y, test = (
        generate_events(rng, 30_000, 40),
        np.arange(30_000) < 10_000,
        generate_events(rng, 41_000, 1000),
    )
    model = BoostedEnsemble(10, recipe="sensitive").fit(x, y)
    score = model.predict_proba(test)[:, 1]
    assert 0.5 <= score.min() < score.max() < 1
    assert Roc.from_scores(score[1000:], score[:1000]).compute_max_sic(25) > 12
    np.testing.assert_array_equal(
        model.set_params(n_jobs=2).fit(x, y).predict_proba(test)[:, 1], score
    )


def test_template_mismodelling_does_not_outweigh_a_narrow_signal():
    """The template lacks 15% of one tail: more significant, but within `template_scale`."""

    def generate_events(rng, row_count, signal_count):
        x = rng.normal(size=(row_count, 4))
        x[:signal_count, 1:] = rng.normal(1.3, 0.12, (signal_count, 3))
        return x

    rng = np.random.default_rng(0)
    data, template = generate_events(rng, 80_000, 90), generate_events(rng, 80_000, 0)
    test = generate_events(rng, 61_000, 1000)
    template = template[(template[:, 0] > -1) | (rng.random(len(template)) > 0.15)]
    x = np.concatenate([data, template])
    model = BoostedEnsemble(20, recipe="sensitive").fit(x, np.arange(len(x)) < len(data))
    score = model.predict_proba(test)[:, 1]
    assert Roc.from_scores(score[1000:], score[:1000]).compute_max_sic(25) > 15


def test_a_member_inherits_the_cuts_of_its_parent():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(40, 1500)) + rng.normal(size=1500)
    codes = (254 * norm.cdf(z / 2**0.5)).astype(np.uint8)
    columns, required = np.arange(40), np.array([0, 1])
    sampler = FeatureSampler(codes, columns)

    def select_rows(features, box):
        values = features.transform_codes(codes)[box[:, 0]]
        return (values >= box[:, 1:2]) & (values <= box[:, 2:])

    for _ in range(20):
        features = sampler.draw_features(required, columns[2:], 16, rng)
        box = np.column_stack([rng.integers(16, size=8), np.sort(rng.integers(255, size=(8, 2)))])
        parent = Parent(features, box)
        child = sampler.draw_features(required, columns[2:], 16, rng, *parent.list_features())
        assert len(child) == 16
        assert set(child.columns) != set(features.columns)
        np.testing.assert_array_equal(
            select_rows(child, parent.translate_box(child)), select_rows(features, box)
        )


def test_residual_codes_preserve_rank():
    rng = np.random.default_rng(0)
    z = rng.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 5000)
    codes = (255 * norm.cdf(z.T)).astype(np.uint8)
    derived = DerivedFeatures.fit(
        np.array([1]), np.array([[0, 1]]), np.array([0.9]), codes[:, :2000]
    )
    column_codes, residual = derived.transform_codes(codes)
    np.testing.assert_array_equal(column_codes, codes[1])
    assert spearmanr(residual, z[:, 0] - 0.9 * z[:, 1]).statistic > 0.99
    assert np.bincount(residual // 51)[:5] == pytest.approx(1000, rel=0.15)


@pytest.mark.parametrize("feature_count", [1, 2, 40])
def test_box_values_match_direct_counts(feature_count):
    x, y = generate_mixture(3000, max(feature_count, 3))
    x = np.column_stack([x[:, :feature_count], np.ones(len(x))])
    model = BoostedEnsemble(1, recipe="sensitive").fit(x, y)
    (member,) = model.members_
    codes = member.features.transform_codes(encode_features(x, model.edges_))
    cuts = member.boxes[..., None]
    is_inside = (
        (codes[cuts[:, :, 0, 0]] >= cuts[:, :, 1]) & (codes[cuts[:, :, 0, 0]] <= cuts[:, :, 2])
    ).all(axis=1)
    data, background = is_inside[:, y].sum(axis=1), is_inside[:, ~y].sum(axis=1) / 1.5
    weights = np.exp(6 * member.evidence / member.evidence.max())
    excess = (data - background).clip(min=0) / (data + background + 4)
    expected = 0.5 + (weights / weights.sum() * excess / 2) @ is_inside
    np.testing.assert_allclose(model.predict_proba(x)[:, 1], expected, rtol=1e-5)
