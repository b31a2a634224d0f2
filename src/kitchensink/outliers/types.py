"""Array types of the detectors, and the dicts that rules pass to their jobs."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating]
type IndexArray = NDArray[np.intp]
type RandomState = int | np.random.Generator | np.random.RandomState | None

type Hyperparameter = int | float | str | None
type Hyperparameters = dict[str, Hyperparameter]
# A list of choices, or a range with the keys "from", "to" and optionally "step".
type ParameterSpace = Sequence[Hyperparameter] | Mapping[str, float]


class DetectorSpec(TypedDict):
    """A detector and the `values` of its scanned hyperparameter, whose name is `parameter`."""

    algorithm: str
    parameter: str | None
    values: Sequence[Hyperparameter]
    # Shallow and pyod detectors only.
    options: NotRequired[Hyperparameters]
    pca: NotRequired[bool]


class TuningSpec(TypedDict):
    """The Optuna study of a deep detector, and the number of `models` in its collection."""

    algorithm: str
    fixed: Hyperparameters
    space: Mapping[str, ParameterSpace]
    trials: int
    prune: bool
    procedure: str  # "fast" or "paper"
    models: int
    seed: int
