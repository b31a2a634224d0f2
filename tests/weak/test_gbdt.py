from dataclasses import replace

import numpy as np
import pytest

from kitchensink.weak import BoostedEnsemble
from kitchensink.weak.binning import encode_features, find_edges
from kitchensink.weak.engines import create_reference_classifier
from kitchensink.weak.gbdt.boosting import draw_training_mask, fit_boosted_trees
from kitchensink.weak.gbdt.histogram import (
    CHUNK_ROWS,
    PANEL_BLOCKS,
    accumulate_histogram,
    count_blocks,
    to_panels,
)
from kitchensink.weak.gbdt.state import allocate_histograms, create_grower
from kitchensink.weak.recipes import Recipe
from kitchensink.weak.training_set import TrainingSet
from tests.weak.mixture import generate_mixture


def compare_with_sklearn(x, y, recipe, weights=None):
    codes, columns = encode_features(x, find_edges(x, np.arange(len(x)))), np.arange(x.shape[1])
    training = TrainingSet.from_codes(codes, int((~y).sum()), weights)
    mask = draw_training_mask((~y).sum(), len(y), 0.5, np.random.default_rng(0))
    histograms = allocate_histograms(len(columns), recipe.max_leaves)
    member = fit_boosted_trees(
        create_grower(codes, columns, to_panels(codes, columns), mask, histograms),
        training,
        recipe,
    )
    is_training, table, weights = mask == 1, codes.T, training.weights
    expected = create_reference_classifier(recipe, 0, weights.min() < 0).fit(
        table[is_training],
        y[is_training],
        weights[is_training],
        X_val=table[~is_training],
        y_val=y[~is_training],
        sample_weight_val=weights[~is_training],
    )
    # A code that no training row has may fall on either side of a threshold.
    is_in_training_support = np.all(
        [np.isin(column, column[is_training]) for column in codes], axis=0
    )
    difference = np.abs(member.predict_probability(codes) - expected.predict_proba(table)[:, 1])
    return len(member.split_counts), expected.n_iter_, difference[is_in_training_support]


@pytest.mark.parametrize(
    ("row_count", "feature_count"), [(300, 3), (5000, 1), (6000, 11), (6000, 70)]
)
def test_member_matches_sklearn(row_count, feature_count):
    weights = np.random.default_rng(1).uniform(
        0.5, 2, row_count
    )  # unequal, so that no two splits tie
    tree_count, expected_tree_count, difference = compare_with_sklearn(
        *generate_mixture(row_count, feature_count), Recipe(gradient_tolerance=0), weights
    )
    assert tree_count == expected_tree_count
    assert difference.max() < 1e-5


@pytest.mark.parametrize("negative_fraction", [0, 0.2])
def test_member_with_event_weights_matches_sklearn(negative_fraction):
    rng = np.random.default_rng(2)
    weights = 100 ** rng.random(6000) * np.where(rng.random(6000) < negative_fraction, -1, 1)
    tree_count, expected_tree_count, difference = compare_with_sklearn(
        *generate_mixture(6000, 5, signal_fraction=0.3), Recipe(gradient_tolerance=0), weights
    )
    assert tree_count == expected_tree_count
    assert difference.max() < 1e-4


def test_integer_weights_equal_repeated_rows():
    x, y = generate_mixture(3000, 3, signal_fraction=0.3)
    codes, columns = encode_features(x, find_edges(x, np.arange(len(x)))), np.arange(3)
    rng, recipe = np.random.default_rng(0), Recipe(20, 6, min_leaf_rows=1, gradient_tolerance=0)
    counts, mask = rng.integers(1, 5, len(y)), draw_training_mask(1800, len(y), 0.5, rng)

    def predict_probability(rows, weights):
        training = TrainingSet.from_codes(codes[:, rows], int((~y[rows]).sum()), None, weights)
        panels, histograms = to_panels(training.codes, columns), allocate_histograms(3, 6)
        grower = create_grower(training.codes, columns, panels, mask[rows], histograms)
        return fit_boosted_trees(grower, training, recipe).predict_probability(codes[:, mask == 1])

    expected = predict_probability(np.repeat(np.arange(len(y)), counts), None)
    assert np.ptp(expected) > 0.3
    assert predict_probability(np.arange(len(y)), counts) == pytest.approx(expected, abs=1e-4)


