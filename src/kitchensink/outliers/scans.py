"""Scores of one shallow or pyod model for every value of a scanned hyperparameter."""

import importlib
import inspect
from collections.abc import Callable, Sequence
from typing import Protocol, cast

import numpy as np

from kitchensink.errors import ConfigError, InputError
from kitchensink.outliers.histograms import Histograms
from kitchensink.outliers.scaling import PrincipalComponents, resample_by_weight
from kitchensink.outliers.types import DetectorSpec, FloatArray, Hyperparameters

type Scorer = Callable[[FloatArray], FloatArray]
_CHUNK_ELEMENTS = 4_000_000


class FittedDetector(Protocol):
    """The method that this package's detectors and pyod's have in common."""

    def decision_function(self, X: FloatArray, /) -> FloatArray: ...


def load_detector_class(algorithm: str) -> type:
    """Import the class for "hbos", "iforest" or a dotted path such as pyod.models.knn.KNN."""
    if algorithm in ("hbos", "iforest"):
        from kitchensink.outliers.shallow import HBOS, IsolationForest

        return HBOS if algorithm == "hbos" else IsolationForest
    module_name, _, class_name = algorithm.rpartition(".")
    try:
        return getattr(importlib.import_module(module_name), class_name)
    except (ImportError, AttributeError) as error:
        raise ConfigError(
            f"The detector {algorithm} cannot be loaded ({error}). Check its name, as in "
            "pyod.models.knn.KNN, and install its dependencies."
        ) from error


def _fit_detector(
    algorithm: str, options: Hyperparameters, x: FloatArray, weights: FloatArray, seed: int
) -> FittedDetector:
    """Fit with `sample_weight` if the class supports it, otherwise on a weighted resample."""
    detector_class = load_detector_class(algorithm)
    seed_option = (
        {"random_state": seed}
        if "random_state" in inspect.signature(detector_class).parameters
        else {}
    )
    model = detector_class(**seed_option | dict(options))
    if "sample_weight" in inspect.signature(model.fit).parameters:
        return model.fit(x, sample_weight=weights / weights.mean())
    return model.fit(x[resample_by_weight(weights, len(x), np.random.default_rng(seed))])


def _fit_scorer(detector: DetectorSpec, x: FloatArray, weights: FloatArray, seed: int) -> Scorer:
    """Fit once for a scan of n_bins or n_estimators, otherwise once for each value."""
    algorithm, parameter, options = (
        detector["algorithm"],
        detector["parameter"],
        detector["options"],
    )
    values = detector["values"]
    counts = cast(Sequence[int], values)  # planning has validated n_bins and n_estimators
    if (algorithm, parameter) == ("hbos", "n_bins"):
        alpha = cast(float, options.get("alpha", 0.1))
        return Histograms.fit(x, weights, counts, alpha).compute_scores
    if (algorithm, parameter) == ("iforest", "n_estimators"):
        from kitchensink.outliers.forest import fit_forest, score_forest

        max_samples = cast(int, options.get("max_samples", 256))
        forest = fit_forest(x, weights, max(counts), max_samples, seed)
        return lambda test: score_forest(forest, test, counts)
    settings: list[Hyperparameters] = (
        [{parameter: value} for value in values] if parameter else [{}]
    )
    models = [
        _fit_detector(algorithm, {**options, **setting}, x, weights, seed) for setting in settings
    ]
    return lambda test: np.stack([model.decision_function(test) for model in models])


def score_hyperparameter_scan(
    detector: DetectorSpec, x: FloatArray, weights: FloatArray, test: FloatArray, seed: int
) -> FloatArray:
    """Return scores [value, event] of `test`, after standardisation and optionally PCA."""
    components = PrincipalComponents.fit(x, weights)
    transformer = components if detector["pca"] else components.standardiser
    compute_scores = _fit_scorer(detector, transformer.transform(x), weights, seed)
    scores = np.empty((len(detector["values"]), len(test)), np.float32)
    chunk_rows = _CHUNK_ELEMENTS // x.shape[1]
    for start in range(0, len(test), chunk_rows):
        scores[:, start : start + chunk_rows] = compute_scores(
            transformer.transform(test[start : start + chunk_rows])
        )
    if not np.isfinite(scores).all():
        raise InputError(
            f"The detector {detector['algorithm']} returned {(~np.isfinite(scores)).sum()} NaN or "
            f"infinite scores with the options {detector['options']}. Change those options."
        )
    return scores
