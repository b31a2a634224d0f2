"""Input files as tables for channels: the objects of a file of events, or a table's own columns."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.channel_rows import ChannelRows
from kitchensink.events.column_scope import ColumnNames
from kitchensink.events.object_lists import ObjectList
from kitchensink.events.object_types import LARGE_JET, MISSING_MOMENTUM, map_aliases
from kitchensink.events.particles import ParticleEvents, ParticleLists
from kitchensink.events.table import ArrayFeatures
from kitchensink.features import particle_objects
from kitchensink.features.channel_columns import build_layout, get_stored_name
from kitchensink.features.column_roles import list_particle_columns
from kitchensink.features.dijet_files import DijetFile
from kitchensink.features.dilepton_columns import StudyColumns
from kitchensink.features.input_files import (
    CHUNK_EVENTS,
    inspect_generator,
    inspect_table_generator,
)
from kitchensink.features.jets import find_jets
from kitchensink.features.object_columns import HT, build_object_columns, select_objects
from kitchensink.features.object_settings import ObjectSettings, ObjectsSection
from kitchensink.features.role_names import find_explicit_role, infer_role, is_auxiliary_weight
from kitchensink.features.stored_objects import StoredObjects
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.branch_choices import choose_branches
from kitchensink.io.generator_readers import GeneratorReader
from kitchensink.io.histograms import find_histogram, open_input
from kitchensink.io.lhco import LABEL_NAMES, count_particle_columns
from kitchensink.io.numeric import to_numbers
from kitchensink.io.object_collections import open_object_tree
from kitchensink.io.readers import EventReader, Reader, TableReader
from kitchensink.io.readers.delphes import DelphesReader
from kitchensink.io.readers.pairs import PairReader
from kitchensink.io.root_generators import summarize_entries
from kitchensink.io.root_tables import iter_event_frames, list_event_columns
from kitchensink.io.root_trees import Tree

_BTAGGER = "b-tag of small jets"  # a quantity of `choose_branches`


def _inspect_particles(reader: Reader, settings: TableSettings) -> DijetFile | None:
    """Return the metadata of the file's particles, if it has any."""
    if isinstance(reader, DelphesReader):
        try:
            reader.inspect_particles()
        except InputError:  # it has only reconstructed objects
            return None
    elif isinstance(reader, TableReader):
        if isinstance(reader, PairReader | GeneratorReader) or reader.list_collections():
            return None
        first_rows = itertools.islice(reader.iter_frames(0, 1, 1), 1)
        if not any(count_particle_columns(list_particle_columns(f.columns)) for f in first_rows):
            return None
    file = DijetFile.inspect(reader.path, reader.key, TableSettings(settings.roles))
    return file if file.layout is None else None


def _list_weight_columns(tree: Tree, names: Sequence[str]) -> list[str]:
    """List the possible event weights. Recorded data can have columns of only 0 or only 1."""
    names = [n for n in names if infer_role(n) == "weight" and not is_auxiliary_weight(n, names)]
    ranges = {name: summarize_entries(tree, name).get("weight_range", [0, 0]) for name in names}
    return [name for name in names if ranges[name] not in ([0, 0], [1, 1])]


def _list_event_columns(tree: Tree, settings: ObjectSettings, finds_weights: bool) -> list[str]:
    """List the per-event columns that `settings` names, any label, and the possible weights."""
    names = list_event_columns(tree)
    used = {*LABEL_NAMES, *(name.lower() for name in settings.list_used_names())}
    weights = _list_weight_columns(tree, names) if finds_weights else []
    return [
        name
        for name in names
        if name.lower() in used or name in weights or find_explicit_role(name, settings.roles)
    ]


def _compute_identifying_mass(frame: pd.DataFrame, radius: float) -> np.ndarray:
    """Return the dijet mass, by which a search of dijets has seen the same event, or else HT."""
    rows = ChannelRows([LARGE_JET] * 2, frame, lambda n: frame[n].to_numpy(), len(frame), radius)
    return np.where(np.isnan(mass := rows.select_events(None, [], "")), frame[HT], mass)


