"""Ensembles on bin codes. Each member has its own seed, so the thread count changes no result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink._utils.threads import map_threads
from kitchensink.errors import ConfigError
from kitchensink.weak.engines import ENGINES, Member, MemberFitter, limit_threads
from kitchensink.weak.recipes import BoxRecipe, Recipe, Subspace, get_recipe
from kitchensink.weak.training_set import TrainingSet


class ClassifierSettings(TypedDict):
    """The config keys that define an ensemble."""

    members: int
    recipe: str
    engine: str


class FeatureSetSettings(TypedDict):
    """A resolved feature set: column names, and the `Subspace` arguments that index them."""

    columns: Sequence[str]
    always: Sequence[int]
    draws: Sequence[tuple[int, Sequence[int]]]


@dataclass(frozen=True)
class Classifier:
    """The hyperparameters of an ensemble. It holds no fitted state."""

    n_members: int
    recipe: Recipe | BoxRecipe
    subspace: Subspace
    engine: str = "fast"
    n_threads: int = 1

    @classmethod
    def from_config(
        cls, settings: ClassifierSettings, feature_set: FeatureSetSettings, n_threads: int
    ) -> Classifier:
        subspace = Subspace(feature_set["always"], feature_set["draws"])
        subspace = subspace.add_mass_prior(feature_set["columns"])
        recipe = get_recipe(settings["recipe"])
        return cls(settings["members"], recipe, subspace, settings["engine"], n_threads)

    def fit(self, training: TrainingSet, seed: int) -> Sequence[Member]:
        """Fit and return the members, for `predict_mean_probability`."""
        if self.engine not in ENGINES:
            raise ConfigError(f"engine must be one of {', '.join(ENGINES)}; got {self.engine!r}.")
        self.subspace.check_indices(len(training.codes))
        if isinstance(self.recipe, Recipe):
            fitter = ENGINES[self.engine](training, self.recipe, self.subspace, self.n_threads)
            return self._fit_members(fitter, seed)
        # Imported here so that the paper's recipe does not load scipy.special.
        from kitchensink.weak.boxes.fitting import create_box_fitter, weight_members

        with limit_threads("blas"):
            box_fitter = create_box_fitter(training, self.recipe, self.subspace)
            return weight_members(self._fit_members(box_fitter, seed), self.recipe)

    def _fit_members[Fitted: Member](self, fitter: MemberFitter[Fitted], seed: int) -> list[Fitted]:
        def fit_member(index: int) -> Fitted:
            rng = create_rng(seed, "member", index)
            return fitter(self.subspace.draw_columns(rng), rng)

        return map_threads(fit_member, range(self.n_members), self.n_threads)


def predict_mean_probability(
    members: Sequence[Member], codes: NDArray[np.uint8], n_threads: int = 1
) -> NDArray[np.float64]:
    """Average the members' probabilities of the data class, for `codes[column, row]`."""
    codes, total = np.ascontiguousarray(codes), np.zeros(codes.shape[1])
    batch_size = 8 * n_threads  # bounds the number of predictions in memory
    for start in range(0, len(members), batch_size):
        batch = members[start : start + batch_size]
        for probability in map_threads(
            lambda member: member.predict_probability(codes), batch, n_threads
        ):
            total += probability
    return total / len(members)
