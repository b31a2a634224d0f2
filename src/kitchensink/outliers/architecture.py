"""The hyperparameters of a deep detector. This module does not import TensorFlow."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from kitchensink._utils.parameters import check_hyperparameter, check_number
from kitchensink.errors import ConfigError
from kitchensink.outliers.types import FloatArray, Hyperparameters

NEGATIVE_SLOPES = {"relu": 0.0, "leaky_relu": 0.3}
NORMALISATIONS = ("none", "batch", "layer")


@dataclass(frozen=True)
class Architecture:
    """Validated hyperparameters of a network and its training.

    The encoder has `layers` hidden layers. An auto-encoder's decoder mirrors it.
    """

    kind: str  # "autoencoder" or "deep_svdd"; stored models have this key
    latent_dim: int = 8
    layers: int = 2
    units: int = 64
    activation: str = "relu"
    dropout: float = 0.0
    normalisation: str = "none"
    learning_rate: float = 1e-3
    beta_1: float = 0.9
    beta_2: float = 0.999
    weight_decay: float = 0.0
    batch_size: int = 256
    max_epochs: int = 50
    patience: int = 10

    def __post_init__(self) -> None:
        for name in ("latent_dim", "layers", "units", "batch_size", "max_epochs", "patience"):
            object.__setattr__(self, name, check_hyperparameter(name, getattr(self, name)))
        for name in ("learning_rate", "dropout", "beta_1", "beta_2", "weight_decay"):
            check_number(name, getattr(self, name), 0, 1, "[)")
        for name, choices in (
            ("activation", tuple(NEGATIVE_SLOPES)),
            ("normalisation", NORMALISATIONS),
        ):
            if (value := getattr(self, name)) not in choices:
                raise ConfigError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")
        if not self.is_autoencoder and self.normalisation != "none":
            raise ConfigError(
                f"normalisation must be none for Deep SVDD; got {self.normalisation!r}. A "
                "normalisation layer lets the network collapse to a constant output."
            )

    @classmethod
    def from_hyperparameters(cls, algorithm: str, hyperparameters: Hyperparameters) -> Self:
        """Construct from values of unchecked types, which `__post_init__` validates."""
        return cls(algorithm, **hyperparameters)  # type: ignore[arg-type]

    @property
    def is_autoencoder(self) -> bool:
        return self.kind == "autoencoder"

    def get_layer_shapes(self, n_features: int) -> list[tuple[int, int]]:
        """Return the (input, output) widths of each dense layer."""
        widths = [n_features, *[self.units] * self.layers, self.latent_dim]
        return list(pairwise(widths + widths[-2::-1] if self.is_autoencoder else widths))

    def draw_initial_parameters(self, n_features: int, rng: np.random.Generator) -> FloatArray:
        """Return one flat vector: each layer's kernel, then its bias and normalisation gain if any.

        Deep SVDD has no biases, with which it could map every event to the centre.
        """
        arrays = []
        for index, (n_in, n_out) in enumerate(self.get_layer_shapes(n_features)):
            is_hidden = is_hidden_layer(index, self.layers)
            # Glorot initialisation, as in Keras. Without biases, He's avoids vanishing activations.
            variance = 2 / (n_in + n_out) if self.is_autoencoder else 2 / n_in
            arrays.append(rng.uniform(-1, 1, n_in * n_out) * np.sqrt(3 * variance))
            if self.is_autoencoder:
                arrays.append(np.zeros(n_out))
            if is_hidden and self.normalisation != "none":
                arrays.append(np.ones(n_out))
        return np.concatenate(arrays, dtype=np.float32)


def is_hidden_layer(index: int, hidden_layer_count: int) -> bool:
    """Return False for the latent and output layers, which are linear."""
    return index % (hidden_layer_count + 1) < hidden_layer_count
