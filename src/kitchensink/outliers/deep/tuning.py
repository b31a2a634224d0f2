"""An Optuna study whose result does not depend on interruptions.

Each trial has a separate seed and depends only on finished trials. These are stored in a journal
file that is replaced atomically, so a shared file system needs neither a database nor a lock.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from kitchensink._utils.progress import create_progress_bar
from kitchensink._utils.seeds import derive_seed
from kitchensink.errors import KitchensinkError
from kitchensink.io.stored import load_record, save_record
from kitchensink.outliers.deep.training import EpochCallback
from kitchensink.outliers.schedules import HALVING_FACTOR
from kitchensink.outliers.types import Hyperparameters, ParameterSpace

# Takes the hyperparameters, the trial number and a callback for each epoch; returns the loss.
type Objective = Callable[[Hyperparameters, int, EpochCallback], float]

_FIRST_PRUNING_EPOCH = 4
_STARTUP_TRIAL_COUNT = 5


class TrialRecord(TypedDict):
    """A finished trial, as the journal stores it."""

    parameters: Hyperparameters
    loss: float | None  # None if the trial was pruned, diverged or collapsed
    checks: list[list[float]]  # the [epoch, loss] pairs reported to the pruner


def build_distribution(space: ParameterSpace) -> BaseDistribution:
    if isinstance(space, Sequence):
        return CategoricalDistribution(space)
    if all(isinstance(value, int) for value in space.values()):
        return IntDistribution(int(space["from"]), int(space["to"]), step=int(space.get("step", 1)))
    return FloatDistribution(space["from"], space["to"], step=space.get("step"))


def _run_trial(
    study: optuna.Study, distributions: dict[str, BaseDistribution], objective: Objective
) -> TrialRecord:
    trial, intermediate_losses = study.ask(distributions), []

    def report_loss(epoch: int, loss: float) -> None:
        if epoch >= _FIRST_PRUNING_EPOCH and epoch.bit_count() == 1:  # at 4, 8, 16, ... epochs
            trial.report(loss, epoch)
            intermediate_losses.append([epoch, loss])
            if not np.isfinite(loss) or trial.should_prune():
                raise optuna.TrialPruned

    try:
        loss = objective(trial.params, trial.number, report_loss)
    except optuna.TrialPruned:
        loss = np.inf
    finite_losses = [pair for pair in intermediate_losses if np.isfinite(pair[1])]
    return {
        "parameters": trial.params,
        "loss": loss if np.isfinite(loss) else None,
        "checks": finite_losses,
    }


def _restore_trial(
    record: TrialRecord, distributions: dict[str, BaseDistribution]
) -> optuna.trial.FrozenTrial:
    return optuna.trial.create_trial(
        state=TrialState.PRUNED if record["loss"] is None else TrialState.COMPLETE,
        value=record["loss"],
        params=record["parameters"],
        distributions=distributions,
        intermediate_values={int(epoch): loss for epoch, loss in record["checks"]},
    )


def tune_hyperparameters(
    objective: Objective,
    space: Mapping[str, ParameterSpace],
    trial_count: int,
    prune: bool,
    seed: int,
    journal_path: Path,
) -> list[TrialRecord]:
    """Return the first `trial_count` trials, and run those that `journal_path` lacks."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    distributions = {name: build_distribution(space[name]) for name in sorted(space)}
    records: list[TrialRecord] = (
        load_record(journal_path)["trials"] if journal_path.exists() else []
    )
    with create_progress_bar(
        f"Tuning {journal_path.parent}", trial_count - len(records), "trials"
    ) as progress_bar:
        while len(records) < trial_count:
            sampler = optuna.samplers.TPESampler(
                seed=derive_seed(seed, "sampler", len(records)),
                n_startup_trials=_STARTUP_TRIAL_COUNT,
            )
            pruner = (
                optuna.pruners.MedianPruner(n_startup_trials=1)
                if prune
                else optuna.pruners.NopPruner()
            )
            study = optuna.create_study(sampler=sampler, pruner=pruner)
            study.add_trials(_restore_trial(record, distributions) for record in records)
            records.append(_run_trial(study, distributions, objective))
            save_record(journal_path, trials=records)
            progress_bar.update()
    return records[:trial_count]


def promote_trials(
    trials: list[TrialRecord],
    objective: Callable[[Hyperparameters, int, int], float],
    rungs: Sequence[int],
    journal_path: Path,
) -> list[TrialRecord]:
    """Run successive halving on the `trials` of the first rung, and prune all that it drops.

    `objective` takes the hyperparameters, the trial number and one of the later `rungs`.
    """
    journal = load_record(journal_path)["losses"] if journal_path.exists() else {}
    losses = {n: trial["loss"] for n, trial in enumerate(trials) if trial["loss"] is not None}
    for rung in rungs:
        promoted = sorted(losses, key=losses.__getitem__)[: max(len(losses) // HALVING_FACTOR, 2)]
        losses = {}
        for number in promoted:
            if (key := f"{number} {rung}") not in journal:
                loss = objective(trials[number]["parameters"], number, rung)
                journal[key] = loss if np.isfinite(loss) else None
                save_record(journal_path, losses=journal)
            if journal[key] is not None:
                losses[number] = journal[key]
    return [trial | {"loss": losses.get(number)} for number, trial in enumerate(trials)]


def get_best_parameters(trials: list[TrialRecord]) -> Hyperparameters:
    """Return the hyperparameters of the first trial with the lowest loss."""
    completed_trials = [
        (trial["loss"], trial["parameters"]) for trial in trials if trial["loss"] is not None
    ]
    if not completed_trials:
        raise KitchensinkError(
            f"All {len(trials)} trials diverged or collapsed. Lower learning_rate, or raise trials."
        )
    return min(completed_trials, key=lambda pair: pair[0])[1]
