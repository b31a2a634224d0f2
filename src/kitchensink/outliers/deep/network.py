"""A stack of dense networks as one TensorFlow graph, which trains a whole epoch in one call.

The first axis of every tensor is the model. Widths and rates are tensors, not constants, so a graph
is traced only once for each depth and kind of normalisation.
"""

import functools
import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kitchensink.outliers.architecture import NEGATIVE_SLOPES, Architecture, is_hidden_layer
from kitchensink.outliers.types import FloatArray

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN's kernels take longer to set up than these small layers take to run.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import tensorflow as tf

_MOMENTUM = 0.9
_NORM_EPSILON = 1e-3
_ADAM_EPSILON = 1e-7
_CHUNK_ROWS = 4096


class NetworkState(NamedTuple):
    """The arrays of a stack of networks; tensors of the same shapes inside a graph.

    The field names are the array names in stored collections.
    """

    parameters: FloatArray  # [model, parameter]
    moments: FloatArray  # [model, hidden layer, (mean, variance), unit], for batch normalisation
    centre: FloatArray  # [model, 1, latent], for Deep SVDD


class _TrainingInputs(NamedTuple):
    """What a forward pass needs in training mode."""

    normalised_weights: tf.Tensor  # [model, 1, row], for the batch's moments
    dropout: tf.Tensor
    seed: tf.Tensor


def _trace_function(
    function: Callable[..., object], *signature: object
) -> tf.types.experimental.PolymorphicFunction:
    graph = tf.function(function, input_signature=signature, autograph=False)
    if tf.config.get_visible_devices("GPU"):
        return graph
    # Scheduling these small operations among threads takes as long as running some of them.
    return tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")(graph)