@dataclass(frozen=True)
class ObjectFile(DijetFile):
    """A file as a table for channels, whose `mjj` only identifies an event.

    `layout` is that of `build_layout`. `objects` is None for a table. Otherwise it has the object
    `types`, the collections' `unit`, the `event_columns` and `has_particles`.
    """

    settings_class: ClassVar[type[TableSettings]] = ObjectSettings
    objects: dict[str, Any] | None = None

    @classmethod
    def inspect(
        cls,
        path: PathLike,
        key: str | None = None,
        settings: TableSettings | Mapping[str, str] | None = None,
    ) -> ObjectFile:
        settings = settings if isinstance(settings, ObjectSettings) else ObjectSettings()
        reader = open_input(path, key)
        if not isinstance(reader, Reader) or find_histogram(reader):
            raise InputError(f"{path}: is a histogram, which has one mass. Remove `channels`.")
        file = cls(str(path), reader.name, key, 0, False, {}, {}, asdict(settings))
        if particles := _inspect_particles(reader, settings):
            file = replace(cls(**asdict(particles)), settings=file.settings, layout={})
        with open_object_tree(reader) or nullcontext() as tree:
            stored = StoredObjects.from_tree(tree, settings, bool(particles)) if tree else None
            if particles or (stored and stored.columns.keys() - {MISSING_MOMENTUM}):
                return file._inspect_objects(reader, stored, bool(particles))
        return file._inspect_table(reader.open_table())

    @property
    def object_settings(self) -> ObjectSettings:
        return ObjectSettings(**self.settings)

    def _inspect_table(self, reader: TableReader) -> ObjectFile:
        file = replace(self, file_format=reader.name, n_events=reader.count_rows())
        if file.n_events == 0:
            return replace(file, **inspect_generator(reader, {}, False))
        settings, stored = self.object_settings, list(next(reader.iter_frames(0, 1, 1)))
        roles = {n: "ignored" if role == "mass" else role for n, role in settings.roles.items()}
        columns = StudyColumns.from_table(
            reader, stored, file.n_events, replace(settings, roles=roles, selection=[])
        )
        names = ColumnNames(stored, settings.definitions, self.path)
        layout = build_layout(names, columns, settings, is_table=True)
        generator = inspect_table_generator(
            reader, False, settings, file.n_events, layout["label"], layout["weight"]
        )
        return replace(file, labelled=bool(layout["label"]), layout=layout, **generator)

    def _inspect_objects(
        self, reader: Reader, stored: StoredObjects | None, has_particles: bool
    ) -> ObjectFile:
        file, settings, names, unit = self, self.object_settings, [], "GeV"
        if stored:
            has_generator = isinstance(reader, EventReader)
            names = _list_event_columns(stored.tree, settings, not has_generator)
            unit = ObjectsSection(**settings.objects).unit or stored.infer_unit()
            counts = {**file.branch_counts, _BTAGGER: stored.count_btag_values()}
            if not has_particles:
                file = replace(file, **inspect_generator(reader, {}, False))
                names += [file.generator["weight_name"]] if "weight_range" in file.generator else []
            file = replace(file, n_events=stored.tree.entry_count, branch_counts=counts)
            file = replace(file, branches=choose_branches({self.path: counts}))
        objects = {"has_particles": has_particles, "unit": unit, "event_columns": sorted({*names})}
        if (file := replace(file, objects=objects)).n_events == 0:
            return file
        types, frame, event_names = next(file._iter_object_frames(stored, 0, 1))
        aliases = map_aliases(frame.columns)
        scope = ColumnNames(aliases, settings.definitions, self.path)
        layout = build_layout(scope, StudyColumns.from_scope(scope, settings), settings, False)
        extra = [name for name in layout["inputs"] if name not in aliases or name in event_names]
        layout["inputs"] = list(dict.fromkeys([*frame.columns.drop(event_names), *extra]))
        layout["features"] = list(map(get_stored_name, layout["inputs"]))
        objects["types"] = types
        return replace(file, labelled=bool(layout["label"]), layout=layout, objects=objects)

    def _reconstruct_objects(
        self, events: ParticleEvents, identified: Mapping[str, ObjectList]
    ) -> tuple[dict[str, ObjectList], ParticleLists | None]:
        """Add the types that the file does not store. Also return the large jets' constituents."""
        objects, constituents = dict(identified), None
        if LARGE_JET not in objects:
            jets = find_jets(events, self.object_settings.radius)
            indices = np.arange(len(jets.p4))
            objects[LARGE_JET] = jets.objects.assign_fields(index=indices)
            constituents, _ = jets.take_constituents(indices)
        if events.jets is None and not self.header:  # otherwise it has only the jets' particles
            if events.pdg_ids is not None:
                objects |= particle_objects.find_isolated_objects(events)
            if "jet" not in objects:
                objects["jet"] = particle_objects.find_small_jets(events)
            if MISSING_MOMENTUM not in objects:
                objects[MISSING_MOMENTUM] = particle_objects.compute_missing_momentum(events)
        return objects, constituents

    def _iter_object_frames(
        self, stored: StoredObjects | None, start: int, stop: int
    ) -> Iterator[tuple[list[str], pd.DataFrame, list[str]]]:
        """Yield the object types, the table indexed by entry, and its columns of no object."""
        assert self.objects is not None
        settings, has_particles = self.object_settings, self.objects["has_particles"]
        span, names = (start, stop, CHUNK_EVENTS), self.objects["event_columns"]
        unit, btagger = self.objects["unit"], self.branches.get(_BTAGGER)
        chunks = itertools.zip_longest(
            self.iter_particles(start, stop) if has_particles else (),
            stored.iter_objects(unit, btagger, *span) if stored and stored.columns else (),
            iter_event_frames(stored.tree, names, *span) if stored and names else (),
        )
        for events, identified, event_frame in chunks:
            objects, constituents = identified or {}, None
            columns = {} if event_frame is None else dict(event_frame.items())
            if events:
                objects, constituents = self._reconstruct_objects(events, objects)
                columns |= self._get_particle_columns(events)
            count = len(next(iter(objects.values())).counts)
            if self.has_unit_weights and (name := self.generator.get("weight_name")) in columns:
                columns[name] = np.ones(count)
            objects = select_objects(objects, settings, self.path)
            frame = pd.DataFrame(
                columns | build_object_columns(objects, constituents, settings, count)
            )
            frame.index = range(start, start := start + count)
            yield sorted(objects), frame, list(columns)

    def _get_particle_columns(self, events: ParticleEvents) -> dict[str, np.ndarray]:
        columns = {} if events.label is None else {"label": events.label}
        if name := self.generator.get("weight_name"):
            columns[name] = np.ones(len(events.entry)) if events.weights is None else events.weights
        return columns

    def iter_table_frames(self, start: int, stop: int) -> Iterator[pd.DataFrame]:
        if self.objects is None:
            yield from super().iter_table_frames(start, stop)
            return
        settings = self.object_settings
        with open_object_tree(self.reader) or nullcontext() as tree:
            has_particles = self.objects["has_particles"]
            stored = StoredObjects.from_tree(tree, settings, has_particles) if tree else None
            for _, frame, _ in self._iter_object_frames(stored, start, stop):
                if settings.definitions or settings.selection:
                    aliases = map_aliases(frame.columns).items()
                    frame = pd.DataFrame({key: frame[name] for key, name in aliases}, copy=False)
                yield frame

    def split_frame(self, frame: pd.DataFrame) -> tuple[np.ndarray, ArrayFeatures]:
        assert self.layout is not None
        values = to_numbers(frame[self.layout["inputs"]])
        if self.objects is not None:
            mass = _compute_identifying_mass(frame, self.object_settings.radius)
        else:  # each row's first number, which is a mass if the table has any
            first = np.isfinite(values).argmax(axis=1)
            mass = np.abs(np.nan_to_num(values[np.arange(len(values)), first], posinf=0, neginf=0))
        return mass, ArrayFeatures(self.layout["features"], values)
