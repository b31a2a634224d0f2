"""The known particles whose peaks a channel can have."""

from collections.abc import Sequence
from typing import NamedTuple

_SYMBOLS = {
    **dict.fromkeys(("lepton", "electron", "muon"), "l"),
    **{"photon": "y", "jet": "j", "b_jet": "b", "large_jet": "J", "missing_momentum": "v"},
}


class KnownParticle(NamedTuple):
    name: str
    mass: float  # GeV
    final_states: str  # each as its sorted _SYMBOLS


# Masses from the Particle Data Group. A Z gives photons too, as misidentified electrons.
KNOWN_PARTICLES = (
    KnownParticle("rho/omega", 0.7827, "ll"),
    KnownParticle("phi", 1.0195, "ll"),
    KnownParticle("J/psi", 3.0969, "ll"),
    KnownParticle("psi(2S)", 3.6861, "ll"),
    KnownParticle("Upsilon(1S)", 9.4604, "ll"),
    KnownParticle("Upsilon(2S)", 10.0234, "ll"),
    KnownParticle("Upsilon(3S)", 10.3551, "ll"),
    KnownParticle("W", 80.37, "jj bj lv"),
    KnownParticle("Z", 91.188, "ll ly yy lly lll llll jj bj bb"),
    KnownParticle("Higgs", 125.2, "yy lly llll bb"),
    KnownParticle("top", 172.6, "jjj bjj bbj Jb Jj blv jlv"),
)


def list_known_particles(objects: Sequence[str] | None) -> list[KnownParticle]:
    """List those that decay to `objects`. A table's mass, whose objects are None, can have all.

    >>> [particle.name for particle in list_known_particles(["photon", "photon"])]
    ['Z', 'Higgs']
    """
    if objects is None:
        return list(KNOWN_PARTICLES)
    if sorted(objects) == ["electron", "muon"]:
        return []
    final_state = "".join(sorted(_SYMBOLS[name] for name in objects))
    return [item for item in KNOWN_PARTICLES if final_state in item.final_states.split()]
