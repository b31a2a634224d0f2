"""The visible final state of HepMC 2 and 3 events."""

import functools
import io
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyhepmc
from particle.pdgid import has_bottom, is_hadron, three_charge

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.particles import ParticleEvents, ParticleLists
from kitchensink.events.visibility import is_invisible
from kitchensink.io.event_text import FOOTERS, detect_format, iter_blocks, iter_weighted_events
from kitchensink.io.tables import Frames

_PARSED_EVENTS = 5  # at a time, which bounds the text in memory
_CHUNK_EVENTS = 200  # a full event has thousands of particles
_is_charged = functools.cache(lambda pdg_id: bool(three_charge(pdg_id)))
_is_b_hadron = functools.cache(lambda pdg_id: is_hadron(pdg_id) and has_bottom(pdg_id))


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


def _extract_particles(
    record: pyhepmc.GenEvent, weight: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the final state's momenta and PDG IDs, the b hadrons' momenta, and the weight.

    Momenta are in GeV, as (component, particle).
    """
    particles = record.numpy.particles
    status, pdg_ids = particles.status, particles.pid
    momenta = np.array([particles.px, particles.py, particles.pz])
    if record.momentum_unit == pyhepmc.Units.MEV:
        momenta *= 1e-3
    final_rows, decayed_rows = (status == 1).nonzero()[0], (status == 2).nonzero()[0]
    b_rows = decayed_rows[list(map(_is_b_hadron, pdg_ids[decayed_rows].tolist()))]
    return momenta.take(final_rows, 1), pdg_ids.take(final_rows), momenta.take(b_rows, 1), weight


def _to_particle_lists(momenta: Sequence[np.ndarray]) -> ParticleLists:
    px, py, pz = np.concatenate(momenta, axis=1)
    pt = np.hypot(px, py)
    with np.errstate(divide="ignore", invalid="ignore"):  # the caller removes pT = 0
        values = np.stack([pt, np.arcsinh(pz / pt), np.arctan2(py, px)], axis=1)
    return ParticleLists.from_counts(values, np.array([event.shape[1] for event in momenta]))


def iter_events(path: PathLike, start: int, stop: int, size: int) -> Iterator[ParticleEvents]:
    states = itertools.starmap(_extract_particles, _iter_records(path, start, stop))
    while chunk := list(itertools.islice(states, min(size, _CHUNK_EVENTS))):
        momenta, pdg_ids, b_momenta, weights = zip(*chunk, strict=True)
        pdg_id = np.abs(signed_id := np.concatenate(pdg_ids))
        distinct_ids = pd.unique(pdg_id).tolist()
        events = ParticleEvents(
            particles := _to_particle_lists(momenta),
            np.arange(start, start + len(chunk)),
            weights=None if set(weights) == {1} else np.array(weights),
            charged=np.isin(pdg_id, list(filter(_is_charged, distinct_ids))),
            pdg_ids=signed_id,
            b_hadrons=_to_particle_lists(b_momenta).remove_padding(),
        )
        is_visible = ~np.isin(pdg_id, list(filter(is_invisible, distinct_ids)))
        yield events.filter_particles((particles.values[:, 0] != 0) & is_visible)
        start += len(chunk)


def iter_event_frames(path: PathLike, start: int, stop: int, size: int) -> Frames:
    rows = (
        (record.event_number, weight, len(record.particles))
        for record, weight in _iter_records(path, start, stop)
    )
    while chunk := list(itertools.islice(rows, size)):
        yield pd.DataFrame(chunk, columns=["event", "weight", "particle_count"])