class NetworkGraph:
    """The traced functions `compute_outputs` and `train_epoch` for one network structure."""

    def __init__(
        self,
        is_autoencoder: bool,
        layers: int,
        negative_slope: float,
        normalisation: str,
        has_dropout: bool,
    ) -> None:
        self.is_autoencoder = is_autoencoder
        self.layers = layers
        self.negative_slope = negative_slope
        self.normalisation, self.has_dropout = normalisation, has_dropout
        self.dense_layer_count = (layers + 1) * (1 + is_autoencoder)
        state = NetworkState(*(tf.TensorSpec([None] * rank) for rank in (2, 4, 3)))
        rank_3, rank_2 = tf.TensorSpec([None] * 3), tf.TensorSpec([None] * 2)
        shapes = tf.TensorSpec([self.dense_layer_count, 2], tf.int32)
        seed = tf.TensorSpec([2], tf.int32)
        rank_4 = tf.TensorSpec([None] * 4)
        self.compute_outputs = _trace_function(self._compute_outputs, state, shapes, rank_3)
        self.train_epoch = _trace_function(
            self._train_epoch,
            state,
            rank_2,
            rank_2,
            shapes,
            rank_4,
            rank_3,
            tf.TensorSpec([None]),
            tf.TensorSpec([5]),
            seed,
        )

    def _compute_split_sizes(self, shapes: tf.Tensor) -> tf.Tensor:
        """Return the lengths of the kernels, biases and gains in the flat parameter vector."""
        split_sizes = []
        for index in range(self.dense_layer_count):
            has_gain = is_hidden_layer(index, self.layers) and self.normalisation != "none"
            split_sizes += [shapes[index, 0] * shapes[index, 1]] + [shapes[index, 1]] * (
                self.is_autoencoder + has_gain
            )
        return tf.stack(split_sizes)

    def _run_forward_pass(
        self,
        state: NetworkState,
        split_sizes: tf.Tensor,
        kernel_shapes: list[tf.Tensor],
        x: tf.Tensor,
        training: _TrainingInputs | None,
    ) -> tuple[tf.Tensor, tf.Tensor | None]:
        """Return the outputs and the batch's moments. `training` is None for inference."""
        layer_parameters = iter(
            tf.split(state.parameters, split_sizes, axis=1, num=split_sizes.shape[0])
        )
        moments: list[tf.Tensor] = []
        for index in range(self.dense_layer_count):
            x = tf.raw_ops.BatchMatMul(
                x=x, y=tf.reshape(next(layer_parameters), kernel_shapes[index])
            )
            bias = tf.expand_dims(next(layer_parameters), 1) if self.is_autoencoder else None
            is_hidden = is_hidden_layer(index, self.layers)
            if is_hidden and self.normalisation != "none":
                if self.normalisation == "layer":
                    mean, variance = tf.nn.moments(x, axes=[2], keepdims=True)
                elif training is None:
                    mean, variance = tf.split(state.moments[:, len(moments)], 2, axis=1)
                else:
                    mean = tf.matmul(training.normalised_weights, x)
                    variance = tf.matmul(training.normalised_weights, tf.square(x - mean))
                if self.normalisation == "batch":
                    moments.append(tf.concat([mean, variance], axis=1))
                x = (
                    (x - mean)
                    * tf.math.rsqrt(variance + _NORM_EPSILON)
                    * tf.expand_dims(next(layer_parameters), 1)
                )
            x = x if bias is None else x + bias
            if is_hidden:
                x = (
                    tf.nn.leaky_relu(x, self.negative_slope)
                    if self.negative_slope
                    else tf.nn.relu(x)
                )
            if is_hidden and self.has_dropout and training is not None:
                noise = tf.random.stateless_uniform(
                    tf.shape(x), training.seed * self.dense_layer_count + index, alg="philox"
                )
                x *= tf.cast(noise >= training.dropout, tf.float32) * (1 / (1 - training.dropout))
        return x, tf.stack(moments, axis=1) if moments else None

    def _compute_layout(
        self, state: NetworkState, shapes: tf.Tensor
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """Return the split sizes of the parameter vector, and each kernel's shape."""
        model_count = tf.shape(state.parameters)[:1]
        kernel_shapes = [tf.concat([model_count, shape], 0) for shape in tf.unstack(shapes)]
        return self._compute_split_sizes(shapes), kernel_shapes

    def _compute_outputs(self, state: NetworkState, shapes: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
        return self._run_forward_pass(state, *self._compute_layout(state, shapes), x, None)[0]

    def _train_epoch(
        self,
        state: NetworkState,
        first_moment: tf.Tensor,
        second_moment: tf.Tensor,
        shapes: tf.Tensor,
        x: tf.Tensor,
        batch_weights: tf.Tensor,
        learning_rates: tf.Tensor,
        scalars: tf.Tensor,
        seed: tf.Tensor,
    ) -> tuple[tf.Tensor, ...]:
        """Run Adam with decoupled weight decay over the batches x[step, model, row, feature]."""
        beta_1, beta_2, weight_decay, dropout, previous_step_count = tf.unstack(scalars)
        split_sizes, kernel_shapes = self._compute_layout(state, shapes)

        def train_batch(
            batch_index: tf.Tensor,
            parameters: tf.Tensor,
            moments: tf.Tensor,
            first_moment: tf.Tensor,
            second_moment: tf.Tensor,
        ) -> tuple[tf.Tensor, ...]:
            batch, weights = tf.gather(x, batch_index), tf.gather(batch_weights, batch_index)
            normalised_weights = tf.expand_dims(
                weights / tf.reduce_sum(weights, axis=1, keepdims=True), 1
            )
            training = _TrainingInputs(
                normalised_weights, dropout, seed + tf.stack([0, batch_index])
            )
            with tf.GradientTape() as tape:
                tape.watch(parameters)
                current_state = NetworkState(parameters, moments, state.centre)
                outputs, batch_moments = self._run_forward_pass(
                    current_state, split_sizes, kernel_shapes, batch, training
                )
            # The gradient of the weighted mean of |outputs - target|^2. `weights` include 2 / rows.
            target = batch if self.is_autoencoder else state.centre
            output_gradient = (outputs - target) * tf.expand_dims(weights, 2)
            gradient = tape.gradient(outputs, parameters, output_gradients=output_gradient)
            learning_rate = tf.gather(learning_rates, batch_index)
            step_count = previous_step_count + tf.cast(batch_index + 1, tf.float32)
            first_moment += (1 - beta_1) * (gradient - first_moment)
            second_moment += (1 - beta_2) * (tf.square(gradient) - second_moment)
            step_size = learning_rate * tf.sqrt(1 - beta_2**step_count) / (1 - beta_1**step_count)
            update = step_size * first_moment / (tf.sqrt(second_moment) + _ADAM_EPSILON)
            parameters = parameters * (1 - learning_rate * weight_decay) - update
            if batch_moments is not None:
                moments += tf.maximum(1 - _MOMENTUM, 1 / step_count) * (batch_moments - moments)
            return batch_index + 1, parameters, moments, first_moment, second_moment

        start = (0, state.parameters, state.moments, first_moment, second_moment)
        end = tf.while_loop(
            lambda batch_index, *_: batch_index < tf.shape(x)[0],
            train_batch,
            start,
            parallel_iterations=1,
        )
        return end[1:]


_get_cached_graph = functools.cache(NetworkGraph)


def get_graph(architecture: Architecture) -> NetworkGraph:
    """Return the cached graph for the structure of `architecture`."""
    return _get_cached_graph(
        architecture.is_autoencoder,
        architecture.layers,
        NEGATIVE_SLOPES[architecture.activation],
        architecture.normalisation,
        architecture.dropout > 0,
    )


def compute_outputs(architecture: Architecture, state: NetworkState, x: FloatArray) -> FloatArray:
    """Return the reconstructions or the latent vectors of x[model, row, feature]."""
    graph = get_graph(architecture)
    shapes = np.array(architecture.get_layer_shapes(x.shape[2]), np.int32)
    starts = range(0, x.shape[1], _CHUNK_ROWS)
    chunks = [
        graph.compute_outputs(state, shapes, x[:, start : start + _CHUNK_ROWS]).numpy()
        for start in starts
    ]
    return np.concatenate(chunks, axis=1)


def compute_errors(architecture: Architecture, state: NetworkState, x: FloatArray) -> FloatArray:
    """Return scores [model, row]: the semi-supervised paper's equation 1 or 2 for each event."""
    residuals = compute_outputs(architecture, state, x) - (
        x if architecture.is_autoencoder else state.centre
    )
    return np.einsum("mrf,mrf->mr", residuals, residuals, dtype=np.float64)


def set_thread_count(thread_count: int) -> None:
    """Limit TensorFlow's threads. This must be called before any network runs."""
    tf.config.threading.set_intra_op_parallelism_threads(thread_count)
    tf.config.threading.set_inter_op_parallelism_threads(1)