def test_incremental_root_histogram_approximates_sklearn():
    x, y = generate_mixture(40_000, 6, signal_fraction=0.02)
    recipe = replace(Recipe(), max_rounds=12)
    tree_count, expected_tree_count, difference = compare_with_sklearn(
        x, y, recipe, np.random.default_rng(1).uniform(0.5, 2, len(y))
    )
    assert tree_count == expected_tree_count
    assert np.median(difference) < 1e-3


@pytest.mark.parametrize("feature_count", [1, 8, 22, 64, 139])
@pytest.mark.parametrize("selected_count", [0, 3, 9000])
def test_histogram_sums_the_cells_of_each_bin(feature_count, selected_count):
    rng = np.random.default_rng(0)
    codes = rng.integers(255, size=(feature_count, 10_000), dtype=np.uint8)
    rows = np.sort(rng.permutation(10_000)[:selected_count]).astype(np.uint32)
    gradients, hessians = (
        rng.integers(-1000, 1000, selected_count),
        rng.integers(999, size=selected_count),
    )
    histogram = allocate_histograms(feature_count, 0)[0]
    histogram[:] = 0
    panels = to_panels(codes, np.arange(feature_count), n_threads=2).view(np.uint64)
    buffer = np.empty((PANEL_BLOCKS, CHUNK_ROWS), dtype=np.uint64)
    cells = gradients * 2**32 + hessians
    accumulate_histogram(panels, feature_count, rows, cells, buffer, histogram)
    expected = np.zeros((count_blocks(feature_count), 256, 8, 2), dtype=np.int32)
    for feature, column in enumerate(codes):
        bins = expected[feature // 8, :, feature % 8]
        np.add.at(bins, column[rows], np.column_stack([hessians, gradients]))
    np.testing.assert_array_equal(histogram.view(np.int32).reshape(expected.shape), expected)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("cluster_size", [19, 20])
def test_leaves_have_the_minimum_row_count_whatever_the_weights(seed, cluster_size):
    """A cluster of data has the highest gain, and is a leaf only if it is large enough."""
    rng = np.random.default_rng(seed)
    codes, columns = rng.integers(200, size=(12, 1000), dtype=np.uint8), np.arange(12)
    weights, mask = 30 ** rng.random(1000), np.arange(1000, dtype=np.uint8) % 2
    cluster = slice(1000 - 2 * cluster_size, None)
    codes[9, cluster], weights[cluster] = 254, 100
    training = TrainingSet.from_codes(codes, 500, weights)
    panels, histograms = to_panels(codes, columns), allocate_histograms(12, 31)
    grower = create_grower(codes, columns, panels, mask, histograms)
    member = fit_boosted_trees(grower, training, Recipe(max_rounds=1))
    leaf_sizes = np.bincount(grower.leaf_of_row[:1000][mask == 1])
    assert len(leaf_sizes) > 5
    assert leaf_sizes.min() >= 20
    assert member.splits[0, 0, 1] == 9
    assert (grower.leaf_of_row[1:1000:2] == grower.leaf_of_row[999])[-cluster_size:].all()


def test_first_of_two_equal_features_is_split():
    x, y = generate_mixture(2000, 1, signal_fraction=0.3)
    constant = np.zeros_like(x)
    (member,) = BoostedEnsemble(1).fit(np.hstack([constant, x, x, constant]), y).members_
    assert set(member.splits[0, : member.split_counts[0], 1]) == {1}


def test_separable_classes_stay_finite():
    x, y = generate_mixture(2000, 3, signal_fraction=1.0)
    x[y] += 10
    probability = BoostedEnsemble(2).fit(x, y).predict_proba(x)[:, 1]
    assert probability[y].min() > 0.99
    assert probability[~y].max() < 0.01
