"""The features that the jet taggers read."""

import functools
from collections.abc import Collection

from kitchensink.features.names import MASSES, TAUS, list_efp_names

EFP_DEGREE = 5


@functools.cache
def list_input_names() -> list[str]:
    """List the network's inputs: those of jet 1, then those of jet 2."""
    return sorted(TAUS + list_efp_names(EFP_DEGREE), key=lambda name: name[-1])


def has_inputs(names: Collection[str]) -> bool:
    return set(names).issuperset([*MASSES, *list_input_names()])
