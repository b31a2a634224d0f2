"""The length and learning rates of a training. This module does not import TensorFlow."""

import math

import numpy as np
from numpy.typing import NDArray

from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.types import Hyperparameters

HALVING_FACTOR = 3
_MIN_TRIAL_STEPS = 30
_EPOCH_FRACTION = 0.2  # of `max_epochs`
_STEP_BOUNDS = 300, 30_000
_WARM_UP_FRACTION = 0.1
# The peak learning rate of a network with two hidden layers, up to the reference width.
_PEAK_RATE, _REFERENCE_UNITS = 0.04, 128
_BETA_2 = 0.95  # a short memory of the gradient's size keeps Adam stable at such rates
_VALIDATION_COUNT, _MIN_VALIDATION_INTERVAL = 8, 5


def count_epoch_steps(row_count: int, batch_size: int) -> int:
    return math.ceil(row_count / batch_size)


def count_annealed_steps(architecture: Architecture, row_count: int, divisor: int = 1) -> int:
    """Return the steps of an annealed training, or of a trial that is `divisor` times shorter.

    They never exceed the steps of `max_epochs`.
    """
    max_steps = architecture.max_epochs * count_epoch_steps(row_count, architecture.batch_size)
    step_count = int(np.clip(_EPOCH_FRACTION * max_steps, *_STEP_BOUNDS))
    return min(max(step_count // divisor, _MIN_TRIAL_STEPS), max_steps)


def list_rung_divisors(trial_count: int) -> list[int]:
    """List how many times shorter each rung of successive halving is than a full training.

    >>> list_rung_divisors(100), list_rung_divisors(10), list_rung_divisors(2)
    ([81, 27, 9, 3], [9, 3], [3])
    """
    rung_count = max(len(np.base_repr(trial_count, HALVING_FACTOR)) - 1, 1)
    return [HALVING_FACTOR**power for power in range(rung_count, 0, -1)]


def get_annealed_defaults(architecture: Architecture) -> Hyperparameters:
    """Return Adam's settings for an annealed training. Larger networks get lower rates."""
    depth = max(architecture.layers * (1 + architecture.is_autoencoder), 2)
    width_factor = math.sqrt(min(1, _REFERENCE_UNITS / architecture.units))
    return {"learning_rate": _PEAK_RATE * 2 / depth * width_factor, "beta_2": _BETA_2}


class ConstantSchedule:
    """A constant learning rate, until `patience` epochs pass without a lower validation loss."""

    def __init__(self, architecture: Architecture, row_count: int) -> None:
        self.epoch_count, self.patience = architecture.max_epochs, architecture.patience
        epoch_steps = count_epoch_steps(row_count, architecture.batch_size)
        self._learning_rates = np.full(epoch_steps, architecture.learning_rate, np.float32)

    def compute_learning_rates(self, epoch: int) -> NDArray[np.float32]:
        """Return the rate of each step of an epoch. The first epoch is 1."""
        return self._learning_rates

    def is_validated(self, epoch: int) -> bool:
        return True


class AnnealedSchedule:
    """A learning rate that rises linearly to `learning_rate`, and falls to zero at `step_count`."""

    def __init__(self, architecture: Architecture, row_count: int, step_count: int) -> None:
        self._epoch_steps = count_epoch_steps(row_count, architecture.batch_size)
        self.epoch_count = math.ceil(step_count / self._epoch_steps)
        self.patience = math.inf  # the loss falls most at the end
        progress = (np.arange(step_count) + 0.5) / step_count
        factors = np.interp(progress, [0, _WARM_UP_FRACTION, 1], [0, 1, 0])
        self._learning_rates = architecture.learning_rate * factors

    def compute_learning_rates(self, epoch: int) -> NDArray[np.float32]:
        start = (epoch - 1) * self._epoch_steps
        return self._learning_rates[start : start + self._epoch_steps].astype(np.float32)

    def is_validated(self, epoch: int) -> bool:
        interval = max(self.epoch_count // _VALIDATION_COUNT, _MIN_VALIDATION_INTERVAL)
        return (self.epoch_count - epoch) % interval == 0


type Schedule = ConstantSchedule | AnnealedSchedule
