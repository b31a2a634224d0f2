"""The weights of the family's members before any event is read."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kitchensink.search.taggers.selections import HALF_WIDTHS, LOG_CENTERS

# The Standard Model's heavy particles, as a class and a typical jet mass in GeV.
_KNOWN_PARTICLES = {"W or Z": 85.0, "2 prongs": 127.0, "top": 190.0}
# The shares of one jet's prior: any jet, a tagger at any mass, a known particle, all selections.
_SHARES = (0.3, 0.15, 0.15, 0.4)
_SYMMETRIC_SHARE = 0.25  # of members that select both jets alike


def _compute_selection_prior(jet_types: NDArray[np.intp], classes: Sequence[str]) -> np.ndarray:
    ranges, taggers = np.divmod(jet_types, len(classes) + 1)
    names, is_known = np.array(["", *classes])[taggers], np.zeros(len(jet_types), dtype=bool)
    for name, mass in _KNOWN_PARTICLES.items():
        is_known |= (names == name) & (abs(LOG_CENTERS - np.log(mass)) < HALF_WIDTHS)[ranges]
    groups = np.array([jet_types == 0, (ranges == 0) & (taggers > 0), is_known, jet_types >= 0])
    return np.sum(groups.T * (_SHARES / groups.sum(axis=1).clip(min=1)), axis=1)


def compute_member_prior(
    jet_types: NDArray[np.intp],
    classes: Sequence[str],
    left: NDArray[np.intp],
    right: NDArray[np.intp],
) -> NDArray[np.float64]:
    """Return the weights of the members that pair the selections `left` <= `right`.

    `jet_types` has each selection's type. The member that accepts all events gets little weight.
    """
    prior = _compute_selection_prior(jet_types, classes)
    first_prior = np.where(right > 0, prior[left], prior.min())
    independent, symmetric = first_prior * prior[right], first_prior * (left == right)
    shares = (1 - _SYMMETRIC_SHARE) / independent.sum(), _SYMMETRIC_SHARE / symmetric.sum()
    return shares[0] * independent + shares[1] * symmetric
