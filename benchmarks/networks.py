"""A study of one latent size, then a collection of ten models.

Both sides search the same space with TPE, on the same events. The note gives each one's mean
validation loss: 1 - R^2 for the auto-encoder, and for Deep SVDD that of a centre at distance 1.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from benchmarks import dileptons
from benchmarks.harness import (
    Row,
    Stopwatch,
    build_rows,
    measure_case,
    measure_peers,
    measure_workflow,
)
from kitchensink.outliers.types import Hyperparameters, TuningSpec

if TYPE_CHECKING:
    import keras

MODEL_COUNT, PEER_MODEL_COUNT, TRIAL_COUNT, LATENT_DIM, BATCH_SIZE = 10, 3, 10, 8, 256
SCHEDULE = {"max_epochs": 40, "patience": 10}
SPACE = {"layers": {"from": 1, "to": 3}, "units": {"from": 16, "to": 128, "step": 8}}


def _build_detector_config(copy_count: int) -> dict[str, object]:
    options = {"max_epochs": SCHEDULE["max_epochs"] // (1 if copy_count == 1 else 2)}
    return {
        "scan": {"latent_dim": [LATENT_DIM]},
        "trials": TRIAL_COUNT,
        "options": options,
        "space": SPACE,
    }


def _build_tuning_spec(algorithm: str, copy_count: int) -> TuningSpec:
    from kitchensink.planning.dilepton.detectors import build_detector_spec

    procedure = {"prune": True, "procedure": "fast"}
    detector = build_detector_spec("", algorithm, _build_detector_config(copy_count) | procedure)
    return TuningSpec(
        algorithm=algorithm,
        fixed=detector["fixed"][0],
        space=detector["space"],
        trials=TRIAL_COUNT,
        prune=True,
        procedure="fast",
        models=MODEL_COUNT,
        seed=0,
    )


def run_kitchensink(stopwatch: Stopwatch, directory: str, algorithm: str, copy_count: int) -> None:
    from kitchensink.outliers.deep.collection import tune_and_train
    from kitchensink.outliers.deep.network import set_thread_count

    set_thread_count(1)
    data = dileptons.load_datasets(directory, copy_count)
    study = _build_tuning_spec(algorithm, copy_count)
    with stopwatch.time_block():
        collection = tune_and_train(data, study, Path(directory) / "journals")
    stopwatch.note = f"loss {np.mean(cast(np.ndarray, collection['loss'])):.4f}"


def _build_keras_model(
    algorithm: str, parameters: Hyperparameters, x: np.ndarray, weights: np.ndarray
) -> tuple[keras.Model, Callable[[np.ndarray], np.ndarray]]:
    """Return the model, and a function that maps its inputs to its targets."""
    import keras
    from keras import layers

    is_svdd = algorithm == "deep_svdd"
    dense_options = {"use_bias": False, "kernel_initializer": "he_uniform"} if is_svdd else {}
    model = keras.Sequential([keras.Input(x.shape[1:])])
    for width in [LATENT_DIM] if is_svdd else [LATENT_DIM, x.shape[1]]:
        for _ in range(cast(int, parameters["layers"])):
            model.add(layers.Dense(parameters["units"], **dense_options))
            if parameters.get("normalisation") == "batch":
                model.add(layers.BatchNormalization(momentum=0.9))
            if parameters.get("normalisation") == "layer":
                model.add(layers.LayerNormalization())
            model.add(
                layers.ReLU() if parameters["activation"] == "relu" else layers.LeakyReLU(0.3)
            )
            if parameters.get("dropout"):
                model.add(layers.Dropout(parameters["dropout"]))
        model.add(layers.Dense(width, **dense_options))
    adam_options = {
        name: parameters[name]
        for name in ("beta_1", "beta_2", "weight_decay")
        if name in parameters
    }
    model.compile(keras.optimizers.Adam(1e-3, **adam_options), "mse")
    if not is_svdd:
        return model, lambda z: z
    centre = np.average(model(x), axis=0, weights=weights)
    centre_norm = np.linalg.norm(centre)
    model.layers[-1].kernel.assign(model.layers[-1].kernel / centre_norm)
    return model, lambda z: np.tile(centre / centre_norm, (len(z), 1))


def run_peer(stopwatch: Stopwatch, directory: str, algorithm: str, copy_count: int) -> None:
    import keras
    import optuna

    from kitchensink.outliers.deep.tuning import build_distribution
    from kitchensink.outliers.scaling import Standardiser
    from kitchensink.outliers.subsamples import draw_subsamples

    data = dileptons.load_datasets(directory, copy_count)
    study = _build_tuning_spec(algorithm, copy_count)
    standardiser = Standardiser.fit(data["train"], data["train_weights"])
    keras.utils.set_random_seed(0)

    def get_subsample(split: str, index: int) -> tuple[np.ndarray, np.ndarray]:
        rows = draw_subsamples(len(data[split]), MODEL_COUNT, 0)[index]
        weights = data[f"{split}_weights"][rows]
        x = standardiser.transform(data[split][rows]).astype(np.float32)
        return x, weights / weights.mean()

    def fit_model(parameters: Hyperparameters, index: int) -> float:
        x, weights = get_subsample("train", index)
        validation, validation_weights = get_subsample("validation", index)
        model, get_targets = _build_keras_model(algorithm, parameters, x, weights)
        history = model.fit(
            *(x, get_targets(x), BATCH_SIZE, study["fixed"]["max_epochs"]),
            sample_weight=weights,
            validation_data=(validation, get_targets(validation), validation_weights),
            validation_batch_size=4096,
            callbacks=[keras.callbacks.EarlyStopping(patience=SCHEDULE["patience"])],
            verbose=0,
        )
        centred = validation - np.average(validation, axis=0, weights=validation_weights)
        variance = np.average(centred**2, axis=0, weights=validation_weights).mean()
        baseline_loss = 1 / LATENT_DIM if algorithm == "deep_svdd" else variance
        return min(history.history["val_loss"]) / baseline_loss

    optuna_study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=5)
    )
    with stopwatch.time_block():
        for _ in range(TRIAL_COUNT):
            trial = optuna_study.ask(
                {name: build_distribution(space) for name, space in study["space"].items()}
            )
            optuna_study.tell(trial, fit_model(trial.params, 0))
    with stopwatch.time_block(MODEL_COUNT / PEER_MODEL_COUNT):
        losses = [fit_model(optuna_study.best_params, index) for index in range(PEER_MODEL_COUNT)]
    stopwatch.note = f"peer {np.mean(losses):.4f}"


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    algorithms, peer_cases = ("autoencoder", "deep_svdd"), {"Keras and Optuna": run_peer}
    detectors = dict.fromkeys(algorithms, _build_detector_config(1))
    config = dileptons.prepare_datasets(directory, detectors, MODEL_COUNT)
    for algorithm in algorithms:
        for copy_count in (10, 1):
            timing = measure_case(run_kitchensink, directory, algorithm, copy_count)
            peers = measure_peers(with_peers, peer_cases, directory, algorithm, copy_count)
            case = f"library, {algorithm}, {copy_count * 2050} events a model"
            yield from build_rows(case, timing, peers)
        target = f"{dileptons.STUDY_DIRECTORY}/collections/{algorithm}/setting-{LATENT_DIM}.npz"
        timing = measure_workflow(directory, config, target)
        yield from build_rows(f"workflow, {algorithm}, 2050 events a model", timing, peers)
