"""A CATHODE-style template: samples from a masked autoregressive flow, conditional on the mass.

The flow models the normal scores of the bin codes. It is fitted outside the signal region, and
sampled at masses that are drawn from the signal region.
"""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import numpy as np
import tensorflow as tf
from scipy.special import ndtr, ndtri

from kitchensink.templates import CodedEvents, Template, TrainingProblem, TrialEvents
from kitchensink.weak.binning import N_BINS

BLOCK_COUNT, UNIT_COUNT, EPOCH_COUNT, BATCH_SIZE, LEARNING_RATE = 6, 48, 40, 512, 5e-3
SAMPLES_PER_EVENT = 4  # of the signal region

tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)


class AutoregressiveBlock(keras.layers.Layer):
    """Gives each feature a shift and a log scale from the mass and the features before it."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        ranks, unit_ranks = np.arange(feature_count + 1), np.arange(UNIT_COUNT) % feature_count
        self.input_mask = np.float32(ranks[:, None] <= unit_ranks)  # rank 0 is the mass
        self.output_mask = np.float32(unit_ranks[:, None] < np.tile(ranks[1:], 2))
        self.input_kernel = self.add_weight(self.input_mask.shape, "he_normal")
        self.input_bias = self.add_weight((UNIT_COUNT,), keras.initializers.RandomNormal(0, 0.5))
        self.output_kernel = self.add_weight(self.output_mask.shape, "zeros")
        self.output_bias = self.add_weight((2 * feature_count,), "zeros")

    def call(self, inputs: tf.Tensor) -> list[tf.Tensor]:
        hidden = tf.tanh(inputs @ (self.input_kernel * self.input_mask) + self.input_bias)
        return tf.split(hidden @ (self.output_kernel * self.output_mask) + self.output_bias, 2, 1)


class ConditionalFlow(keras.Model):
    """Maps rows (mass, features) to their negative log density. Blocks alternate feature order."""

    def __init__(self, feature_count: int) -> None:
        super().__init__()
        self.feature_count = feature_count
        self.blocks = [AutoregressiveBlock(feature_count) for _ in range(BLOCK_COUNT)]

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        mass, values, log_scale_sum = inputs[:, :1], inputs[:, 1:], 0.0
        for block in self.blocks:
            shift, log_scale = block(tf.concat([mass, values], 1))
            values = tf.reverse((values - shift) * tf.exp(-log_scale), [1])
            log_scale_sum += log_scale
        return tf.reduce_sum(values**2 / 2 + log_scale_sum, 1)

    def draw_samples(self, mass: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        values = rng.normal(size=(len(mass), self.feature_count))
        for block in reversed(self.blocks):
            noise = values[:, ::-1]
            for _ in range(self.feature_count):  # each pass determines one more feature
                shift, log_scale = block(np.column_stack([mass, values]).astype(np.float32))
                values = noise * np.exp(log_scale.numpy()) + shift.numpy()
        return values


class FlowTemplate(Template):
    """Fits the flow to `spectrum` once, and uses the same samples for every trial."""

    name = "flow"

    def __init__(self, spectrum: CodedEvents, region_mass: np.ndarray, seed: int) -> None:
        keras.utils.set_random_seed(seed)
        rng, (codes, mass) = np.random.default_rng(seed), spectrum
        center, width = np.log(mass).mean(), np.log(mass).std()
        scores = ndtri((codes.T + rng.uniform(1e-3, 1 - 1e-3, codes.T.shape)) / N_BINS)
        rows = np.column_stack([(np.log(mass) - center) / width, scores]).astype(np.float32)
        step_count = len(rows) // BATCH_SIZE
        schedule = keras.optimizers.schedules.CosineDecay(LEARNING_RATE, EPOCH_COUNT * step_count)
        flow = ConditionalFlow(len(codes))
        flow.compile(
            keras.optimizers.Adam(schedule),
            loss=lambda _, negative_log_density: negative_log_density,
            steps_per_execution=step_count,
            jit_compile=True,
        )
        rows = rng.permutation(rows)[: step_count * BATCH_SIZE]
        flow.fit(rows, np.zeros(len(rows)), BATCH_SIZE, EPOCH_COUNT, verbose=0)
        sample_mass = np.repeat(region_mass, SAMPLES_PER_EVENT)
        samples = flow.draw_samples((np.log(sample_mass) - center) / width, rng)
        sample_codes = (N_BINS * ndtr(samples.T)).clip(max=N_BINS - 1).astype(np.uint8)
        self.samples = CodedEvents(sample_codes, sample_mass)

    def build_problem(self, events: TrialEvents, rng: np.random.Generator) -> TrainingProblem:
        return TrainingProblem.from_events(self.samples, events.data, events.test)
