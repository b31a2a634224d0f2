"""The physics objects of a chunk of events, as jagged lists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.column_scope import ColumnScope
from kitchensink.events.dijets import compute_invariant_mass
from kitchensink.events.object_types import KINEMATIC_FIELDS, LARGE_JET, SMALL_JET_RADIUS
from kitchensink.events.objects import Momenta, compute_eta, compute_phi, compute_pt
from kitchensink.events.particles import ParticleLists, compute_offsets, concatenate_ranges

if TYPE_CHECKING:
    import awkward as ak

# Each type is removed within a radius of the remaining objects of other types, in this order.
_OVERLAP_RULES = (
    ("electron", ("muon",), 0.02),
    ("photon", ("electron", "muon"), 0.1),
    ("jet", ("electron", "muon", "photon"), SMALL_JET_RADIUS),
)
_MAX_ISOLATED_FRACTION = 0.5  # of a large jet's pT in leptons and photons


def compute_kinematic_fields(p4: Momenta) -> dict[str, np.ndarray]:
    with np.errstate(divide="ignore", invalid="ignore"):
        values = compute_pt(p4), compute_eta(p4), compute_phi(p4), compute_invariant_mass(p4)
    return dict(zip(KINEMATIC_FIELDS, values, strict=True))


def compute_distance(delta_eta: np.ndarray, delta_phi: np.ndarray) -> np.ndarray:
    return np.hypot(delta_eta, (delta_phi + np.pi) % (2 * np.pi) - np.pi)


@dataclass(frozen=True)
class ObjectList:
    """The objects of one type. Each of `fields` has one value per object, event after event."""

    counts: NDArray[np.int64]
    fields: Mapping[str, np.ndarray]

    @classmethod
    def from_particles(cls, particles: ParticleLists) -> Self:
        values = *particles.values.T, np.zeros(len(particles.values))
        return cls(particles.counts, dict(zip(KINEMATIC_FIELDS, values, strict=True)))

    @classmethod
    def from_collection(cls, collection: ak.Array) -> Self:
        """Convert a jagged array of records."""
        import awkward as ak

        fields = {name: ak.to_numpy(ak.flatten(collection[name])) for name in collection.fields}
        return cls(ak.to_numpy(ak.num(collection)), fields)

    @classmethod
    def from_lists(cls, lists: Sequence[Self]) -> Self:
        """Merge each event's objects, with the fields that all of `lists` have."""
        order = np.argsort(np.concatenate([item.event_indices for item in lists]), kind="stable")
        fields = {
            name: np.concatenate([item.fields[name] for item in lists])[order]
            for name in lists[0].fields
            if all(name in item.fields for item in lists)
        }
        return cls(np.sum([item.counts for item in lists], axis=0), fields)

    @property
    def event_indices(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def assign_fields(self, **fields: np.ndarray) -> Self:
        return replace(self, fields={**self.fields, **fields})

    def filter_objects(self, mask: NDArray[np.bool]) -> Self:
        rows = np.flatnonzero(mask)
        return type(self)(
            np.bincount(self.event_indices[rows], minlength=len(self.counts)),
            {name: values[rows] for name, values in self.fields.items()},
        )

    def evaluate_cuts(self, cuts: Sequence[str], source: str) -> NDArray[np.bool]:
        """Return the mask of the objects that satisfy all `cuts`. An error names `source`."""
        count = int(self.counts.sum())
        scope = ColumnScope(self.fields, {}, source, self.fields.__getitem__, count)
        return scope.evaluate_selection(cuts)[-1] if cuts else np.ones(count, dtype=bool)

    def select_objects(self, cuts: Sequence[str], source: str) -> Self:
        return self.filter_objects(self.evaluate_cuts(cuts, source))

    def sum_values(self, values: np.ndarray) -> NDArray[np.float64]:
        """Add up `values`, which has one element per object, in each event."""
        return np.bincount(self.event_indices, values, len(self.counts))

    def find_leading(self, count: int) -> NDArray[np.intp]:
        """Return the indices [event, rank] of the `count` objects of highest pT; -1 if absent."""
        order = np.lexsort((-self.fields["pt"], self.event_indices))
        ranks = np.arange(count)
        positions = compute_offsets(self.counts)[:-1, None] + ranks
        return np.append(order, -1)[np.where(ranks < self.counts[:, None], positions, -1)]

    def sum_nearby(self, others: ObjectList, values: np.ndarray, radius: float) -> np.ndarray:
        """For each object, add up the `values` of its event's `others` within `radius`."""
        events = self.event_indices
        pair_counts = others.counts[events]
        own = np.repeat(np.arange(len(events)), pair_counts)
        other = concatenate_ranges(compute_offsets(others.counts)[events], pair_counts)
        differences = (self.fields[n][own] - others.fields[n][other] for n in ("eta", "phi"))
        is_near = compute_distance(*differences) <= radius
        return np.bincount(own[is_near], values[other[is_near]], len(events)).astype(float)

    def count_nearby(self, others: ObjectList, radius: float) -> np.ndarray:
        return self.sum_nearby(others, np.ones(others.counts.sum()), radius)

    def remove_nearby(self, others: ObjectList, radius: float) -> Self:
        return self.filter_objects(self.count_nearby(others, radius) == 0)

    def read_leading(self, count: int, padding: float) -> dict[str, np.ndarray]:
        """Return each field as [event, rank] for the `count` objects of highest pT."""
        indices = self.find_leading(count)
        return {name: np.append(values, padding)[indices] for name, values in self.fields.items()}


def remove_overlap(objects: Mapping[str, ObjectList], radius: float) -> dict[str, ObjectList]:
    """Keep one object for each particle that is reconstructed as several.

    A large jet of `radius` is removed only if leptons and photons carry most of its pT, so that a
    soft lepton does not cost a hard jet.
    """
    result = dict(objects)
    for name, preferred, overlap_radius in _OVERLAP_RULES:
        for other in preferred:
            if name in result and other in result:
                result[name] = result[name].remove_nearby(result[other], overlap_radius)
    isolated = [result[name] for name in ("electron", "muon", "photon") if name in result]
    if isolated and (jets := result.get(LARGE_JET)):
        pt = sum(jets.sum_nearby(other, other.fields["pt"], radius) for other in isolated)
        result[LARGE_JET] = jets.filter_objects(pt < _MAX_ISOLATED_FRACTION * jets.fields["pt"])
    return result
