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
from kitchensink.events.particles import INVISIBLE_PDG_IDS, ParticleEvents, ParticleLists
from kitchensink.io.event_text import FOOTERS, detect_format, iter_blocks
from kitchensink.io.tables import Frames

_PARSED_EVENTS = 5  # at a time, which bounds the text in memory
_CHUNK_EVENTS = 200  # a full event has thousands of particles
_is_charged = functools.cache(lambda pdg_id: bool(three_charge(pdg_id)))


def _iter_records(path: PathLike, start: int, stop: int) -> Iterator[pyhepmc.GenEvent]:
    blocks, format_name = iter_blocks(path), detect_format(path) or ""
    header, entry = next(blocks), start
    for texts in itertools.batched(
        itertools.islice(blocks, start, stop), _PARSED_EVENTS, strict=False
    ):
        stream = io.BytesIO(b"".join([header, *texts, FOOTERS[format_name]]))
        with pyhepmc.open(stream, format=format_name) as file:
            for _ in texts:
                if (record := file.read()) is None:
                    raise InputError(
                        f"{path}: entry {entry} (counted from 0) has no particles, or is not valid "
                        "HepMC. Repair or remove the event."
                    )
                yield record
                entry += 1


def _get_weight(record: pyhepmc.GenEvent) -> float:
    return weights[0] if (weights := record.weights) else 1.0


def _extract_final_state(record: pyhepmc.GenEvent) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the momenta in GeV as (component, particle), the PDG IDs and the weight."""
    particles = record.numpy.particles
    final_rows = (particles.status == 1).nonzero()[0]
    momenta = np.array([particles.px, particles.py, particles.pz]).take(final_rows, axis=1)
    if record.momentum_unit == pyhepmc.Units.MEV:
        momenta *= 1e-3
    return momenta, particles.pid.take(final_rows), _get_weight(record)


def iter_events(path: PathLike, start: int, stop: int, size: int) -> Iterator[ParticleEvents]:
    states = map(_extract_final_state, _iter_records(path, start, stop))
    while chunk := list(itertools.islice(states, min(size, _CHUNK_EVENTS))):
        momenta, pdg_ids, weights = zip(*chunk, strict=True)
        (px, py, pz), pdg_id = np.concatenate(momenta, axis=1), np.abs(np.concatenate(pdg_ids))
        pt = np.hypot(px, py)
        with np.errstate(divide="ignore", invalid="ignore"):  # pT = 0 is removed below
            values = np.stack([pt, np.arcsinh(pz / pt), np.arctan2(py, px)], axis=1)
        charged_ids = [value for value in pd.unique(pdg_id).tolist() if _is_charged(value)]
        events = ParticleEvents(
            ParticleLists.from_counts(values, np.array([len(ids) for ids in pdg_ids])),
            np.arange(start, start + len(chunk)),
            weights=None if set(weights) == {1} else np.array(weights),
            charged=np.isin(pdg_id, charged_ids),
        )
        yield events.filter_particles((pt != 0) & ~np.isin(pdg_id, INVISIBLE_PDG_IDS))
        start += len(chunk)


def iter_event_frames(path: PathLike, start: int, stop: int, size: int) -> Frames:
    rows = (
        (record.event_number, _get_weight(record), len(record.particles))
        for record in _iter_records(path, start, stop)
    )
    while chunk := list(itertools.islice(rows, size)):
        yield pd.DataFrame(chunk, columns=["event", "weight", "particle_count"])
