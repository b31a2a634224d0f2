"""The visible final state of HepMC 2 and 3 events."""

import functools
import io
import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyhepmc
from particle.pdgid import three_charge

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.particles import ParticleEvents, ParticleLists
from kitchensink.events.visibility import is_invisible
from kitchensink.io.event_text import FOOTERS, detect_format, iter_blocks, iter_weighted_events
from kitchensink.io.tables import Frames

_PARSED_EVENTS = 5  # at a time, which bounds the text in memory
_CHUNK_EVENTS = 200  # a full event has thousands of particles
_is_charged = functools.cache(lambda pdg_id: bool(three_charge(pdg_id)))


def _iter_records(
    path: PathLike, start: int, stop: int
) -> Iterator[tuple[pyhepmc.GenEvent, float]]:
    """Yield each event with its nominal weight."""
    blocks, format_name = iter_blocks(path), detect_format(path) or ""
    header, entry = next(blocks), start
    events = iter_weighted_events(path, header, itertools.islice(blocks, start, stop), start)
    for batch in itertools.batched(events, _PARSED_EVENTS, strict=False):
        texts, weights = zip(*batch, strict=True)
        stream = io.BytesIO(b"".join([header, *texts, FOOTERS[format_name]]))
        with pyhepmc.open(stream, format=format_name) as file:
            for weight in weights:
                if (record := file.read()) is None:
                    raise InputError(
                        f"{path}: entry {entry} (counted from 0) has no particles, or is not valid "
                        "HepMC. Repair or remove the event."
                    )
                yield record, weight
                entry += 1


def _extract_final_state(
    record: pyhepmc.GenEvent, weight: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the momenta in GeV as (component, particle), the PDG IDs and the weight."""
    particles = record.numpy.particles
    final_rows = (particles.status == 1).nonzero()[0]
    momenta = np.array([particles.px, particles.py, particles.pz]).take(final_rows, axis=1)
    if record.momentum_unit == pyhepmc.Units.MEV:
        momenta *= 1e-3
    return momenta, particles.pid.take(final_rows), weight


def iter_events(path: PathLike, start: int, stop: int, size: int) -> Iterator[ParticleEvents]:
    states = itertools.starmap(_extract_final_state, _iter_records(path, start, stop))
    while chunk := list(itertools.islice(states, min(size, _CHUNK_EVENTS))):
        momenta, pdg_ids, weights = zip(*chunk, strict=True)
        (px, py, pz), pdg_id = np.concatenate(momenta, axis=1), np.abs(np.concatenate(pdg_ids))
        pt = np.hypot(px, py)
        with np.errstate(divide="ignore", invalid="ignore"):  # pT = 0 is removed below
            values = np.stack([pt, np.arcsinh(pz / pt), np.arctan2(py, px)], axis=1)
        distinct_ids = pd.unique(pdg_id).tolist()
        events = ParticleEvents(
            ParticleLists.from_counts(values, np.array([len(ids) for ids in pdg_ids])),
            np.arange(start, start + len(chunk)),
            weights=None if set(weights) == {1} else np.array(weights),
            charged=np.isin(pdg_id, list(filter(_is_charged, distinct_ids))),
        )
        invisible_ids = list(filter(is_invisible, distinct_ids))
        yield events.filter_particles((pt != 0) & ~np.isin(pdg_id, invisible_ids))
        start += len(chunk)


def iter_event_frames(path: PathLike, start: int, stop: int, size: int) -> Frames:
    rows = (
        (record.event_number, weight, len(record.particles))
        for record, weight in _iter_records(path, start, stop)
    )
    while chunk := list(itertools.islice(rows, size)):
        yield pd.DataFrame(chunk, columns=["event", "weight", "particle_count"])
