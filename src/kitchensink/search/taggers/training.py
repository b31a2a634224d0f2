"""Training the tagger network on simulation."""

import warnings
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from kitchensink.search.taggers.network import TaggerNetwork, transform_inputs

_HIDDEN_SIZES = (96, 64)
_WEIGHT_DECAY = 0.03
_CLIPPED_FRACTION = 1e-3  # of the jets, at each end of each input
_VARIANCE_FLOOR = 1e-3  # limits how much the whitening amplifies a combination of inputs
_SCHEDULE = ((2e-3, 14), (3e-4, 5), (5e-5, 2))  # (learning rate, epochs)


def train_network(
    background: NDArray[np.floating], classes: Mapping[str, NDArray[np.floating]], seed: int
) -> TaggerNetwork:
    """Train on the jets of tables [event, input name]. Both jets have the class of their table."""
    tables = [background, *classes.values()]
    inputs = transform_inputs(np.concatenate(tables))
    labels = np.repeat(np.arange(len(tables)), [2 * len(table) for table in tables])
    bounds = np.quantile(inputs, [_CLIPPED_FRACTION, 1 - _CLIPPED_FRACTION], axis=0)
    inputs = inputs.clip(*bounds)
    mean, deviation = inputs.mean(axis=0), inputs.std(axis=0).clip(min=1e-6)
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        variances, axes = np.linalg.eigh(np.cov((inputs / deviation).T))
        whitening = axes / deviation[:, None] / np.sqrt(variances + _VARIANCE_FLOOR)
        whitened = ((inputs - mean) @ whitening).astype(np.float32)
        state = np.random.RandomState(seed)
        model = MLPClassifier(
            _HIDDEN_SIZES, alpha=_WEIGHT_DECAY, batch_size=256, warm_start=True, random_state=state
        )
        for rate, epoch_count in _SCHEDULE:
            model.set_params(learning_rate_init=rate, max_iter=epoch_count).fit(whitened, labels)
    first, second, output = map(np.vstack, zip(model.coefs_, model.intercepts_, strict=True))
    first = np.vstack([whitening @ first[:-1], first[-1] - mean @ whitening @ first[:-1]])
    # With one class, scikit-learn has one output, which is the log odds already.
    layers = first, second, output[:, 1:] - output[:, :1] if len(classes) > 1 else output
    return TaggerNetwork(
        np.array(list(classes)), *(array.astype(np.float32) for array in (bounds, *layers))
    )
