"""The objects that are reconstructed from an event's particles."""

import numpy as np

from kitchensink.events.object_lists import ObjectList, compute_kinematic_fields
from kitchensink.events.object_types import SMALL_JET_RADIUS
from kitchensink.events.particles import ParticleEvents
from kitchensink.features.jets import find_jets
from kitchensink.features.stored_objects import FLAVORS

_PHOTON_ID = 22
_MIN_ISOLATED_PT = 3  # GeV
_ISOLATION_RADIUS, _MAX_ISOLATION = 0.3, 0.15  # of the other particles' pT over the object's
_MIN_B_HADRON_PT, _B_HADRON_RADIUS = 5, 0.3


def find_isolated_objects(events: ParticleEvents) -> dict[str, ObjectList]:
    """Find the isolated electrons, muons and photons of particles with `pdg_ids`."""
    assert events.pdg_ids is not None
    particles = ObjectList.from_particles(events.particles)
    particles = particles.assign_fields(charge=-np.sign(events.pdg_ids))
    identity, pt = np.abs(events.pdg_ids), particles.fields["pt"]
    # The other lepton of a boosted pair does not spoil the isolation.
    is_lepton = np.isin(identity, list(FLAVORS.values()))
    objects = {}
    for name, pdg_id in {**FLAVORS, "photon": _PHOTON_ID}.items():
        candidates = particles.filter_objects((identity == pdg_id) & (pt > _MIN_ISOLATED_PT))
        own_pt = candidates.fields["pt"]
        cone_pt = candidates.sum_nearby(particles, np.where(is_lepton, 0, pt), _ISOLATION_RADIUS)
        other_pt = cone_pt - own_pt * (name not in FLAVORS)
        objects[name] = candidates.filter_objects(other_pt < _MAX_ISOLATION * own_pt)
    return objects


def find_small_jets(events: ParticleEvents) -> ObjectList:
    """Cluster them. If `events` has b hadrons, a jet that contains one has `is_btagged`."""
    jets = find_jets(events, SMALL_JET_RADIUS).objects
    if events.b_hadrons is None:
        return jets
    hadrons = ObjectList.from_particles(events.b_hadrons)
    hadrons = hadrons.filter_objects(hadrons.fields["pt"] > _MIN_B_HADRON_PT)
    return jets.assign_fields(is_btagged=jets.count_nearby(hadrons, _B_HADRON_RADIUS) > 0)


def compute_missing_momentum(events: ParticleEvents) -> ObjectList:
    particles = ObjectList.from_particles(events.particles)
    px, py = (-particles.sum_values(row) for row in events.particles.compute_four_momenta()[:2])
    fields = compute_kinematic_fields(np.column_stack([px, py, 0 * px, 0 * px]))
    return ObjectList(np.ones(len(px), dtype=np.int64), fields)
