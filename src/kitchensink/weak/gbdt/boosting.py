"""The boosting loop of one member, equivalent to scikit-learn's HistGradientBoostingClassifier."""

import numpy as np
from numpy.typing import NDArray

from kitchensink.stats.subsets import draw_subsets
from kitchensink.weak.gbdt.gradients import (
    GradientCache,
    compute_weighted_sum,
    find_min_hessian,
    update_odds,
)
from kitchensink.weak.gbdt.grower import grow_tree
from kitchensink.weak.gbdt.histogram import GRADIENT_SHIFT, HESSIAN_MASK
from kitchensink.weak.gbdt.predictor import MAX_LOG_ODDS, BoostedTrees
from kitchensink.weak.gbdt.splitting import LeafBounds
from kitchensink.weak.gbdt.state import Grower
from kitchensink.weak.recipes import Recipe
from kitchensink.weak.training_set import TrainingSet

_MIN_LEAF_HESSIAN = 1e-3


def draw_training_mask(
    template_count: int, row_count: int, training_fraction: float, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Draw a training/validation split, stratified by class. The template's rows come first."""
    masks = [
        draw_subsets(rng, class_size, max(1, int(class_size * training_fraction)), 1)[:, 0]
        for class_size in (template_count, row_count - template_count)
    ]
    return np.concatenate(masks)


def _should_stop(losses: list[float], recipe: Recipe) -> bool:
    """Test whether the last `n_iter_no_change` validation losses show no improvement."""
    if len(losses) <= recipe.n_iter_no_change:
        return False
    reference_loss = losses[-recipe.n_iter_no_change - 1] - recipe.min_improvement
    return min(losses[-recipe.n_iter_no_change :]) >= reference_loss


def _compute_baseline(weights: NDArray[np.float32], template_count: int) -> float:
    """Compute the log odds of the classes, or 0 if negative weights leave them undefined."""
    template, data = (part.sum(dtype=np.float64) for part in np.split(weights, [template_count]))
    return float(np.log(data / template)) if min(template, data) > 0 else 0.0


def _compute_bounds(grower: Grower, recipe: Recipe, max_weight: float, scale: float) -> LeafBounds:
    """Express the bounds of a leaf in units of 1 / `scale`."""
    min_rows = recipe.min_leaf_rows
    min_row_hessian = find_min_hessian(grower.cells, grower.training_mask)
    min_hessian = min(max(np.ceil(_MIN_LEAF_HESSIAN * scale), min_rows * min_row_hessian), 2**31)
    max_row_hessian = 0.2501 * max_weight * scale + 1  # p (1 - p) <= 1/4, plus rounding errors
    sufficient_hessian = max((min_rows - 1) * max_row_hessian, min_hessian)
    return LeafBounds(min_rows, int(min_hessian), int(min(sufficient_hessian, 2**31)))


def fit_boosted_trees(grower: Grower, training: TrainingSet, recipe: Recipe) -> BoostedTrees:
    """Fit on the rows of `grower.training_mask`, with early stopping on the other rows.

    As in scikit-learn, the trees after the round with the lowest validation loss are kept.
    """
    weights, template_count = training.weights, training.template_count
    gradients = GradientCache(grower, weights, template_count, recipe.gradient_tolerance)
    validation_weights = weights - gradients.training_weights
    validation_weights /= max(np.abs(validation_weights).sum(dtype=np.float64), 1e-30)
    baseline = _compute_baseline(gradients.training_weights, template_count)
    max_weight = float(np.abs(gradients.training_weights).max())

    odds, inverse_likelihood = np.ones_like(weights), np.empty_like(weights)
    splits = np.zeros((recipe.max_rounds, recipe.max_leaves - 1, 4), dtype=np.int32)
    leaf_values = np.zeros((recipe.max_rounds, recipe.max_leaves), dtype=np.float32)
    split_counts: list[int] = []
    losses: list[float] = []
    tree_values = np.array([baseline], dtype=np.float32)
    for tree in range(recipe.max_rounds):
        leaf_factors = np.exp(tree_values.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))
        update_odds(odds, leaf_factors, grower.leaf_of_row, template_count, inverse_likelihood)
        row_losses = np.log(inverse_likelihood, out=inverse_likelihood)
        losses.append(compute_weighted_sum(row_losses, validation_weights))
        if _should_stop(losses, recipe):
            break
        gradients.update_histogram(odds)
        bounds = _compute_bounds(grower, recipe, max_weight, gradients.scale)
        split_counts.append(grow_tree(grower, bounds, splits[tree]))
        leaves = grower.leaves[: split_counts[-1] + 1]
        hessians = (leaves["sum"] & HESSIAN_MASK).clip(min=1)
        newton_step = (leaves["sum"] >> GRADIENT_SHIFT) / hessians + gradients.shift
        tree_values = (-recipe.learning_rate * newton_step).astype(np.float32)
        gradients.shift += float(tree_values[leaves["row_count"].argmax()])
        leaf_values[tree, : len(tree_values)] = tree_values
    tree_count = len(split_counts)
    return BoostedTrees(
        baseline,
        splits[:tree_count].copy(),
        np.array(split_counts),
        leaf_values[:tree_count].copy(),
    )
