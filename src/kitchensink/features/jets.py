"""Anti-kT clustering, the trigger and the choice of two jets (section III.3 of the dijet paper)."""

from collections import Counter
from typing import NamedTuple

import awkward as ak
import fastjet
import numpy as np

from kitchensink.events.dijets import Dijets
from kitchensink.events.object_lists import ObjectList, compute_kinematic_fields
from kitchensink.events.object_types import LARGE_JET, ObjectColumn, get_count_name
from kitchensink.events.paper_channels import DIJET
from kitchensink.events.particles import (
    ParticleEvents,
    ParticleLists,
    compute_offsets,
    concatenate_ranges,
    take_optional,
)

# Otherwise fastjet prints its banner into every job's output; docs/methods.md cites it.
fastjet._swig.ClusterSequence.set_fastjet_banner_stream(None)


def build_cluster_sequence(lists: ParticleLists, radius: float) -> fastjet.ClusterSequence:
    momenta = ak.zip(dict(zip(("px", "py", "pz", "E"), lists.compute_four_momenta(), strict=True)))
    definition = fastjet.JetDefinition(fastjet.antikt_algorithm, radius)
    return fastjet.ClusterSequence(ak.unflatten(momenta, lists.counts), definition)


class Jets(NamedTuple):
    """The jets of all events, concatenated."""

    objects: ObjectList  # has the pT to which cuts apply, and the `multiplicity`
    p4: np.ndarray
    particles: ParticleLists  # of the events
    constituent_indices: np.ndarray  # within the event, jet after jet

    def take_constituents(self, indices: np.ndarray) -> tuple[ParticleLists, np.ndarray]:
        """Return the constituents of the jets `indices`, and their rows in `particles.values`."""
        all_counts = self.objects.fields["multiplicity"]
        counts, starts = all_counts[indices], compute_offsets(all_counts)[indices]
        event_starts = self.particles.offsets[self.objects.event_indices[indices]]
        rows = self.constituent_indices[concatenate_ranges(starts, counts)]
        rows = rows + np.repeat(event_starts, counts)
        return ParticleLists.from_counts(self.particles.values[rows], counts), rows


def find_jets(events: ParticleEvents, radius: float) -> Jets:
    """Cluster the particles. If `events` has the file's own jets, return those, of any radius."""
    if stored := events.jets:
        is_present = stored.constituent_counts > 0
        p4, counts = stored.p4[is_present], is_present.sum(axis=1)
        fields = {"pt": stored.pt, "multiplicity": stored.constituent_counts, **stored.columns}
        fields = {name: values[is_present] for name, values in fields.items()}
        particle_counts = stored.constituent_counts.sum(axis=1)
        indices = concatenate_ranges(np.zeros_like(particle_counts), particle_counts)
    else:
        sequence = build_cluster_sequence(events.particles, radius)
        jets, nested = sequence.inclusive_jets(), sequence.constituent_index()
        p4 = np.stack([ak.to_numpy(ak.flatten(jets[n])) for n in ("px", "py", "pz", "E")], axis=1)
        counts, indices = ak.to_numpy(ak.num(jets)), ak.to_numpy(ak.ravel(nested))
        fields = {"multiplicity": ak.to_numpy(ak.num(ak.flatten(nested)))}
    objects = ObjectList(counts, compute_kinematic_fields(p4) | fields)
    return Jets(objects, p4, events.particles, indices)


def find_dijets(
    events: ParticleEvents, radius: float, trigger_pt: float, cut_flow: Counter[str]
) -> tuple[Dijets, np.ndarray]:
    """Return the selected dijets, and their constituents' rows in `events.particles.values`.

    The number of events that pass each cut is added to `cut_flow`.
    """
    jets = find_jets(events, radius)
    objects, fields = jets.objects, jets.objects.fields
    leading = objects.find_leading(2)
    columns = {
        get_count_name(LARGE_JET): objects.counts,
        ObjectColumn(LARGE_JET, 1, "pt").name: np.append(fields["pt"], np.nan)[leading[:, 0]],
    }
    is_selected = DIJET.select_events(columns, events.weights, cut_flow, trigger_pt=trigger_pt)
    rows, pair = np.flatnonzero(is_selected), leading[is_selected]
    pair = np.take_along_axis(pair, np.argsort(fields["mass"][pair], 1, kind="stable"), 1)

    constituents, particle_rows = jets.take_constituents(pair.ravel())
    columns = {name: fields[name][pair] for name in (events.jets.columns if events.jets else ())}
    if events.charged is not None:
        charged_offsets = compute_offsets(events.charged[particle_rows])[constituents.offsets]
        columns["charged_multiplicity"] = np.diff(charged_offsets).reshape(-1, 2)
    if events.btagged_jets is not None:
        b_jets = ObjectList.from_particles(events.btagged_jets)
        columns["btag"] = objects.count_nearby(b_jets, radius)[pair]
    label, weights = take_optional(events.label, rows), take_optional(events.weights, rows)
    dijets = Dijets(events.entry[rows], label, jets.p4[pair], constituents, weights, columns)
    return dijets, particle_rows
