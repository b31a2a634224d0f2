"""The names of the dijet features. Jet 1 is the lighter jet."""

from collections.abc import Collection

import numpy as np

from kitchensink.features.efp.plan import MAX_DEGREE, load_graphs

JETS = (1, 2)
TAU_BETAS = (0.5, 1.0, 2.0)
TAU_MAX_N = 9

MASSES = ["mj1", "delta_mj"]
TAUS = [
    f"tau_{n}_b{beta:g}_j{jet}"
    for jet in JETS
    for beta in TAU_BETAS
    for n in range(1, TAU_MAX_N + 1)
]
# Derived when features are read, not stored: name -> (numerator, denominator).
RATIOS = {
    f"tau{n}{n - 1}_j{jet}": (f"tau_{n}_b1_j{jet}", f"tau_{n - 1}_b1_j{jet}")
    for jet in JETS
    for n in range(2, TAU_MAX_N + 1)
}


def list_efp_names(degree: int = MAX_DEGREE) -> list[str]:
    """List the EFP names, numbered as in energyflow's d <= 7 set whatever `degree` is."""
    graphs = set(load_graphs(degree))
    numbers = [number for number, graph in enumerate(load_graphs(), start=1) if graph in graphs]
    return [f"efp_{number}_j{jet}" for jet in JETS for number in numbers]


def list_stored_names(degree: int = MAX_DEGREE) -> list[str]:
    return MASSES + TAUS + list_efp_names(degree)


def list_jet_names(degree: int = MAX_DEGREE) -> list[str]:
    """List the substructure features of one jet, without a suffix."""
    return [name.removesuffix("_j1") for name in TAUS + list_efp_names(degree) if name[-1] == "1"]


def get_weight_name(features: Collection[str]) -> str:
    """Return the name under which weights are stored beside `features`, which is normally weight.

    >>> get_weight_name(["a"]), get_weight_name(["weight"])
    ('weight', 'event_weight')
    """
    name = "weight"
    while name in features:
        name = f"event_{name}"
    return name


def compute_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Compute one of RATIOS. It is 0 where the denominator is 0, as for a one-particle jet."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)


def add_ratio_names(stored: list[str]) -> list[str]:
    """Append the names of the RATIOS that can be derived from the `stored` features."""
    available = set(stored)
    return stored + [
        name for name in RATIOS if name not in available and available.issuperset(RATIOS[name])
    ]
