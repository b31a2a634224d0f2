"""The two procedures that tune a deep detector and train its collection."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kitchensink._utils.seeds import create_rng, derive_seed
from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.deep.network import NetworkState
from kitchensink.outliers.deep.training import (
    MIN_SCORE_VARIATION,
    EpochCallback,
    ModelBatch,
    TrainingResult,
    train_collection,
)
from kitchensink.outliers.deep.tuning import (
    Objective,
    TrialRecord,
    promote_trials,
    tune_hyperparameters,
)
from kitchensink.outliers.schedules import (
    AnnealedSchedule,
    count_annealed_steps,
    get_annealed_defaults,
    list_rung_divisors,
)
from kitchensink.outliers.types import FloatArray, Hyperparameters, TuningSpec

_FIRST_MODEL = np.array([0])
_MIN_VALIDATION_ROWS = 5000  # of a trial


def compute_tuning_loss(result: TrainingResult) -> FloatArray:
    """Return each model's validation loss, or infinity if it has collapsed."""
    return np.where(result.score_variation > MIN_SCORE_VARIATION, result.loss, np.inf)


@dataclass(frozen=True)
class PaperProcedure:
    """A constant learning rate with early stopping. Poor trials may be pruned."""

    study: TuningSpec
    train: ModelBatch
    validation: ModelBatch

    def build_architecture(self, parameters: Hyperparameters) -> Architecture:
        hyperparameters = self.study["fixed"] | parameters
        return Architecture.from_hyperparameters(self.study["algorithm"], hyperparameters)

    def _run_study(
        self, objective: Objective, prune: bool, journal_path: Path
    ) -> list[TrialRecord]:
        study = self.study
        seed = derive_seed(study["seed"], study["algorithm"], study["fixed"])
        return tune_hyperparameters(
            objective, study["space"], study["trials"], prune, seed, journal_path
        )

    def tune(self, journal_path: Path) -> list[TrialRecord]:
        events = self.train.take(_FIRST_MODEL), self.validation.take(_FIRST_MODEL)

        def run_trial(parameters: Hyperparameters, number: int, callback: EpochCallback) -> float:
            seed = derive_seed(self.study["seed"], "trial", number)
            result = train_collection(self.build_architecture(parameters), *events, seed, callback)
            return float(compute_tuning_loss(result)[0])

        return self._run_study(run_trial, self.study["prune"], journal_path)

    def train_models(self, architecture: Architecture) -> TrainingResult:
        seed = derive_seed(self.study["seed"], "collection")
        return train_collection(architecture, self.train, self.validation, seed)


class FastProcedure(PaperProcedure):
    """An annealed learning rate over a fixed number of steps, and successive halving."""

    def build_architecture(self, parameters: Hyperparameters) -> Architecture:
        defaults = get_annealed_defaults(super().build_architecture(parameters))
        return super().build_architecture(defaults | self.study["fixed"] | parameters)

    def _train_model(
        self, architecture: Architecture, model: int, validation: ModelBatch, seed: int, steps: int
    ) -> TrainingResult:
        train = self.train.take(np.array([model]))
        schedule = AnnealedSchedule(architecture, train.x.shape[1], steps)
        return train_collection(architecture, train, validation, seed, schedule=schedule)

    def tune(self, journal_path: Path) -> list[TrialRecord]:
        study, row_count = self.study, self.train.x.shape[1]
        divisors = list_rung_divisors(study["trials"]) if study["prune"] else [1]
        order = create_rng(study["seed"], "trial validation").permutation(len(self.validation.x[0]))

        def run_trial(parameters: Hyperparameters, number: int, divisor: int) -> float:
            architecture = self.build_architecture(parameters)
            steps = count_annealed_steps(architecture, row_count, divisor)
            rows = order[: max(len(order) // divisor, _MIN_VALIDATION_ROWS)]
            validation = ModelBatch(*(array[:1, rows] for array in self.validation))
            seed = derive_seed(study["seed"], "trial", number)
            result = self._train_model(architecture, 0, validation, seed, steps)
            return float(compute_tuning_loss(result)[0])

        trials = self._run_study(
            lambda parameters, number, _: run_trial(parameters, number, divisors[0]),
            False,
            journal_path.with_suffix(f".{divisors[0]}.json"),
        )
        promotion_path = journal_path.with_suffix(f".{divisors[0]}.promoted.json")
        return promote_trials(trials, run_trial, divisors[1:], promotion_path)

    def train_models(self, architecture: Architecture) -> TrainingResult:
        """Train one model after another, since a single network stays in the CPU's cache."""
        steps, results = count_annealed_steps(architecture, self.train.x.shape[1]), []
        for model in range(len(self.train.x)):
            validation = self.validation.take(np.array([model]))
            seed = derive_seed(self.study["seed"], "collection", model)
            results.append(self._train_model(architecture, model, validation, seed, steps))
        states, losses, variations = zip(*results, strict=True)
        state = NetworkState(*map(np.concatenate, zip(*states, strict=True)))
        return TrainingResult(state, np.concatenate(losses), np.concatenate(variations))


PROCEDURES = {"fast": FastProcedure, "paper": PaperProcedure}
