"""Bounds and validation of the library's arguments. The config has the same bounds."""

import math
from itertools import islice
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import ConfigError, InputError

MAX_MEMBERS = 10_000
MAX_TOYS = 10_000_000
MAX_PERMUTATIONS = 10_000_000
MAX_FOLDS = 20
MAX_CENTERS = 1000
MAX_WORKING_POINTS = 20
MAX_NON_CLOSURE = 1
MAX_RADIUS = 3
MAX_EFP_BETA = 10
MAX_THREADS = 4096
# The largest value of each integer hyperparameter of the detectors.
MAX_HYPERPARAMETERS = {
    "n_bins": 100_000,
    "n_estimators": 100_000,
    "max_samples": 100_000_000,
    "latent_dim": 4096,
    "layers": 100,
    "units": 8192,
    "batch_size": 100_000_000,
    "max_epochs": 1_000_000,
    "patience": 1_000_000,
}


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def check_integer(name: str, value: object, minimum: int, maximum: int) -> int:
    """Validate `value` and return it as an int. An integral float, such as 1e4, is accepted."""
    if not (_is_number(value) and minimum <= value <= maximum and value == int(value)):
        raise ConfigError(f"{name} must be an integer from {minimum} to {maximum}; got {value!r}.")
    return int(value)


def check_hyperparameter(name: str, value: object) -> int:
    """Validate an integer hyperparameter against its entry in MAX_HYPERPARAMETERS."""
    return check_integer(name, value, 1, MAX_HYPERPARAMETERS[name])


def check_number(
    name: str, value: object, minimum: float = 0, maximum: float = math.inf, interval: str = "()"
) -> float:
    """Validate `value` and return it as a float.

    `interval` is "()", "[)", "(]" or "[]"; a square bracket includes that bound.
    """
    if not _is_number(value) or not (
        minimum < value < maximum
        or (value == minimum and interval[0] == "[")
        or (value == maximum and interval[1] == "]")
    ):
        bounds = f"{interval[0]}{minimum:g}, {maximum:g}{interval[1]}"
        raise ConfigError(f"{name} must be a number in {bounds}; got {value!r}.")
    return float(value)


def check_numbers(name: str, values: Any, max_count: int, maximum: float = math.inf) -> list[float]:
    """Validate a sequence of positive numbers, or a scalar, and return the distinct values."""
    if isinstance(values, np.ndarray) and values.ndim == 0:
        values = values.item()
    if isinstance(values, str) or not np.iterable(values):
        values = [values]
    items = list(islice(values, max_count + 1))  # `values` may be unbounded
    if not 1 <= len(items) <= max_count:
        count = "more" if items else "none"
        raise ConfigError(f"{name} must have from 1 to {max_count} values; got {count}.")
    return list(dict.fromkeys(check_number(name, value, 0, maximum) for value in items))


def to_float_array(name: str, values: Any) -> NDArray[np.float64]:
    """Convert `values` to float64, with NaN for masked entries."""
    try:
        if hasattr(values, "layout"):  # an awkward array, which may have missing values
            values = values.to_numpy()
        if np.ma.isMaskedArray(values):
            return np.ma.filled(values.astype(np.float64), np.nan)
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers ({error}).") from error


def check_random_state(
    random_state: object,
) -> int | np.random.Generator | np.random.RandomState | None:
    """Validate `random_state`. A SeedSequence or BitGenerator is converted to a Generator."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    if isinstance(random_state, np.random.SeedSequence | np.random.BitGenerator):
        return np.random.default_rng(random_state)
    if not isinstance(random_state, np.random.Generator | np.random.RandomState | None):
        raise ConfigError(
            "random_state must be None, an integer from 0 to 2**64 - 1, a Generator or a "
            f"RandomState; got {random_state!r}."
        )
    return random_state


def draw_estimator_seed(random_state: object) -> int:
    """Draw a 31-bit seed, as scikit-learn's estimators do from an integer or a RandomState."""
    state = check_random_state(random_state)
    if isinstance(state, int) and state < 2**32:
        state = np.random.RandomState(state)
    if isinstance(state, np.random.RandomState):
        return int(state.randint(2**31))
    return int(np.random.default_rng(state).integers(2**31))
