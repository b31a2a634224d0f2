"""Ten backgrounds without a resonance, on which no threshold of the search was set.

Each function takes a generator and an event count, and returns a table with the column `mjj`.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.helpers import masses
from validation.backgrounds import draw_table, thin_masses


def generate_two_energies(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Half of the events are from a collision energy at which the spectrum ends at 4400 GeV."""
    mass = masses.generate_smooth(rng, count)
    return thin_masses(rng, mass, (1 + ((4400 - mass).clip(min=0) / 2400) ** 2) / 2)


def generate_leakage(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """A fifth of the events above 3800 GeV lose up to 30% of their mass."""
    mass = masses.generate_smooth(rng, count)
    has_leakage = (mass > 3800) & (rng.random(len(mass)) < 0.2)
    return pd.DataFrame({"mjj": mass * np.where(has_leakage, rng.uniform(0.7, 1, len(mass)), 1)})


def generate_efficiency_dip(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """The efficiency has a Gaussian dip of 10% at 3450 GeV, where two algorithms meet."""
    mass = masses.generate_smooth(rng, count)
    return thin_masses(rng, mass, 1 - 0.1 * np.exp(-(((mass - 3450) / 120) ** 2) / 2))


def generate_stitched_triggers(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Four triggers cover adjacent ranges, each with an error of 3% in its luminosity."""
    mass, factors = masses.generate_smooth(rng, count), rng.normal(0.9, 0.027, 4)
    return thin_masses(rng, mass, factors[np.digitize(mass, [2700, 3350, 4200])])


def generate_undeclared_gap(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Another analysis has removed all events from 3900 to 4200 GeV."""
    mass = masses.generate_smooth(rng, count)
    return pd.DataFrame({"mjj": mass[(mass < 3900) | (mass > 4200)]})


def generate_interpolated_scale(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """The mass scale is linear between nodes 700 GeV apart, each with an error of 0.3%."""
    nodes = np.arange(2000, 9001, 700)
    calibrated = nodes * rng.normal(1, 0.003, len(nodes))
    return pd.DataFrame({"mjj": np.interp(masses.generate_smooth(rng, count), nodes, calibrated)})


def generate_logarithmic_steps(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """The masses are stored in steps of 1.5%."""
    steps = np.round(np.log(masses.generate_smooth(rng, count)) / 0.015)
    return pd.DataFrame({"mjj": np.exp(0.015 * steps)})


def generate_pile_up(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Each of about 35 vertices adds 4 GeV to the dijet mass and 0.5 GeV to the jet masses."""
    table = draw_table(rng, count)
    vertices = rng.poisson(rng.gamma(8, 35 / 8, len(table)))
    return table.assign(
        mjj=table.mjj + 4 * vertices, mj1=table.mj1 + 0.5 * vertices, vertices=vertices
    )


def generate_failed_reconstruction(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """From 3300 GeV on, tau21 is -1 for a quadratically rising fraction of the heavier jets."""
    table = draw_table(rng, count)
    has_failed = rng.random(len(table)) < 0.3 * ((table.mjj - 3300).clip(lower=0) / 1900) ** 2
    return table.assign(tau21_j2=table.tau21_j2.mask(has_failed, -1))


def generate_changing_composition(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Around 3500 GeV, quark jets with few tracks replace gluon jets with many."""
    table = draw_table(rng, count)
    is_quark = rng.random(len(table)) < 0.2 + 0.6 * expit((table.mjj - 3500) / 300)
    return table.assign(tracks=rng.poisson(np.where(is_quark, 25, 45)))
