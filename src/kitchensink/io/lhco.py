"""The layouts of the LHC Olympics: padded particles, jet tables and master keys."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.particles import ParticleEvents, ParticleLists
from kitchensink.io.tables import LHCO_PARTICLE_COLUMN_COUNT

LABEL_NAMES = ("label", "signal", "is_signal", "issignal", "truth")
JET_COLUMNS = [f"{name}j{jet}" for jet in (1, 2) for name in ("px", "py", "pz", "m")]
ANY_MASS_NAME = re.compile(r"m|m_?(jj|ll|ee|mumu|inv|4l|yy|gg)|.*mass|mass_?jj", re.I)
_TAU_NAME = re.compile(r"tau(\d)j([12])(?:_([512]))?")


def find_label_column(columns: Sequence[str]) -> str | None:
    """Find a column in LABEL_NAMES, or else a single column after the particle triplets."""
    candidates = [name for name in columns if name.lower() in LABEL_NAMES]
    if candidates:
        return min(candidates, key=lambda name: LABEL_NAMES.index(name.lower()))
    particle_column_count = count_particle_columns(columns) if columns else 0
    return (
        columns[-1] if particle_column_count and len(columns) == particle_column_count + 1 else None
    )


def count_particle_columns(columns: Sequence[str]) -> int:
    """Count the leading columns that contain (pT, eta, phi) triplets.

    Their names are numbers, or at least 2100 names that repeat in threes but for their digits.
    A table that has a mass has no particles.

    >>> triplets = [f"{name}_{index}" for index in range(700) for name in ("pt", "eta", "phi")]
    >>> count_particle_columns(triplets), count_particle_columns([*triplets, "m_jj"])
    (2100, 0)
    """
    names = [name.lower() for name in columns if name.lower() not in LABEL_NAMES]
    if "pxj1" in names:  # the extra QCD file has the jets' columns after the particles'
        has_particles = names.index("pxj1") >= LHCO_PARTICLE_COLUMN_COUNT and "mjj" not in names
        count = LHCO_PARTICLE_COLUMN_COUNT * has_particles
    elif any(map(ANY_MASS_NAME.fullmatch, names)):
        return 0
    elif len(names) >= LHCO_PARTICLE_COLUMN_COUNT or all(name.isdigit() for name in names):
        count = len(names) // 3 * 3
    else:
        return 0
    stems = [re.sub(r"\d+", "", name) for name in names[:count]]
    return count if stems[3:] == stems[:-3] else 0


def to_events(frame: pd.DataFrame) -> ParticleEvents:
    """Convert rows of zero-padded particles, indexed by entry, to ParticleEvents."""
    columns = frame.columns.tolist()
    label = find_label_column(columns)
    unlabelled = frame.drop(columns=label) if label else frame
    values = unlabelled.iloc[:, : count_particle_columns(columns)]
    padded = values.to_numpy(dtype=np.float64).reshape(len(frame), -1, 3)
    labels = frame[label].to_numpy(dtype=np.float64) if label else None
    return ParticleEvents(ParticleLists.from_padded(padded), frame.index.to_numpy(), labels)


def convert_tau_name(column: str) -> str:
    """Convert an LHCO N-subjettiness name, whose suffix 5 means beta = 0.5, to a feature name.

    >>> convert_tau_name("tau3j2_5"), convert_tau_name("tau1j1"), convert_tau_name("other")
    ('tau_3_b0.5_j2', 'tau_1_b1_j1', 'other')
    """
    if not (match := _TAU_NAME.fullmatch(column)):
        return column
    n, jet, beta = match.groups("1")
    return f"tau_{n}_b{'0.5' if beta == '5' else beta}_j{jet}"


def read_master_key(path: PathLike, event_count: int) -> np.ndarray:
    """Read the truth labels of an LHCO black box, one line per event."""
    remedy = "A master key has one number on a line for each event, 0 for background."
    try:
        with warnings.catch_warnings(action="ignore"):  # an empty file is reported below
            labels = np.loadtxt(path, ndmin=1, encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}). {remedy}") from error
    if labels.shape != (event_count,) or not np.isfinite(labels).all():
        label_count = np.isfinite(labels).sum()
        raise InputError(f"{path}: has {label_count} labels for {event_count} events. {remedy}")
    return labels
