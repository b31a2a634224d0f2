"""The identified objects of a tree of collections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kitchensink.errors import InputError
from kitchensink.events.object_identification import BTAG_CUTS, list_cut_fields, list_default_cuts
from kitchensink.events.object_lists import ObjectList
from kitchensink.events.object_types import (
    KINEMATIC_FIELDS,
    LARGE_JET,
    LEPTON_TYPES,
    MISSING_MOMENTUM,
    parse_object_column,
)
from kitchensink.features.object_settings import (
    LARGE_JET_FIELDS,
    ObjectSection,
    ObjectSettings,
    ObjectsSection,
)
from kitchensink.features.table_settings import UNIT_FACTORS
from kitchensink.io import object_collections as collections
from kitchensink.io.nanoaod import count_tagged_jets
from kitchensink.io.root_tables import list_collections
from kitchensink.io.root_trees import Tree

FLAVORS = {"electron": 11, "muon": 13}  # PDG IDs
_STORED_TYPES = (*FLAVORS, "photon", "jet", LARGE_JET)
_FLAVOR_FIELDS = ("pdgId", "type", "pid", "flavor", "flavour")
_UNIT_SCAN_ENTRIES = 1000
_MAX_MEDIAN_GEV = 3000
_MAX_LISTED_NAMES = 40


def _format_names(names: Sequence[str]) -> str:
    return ", ".join(names[:_MAX_LISTED_NAMES]) + ", ..." * (len(names) > _MAX_LISTED_NAMES)


def list_requested_fields(settings: ObjectSettings, object_type: str) -> list[str]:
    """List the fields of `object_type` that the expressions on events use."""
    unions = {"jet": "b_jet"} | dict.fromkeys(FLAVORS, LEPTON_TYPES[0])
    columns = filter(None, map(parse_object_column, settings.list_used_names()))
    types = object_type, unions.get(object_type)
    return sorted({column.field for column in columns if column.object_type in types})


@dataclass
class StoredObjects:
    """The columns of each type that a tree has, and the cuts that identify its objects."""

    tree: Tree
    columns: dict[str, dict[str, collections.Fields]] = field(default_factory=dict)
    identifications: dict[str, list[str]] = field(default_factory=dict)
    btag_columns: dict[str, str] = field(default_factory=dict)  # of the taggers in BTAG_CUTS

    @classmethod
    def from_tree(cls, tree: Tree, settings: ObjectSettings, has_particles: bool) -> Self:
        """With `has_particles`, a collection of large jets is read only if `settings` names it."""
        stored, sections = cls(tree), ObjectsSection(**settings.objects)
        for object_type in _STORED_TYPES:
            section = getattr(sections, object_type)
            is_clustered = has_particles and object_type == LARGE_JET
            name = section.collection
            name = name or (
                None if is_clustered else collections.find_collection(tree, object_type)
            )
            if name:
                requested = list_requested_fields(settings, object_type)
                if object_type == "jet":
                    b_jet = sections.b_jet
                    requested += list_cut_fields(
                        (b_jet.selection or []) + (b_jet.identification or [])
                    )
                stored._add_collection(object_type, name, section, requested)
        name = sections.missing_momentum.collection
        if components := collections.find_missing_momentum(tree, name):
            stored.columns[MISSING_MOMENTUM] = {"momentum": components, "fields": {}}
        elif name:
            raise InputError(
                f"{tree.path}: has neither {name}_pt and {name}_phi, nor {name}_px and {name}_py. "
                "Correct objects.missing_momentum.collection."
            )
        return stored

    def _add_collection(
        self, object_type: str, name: str, section: ObjectSection, requested: Sequence[str]
    ) -> None:
        fields, path = collections.map_fields(self.tree, name), self.tree.path
        if not (momentum := collections.find_momentum_fields(fields)):
            raise InputError(
                f"{path}: has no collection {name} with pt, eta and phi, or px, py and pz. Set "
                f"objects.{object_type}.collection to one of "
                f"{_format_names(list_collections(self.tree))}."
            )
        cuts = section.identification
        if cuts is None:
            cuts = list_default_cuts(object_type, fields)
            if collections.matches_collection(collections.LEPTON_COLLECTION, name):
                if not (flavors := collections.filter_fields(fields, _FLAVOR_FIELDS)):
                    raise InputError(
                        f"{path}: the collection {name} has none of {', '.join(_FLAVOR_FIELDS)}. "
                        f"Select the flavor in objects.{object_type}.identification."
                    )
                cuts.append(f"abs({next(iter(flavors))}) == {FLAVORS[object_type]}")
        required = list_cut_fields([*cuts, *(section.selection or [])])
        used = collections.filter_fields(fields, [*required, *requested, "charge"])
        if missing := [n for n in required if n not in used and n.lower() not in KINEMATIC_FIELDS]:
            raise InputError(
                f"{path}: the collection {name} has no field {missing[0]}, which "
                f"objects.{object_type} uses. Its fields are {_format_names(list(fields))}."
            )
        if object_type == LARGE_JET:
            used |= {n.lower(): fields[n] for n in filter(LARGE_JET_FIELDS.fullmatch, fields)}
        if object_type == "jet":
            self.btag_columns = {tagger: fields[tagger] for tagger in BTAG_CUTS if tagger in fields}
        used = {n: column for n, column in used.items() if n.lower() not in KINEMATIC_FIELDS}
        self.columns[object_type] = {"momentum": momentum, "fields": used}
        self.identifications[object_type] = cuts

    def count_btag_values(self) -> dict[str, int]:
        """Count the defined values of each b-tagger, for the choice among a sample's branches."""
        counts = count_tagged_jets(self.tree, self.btag_columns.values())
        return {tagger: counts[column] for tagger, column in self.btag_columns.items()}

    def infer_unit(self) -> str:
        chunks = collections.iter_object_lists(
            self.tree, self.columns, 1, 0, _UNIT_SCAN_ENTRIES, _UNIT_SCAN_ENTRIES
        )
        pt = np.concatenate([[], *(item.fields["pt"] for c in chunks for item in c.values())])
        return "MeV" if (pt > _MAX_MEDIAN_GEV).sum() > (pt > 0).sum() / 2 else "GeV"

    def iter_objects(
        self, unit: str, btagger: str | None, start: int, stop: int, size: int
    ) -> Iterator[Mapping[str, ObjectList]]:
        """Yield the identified objects in chunks. With a `btagger`, jets have `is_btagged`."""
        columns = dict(self.columns)
        if btagger in self.btag_columns:
            fields = {**columns["jet"]["fields"], btagger: self.btag_columns[btagger]}
            columns["jet"] = {**columns["jet"], "fields": fields}
        scale = UNIT_FACTORS[unit]
        for objects in collections.iter_object_lists(self.tree, columns, scale, start, stop, size):
            for name, cuts in self.identifications.items():
                objects[name] = objects[name].select_objects(cuts, f"{self.tree.path} ({name})")
            if btagger in self.btag_columns:
                is_tagged = objects["jet"].evaluate_cuts([BTAG_CUTS[btagger]], str(self.tree.path))
                objects["jet"] = objects["jet"].assign_fields(is_btagged=is_tagged)
            yield objects
