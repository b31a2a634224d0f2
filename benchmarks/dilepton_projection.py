"""The core time of the 62 studies of config/paper_dilepton.yaml, projected from short trainings.

The fast procedure fixes the number of steps. The paper's stops early, so its time is given for each
100 epochs of every training. Steps are timed for random networks of the paper's space.
"""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import dileptons
from benchmarks.harness import Row, Stopwatch, build_row, measure_case
from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.schedules import (
    HALVING_FACTOR,
    AnnealedSchedule,
    count_annealed_steps,
    list_rung_divisors,
)
from kitchensink.outliers.spaces import PAPER_SCHEDULES, SPACES

EVENT_COUNT, STUDY_COUNT, TRIAL_COUNT, MODEL_COUNT = 34_000, 31, 100, 10
NETWORK_COUNT, TIMED_STEPS, TIMED_ROWS = 10, 50, 4096


def _count_work(architecture: Architecture, procedure: str) -> tuple[int, float]:
    """Return the training steps of one study, and the events that it validates or scores."""
    trainings = [(MODEL_COUNT, 1)] + [
        (TRIAL_COUNT // HALVING_FACTOR**rung, divisor)
        for rung, divisor in enumerate(list_rung_divisors(TRIAL_COUNT))
    ]
    step_count, row_count = 0, float(MODEL_COUNT**2 * EVENT_COUNT)  # each scores the test events
    if procedure == "paper":
        epoch_count = 100 * (TRIAL_COUNT + MODEL_COUNT)
        step_count = epoch_count * math.ceil(EVENT_COUNT / architecture.batch_size)
        return step_count, row_count + epoch_count * EVENT_COUNT
    for count, divisor in trainings:
        steps = count_annealed_steps(architecture, EVENT_COUNT, divisor)
        schedule = AnnealedSchedule(architecture, EVENT_COUNT, steps)
        validation_count = sum(map(schedule.is_validated, range(1, schedule.epoch_count + 1)))
        step_count += count * steps
        row_count += count * validation_count * EVENT_COUNT / divisor
    return step_count, row_count


def run_kitchensink(stopwatch: Stopwatch, directory: str, algorithm: str, procedure: str) -> None:
    import optuna

    from kitchensink.outliers.deep.network import compute_errors, set_thread_count
    from kitchensink.outliers.deep.training import ModelBatch, train_collection
    from kitchensink.outliers.deep.tuning import build_distribution
    from kitchensink.outliers.scaling import Standardiser

    set_thread_count(1)
    data = dileptons.load_datasets(directory, math.ceil(EVENT_COUNT / 20_500))
    x, weights = data["train"][:EVENT_COUNT], data["train_weights"][:EVENT_COUNT]
    standardised = Standardiser.fit(x, weights).transform(x).astype(np.float32)
    train = ModelBatch(standardised[None], weights[None])
    few_events = ModelBatch(train.x[:, :256], train.weights[:, :256])
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    space = {name: build_distribution(domain) for name, domain in SPACES[algorithm].items()}
    for _ in range(NETWORK_COUNT):
        study.tell(trial := study.ask(space), 0)
        architecture = Architecture.from_hyperparameters(
            algorithm, PAPER_SCHEDULES[algorithm] | trial.params
        )
        step_count, row_count = _count_work(architecture, procedure)
        schedule = AnnealedSchedule(architecture, 256, 1)
        state = train_collection(architecture, few_events, few_events, 0, schedule=schedule).state
        scale = STUDY_COUNT / NETWORK_COUNT
        # A training's fixed time, such as for shuffling an epoch, cancels between these two.
        for steps, sign in ((1, -1), (1 + TIMED_STEPS, 1)):
            schedule = AnnealedSchedule(architecture, EVENT_COUNT, steps)
            with stopwatch.time_block(sign * scale * step_count / TIMED_STEPS):
                train_collection(architecture, train, few_events, 0, schedule=schedule)
        with stopwatch.time_block(scale * row_count / TIMED_ROWS):
            compute_errors(architecture, state, train.x[:, :TIMED_ROWS])
    stopwatch.note = f"{stopwatch.work_seconds / 3600:.0f} core-hours"


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    dileptons.prepare_datasets(directory, {"hbos": {}}, MODEL_COUNT)
    for algorithm, procedure in itertools.product(SPACES, ("fast", "paper")):
        yield build_row(
            f"{STUDY_COUNT} studies, {algorithm}, {procedure}",
            measure_case(run_kitchensink, directory, algorithm, procedure),
        )
