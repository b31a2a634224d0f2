"""The implementations of the paper's recipe. An engine creates the function that fits a member."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from kitchensink.weak.gbdt.boosting import draw_training_mask, fit_boosted_trees
from kitchensink.weak.gbdt.histogram import to_panels
from kitchensink.weak.gbdt.state import allocate_histograms, create_grower
from kitchensink.weak.recipes import Recipe, Subspace
from kitchensink.weak.training_set import TrainingSet

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier

_PREDICTION_CHUNK_ROWS = 50_000


class Member(Protocol):
    """One fitted model of an ensemble."""

    def predict_probability(self, codes: NDArray[np.uint8]) -> NDArray[np.floating]:
        """Predict the probability of the data class for each row of `codes[column, row]`."""


type MemberFitter[Fitted: Member] = Callable[[NDArray[np.intp], np.random.Generator], Fitted]


def limit_threads(user_api: Literal["blas", "openmp"]) -> AbstractContextManager[object]:
    """Limit a native thread pool to one thread, since members already run in parallel.

    The limit applies to the process for BLAS, but only to the calling thread for OpenMP.
    """
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api=user_api)


def _create_fast_fitter(
    training: TrainingSet, recipe: Recipe, subspace: Subspace, n_threads: int
) -> MemberFitter[Member]:
    codes, training_fraction = training.codes, 1 - recipe.validation_fraction
    shared_panels = (
        None if subspace.draws else to_panels(codes, np.unique(subspace.always), n_threads)
    )
    max_columns = len(subspace.always) + sum(count for count, _ in subspace.draws)
    thread_state = threading.local()

    def fit_member(columns: NDArray[np.intp], rng: np.random.Generator) -> Member:
        if not hasattr(thread_state, "histograms"):
            thread_state.histograms = allocate_histograms(max_columns, recipe.max_leaves)
        mask = draw_training_mask(training.template_count, codes.shape[1], training_fraction, rng)
        panels = to_panels(codes, columns) if shared_panels is None else shared_panels
        grower = create_grower(codes, columns, panels, mask, thread_state.histograms)
        return fit_boosted_trees(grower, training, recipe)

    return fit_member


@dataclass(frozen=True)
class _SklearnMember:
    model: HistGradientBoostingClassifier
    columns: NDArray[np.intp]

    def predict_probability(self, codes: NDArray[np.uint8]) -> NDArray[np.floating]:
        chunks = np.array_split(codes[self.columns].T, 1 + codes.shape[1] // _PREDICTION_CHUNK_ROWS)
        with limit_threads("openmp"):
            return np.concatenate([self.model.predict_proba(chunk)[:, 1] for chunk in chunks])


def create_reference_classifier(
    recipe: Recipe, seed: int, has_negative_weights: bool = False
) -> HistGradientBoostingClassifier:
    """Create the unfitted scikit-learn classifier that is equivalent to `recipe`."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    model_class = HistGradientBoostingClassifier
    if has_negative_weights:
        from kitchensink.weak.negative_weights import NegativeWeightClassifier

        model_class = NegativeWeightClassifier
    return model_class(
        max_iter=recipe.max_rounds,
        max_leaf_nodes=recipe.max_leaves,
        learning_rate=recipe.learning_rate,
        min_samples_leaf=recipe.min_leaf_rows,
        early_stopping=True,
        validation_fraction=recipe.validation_fraction,
        n_iter_no_change=recipe.n_iter_no_change,
        tol=recipe.min_improvement,
        random_state=seed,
    )


def _create_sklearn_fitter(
    training: TrainingSet, recipe: Recipe, subspace: Subspace, n_threads: int
) -> MemberFitter[Member]:
    def fit_member(columns: NDArray[np.intp], rng: np.random.Generator) -> Member:
        model = create_reference_classifier(
            recipe, int(rng.integers(2**32)), bool(training.weights.min() < 0)
        )
        is_data = np.arange(len(training.weights)) >= training.template_count
        with limit_threads("openmp"):
            model.fit(training.codes[columns].T, is_data, sample_weight=training.weights)
        return _SklearnMember(model, columns)

    return fit_member


ENGINES = {"fast": _create_fast_fitter, "sklearn": _create_sklearn_fitter}
