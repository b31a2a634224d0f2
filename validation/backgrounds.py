"""Ten backgrounds without a resonance, on which the search's checks were developed.

Each function takes a generator and an event count, and returns a table with the column `mjj`.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.helpers import masses, spectra


def thin_masses(rng: np.random.Generator, mass: np.ndarray, efficiency: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"mjj": mass[rng.random(len(mass)) < efficiency]})


def generate_prescale_step(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Below 3300 GeV, a prescaled trigger keeps 70% of the events."""
    mass = masses.generate_smooth(rng, count)
    return thin_masses(rng, mass, np.where(mass < 3300, 0.7, 1))


def generate_quantised_response(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Half of the events, those of an earlier year, are stored in steps of 40 GeV."""
    mass = masses.generate_smooth(rng, count)
    mass[::2] = 40 * np.round(mass[::2] / 40)
    return pd.DataFrame({"mjj": mass})


def generate_later_trigger(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Two thirds of the luminosity have a trigger that turns on around 3300 GeV."""
    mass = masses.generate_smooth(rng, count)
    return thin_masses(rng, mass, (1 + 2 * expit((mass - 3300) / 90)) / 3)


def generate_acceptance_loss(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """The acceptance falls linearly from 3300 GeV, to 40% at 4500 GeV."""
    mass = masses.generate_smooth(rng, count)
    return thin_masses(rng, mass, np.interp(mass, [3300, 4500], [1, 0.4]))


def generate_second_process(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """A harder process starts at 3400 GeV, without any smearing."""
    second = 3400 + rng.gamma(1.0, 1500, count // 60)
    return pd.DataFrame({"mjj": np.append(masses.generate_smooth(rng, count), second)})


def generate_overflow(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Masses above 4300 GeV are stored as 4300, and all in steps of 10 GeV."""
    return pd.DataFrame({"mjj": masses.generate_smooth(rng, count).clip(max=4300).round(-1)})


def draw_table(rng: np.random.Generator, count: int) -> pd.DataFrame:
    return spectra.generate_background(rng, min(count, 40_000), spectra.WIDE_RANGE)


def generate_fading_tag(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """A flavour tag's rate falls from 4% to 1% around 3600 GeV."""
    table = draw_table(rng, count)
    return table.assign(tag=rng.random(len(table)) < 0.01 + 0.03 * expit((3600 - table.mjj) / 80))


def generate_punch_through(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """From 3200 GeV on, more and more jets leave hits behind the calorimeter."""
    table = draw_table(rng, count)
    rate = np.interp(table.mjj, [3200, 3600], [0, 0.03])
    return table.assign(hits=rng.poisson(20 * (rng.random(len(table)) < rate) + 0.1))


def generate_relative_cut(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Both jet masses are above 80 GeV and below a tenth of the dijet mass."""
    table = draw_table(rng, count)
    return table[(table.mj1 > 80) & (table.mj1 + table.delta_mj < table.mjj / 10)]


def generate_recalibration(rng: np.random.Generator, count: int) -> pd.DataFrame:
    """A calibration that is binned in the momentum raises jet masses by 8% above 3450 GeV."""
    table = draw_table(rng, count)
    factors = np.where(table.mjj * rng.normal(1, 0.03, len(table)) > 3450, 1.08, 1)
    return table.assign(mj1=table.mj1 * factors, delta_mj=table.delta_mj * factors)
