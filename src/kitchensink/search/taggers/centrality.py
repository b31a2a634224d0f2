"""An event's centrality: the geometric mean of its jets' pT over the dijet mass.

A resonance's jets are more central than those of QCD's t-channel scattering. The trigger makes the
centrality depend on the mass, so the test uses only its rank among events of nearly equal mass.
"""

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.table import EventTable
from kitchensink.features.names import JETS, compute_ratio
from kitchensink.search.taggers.inputs import list_input_names

CENTRALITY = "tagged event: centrality"
_MASS_SLICE_SIZE = 100
# A signal's density in the rank u is modelled as _FLAT_FRACTION + (1 - _FLAT_FRACTION) 4 u^3.
_FLAT_FRACTION = 0.5
_EXPONENT = 0.6  # below 1, since tagged background is more central too


def compute_centrality(inputs: NDArray[np.floating], mass: NDArray[np.floating]) -> np.ndarray:
    """Compute it from the network's inputs [event, name], which determine each jet's pT.

    tau_1 for beta = 2 is the scalar sum of pT times the angular variance, and efp_2 is twice that
    variance.
    """
    names = list_input_names()
    taus, efps = (
        inputs[:, [names.index(f"{name}_j{jet}") for jet in JETS]] for name in ("tau_1_b2", "efp_2")
    )
    return compute_ratio(np.sqrt(compute_ratio(2 * taus, efps).prod(axis=1).clip(min=0)), mass)


def rank_centrality(
    events: EventTable, reference: EventTable, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Return the fraction of the `reference` events of similar mass that are less central.

    Ties are broken at random, since the order of the events may reveal their masses.
    """
    edges = np.sort(reference.mass)[_MASS_SLICE_SIZE:-_MASS_SLICE_SIZE:_MASS_SLICE_SIZE]

    def compute_keys(table: EventTable) -> NDArray[np.float64]:
        """Return the index of the mass slice, plus a fraction that rises with the centrality."""
        centrality = table.read_features([CENTRALITY])[:, 0].astype(np.float64)
        return np.searchsorted(edges, table.mass) + np.arctan(centrality) / np.pi + 0.5

    keys, reference_keys = compute_keys(events), np.sort(compute_keys(reference))
    start, stop = np.searchsorted(reference_keys, [np.floor(keys), np.floor(keys) + 1])
    ranks = rng.uniform(
        *(np.searchsorted(reference_keys, keys, side) for side in ("left", "right"))
    )
    return (ranks - start) / (stop - start).clip(min=1)


def weight_by_centrality(ranks: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a factor in (0, 1] on an event's odds of being signal."""
    density = _FLAT_FRACTION + (1 - _FLAT_FRACTION) * 4 * ranks**3
    return (density / (4 - 3 * _FLAT_FRACTION)) ** _EXPONENT
