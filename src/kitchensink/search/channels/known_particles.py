"""The known particles whose peaks a channel can have."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

MASK_HALF_WIDTH = 3.5  # in widths of a known particle's peak
_MASS_TOLERANCE = 1.5  # in resolutions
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


def match_known_peaks(
    excesses: pd.DataFrame, masses: Mapping[str, float], resolution: float
) -> list[dict[str, Any]]:
    """Return the first of `excesses` at each of the particles' `masses`, with its mask.

    A peak can be off by its own width, since that of a transverse mass lies below the particle's.
    """
    peaks: dict[str, dict[str, Any]] = {}
    for row in excesses.to_dict("records") if masses else ():
        name, mass = min(masses.items(), key=lambda item: abs(item[1] - row["mass"]))
        if abs(row["mass"] - mass) < max(_MASS_TOLERANCE * resolution * mass, row["width"]):
            extent = MASK_HALF_WIDTH * max(row["width"], resolution * mass)
            bounds = {"low": max(row["mass"] - extent, 0), "high": row["mass"] + extent}
            peaks.setdefault(name, {"particle": name, "known_mass": mass, **row, **bounds})
    return list(peaks.values())
