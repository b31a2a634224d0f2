"""Padded arrays of the constituents of jets, each feature defined by an expression."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import InputError
from kitchensink.events import objects
from kitchensink.events.column_scope import ColumnScope
from kitchensink.events.dijets import compute_invariant_mass
from kitchensink.events.particles import ParticleLists, concatenate_ranges

# Functions of (px, py, pz, E).
_KINEMATICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "pt": objects.compute_pt,
    "eta": objects.compute_eta,
    "phi": objects.compute_phi,
    "px": lambda p4: p4[:, 0],
    "py": lambda p4: p4[:, 1],
    "pz": lambda p4: p4[:, 2],
    "energy": lambda p4: p4[:, 3],
}
# Functions of the momenta of a particle and of its jet.
_DISTANCES = {
    "deta": objects.compute_delta_eta,
    "dphi": objects.compute_delta_phi,
    "dr": objects.compute_delta_r,
}


class PaddedJets:
    """The `length` constituents of highest pT of each jet, in order of decreasing pT.

    `p4` is [jet, component]. `variables` defines further variables of a particle, and `source` is
    what error messages call these jets.
    """

    def __init__(
        self,
        p4: np.ndarray,
        constituents: ParticleLists,
        length: int,
        variables: Mapping[str, str],
        source: str,
    ) -> None:
        counts, self._source = constituents.counts, source
        jet_values = {f"jet_{name}": function(p4) for name, function in _KINEMATICS.items()}
        jet_values |= {"jet_mass": compute_invariant_mass(p4), "jet_multiplicity": counts}
        self._jet_scope = ColumnScope(jet_values, {}, source, jet_values.__getitem__, len(p4))

        order = np.lexsort((-constituents.values[:, 0], np.arange(len(p4)).repeat(counts)))
        rows = order[concatenate_ranges(constituents.offsets[:-1], counts.clip(max=length))]
        self._mask = np.arange(length) < counts[:, None]
        momenta, jet_indices = constituents.compute_four_momenta().T[rows], self._mask.nonzero()[0]

        def read_variable(name: str) -> np.ndarray:
            if name in jet_values:
                return jet_values[name][jet_indices]
            if name in _DISTANCES:
                return _DISTANCES[name](momenta, p4[jet_indices])
            return _KINEMATICS[name](momenta) if name in _KINEMATICS else np.ones(len(rows))

        names = [*_KINEMATICS, *_DISTANCES, "mask", *jet_values]
        self._particle_scope = ColumnScope(names, variables, source, read_variable, len(rows))

    def _evaluate_features(self, scope: ColumnScope, texts: Sequence[str]) -> NDArray[np.float64]:
        values = np.column_stack([scope.evaluate_number(text) for text in texts])
        if not (is_finite := np.isfinite(values)).all():
            row, column = np.argwhere(~is_finite)[0]
            raise InputError(
                f"{self._source}: the expression {texts[column]!r} gives {values[row, column]}. "
                "Bound it with max() or where()."
            )
        return values

    def build_particle_input(self, expressions: Sequence[str]) -> NDArray[np.float64]:
        """Return [jet, particle, feature], in which every feature of the padding is 0."""
        padded = np.zeros((*self._mask.shape, len(expressions)))
        padded[self._mask] = self._evaluate_features(self._particle_scope, expressions)
        return padded

    def build_jet_input(self, expressions: Sequence[str]) -> NDArray[np.float64]:
        """Return [jet, feature]."""
        return self._evaluate_features(self._jet_scope, expressions)
