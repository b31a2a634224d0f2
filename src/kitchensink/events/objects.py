"""The four-momenta of named objects, such as `mu1`, from a table's columns."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.dijets import compute_invariant_mass

type Momenta = NDArray[np.float64]  # (px, py, pz, E) along the last axis
_COMPONENT_ALIASES = {
    **{name: (name,) for name in ("px", "py", "pz", "pt", "eta", "phi")},
    "e": ("e", "energy"),
    "m": ("m", "mass"),
}
# In order of preference. Without an energy or a mass, the object is massless.
_COORDINATE_SYSTEMS = (
    ("px", "py", "pz", "e"),
    ("px", "py", "pz", "m"),
    ("pt", "eta", "phi", "m"),
    ("pt", "eta", "phi", "e"),
    ("pt", "eta", "phi"),
    ("px", "py", "pz"),
)


def _normalise_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def find_components(name: str, columns: Iterable[str]) -> dict[str, str]:
    """Map all momentum components of the object `name`, also redundant ones, to columns."""
    by_key = {_normalise_name(column): column for column in columns}
    key = _normalise_name(name)
    stem = key.rstrip("0123456789")
    affixes = [(key, ""), ("", key), (stem, key[len(stem) :])]
    found = {}
    for component, aliases in _COMPONENT_ALIASES.items():
        for alias, (prefix, suffix) in itertools.product(aliases, affixes):
            if column := by_key.get(f"{prefix}{alias}{suffix}"):
                found[component] = column
                break
    return found


def find_object_columns(name: str, columns: Iterable[str]) -> dict[str, str] | None:
    """Map the momentum components of the object `name` to columns; None if it has too few.

    The name is a prefix or a suffix, or surrounds the component. Case and punctuation are ignored.

    >>> find_object_columns("mu1", ["mu1_pt", "eta_mu1", "Mu.Phi[1]", "mu2_pt"])
    {'pt': 'mu1_pt', 'eta': 'eta_mu1', 'phi': 'Mu.Phi[1]'}
    """
    found = find_components(name, columns)
    for system in _COORDINATE_SYSTEMS:
        if found.keys() >= set(system):
            return {component: found[component] for component in system}
    return None


def build_momenta(components: Mapping[str, NDArray[np.float64]]) -> Momenta:
    """Convert the components that `find_object_columns` names to (px, py, pz, E)."""
    if "px" in components:
        px, py, pz = (components[name] for name in ("px", "py", "pz"))
    else:
        pt, eta, phi = (components[name] for name in ("pt", "eta", "phi"))
        px, py, pz = pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)
    energy = components.get("e")
    if energy is None:
        energy = np.sqrt(px**2 + py**2 + pz**2 + components.get("m", 0.0) ** 2)
    return np.stack([px, py, pz, energy], axis=-1)


def compute_pt(p4: Momenta) -> NDArray[np.float64]:
    return np.hypot(p4[..., 0], p4[..., 1])


def compute_eta(p4: Momenta) -> NDArray[np.float64]:
    return np.arcsinh(p4[..., 2] / compute_pt(p4))


def compute_phi(p4: Momenta) -> NDArray[np.float64]:
    return np.arctan2(p4[..., 1], p4[..., 0])


def compute_delta_eta(first: Momenta, second: Momenta) -> NDArray[np.float64]:
    return compute_eta(first) - compute_eta(second)


def compute_delta_phi(first: Momenta, second: Momenta) -> NDArray[np.float64]:
    """Compute the difference of the azimuthal angles, in [-pi, pi)."""
    return (compute_phi(first) - compute_phi(second) + np.pi) % (2 * np.pi) - np.pi


def compute_delta_r(first: Momenta, second: Momenta) -> NDArray[np.float64]:
    return np.hypot(compute_delta_eta(first, second), compute_delta_phi(first, second))


def _apply_to_sum(function: Callable[[Momenta], np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda *objects: function(np.sum(objects, axis=0))


_ANY_COUNT = range(1, 21)
# The functions of objects that expressions can call, each with its valid argument counts.
OBJECT_FUNCTIONS: dict[str, tuple[Callable[..., np.ndarray], Sequence[int]]] = {
    "mass": (_apply_to_sum(compute_invariant_mass), _ANY_COUNT),
    "invariant_mass": (_apply_to_sum(compute_invariant_mass), _ANY_COUNT),
    "pt": (_apply_to_sum(compute_pt), _ANY_COUNT),
    "eta": (_apply_to_sum(compute_eta), _ANY_COUNT),
    "phi": (_apply_to_sum(compute_phi), _ANY_COUNT),
    "delta_eta": (compute_delta_eta, [2]),
    "delta_phi": (compute_delta_phi, [2]),
    "delta_r": (compute_delta_r, [2]),
}
