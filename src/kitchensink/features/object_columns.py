"""From the objects of a chunk of events to the columns of an object table."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kitchensink.events.object_lists import ObjectList, remove_overlap
from kitchensink.events.object_types import (
    KINEMATIC_FIELDS,
    LARGE_JET,
    MISSING_MOMENTUM,
    OBJECT_TYPES,
    ObjectColumn,
    get_count_name,
)
from kitchensink.events.particles import ParticleLists
from kitchensink.features.names import compute_ratio, list_jet_names
from kitchensink.features.object_settings import (
    DEFAULT_SELECTIONS,
    MAX_CHANNEL_OBJECTS,
    ObjectSettings,
    ObjectsSection,
)
from kitchensink.features.stored_objects import FLAVORS, list_requested_fields
from kitchensink.features.substructure import compute_jet_features

HT = "ht"  # the scalar sum of the pT of the small jets, the leptons and the photons
TAU_RATIOS = {f"tau{n}{n - 1}": (f"tau_{n}_b1", f"tau_{n - 1}_b1") for n in (2, 3, 4)}
_SLOT_COUNTS = {"jet": 6, MISSING_MOMENTUM: 1}  # two more jets, which large jets can contain
_DEFAULT_FIELDS = {
    **dict.fromkeys(FLAVORS, ("charge",)),
    "lepton": ("charge", "flavor"),
    "jet": ("is_btagged",),
    LARGE_JET: ("multiplicity", "b_jet_count"),
}


def select_objects(
    identified: Mapping[str, ObjectList], settings: ObjectSettings, source: str
) -> dict[str, ObjectList]:
    """Apply the kinematic cuts, remove the overlap, and add the types `b_jet` and `lepton`."""
    sections = ObjectsSection(**settings.objects)

    def apply_selection(objects: ObjectList, name: str) -> ObjectList:
        cuts = getattr(sections, name).selection
        cuts = DEFAULT_SELECTIONS[name] if cuts is None else cuts
        return objects.select_objects(cuts, f"{source} ({name})")

    objects = {name: apply_selection(items, name) for name, items in identified.items()}
    objects = remove_overlap(objects, settings.radius)
    if (jets := objects.get("jet")) and (cuts := sections.b_jet.identification) is not None:
        objects["jet"] = jets = jets.assign_fields(is_btagged=jets.evaluate_cuts(cuts, source))
    if jets and "is_btagged" in jets.fields:
        objects["b_jet"] = apply_selection(jets.filter_objects(jets.fields["is_btagged"]), "b_jet")
        if large_jets := objects.get(LARGE_JET):
            counts = large_jets.count_nearby(objects["b_jet"], settings.radius)
            objects[LARGE_JET] = large_jets.assign_fields(b_jet_count=counts)
    if leptons := [
        objects[name].assign_fields(flavor=np.full(objects[name].counts.sum(), pdg_id))
        for name, pdg_id in FLAVORS.items()
        if name in objects
    ]:
        objects["lepton"] = ObjectList.from_lists(leptons)
    return objects


def _compute_substructure(
    constituents: ParticleLists, indices: np.ndarray, efp: Sequence[float]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each feature as [event, rank] for the lists `indices`, in which -1 is no jet."""
    degree, names = int(efp[0]), list_jet_names(int(efp[0]))
    values = np.full((len(names), *indices.shape), np.nan, dtype=np.float32)
    if (is_present := indices >= 0).any():
        jets = constituents.take(indices[is_present])
        values[:, is_present] = np.hstack(compute_jet_features(jets, degree, efp[1])).T
    features = dict(zip(names, values, strict=True))
    for name, parts in TAU_RATIOS.items():
        yield name, np.where(is_present, compute_ratio(*map(features.__getitem__, parts)), np.nan)
    yield from features.items()


def build_object_columns(
    objects: Mapping[str, ObjectList],
    constituents: ParticleLists | None,
    settings: ObjectSettings,
    event_count: int,
) -> dict[str, np.ndarray]:
    """Build the columns of all types. One that `objects` lacks has no object in any event.

    The large jets' field `index` refers to `constituents`, if those are given.
    """
    visible = [objects[name] for name in ("jet", "lepton", "photon") if name in objects]
    columns: dict[str, np.ndarray] = {
        HT: sum((x.sum_values(x.fields["pt"]) for x in visible), np.zeros(event_count))
    }
    empty = ObjectList(np.zeros(event_count, int), dict.fromkeys(KINEMATIC_FIELDS, np.empty(0)))
    columns |= {get_count_name(name): objects.get(name, empty).counts for name in OBJECT_TYPES}
    for object_type in OBJECT_TYPES:
        items, is_large = objects.get(object_type, empty), object_type == LARGE_JET
        slot_count = _SLOT_COUNTS.get(object_type, MAX_CHANNEL_OBJECTS)
        slot_count = settings.large_jet_count if is_large else slot_count
        leading = items.read_leading(slot_count, np.nan)
        names = [*KINEMATIC_FIELDS, *_DEFAULT_FIELDS.get(object_type, ())]
        names += list_requested_fields(settings, object_type)
        if is_large and constituents is None:
            names += items.fields
        fields = {name: leading[name] for name in names if name in leading}
        if is_large and constituents is not None and settings.efp:
            indices = np.nan_to_num(leading["index"], nan=-1).astype(int)
            fields |= _compute_substructure(constituents, indices, settings.efp)
        for rank in range(slot_count):
            for name, values in fields.items():
                columns[ObjectColumn(object_type, rank + 1, name).name] = values[:, rank]
    return columns
