"""All stored features of selected dijet events."""

import math

import numpy as np

from kitchensink.events.dijets import Dijets, compute_invariant_mass
from kitchensink.events.particles import ParticleLists
from kitchensink.features.efp.polynomials import energy_flow_polynomials
from kitchensink.features.nsubjettiness import n_subjettiness


def compute_jet_features(jets: ParticleLists, degree: int, beta: float) -> list[np.ndarray]:
    """Compute the N-subjettiness values and the EFPs, each as [jet, feature]."""
    groups = n_subjettiness(jets), energy_flow_polynomials(jets, degree, beta)
    return [values.reshape(len(jets), math.prod(values.shape[1:])) for values in groups]


def compute_feature_matrix(dijets: Dijets, degree: int, beta: float) -> np.ndarray:
    """Compute [event, feature], with the columns of `list_stored_names(degree)`."""
    lighter, heavier = compute_invariant_mass(dijets.p4).T
    by_jet = compute_jet_features(dijets.constituents, degree, beta)
    by_event = [values.reshape(len(dijets), 2 * values.shape[1]) for values in by_jet]
    return np.column_stack([lighter, heavier - lighter, *by_event])
