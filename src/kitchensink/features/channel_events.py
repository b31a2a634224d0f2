"""From an object table to the events of one channel."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.events import objects as kinematics
from kitchensink.events.channel_rows import (
    ChannelRows,
    compute_system_mass,
    count_required_objects,
    list_object_labels,
)
from kitchensink.events.object_types import (
    KINEMATIC_FIELDS,
    LARGE_JET,
    LEPTON_TYPES,
    MISSING_MOMENTUM,
    OBJECT_TYPES,
    get_count_name,
    parse_object_column,
)
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.channel_columns import get_column_name
from kitchensink.features.input_files import count_chunk_rows
from kitchensink.features.object_settings import ChannelSection

type Columns = Iterator[tuple[str, np.ndarray]]
SUBSTRUCTURE = re.compile(r"tau_\d_b.*|efp_\d+.*")
_MAX_LOADED_CELLS = 100_000_000
_OTHER_TYPES = ("lepton", "photon", "jet", MISSING_MOMENTUM)  # whose leading pT is a feature


class ObjectTable(NamedTuple):
    """All events of a sample. The features of `events` are the columns of an ObjectFile."""

    events: EventTable
    shared_features: Sequence[str]
    radius: float  # of the large jets


def _iter_large_jet_features(rows: ChannelRows) -> Columns:
    """Name the features as those of dijets, in which jet 1 is the lightest.

    A single jet is also jet 2, since the taggers' test reads two.
    """
    if not (count := rows.objects.count(LARGE_JET)):
        return
    columns = filter(None, map(parse_object_column, rows.names))
    fields = [column.field for column in columns if column[:2] == (LARGE_JET, 1)]

    def read_jets(name: str) -> np.ndarray:
        return np.array([rows.read_field(LARGE_JET, index + 1, name) for index in range(count)])

    order = np.argsort(read_jets("mass"), axis=0, kind="stable")[[0, 0] if count == 1 else ...]
    masses = np.take_along_axis(read_jets("mass"), order, axis=0)
    yield from [("mj1", masses[0]), ("delta_mj", masses[1] - masses[0])]
    yield from ((f"mj{number}", values) for number, values in enumerate(masses[2:], start=3))
    for name in fields:
        if name not in KINEMATIC_FIELDS and (count > 1 or not SUBSTRUCTURE.fullmatch(name)):
            jets = np.take_along_axis(read_jets(name), order[:count], axis=0)
            yield from ((f"{name}_j{index + 1}", values) for index, values in enumerate(jets))
        elif name not in KINEMATIC_FIELDS:
            yield from ((f"{name}_j{n}", rows.read_field(LARGE_JET, 1, name)) for n in (1, 2))


def _iter_system_features(rows: ChannelRows) -> Columns:
    """Yield angles and ratios of the channel's objects, none of which has the scale of the mass."""
    labels, momenta = list_object_labels(rows.objects), rows.momenta
    names = [f"{object_type}{number}" for object_type, number in labels]
    pt = np.array([kinematics.compute_pt(p4) for p4 in momenta])
    mass = compute_system_mass(momenta, rows.objects)
    # A large jet's features give its pT, which gives the mass together with the polar angles.
    has_polar_angles = LARGE_JET not in rows.objects
    for index, (object_type, number) in enumerate(labels):
        if index:
            yield f"{names[index]}_pt_fraction", pt[index] / pt.sum(axis=0)
        if has_polar_angles and object_type != MISSING_MOMENTUM:
            yield f"{names[index]}_abs_eta", np.abs(rows.read_field(object_type, number, "eta"))
        if object_type == "jet" and "jet1_is_btagged" in rows.names:
            yield f"{names[index]}_is_btagged", rows.read_field("jet", number, "is_btagged")
    for first, second in itertools.combinations(range(len(labels)), 2):
        pair, suffix = (momenta[first], momenta[second]), f"{names[first]}_{names[second]}"
        types = rows.objects[first], rows.objects[second]
        yield f"delta_phi_{suffix}", np.abs(kinematics.compute_delta_phi(*pair))
        if has_polar_angles and MISSING_MOMENTUM not in types:
            yield f"delta_eta_{suffix}", np.abs(kinematics.compute_delta_eta(*pair))
        if len(labels) > 2:
            yield f"mass_fraction_{suffix}", compute_system_mass(pair, types) / mass
        if all(name in LEPTON_TYPES and f"{name}1_charge" in rows.names for name in types):
            charges = [rows.read_field(*labels[index], "charge") for index in (first, second)]
            yield f"charge_product_{suffix}", charges[0] * charges[1]


def _iter_other_features(rows: ChannelRows) -> Columns:
    """Yield the numbers and the leading pT of the objects that are not the channel's."""
    for name in OBJECT_TYPES:
        own_count = rows.objects.count(name)
        if name not in ("lepton", MISSING_MOMENTUM):
            yield f"other_{get_count_name(name)}", rows.count_objects(name) - own_count
        if name in _OTHER_TYPES and f"{name}{own_count + 1}_pt" in rows.names:
            yield f"other_{name}_pt", np.nan_to_num(rows.read_field(name, own_count + 1, "pt"))


