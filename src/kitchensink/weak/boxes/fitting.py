"""The sensitive recipe: an average of boxes, each weighted by the evidence for its excess.

Unlike a boosted tree, a box is fitted on all events, uses no cut to isolate a deficit, and can
resample an early cut conditional on the later ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from kitchensink.weak.binning import N_BINS
from kitchensink.weak.boxes.annealing import (
    CANDIDATE_COUNT,
    FEATURE_COUNT,
    THRESHOLD_COUNT,
    BoxSearchProblem,
    fill_threshold_indices,
    run_chain,
)
from kitchensink.weak.boxes.inheritance import Parent
from kitchensink.weak.boxes.residuals import DerivedFeatures, FeatureSampler
from kitchensink.weak.boxes.selection import add_box_values
from kitchensink.weak.recipes import BoxRecipe, Subspace
from kitchensink.weak.training_set import TrainingSet

_NOISE_POOL_SIZE = 1 << 14
_MAX_LOGIT = 5.0  # thresholds are evenly spaced in logit(quantile), within plus or minus this
_LOG_ZERO = -1e30


@dataclass(frozen=True)
class Boxes:
    """A fitted member of the sensitive recipe."""

    features: DerivedFeatures
    boxes: NDArray[np.int64]  # [box, cut, (feature, low, high)]
    evidence: NDArray[np.float64]  # [box]
    values: NDArray[np.float64]  # [box]: added to the probability of the rows inside

    def predict_probability(self, codes: NDArray[np.uint8]) -> NDArray[np.floating]:
        """Compute this member's term of the ensemble mean. A single term may exceed 1."""
        scores = np.full(codes.shape[1], 0.5)
        add_box_values(self.features.transform_codes(codes), self.boxes, self.values, scores)
        return scores


def _draw_thresholds(rng: np.random.Generator) -> NDArray[np.int64]:
    """Draw a grid with a random offset, so that the ensemble covers all codes. It ends at 255."""
    count = THRESHOLD_COUNT - 1
    logits = _MAX_LOGIT * (2 * (np.arange(count) + rng.random()) / count - 1)
    return np.append((N_BINS * expit(logits)).astype(int), 255)


