"""The auto-encoder and Deep SVDD as estimators. Both standardise their input."""

from typing import ClassVar

import numpy as np

from kitchensink._utils.parameters import check_number
from kitchensink._utils.seeds import create_rng
from kitchensink.errors import KitchensinkError
from kitchensink.outliers.architecture import Architecture
from kitchensink.outliers.base import Detector
from kitchensink.outliers.deep.network import compute_errors
from kitchensink.outliers.deep.training import MIN_SCORE_VARIATION, ModelBatch, train_collection
from kitchensink.outliers.scaling import Standardiser
from kitchensink.outliers.types import FloatArray, RandomState


class _DeepDetector(Detector):
    kind: ClassVar[str]

    def __init__(
        self,
        latent_dim: int = 8,
        max_epochs: int = 50,
        layers: int = 2,
        units: int = 64,
        activation: str = "relu",
        dropout: float = 0.0,
        normalisation: str = "none",
        learning_rate: float = 1e-3,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        weight_decay: float = 0.0,
        batch_size: int = 256,
        patience: int = 10,
        validation_share: float = 0.2,
        contamination: float = 0.1,
        random_state: RandomState = 0,
    ) -> None:
        self.latent_dim, self.layers, self.units = latent_dim, layers, units
        self.activation, self.dropout, self.normalisation = activation, dropout, normalisation
        self.learning_rate, self.beta_1, self.beta_2 = learning_rate, beta_1, beta_2
        self.weight_decay, self.batch_size = weight_decay, batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.validation_share = validation_share
        self.contamination, self.random_state = contamination, random_state

    def _fit(self, x: FloatArray, weights: FloatArray, seed: int) -> None:
        check_number("validation_share", self.validation_share, 0, 1)
        hyperparameters = {name: getattr(self, name) for name in Architecture.__annotations__}
        self.architecture_ = Architecture(**hyperparameters)
        self.standardiser_ = Standardiser.fit(x, weights)
        standardised = self._standardise_input(x)
        order = create_rng(seed, "validation").permutation(len(x))
        validation_rows, train_rows = np.split(order, [max(1, int(len(x) * self.validation_share))])
        train, validation = (
            ModelBatch(standardised[:, rows], weights[None, rows])
            for rows in (train_rows, validation_rows)
        )
        result = train_collection(self.architecture_, train, validation, seed)
        self.state_, self.validation_loss_ = result.state, float(result.loss[0])
        scores = self._compute_scores(x)
        if not (np.isfinite(result.loss[0]) and scores.std() > MIN_SCORE_VARIATION * scores.mean()):
            raise KitchensinkError(
                f"{type(self).__name__} diverged or collapsed: its scores have the mean "
                f"{scores.mean():.3g} and the standard deviation {scores.std():.3g}. Lower "
                "learning_rate or weight_decay, or use fewer layers or more units."
            )

    def _standardise_input(self, x: FloatArray) -> FloatArray:
        """Return the input [1, event, feature] of a stack of one network."""
        return self.standardiser_.transform(x)[None].astype(np.float32)

    def _compute_scores(self, x: FloatArray) -> FloatArray:
        return compute_errors(self.architecture_, self.state_, self._standardise_input(x))[0]


class AutoEncoder(_DeepDetector):
    r"""A dense auto-encoder, whose score is the squared reconstruction error.

    .. math:: s(x) = \lVert \mathrm{AE}(x) - x \rVert^2

    The features x are standardised. The loss is the weighted mean of s, which is equation 1 of the
    semi-supervised paper.

    Parameters
    ----------
    latent_dim : int, default=8
        The dimension of the latent space.
    max_epochs : int, default=50
        The maximum number of training epochs.
    layers : int, default=2
        The number of hidden layers of the encoder, and of the decoder.
    units : int, default=64
        The width of each hidden layer.
    activation : {"relu", "leaky_relu"}, default="relu"
        The activation of the hidden layers. The negative slope of "leaky_relu" is 0.3.
    dropout : float, default=0.0
        The dropout rate of the hidden layers, in [0, 1).
    normalisation : {"none", "batch", "layer"}, default="none"
        The normalisation of the hidden layers.
    learning_rate : float, default=0.001
        Adam's learning rate.
    beta_1, beta_2 : float, default=0.9 and 0.999
        The decay rates of Adam's first and second moments.
    weight_decay : float, default=0.0
        Decoupled weight decay, as in AdamW.
    batch_size : int, default=256
        The maximum number of events in a batch.
    patience : int, default=10
        Training stops after this many epochs without a lower validation loss, and restores the
        best epoch.
    validation_share : float, default=0.2
        The fraction of the events that is held out for early stopping, in (0, 1).
    contamination : float, default=0.1
        The fraction of the training weight above `threshold_`, in (0, 0.5].
    random_state : int, Generator, RandomState or None, default=0
        The seed of the initialisation, validation split, batches and dropout.

    Attributes
    ----------
    decision_scores_ : ndarray of shape (n_events,)
        The scores of the training events.
    threshold_ : float
        The weighted quantile ``1 - contamination`` of `decision_scores_`.
    labels_ : ndarray of shape (n_events,)
        1 for the training events whose score exceeds `threshold_`, otherwise 0.
    validation_loss_ : float
        :math:`1 - R^2` of the reconstruction of the held-out events.
    """

    kind = "autoencoder"


class DeepSVDD(_DeepDetector):
    r"""Deep support vector data description, whose score is the squared distance to a centre.

    .. math:: s(x) = \lVert \phi(x) - c \rVert^2

    The features x are standardised, the network :math:`\phi` has no biases, and the fixed centre c
    has norm 1. The loss is the weighted mean of s, which is equation 2 of the semi-supervised
    paper.

    Parameters
    ----------
    latent_dim : int, default=8
        The dimension of the latent space.
    max_epochs : int, default=50
        The maximum number of training epochs.
    layers : int, default=2
        The number of hidden layers.
    units : int, default=64
        The width of each hidden layer.
    activation : {"relu", "leaky_relu"}, default="relu"
        The activation of the hidden layers. The negative slope of "leaky_relu" is 0.3.
    dropout : float, default=0.0
        The dropout rate of the hidden layers, in [0, 1).
    normalisation : {"none"}, default="none"
        Any other value is refused, because it lets the network collapse to a constant output.
    learning_rate : float, default=0.001
        Adam's learning rate.
    beta_1, beta_2 : float, default=0.9 and 0.999
        The decay rates of Adam's first and second moments.
    weight_decay : float, default=0.0
        Decoupled weight decay, as in AdamW.
    batch_size : int, default=256
        The maximum number of events in a batch.
    patience : int, default=10
        Training stops after this many epochs without a lower validation loss, and restores the
        best epoch.
    validation_share : float, default=0.2
        The fraction of the events that is held out for early stopping, in (0, 1).
    contamination : float, default=0.1
        The fraction of the training weight above `threshold_`, in (0, 0.5].
    random_state : int, Generator, RandomState or None, default=0
        The seed of the initialisation, validation split, batches and dropout.

    Attributes
    ----------
    decision_scores_ : ndarray of shape (n_events,)
        The scores of the training events.
    threshold_ : float
        The weighted quantile ``1 - contamination`` of `decision_scores_`.
    labels_ : ndarray of shape (n_events,)
        1 for the training events whose score exceeds `threshold_`, otherwise 0.
    validation_loss_ : float
        The mean score of the held-out events. A network whose output is zero has 1.
    """

    kind = "deep_svdd"
