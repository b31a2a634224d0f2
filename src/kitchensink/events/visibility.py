"""Which stable particles leave no signal in a detector."""

import functools

# Those that are stable in the usual models: neutrinos, gravitons, dark matter, sneutrinos, the
# lightest neutralino, the gravitino and dark mesons.
INVISIBLE_PDG_IDS = (
    *(12, 14, 16, 18, 39, 5000039, 51, 52, 53, 1000012, 1000014, 1000016, 1000022, 1000039),
    *(4900111, 4900113, 4900211, 4900213),
)
_STANDARD_BOSONS = range(21, 26)
_DARK_MATTER = range(51, 61)
_HIDDEN_VALLEY = range(4_900_100, 5_000_000)  # dark quarks and hadrons, which have no charge
_GENERATOR_SPECIFIC = range(9_000_000, 10_000_000)  # these numbers encode no charge


@functools.cache
def is_invisible(pdg_id: int) -> bool:
    """Test whether a stable particle is neutral, and is neither a hadron nor a standard boson.

    >>> [is_invisible(pdg_id) for pdg_id in (-12, 1000039, 4900211, 22, 130, 1000015)]
    [True, True, True, False, False, False]
    """
    from particle.pdgid import is_hadron, is_nucleus, three_charge

    pdg_id = abs(pdg_id)
    if pdg_id in _DARK_MATTER or pdg_id in _HIDDEN_VALLEY:
        return True
    if pdg_id in _STANDARD_BOSONS or is_hadron(pdg_id) or is_nucleus(pdg_id):
        return False
    return pdg_id in _GENERATOR_SPECIFIC or not three_charge(pdg_id)
