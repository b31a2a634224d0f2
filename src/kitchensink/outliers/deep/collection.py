"""Tuning a deep detector for one setting, training its collection, and scoring with it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from kitchensink._utils.seeds import compute_digest
from kitchensink.errors import KitchensinkError
from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.deep.network import NetworkState, compute_errors
from kitchensink.outliers.deep.procedures import PROCEDURES, compute_tuning_loss
from kitchensink.outliers.deep.training import ModelBatch
from kitchensink.outliers.deep.tuning import get_best_parameters
from kitchensink.outliers.scaling import Standardiser
from kitchensink.outliers.subsamples import draw_subsamples
from kitchensink.outliers.types import FloatArray, TuningSpec

_CHUNK_ROWS = 50_000


def _draw_collection_events(
    data: Mapping[str, FloatArray], split: str, standardiser: Standardiser, study: TuningSpec
) -> ModelBatch:
    rows = draw_subsamples(len(data[split]), study["models"], study["seed"])
    x = [standardiser.transform(data[split][model_rows]).astype(np.float32) for model_rows in rows]
    return ModelBatch(np.stack(x), data[f"{split}_weights"][rows])


def tune_and_train(
    data: Mapping[str, FloatArray], study: TuningSpec, journal_directory: Path, code_hash: str = ""
) -> dict[str, FloatArray | str]:
    """Tune on the first model's subsample, train all models, and return the arrays to store."""
    standardiser = Standardiser.fit(data["train"], data["train_weights"])
    train, validation = (
        _draw_collection_events(data, split, standardiser, study)
        for split in ("train", "validation")
    )
    procedure = PROCEDURES[study["procedure"]](study, train, validation)
    data_hashes = [
        hashlib.sha256(array[0].tobytes()).hexdigest() for array in (*train, *validation)
    ]
    # Raising `trials` resumes the same journal; any other change starts a new one.
    digest = compute_digest({**study, "trials": None}, data_hashes, code_hash)
    trials = procedure.tune(journal_directory / f"{digest}.json")
    best_architecture = procedure.build_architecture(get_best_parameters(trials) if trials else {})
    result = procedure.train_models(best_architecture)
    if not np.isfinite(compute_tuning_loss(result)).all():
        raise KitchensinkError(
            f"A model of {best_architecture} diverged or collapsed. Lower learning_rate."
        )
    return {
        "architecture": json.dumps(asdict(best_architecture)),
        "trials": json.dumps(trials),
        "loss": result.loss,
        **standardiser._asdict(),
        **result.state._asdict(),
    }


def score_collection(collection: Mapping[str, FloatArray], x: FloatArray) -> FloatArray:
    """Return scores [model, event] from the arrays that `tune_and_train` returned."""
    architecture = Architecture(**json.loads(str(collection["architecture"])))
    standardiser = Standardiser(collection["mean"], collection["scale"])
    scores = np.empty((len(collection["parameters"]), len(x)), dtype=np.float32)
    for start in range(0, len(x), _CHUNK_ROWS):
        standardised = standardiser.transform(x[start : start + _CHUNK_ROWS]).astype(np.float32)[
            None
        ]
        for model, model_scores in enumerate(scores):
            state = NetworkState(
                *(collection[name][model : model + 1] for name in NetworkState._fields)
            )
            model_scores[start : start + _CHUNK_ROWS] = compute_errors(
                architecture, state, standardised
            )[0]
    return scores
