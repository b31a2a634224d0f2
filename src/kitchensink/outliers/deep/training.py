"""Training a collection of networks in one graph, each on a separate subsample."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kitchensink._utils.seeds import create_rng, derive_seed
from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.deep.network import (
    NetworkState,
    compute_errors,
    compute_outputs,
    get_graph,
)
from kitchensink.outliers.schedules import ConstantSchedule, Schedule, count_epoch_steps
from kitchensink.outliers.types import FloatArray, IndexArray

_MAX_CENTRE_ROWS = 30_000  # more would take as long as a short trial
_MIN_CENTRE_NORM = 0.3  # relative to the RMS norm of the initial latent vectors
# A network has collapsed if the coefficient of variation of its scores is below this.
MIN_SCORE_VARIATION = 1e-3

# Called with the epoch and the best validation loss so far, averaged over the models.
type EpochCallback = Callable[[int, float], None]


class ModelBatch(NamedTuple):
    """Standardised events x[model, row, feature], and their weights[model, row]."""

    x: FloatArray
    weights: FloatArray

    def take(self, model_indices: IndexArray) -> ModelBatch:
        return (
            self
            if len(model_indices) == len(self.x)
            else ModelBatch(self.x[model_indices], self.weights[model_indices])
        )


class TrainingResult(NamedTuple):
    """Each model at its best epoch."""

    state: NetworkState
    # [model]: the validation loss relative to a constant output's; 1 - R^2 for an auto-encoder.
    loss: FloatArray
    score_variation: FloatArray  # [model]: the validation scores' coefficient of variation


def _compute_weighted_mean(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Average values[model, row, ...] over the rows."""
    return np.einsum("mr...,mr->m...", values, weights / weights.sum(axis=1, keepdims=True))


def _create_initial_state(architecture: Architecture, train: ModelBatch, seed: int) -> NetworkState:
    model_count, _, n_features = train.x.shape
    rngs = [create_rng(seed, "initial", model) for model in range(model_count)]
    parameters = np.stack([architecture.draw_initial_parameters(n_features, rng) for rng in rngs])
    moments = np.ones((model_count, 2 * architecture.layers, 2, architecture.units), np.float32)
    state = NetworkState(parameters, moments, np.zeros((model_count, 1, 1), np.float32))
    if architecture.is_autoencoder:
        return state
    # The centre is the mean initial output, with a lower bound on its norm. Scaling the last layer
    # makes that norm 1, so shrinking the weights cannot lower the loss: a zero output scores 1.
    stride = 1 + train.x.shape[1] // _MAX_CENTRE_ROWS
    train = ModelBatch(train.x[:, ::stride], train.weights[:, ::stride])
    latent = compute_outputs(architecture, state, train.x)
    centre = _compute_weighted_mean(latent, train.weights)
    centre_norm = np.linalg.norm(centre, axis=1, keepdims=True)
    rms_norm = np.sqrt(_compute_weighted_mean(latent**2, train.weights).sum(axis=1, keepdims=True))
    parameters[:, -architecture.units * architecture.latent_dim :] /= np.maximum(
        centre_norm, _MIN_CENTRE_NORM * rms_norm
    ).clip(min=1e-12)
    direction = np.where(centre_norm > 0, centre, 1.0)
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    return state._replace(centre=direction[:, None].astype(np.float32))


def _draw_batches(
    train: ModelBatch, batch_size: int, rngs: list[np.random.Generator]
) -> ModelBatch:
    """Shuffle into [step, model, row], with weights that sum to about 2 in each batch."""
    row_count = train.x.shape[1]
    step_count = count_epoch_steps(row_count, batch_size)
    rows_per_batch = row_count // step_count
    order = np.stack(
        [
            rng.permutation(row_count)[: step_count * rows_per_batch].reshape(
                step_count, rows_per_batch
            )
            for rng in rngs
        ],
        axis=1,
    )
    model_indices = np.arange(len(rngs))[:, None]
    weights = train.weights * (2 / rows_per_batch / train.weights.mean(axis=1, keepdims=True))
    return ModelBatch(
        train.x[model_indices, order], weights[model_indices, order].astype(np.float32)
    )


def train_collection(
    architecture: Architecture,
    train: ModelBatch,
    validation: ModelBatch,
    seed: int,
    epoch_callback: EpochCallback = lambda epoch, loss: None,
    schedule: Schedule | None = None,
) -> TrainingResult:
    """Train each model, and keep its best epoch. The default `schedule` is the constant one."""
    schedule = schedule or ConstantSchedule(architecture, train.x.shape[1])
    graph = get_graph(architecture)
    best_state = _create_initial_state(architecture, train, seed)
    state, adam_moments = best_state, [np.zeros_like(best_state.parameters)] * 2
    best_state = NetworkState(*(array.copy() for array in best_state))
    shapes = np.array(architecture.get_layer_shapes(train.x.shape[2]), dtype=np.int32)
    centred = validation.x - _compute_weighted_mean(validation.x, validation.weights)[:, None]
    total_variance = _compute_weighted_mean((centred**2).sum(axis=2), validation.weights).clip(
        min=1e-12
    )
    active_models = np.arange(len(train.x))
    rngs = [create_rng(seed, "batches", int(model)) for model in active_models]
    best_loss = np.full(len(active_models), np.inf)
    best_epoch = np.zeros(len(active_models), dtype=int)
    score_variation, step_count = np.zeros(len(active_models)), 0
    for epoch in range(1, schedule.epoch_count + 1):
        x, weights = _draw_batches(
            train.take(active_models),
            architecture.batch_size,
            [rngs[model] for model in active_models],
        )
        learning_rates = schedule.compute_learning_rates(epoch)
        x, weights = x[: len(learning_rates)], weights[: len(learning_rates)]
        scalars = np.array(
            [
                architecture.beta_1,
                architecture.beta_2,
                architecture.weight_decay,
                architecture.dropout,
                step_count,
            ],
            dtype=np.float32,
        )
        dropout_seed = np.array([derive_seed(seed, "dropout") % 2**20, step_count], dtype=np.int32)
        parameters, moments, *adam_moments = graph.train_epoch(
            state, *adam_moments, shapes, x, weights, learning_rates, scalars, dropout_seed
        )
        state = NetworkState(parameters.numpy(), moments.numpy(), state.centre)
        step_count += len(x)
        if not schedule.is_validated(epoch):
            continue

        active_validation = validation.take(active_models)
        scores = compute_errors(architecture, state, active_validation.x)
        mean_score = _compute_weighted_mean(scores, active_validation.weights)
        loss = (
            mean_score / total_variance[active_models]
            if architecture.is_autoencoder
            else mean_score
        )
        has_improved = loss < best_loss[active_models]
        improved_models = active_models[has_improved]
        for best_array, current_array in zip(best_state, state, strict=True):
            best_array[improved_models] = current_array[has_improved]
        best_loss[improved_models], best_epoch[improved_models] = loss[has_improved], epoch
        score_std = scores[has_improved].std(axis=1)
        score_variation[improved_models] = score_std / mean_score[has_improved].clip(min=1e-30)
        epoch_callback(epoch, float(best_loss.mean()))
        if not (is_active := epoch - best_epoch[active_models] < schedule.patience).all():
            if not is_active.any():
                break
            active_models = active_models[is_active]
            state = NetworkState(*(array[is_active] for array in state))
            adam_moments = [np.asarray(array)[is_active] for array in adam_moments]
    return TrainingResult(best_state, best_loss, score_variation)
