"""Toy masses without features: a smooth spectrum, and spectra with an edge but no resonance.

Each `generate_*` takes a generator and a count. The structure is near 3500 GeV, where the default
resolution is 140 GeV.
"""

import numpy as np
from scipy.special import expit, ndtr


def generate_smooth(rng, count, low=2000, high=9000):
    return rng.uniform(high**-5.0, low**-5.0, rng.poisson(count)) ** (-1 / 5)


def _keep_fraction(rng, mass, efficiency):
    return mass[rng.random(len(mass)) < efficiency]


def generate_stray_events(rng, count):
    """A skim at 2700 GeV, which 60 events escape."""
    return np.append(generate_smooth(rng, count, 2700), rng.uniform(1500, 2700, 60))


def generate_turn_on(rng, count):
    mass = generate_smooth(rng, count, 2400)
    return _keep_fraction(rng, mass, ndtr((mass - 3100) / 200))


def generate_threshold(rng, count):
    """The pair production of two particles of 1500 GeV."""
    mass = generate_smooth(rng, count, 3000)
    mass = _keep_fraction(rng, mass, np.sqrt(1 - (3000 / mass) ** 2))
    return mass * rng.normal(1, 0.04, len(mass))


def generate_endpoint(rng, count):
    """A cascade decay's triangle, which ends at 3600 GeV, on the smooth spectrum."""
    cascade = 3600 * np.sqrt(rng.random(count // 8)) * rng.normal(1, 0.04, count // 8)
    return np.append(generate_smooth(rng, count), cascade[cascade > 2000])


def generate_notch(rng, count):
    """A veto removes a fifth of the events from 2900 to 3200 GeV."""
    mass = generate_smooth(rng, count)
    return _keep_fraction(rng, mass, np.where(abs(mass - 3050) < 150, 0.8, 1))


def generate_compression(rng, count):
    """A calorimeter's response falls by 30% above 3500 GeV, which piles events up there."""
    mass = generate_smooth(rng, count)
    mass = np.minimum(mass, 3500 + 0.7 * (mass - 3500)) * rng.normal(1, 0.02, len(mass))
    return mass[mass > 2200]


def generate_fading(rng, count):
    """An isolation requirement fails gradually around 3900 GeV."""
    mass = generate_smooth(rng, count)
    return _keep_fraction(rng, mass, expit((3900 - mass) / 150))