def _draw_boxes(
    log_prior: NDArray[np.float32], recipe: BoxRecipe, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Draw the initial box of each chain. Each cut keeps 15 to 60% of the rows."""
    shape = (recipe.chain_count, recipe.cut_count)
    prior = np.exp(log_prior[:FEATURE_COUNT], dtype=np.float64)
    span = rng.integers(40, 150, shape)
    low = rng.integers(2, size=shape) * (255 - span)
    features = rng.choice(FEATURE_COUNT, shape, p=prior / prior.sum())
    return np.stack([features, low, low + span], axis=2)


def _sample_boxes(
    problem: BoxSearchProblem,
    parent_box: NDArray[np.int64] | None,
    has_event_weights: bool,
    recipe: BoxRecipe,
    rng: np.random.Generator,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Run all chains, and concatenate the outputs of `run_chain` for their last sweeps."""
    recipe = recipe if parent_box is None else recipe.shorten_chains()
    cut_count = recipe.cut_count
    burn_in_steps = cut_count * (recipe.sweep_count - 1)
    schedule = np.linspace(recipe.initial_inverse_temperature, 1, burn_in_steps)
    inverse_temperatures = np.append(schedule, np.ones(cut_count)).astype(np.float32)
    noise_pool = rng.gumbel(size=_NOISE_POOL_SIZE + CANDIDATE_COUNT).astype(np.float32)
    offsets = rng.integers(_NOISE_POOL_SIZE, size=(recipe.chain_count, len(inverse_temperatures)))
    if parent_box is None:
        initial_boxes = _draw_boxes(problem.log_prior, recipe, rng)
    else:  # each chain replaces the cuts in another order
        initial_boxes = np.array([rng.permutation(parent_box) for _ in offsets])
    dispersions = np.empty((2, CANDIDATE_COUNT), np.float32) if has_event_weights else None
    chains = [
        run_chain(problem, dispersions, box, inverse_temperatures, noise_pool, chain_offsets)
        for box, chain_offsets in zip(initial_boxes, offsets, strict=True)
    ]
    return (
        np.concatenate([boxes[-cut_count:] for boxes, _ in chains]),
        np.concatenate([statistics[-cut_count:] for _, statistics in chains]),
    )


def _build_log_prior(
    features: DerivedFeatures, favoured: NDArray[np.intp], favoured_odds: float
) -> NDArray[np.float32]:
    """Build the log prior of each candidate cut. Padding features and empty cuts are excluded."""
    log_prior = np.zeros((2, THRESHOLD_COUNT, FEATURE_COUNT), dtype=np.float32)
    log_prior[..., np.flatnonzero(np.isin(features.columns, favoured))] = np.log(favoured_odds)
    log_prior[..., len(features) :] = log_prior[1, -1] = _LOG_ZERO
    return log_prior.ravel()


def create_box_fitter(
    training: TrainingSet, recipe: BoxRecipe, subspace: Subspace, sampler: FeatureSampler
) -> Callable[[Parent | None, NDArray[np.intp], np.random.Generator], Boxes]:
    """Create the function that fits one member, from random boxes or from a parent's."""
    codes, template_count = training.codes, training.template_count
    class_weights = np.split(training.weights, [template_count])
    weights = np.concatenate([part / part.mean() for part in class_weights], dtype=np.float32)
    square_weights = np.square(weights)
    mean_square_weights = np.array(
        [part.mean() for part in np.split(square_weights, [template_count])], np.float32
    )
    data_count = len(weights) - template_count
    min_signal = min(recipe.min_significance * np.sqrt(data_count), recipe.min_signal_cap)
    penalty_row_count = max(recipe.penalty_row_fraction * len(weights), 10 * min_signal)
    favoured = np.array(subspace.favoured, int)

    def fit_member(
        parent: Parent | None, columns: NDArray[np.intp], rng: np.random.Generator
    ) -> Boxes:
        unfavoured = np.setdiff1d(columns, favoured)
        pool = unfavoured if len(unfavoured) else columns
        kept = parent.list_features() if parent else ()
        features = sampler.draw_features(favoured, pool, FEATURE_COUNT, rng, *kept)
        member_codes, thresholds = features.transform_codes(codes), _draw_thresholds(rng)
        index_of_code = np.searchsorted(thresholds, np.arange(256)).astype(np.uint8)
        threshold_indices = np.zeros((codes.shape[1], FEATURE_COUNT), np.uint8)
        fill_threshold_indices(member_codes, index_of_code, threshold_indices)
        problem = BoxSearchProblem(
            codes=member_codes,
            threshold_indices=threshold_indices,
            thresholds=thresholds,
            weights=weights,
            square_weights=square_weights,
            mean_square_weights=mean_square_weights,
            template_count=template_count,
            log_prior=_build_log_prior(features, favoured, recipe.favoured_odds),
            min_signal=np.float32(min_signal),
            template_scale=np.float32(recipe.template_scale),
            penalty_row_count=np.float32(penalty_row_count),
        )
        parent_box = parent.translate_box(features) if parent else None
        boxes, statistics = _sample_boxes(
            problem, parent_box, training.has_event_weights, recipe, rng
        )
        evidence, data, background = statistics.T
        excess = np.maximum(data - background, 0) / (data + background + recipe.pseudocount)
        return Boxes(features, boxes, evidence, excess / 2)

    return fit_member


def weight_members(members: Sequence[Boxes], recipe: BoxRecipe) -> list[Boxes]:
    """Rescale `values` so that the mean over members is the evidence-weighted mean over boxes.

    The evidence is normalised to its maximum, so many boxes contribute even for a strong signal.
    """
    max_evidence = max(member.evidence.max() for member in members)
    scale = recipe.log_weight_range / max(max_evidence, 1)
    weights = [np.exp(scale * (member.evidence - max_evidence)) for member in members]
    factor = len(members) / sum(map(np.sum, weights))
    return [
        replace(member, values=member.values * box_weights * factor)
        for member, box_weights in zip(members, weights, strict=True)
    ]
