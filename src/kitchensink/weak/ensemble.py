"""The dijet paper's classifier (section II.2) with scikit-learn's interface."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kitchensink._utils.parameters import (
    MAX_MEMBERS,
    check_integer,
    draw_estimator_seed,
    to_float_array,
)
from kitchensink._utils.seeds import create_rng
from kitchensink._utils.threads import resolve_thread_count
from kitchensink.errors import InputError
from kitchensink.stats.unweighting import drop_uniform_weights
from kitchensink.weak.binning import encode_features, find_edges, sample_edge_rows
from kitchensink.weak.classifier import Classifier, predict_mean_probability
from kitchensink.weak.recipes import Subspace, check_subspace, get_recipe
from kitchensink.weak.training_set import TrainingSet

_FLOAT_DTYPES = [np.float64, np.float32]


def _check_sample_weight(
    sample_weight: ArrayLike, class_indices: NDArray[np.intp], classes: NDArray[np.generic]
) -> NDArray[np.float64]:
    weights = to_float_array("sample_weight", sample_weight)
    if weights.shape != class_indices.shape:
        raise InputError(
            f"sample_weight must have the shape {class_indices.shape}, one weight for each row of "
            f"X; got {weights.shape}."
        )
    if invalid_count := np.count_nonzero(~np.isfinite(weights)):
        raise InputError(
            f"sample_weight must be finite; got {invalid_count} NaN or infinite values."
        )
    for label, total in zip(classes, np.bincount(class_indices, weights), strict=True):
        if total <= 0:
            raise InputError(
                f"The sum of sample_weight must be above zero in each class; got {total:g} for "
                f"class {label}. Only y sets the class, not the sign of a weight."
            )
    return weights


def _normalise_by_class(
    weights: NDArray[np.float64], class_indices: NDArray[np.intp]
) -> NDArray[np.float64] | None:
    """Scale `weights` to a mean of 1 in each class. Returns None if both classes are uniform."""
    if all(drop_uniform_weights(weights[class_indices == index]) is None for index in (0, 1)):
        return None
    class_means = np.bincount(class_indices, weights) / np.bincount(class_indices)
    return weights / class_means[class_indices]


class BoostedEnsemble(ClassifierMixin, BaseEstimator):
    r"""An ensemble that classifies data against a background template.

    The prediction is the mean probability of the members. Both classes get the same total weight,
    so the odds p / (1 - p) estimate the likelihood ratio of equation 1 in the dijet paper,

    .. math:: R(x) = p_\mathrm{data}(x) / p_B(x).

    Parameters
    ----------
    n_members : int, default=50
        The number of members.
    recipe : {"paper", "sensitive"}, default="paper"
        With "paper", each member is a gradient-boosted tree model with its own 50/50 split into
        training and validation rows. With "sensitive", it is a set of boxes around excesses of
        data, and the prediction ranks events but is not a calibrated probability.
    n_jobs : int or None, default=1
        The number of threads; -1 uses all cores. It does not affect the result.
    random_state : int, Generator, RandomState or None, default=0
        The seed of the bin edges and the members.
    engine : {"fast", "sklearn"}, default="fast"
        The implementation. "sklearn" uses HistGradientBoostingClassifier, for "paper" only.
    subspace : Subspace, optional
        The columns of X that each member uses. The default is all columns.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels of the template and of the data.
    edges_ : ndarray of shape (n_features, 256)
        The bin edges of each feature, padded with infinity.
    members_ : list
        The fitted members.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, y = rng.normal(size=(4000, 2)), np.arange(4000) % 2
    >>> X[1:400:2] += 4  # a tenth of the data is signal
    >>> model = BoostedEnsemble(n_members=5).fit(X, y)
    >>> background, signal = model.predict_proba([[0, 0], [4, 4]])[:, 1]
    >>> bool(signal > background + 0.2)
    True
    """

    def __init__(
        self,
        n_members: int = 50,
        recipe: str = "paper",
        n_jobs: int | None = 1,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
        engine: str = "fast",
        subspace: Subspace | None = None,
    ) -> None:
        self.n_members = n_members
        self.recipe = recipe
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.engine = engine
        self.subspace = subspace

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> BoostedEnsemble:
        """Bin the features and fit the members.

        Parameters
        ----------
        X : array-like of shape (n_events, n_features)
            Finite features, without the resonance variable.
        y : array-like of shape (n_events,)
            1 for data and 0 for the template.
        sample_weight : array-like of shape (n_events,), optional
            Event weights, which may be negative. Each class needs a positive sum, and is
            normalised separately. Events of weight 0 are ignored.

        Returns
        -------
        BoostedEnsemble
            The fitted estimator.
        """
        recipe, n_threads = get_recipe(self.recipe, self.engine), resolve_thread_count(self.n_jobs)
        n_members = check_integer("n_members", self.n_members, 1, MAX_MEMBERS)
        table, labels = validate_data(self, X, y, dtype=_FLOAT_DTYPES)
        check_classification_targets(labels)
        self.classes_, is_data = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} class "
                "labels. Use 1 for data and 0 for the template."
            )
        weights = None
        if sample_weight is not None:
            weights = _check_sample_weight(sample_weight, is_data, self.classes_)
            if not (is_used := weights != 0).all():
                table, is_data, weights = table[is_used], is_data[is_used], weights[is_used]
            weights = _normalise_by_class(weights, is_data)
        seed = draw_estimator_seed(self.random_state)
        edge_rows = sample_edge_rows(len(table), create_rng(seed, "edges"))
        self.edges_ = find_edges(table, edge_rows, n_threads, weights)
        template_first = is_data.argsort(kind="stable")
        training = TrainingSet.from_codes(
            encode_features(table, self.edges_, n_threads, template_first),
            int((is_data == 0).sum()),
            event_weights=None if weights is None else weights[template_first],
        )
        subspace = check_subspace(self.subspace, table.shape[1])
        if hasattr(self, "feature_names_in_"):
            subspace = subspace.add_mass_prior(self.feature_names_in_)
        classifier = Classifier(n_members, recipe, subspace, self.engine, n_threads)
        self.members_ = classifier.fit(training, seed)
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Predict the class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_events, n_features)
            The same features as in `fit`.

        Returns
        -------
        ndarray of shape (n_events, 2)
            The probabilities of template and data. Column 1 is the anomaly score.
        """
        check_is_fitted(self)
        table = validate_data(self, X, dtype=_FLOAT_DTYPES, reset=False)
        n_threads = resolve_thread_count(self.n_jobs)
        codes = encode_features(table, self.edges_, n_threads)
        data_probability = predict_mean_probability(self.members_, codes, n_threads)
        return np.stack([1 - data_probability, data_probability], axis=1)

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """Predict the class with the higher probability.

        Parameters
        ----------
        X : array-like of shape (n_events, n_features)
            The same features as in `fit`.

        Returns
        -------
        ndarray of shape (n_events,)
            Labels from `classes_`.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]