@dataclass(frozen=True)
class _ChannelFeatures:
    """The features of the rows of `table`, which are computed when they are read."""

    table: ObjectTable
    channel: ChannelSection
    names: Sequence[str] = ()
    fill_values: Mapping[str, float] = field(default_factory=dict)  # of missing values

    @cached_property
    def _column_groups(self) -> dict[str, list[str]]:
        """The stored columns that are read together with each, since a read has a fixed cost."""
        groups: dict[object, list[str]] = {}
        by_name = {}
        for name in self.table.events.features.names:
            column = parse_object_column(name)
            key = column[:2] if column and SUBSTRUCTURE.fullmatch(column.field) else None
            by_name[get_column_name(name)] = group = groups.setdefault(key, [])
            group.append(name)
        return by_name

    def iter_rows(self, rows: NDArray[np.intp]) -> Iterator[ChannelRows]:
        size = count_chunk_rows(len(self._column_groups) // 4)
        for start in range(0, len(rows), size):
            yield self._open_rows(self.table.events.take(rows[start : start + size]))

    def _open_rows(self, events: EventTable) -> ChannelRows:
        columns: dict[str, np.ndarray] = {}

        def read_stored(name: str) -> np.ndarray:
            if name not in columns:
                group = self._column_groups[name]
                values = events.read_features(group).T
                columns.update(zip(map(get_column_name, group), values, strict=True))
            return columns[name]

        objects = self.channel.objects or []
        return ChannelRows(
            objects, self._column_groups, read_stored, len(events), self.table.radius
        )

    def compute_columns(self, rows: ChannelRows) -> dict[str, np.ndarray]:
        columns = {name: rows.read_column(name) for name in self.table.shared_features}
        if rows.objects:
            with np.errstate(all="ignore"):
                for source in (
                    _iter_large_jet_features,
                    _iter_system_features,
                    _iter_other_features,
                ):
                    columns |= source(rows)
        return columns

    def stack_columns(self, columns: Mapping[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
        values = np.array([columns[name] for name in names], dtype=np.float32).T
        fill_values = np.array([self.fill_values[name] for name in names], dtype=np.float32)
        return np.where(np.isfinite(values), values, fill_values)

    def iter_chunks(self, names: Sequence[str], rows: NDArray[np.intp]) -> Iterator[np.ndarray]:
        for chunk in self.iter_rows(rows) if names else ():
            yield self.stack_columns(self.compute_columns(chunk), names)


def select_channel(table: ObjectTable, channel: ChannelSection, name: str) -> EventTable:
    """Return the channel's events with their masses, and with the features of `table`."""
    events, rows = table.events, np.arange(len(table.events))
    if required := count_required_objects(channel.objects or []):
        counts = events.read_features(list(required))
        rows = np.flatnonzero((counts >= list(required.values())).all(axis=1))
    chunks = _ChannelFeatures(table, channel).iter_rows(rows)
    source = f"The channel {name}"
    masses = (chunk.select_events(channel.mass, channel.selection, source) for chunk in chunks)
    mass = np.concatenate([[], *masses])
    return replace(events.take(rows[np.isfinite(mass)]), mass=mass[np.isfinite(mass)])


def add_channel_features(
    table: ObjectTable, channel: ChannelSection, selected: EventTable
) -> tuple[EventTable, dict[str, Any]]:
    """Replace the features of the result of `select_channel` by the channel's own.

    Also return why each column is not a feature, or None. A missing value becomes one below all
    others. The features stay on disk if they are many.
    """
    features = _ChannelFeatures(table._replace(events=selected), channel)
    low: dict[str, float] = {}
    high: dict[str, float] = {}
    incomplete, loaded = set[str](), []
    for rows in features.iter_rows(np.arange(len(selected))):
        columns = features.compute_columns(rows)
        for name, values in columns.items():
            is_finite = np.isfinite(values)
            low[name] = values.min(where=is_finite, initial=low.get(name, np.inf))
            high[name] = values.max(where=is_finite, initial=high.get(name, -np.inf))
            incomplete.update([] if is_finite.all() else [name])
        if len(selected) * len(columns) <= _MAX_LOADED_CELLS:
            loaded.append({name: values.astype(np.float32) for name, values in columns.items()})
    report: dict[str, str | None] = {
        name: None if high[name] + (name in incomplete) > low[name] else "constant" for name in low
    }
    if MISSING_MOMENTUM in (objects := channel.objects or []):
        # They give the jet's pT, and with it the transverse mass.
        report |= dict.fromkeys(filter(SUBSTRUCTURE.fullmatch, report), "only for the taggers")
    if objects.count(LARGE_JET) == 1:
        report |= {n: "a copy for the taggers" for n in report if n.endswith(("_j2", "delta_mj"))}
    names = [name for name, reason in report.items() if reason != "constant"]
    fill_values = {name: np.floor(low[name]) - 1 for name in names}
    features = replace(features, names=names, fill_values=fill_values)
    events = replace(selected, features=features, source_rows=None)
    if loaded and names:
        values = np.concatenate([features.stack_columns(columns, names) for columns in loaded])
        events = replace(events, features=ArrayFeatures(names, values))
    return events, report
