"""The pretrained network that scores each jet for several kinds of decay."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from kitchensink._utils.atomic import PathLike
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.names import JETS, MASSES, TAUS
from kitchensink.io.stored import load_arrays, save_arrays
from kitchensink.search.taggers.centrality import CENTRALITY, compute_centrality
from kitchensink.search.taggers.inputs import list_input_names

JET_MASS = "mass"
_WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
_REFERENCE_TAU = "tau_1_b1_j1"
_MIN_RATIO, _MIN_EFP = 1e-6, 1e-14  # a jet with few particles has zeros
_BATCH_SIZE = 1024


def transform_inputs(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """Convert [event, input name] to logarithms [jet, input] that do not scale with the jet's pT.

    So a score cannot infer the dijet mass from the momenta. An event's jets are consecutive rows.
    """
    jets = values.astype(np.float64).reshape(-1, values.shape[1] // len(JETS))
    taus, efps = np.split(jets, [len(TAUS) // 2], axis=1)
    reference = taus[:, [TAUS.index(_REFERENCE_TAU)]]
    ratios = np.divide(taus, reference, out=np.zeros_like(taus), where=reference > 0)
    return np.log(np.hstack([ratios.clip(min=_MIN_RATIO), efps.clip(min=_MIN_EFP)]))


@dataclass(frozen=True)
class TaggerNetwork:
    """A perceptron with two hidden layers. Each output is the log odds of a class against QCD."""

    classes: NDArray[np.str_]
    input_limits: NDArray[np.float32]  # [lower or upper, input], beyond which inputs are clipped
    # Each is [input, output], with the biases as the last row.
    first_layer: NDArray[np.float32]
    second_layer: NDArray[np.float32]
    output_layer: NDArray[np.float32]

    def save(self, path: PathLike) -> None:
        save_arrays(path, **asdict(self))

    def predict_scores(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return [jet, class] for the output of `transform_inputs`."""
        values = inputs.clip(*self.input_limits)
        for layer in (self.first_layer, self.second_layer):
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        return values @ self.output_layer[:-1] + self.output_layer[-1]


@functools.cache
def load_network(path: PathLike = _WEIGHTS_PATH) -> TaggerNetwork:
    return TaggerNetwork(**load_arrays(path))


def get_column_names(quantities: Sequence[str]) -> list[str]:
    """Name the columns of `tag_events` for JET_MASS or classes: jet 1's, then jet 2's."""
    return [f"tagged jet {jet}: {quantity}" for jet in JETS for quantity in quantities]


def list_tagged_names() -> list[str]:
    return [*get_column_names([JET_MASS, *load_network().classes]), CENTRALITY]


def read_jets(
    tagged: EventTable, classes: Sequence[str] | None = None
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the masses and the scores [jet, class] of the output of `tag_events`."""
    names = [JET_MASS, *(load_network().classes if classes is None else classes)]
    values = tagged.read_features(get_column_names(names)).reshape(-1, len(names))
    return values[:, 0], values[:, 1:]


def tag_events(events: EventTable) -> EventTable:
    """Replace the features of `events`, which are in source order, by jet masses and scores.

    The last column is CENTRALITY.
    """
    network, names = load_network(), list_tagged_names()
    if set(names).issubset(events.features.names):
        return EventTable(events.mass, ArrayFeatures(names, events.read_features(names)))
    values, start = np.empty((len(events), len(names)), np.float32), 0
    with threadpool_limits(1):
        for chunk in events.iter_features([*MASSES, *list_input_names()]) if len(events) else ():
            for batch in np.array_split(chunk.astype(np.float32), 1 + len(chunk) // _BATCH_SIZE):
                rows = slice(start, start := start + len(batch))
                masses, inputs = np.split(batch, [len(MASSES)], axis=1)
                scores = network.predict_scores(transform_inputs(inputs))
                jets = np.column_stack([masses.cumsum(axis=1).ravel(), scores])
                values[rows, :-1] = jets.reshape(len(batch), -1)
                values[rows, -1] = compute_centrality(inputs, events.mass[rows])
    return EventTable(events.mass, ArrayFeatures(names, values))
