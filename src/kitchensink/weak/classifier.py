"""Ensembles on bin codes. Each member has its own seed, so the thread count changes no result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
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
        return next(self.iter_fits([(training, seed)]))

    def iter_fits(self, stages: Iterable[tuple[TrainingSet, int]]) -> Iterator[Sequence[Member]]:
        """Yield the members for each of `stages`, which are growing training sets with a seed.

        The sensitive recipe continues from the boxes of the previous stage.
        """
        if self.engine not in ENGINES:
            raise ConfigError(f"engine must be one of {', '.join(ENGINES)}; got {self.engine!r}.")
        if isinstance(self.recipe, BoxRecipe):
            yield from self._iter_box_fits(stages, self.recipe)
            return
        for training, seed in stages:
            self.subspace.check_indices(len(training.codes))
            fitter = ENGINES[self.engine](training, self.recipe, self.subspace, self.n_threads)
            yield self._fit_members([fitter] * self.n_members, seed)

    def _iter_box_fits(
        self, stages: Iterable[tuple[TrainingSet, int]], recipe: BoxRecipe
    ) -> Iterator[Sequence[Member]]:
        # Imported here so that the paper's recipe does not load scipy.special.
        from kitchensink.weak.boxes import fitting, inheritance, residuals

        sampler, members = None, list[fitting.Boxes]()
        for training, seed in stages:
            self.subspace.check_indices(len(training.codes))
            parents = inheritance.choose_parents(members, recipe, create_rng(seed, "parents"))
            with limit_threads("blas"):
                if not (sampler and sampler.is_sample_full):
                    sampler = residuals.FeatureSampler(training.codes, self.subspace.columns)
                fitter = fitting.create_box_fitter(training, recipe, self.subspace, sampler)
                restarts = [None] * (self.n_members - len(parents))
                fitters = [partial(fitter, parent) for parent in (*parents, *restarts)]
                members = fitting.weight_members(self._fit_members(fitters, seed), recipe)
            yield members

    def _fit_members[Fitted: Member](
        self, fitters: Sequence[MemberFitter[Fitted]], seed: int
    ) -> list[Fitted]:
        def fit_member(index: int) -> Fitted:
            rng = create_rng(seed, "member", index)
            return fitters[index](self.subspace.draw_columns(rng), rng)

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
