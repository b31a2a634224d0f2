"""Anti-kT clustering, the trigger and the choice of two jets (section III.3 of the dijet paper)."""

from collections import Counter
from typing import NamedTuple

import awkward as ak
import fastjet
import numpy as np

from kitchensink.events.dijets import Dijets, compute_invariant_mass
from kitchensink.events.particles import (
    ParticleEvents,
    ParticleLists,
    StoredJets,
    compute_offsets,
    concatenate_ranges,
    find_leading_pairs,
    take_optional,
)

# Otherwise fastjet prints its banner into every job's output; docs/methods.md cites it.
fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)


def build_cluster_sequence(lists: ParticleLists, radius: float) -> fastjet.ClusterSequence:
    momenta = ak.zip(dict(zip(("px", "py", "pz", "E"), lists.compute_four_momenta(), strict=True)))
    definition = fastjet.JetDefinition(fastjet.antikt_algorithm, radius)
    return fastjet.ClusterSequence(ak.unflatten(momenta, lists.counts), definition)


class _Jets(NamedTuple):
    """The jets of all events, concatenated."""

    p4: np.ndarray
    pt: np.ndarray
    counts: np.ndarray  # of jets in each event
    constituent_counts: np.ndarray
    constituent_indices: np.ndarray  # within the event
    columns: dict[str, np.ndarray]


def _cluster_jets(particles: ParticleLists, radius: float) -> _Jets:
    sequence = build_cluster_sequence(particles, radius)
    jets, indices = sequence.inclusive_jets(), sequence.constituent_index()
    p4 = np.stack([ak.to_numpy(ak.flatten(jets[name])) for name in ("px", "py", "pz", "E")], axis=1)
    constituent_counts = ak.to_numpy(ak.num(ak.flatten(indices)))
    pt = np.hypot(p4[:, 0], p4[:, 1])
    return _Jets(
        p4, pt, ak.to_numpy(ak.num(jets)), constituent_counts, ak.to_numpy(ak.ravel(indices)), {}
    )


def _convert_stored_jets(jets: StoredJets) -> _Jets:
    is_present, particle_counts = jets.constituent_counts > 0, jets.constituent_counts.sum(axis=1)
    return _Jets(
        jets.p4[is_present],
        jets.pt[is_present],
        is_present.sum(axis=1),
        jets.constituent_counts[is_present],
        concatenate_ranges(np.zeros_like(particle_counts), particle_counts),
        {name: values[is_present] for name, values in jets.columns.items()},
    )


def _count_nearby_objects(p4: np.ndarray, objects: ParticleLists, radius: float) -> np.ndarray:
    """Count each event's `objects` within `radius` of each of its two jets `p4`."""
    event = np.repeat(np.arange(len(objects)), objects.counts)
    px, py, pz, _ = np.moveaxis(p4[event], 2, 0)
    delta_eta = np.arcsinh(pz / np.hypot(px, py)) - objects.values[:, 1:2]
    delta_phi = (np.arctan2(py, px) - objects.values[:, 2:3] + np.pi) % (2 * np.pi) - np.pi
    counts = np.zeros((len(objects), 2))
    np.add.at(counts, event, np.hypot(delta_eta, delta_phi) < radius)
    return counts


def find_dijets(
    events: ParticleEvents, radius: float, trigger_pt: float, cut_flow: Counter[str]
) -> tuple[Dijets, np.ndarray]:
    """Return the selected dijets, and their constituents' rows in `events.particles.values`.

    The number of events that pass each cut is added to `cut_flow`. If `events` has the file's own
    jets, they are used, whatever their radius.
    """
    particles = events.particles
    jets = _convert_stored_jets(events.jets) if events.jets else _cluster_jets(particles, radius)
    p4, pt = jets.p4, jets.pt

    rows, pair = find_leading_pairs(pt, jets.counts)
    cut_flow["two_jets"] += len(rows)
    if events.weights is not None:
        cut_flow["two_jets_weight"] += float(events.weights[rows].sum())  # type: ignore[assignment]
    is_triggered = pt[pair[:, 0]] > trigger_pt
    rows, pair = rows[is_triggered], pair[is_triggered]
    cut_flow["trigger"] += len(rows)
    pair = np.take_along_axis(
        pair, np.argsort(compute_invariant_mass(p4[pair]), 1, kind="stable"), 1
    )

    counts = jets.constituent_counts[pair]
    indices_in_event = jets.constituent_indices[
        concatenate_ranges(compute_offsets(jets.constituent_counts)[pair.ravel()], counts.ravel())
    ]
    particle_rows = indices_in_event + np.repeat(particles.offsets[rows], counts.sum(axis=1))
    constituents = ParticleLists.from_counts(particles.values[particle_rows], counts.ravel())
    columns = {name: values[pair] for name, values in jets.columns.items()}
    if events.charged is not None:
        charged_offsets = compute_offsets(events.charged[particle_rows])[constituents.offsets]
        columns["charged_multiplicity"] = np.diff(charged_offsets).reshape(-1, 2)
    if events.btagged_jets is not None:
        columns["btag"] = _count_nearby_objects(p4[pair], events.btagged_jets.take(rows), radius)
    label, weights = take_optional(events.label, rows), take_optional(events.weights, rows)
    dijets = Dijets(events.entry[rows], label, p4[pair], constituents, weights, columns)
    return dijets, particle_rows
