"""A channel's view of some rows of an object table: its objects, their mass and its selection."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.column_scope import ColumnScope
from kitchensink.events.dijets import compute_invariant_mass
from kitchensink.events.object_lists import compute_distance
from kitchensink.events.object_types import (
    KINEMATIC_FIELDS,
    LARGE_JET,
    MISSING_MOMENTUM,
    OBJECT_TYPES,
    ObjectColumn,
    get_count_name,
    map_aliases,
    parse_object_column,
)
from kitchensink.events.objects import Momenta, build_momenta, compute_pt

_SAME_OBJECT_RADIUS = 1e-6
_COUNTED_TYPES = {get_count_name(name): name for name in OBJECT_TYPES}


def list_object_labels(objects: Sequence[str]) -> list[tuple[str, int]]:
    """Number a channel's objects within their types.

    >>> list_object_labels(["jet", "photon", "jet"])
    [('jet', 1), ('photon', 1), ('jet', 2)]
    """
    return [(name, objects[: index + 1].count(name)) for index, name in enumerate(objects)]


def compute_system_mass(momenta: Sequence[Momenta], objects: Sequence[str]) -> NDArray[np.float64]:
    """Compute the invariant mass, or the transverse mass if `objects` has the missing momentum."""
    visible = [p4 for p4, name in zip(momenta, objects, strict=True) if name != MISSING_MOMENTUM]
    mass = compute_invariant_mass(total := np.sum(visible, axis=0))
    if len(visible) == len(momenta):
        return mass
    missing = momenta[objects.index(MISSING_MOMENTUM)]
    energy = np.hypot(mass, compute_pt(total)) + compute_pt(missing)
    return np.sqrt(np.maximum(energy**2 - compute_pt(total + missing) ** 2, 0))


class ChannelRows:
    """Rows in which each type has lost the objects that the channel's other objects contain.

    The channel takes the leading objects of each type, in the order of OBJECT_TYPES. An object is
    lost if it is one that was taken as another type, or lies within `radius` of a taken large jet.
    So `jet1` of a channel with a large jet is the leading jet outside it.

    `read_stored` returns the column of one of `names`, as an array of length `row_count`.
    """

    def __init__(
        self,
        objects: Sequence[str],
        names: Collection[str],
        read_stored: Callable[[str], np.ndarray],
        row_count: int,
        radius: float,
    ) -> None:
        self.objects, self.names, self.row_count, self.radius = objects, names, row_count, radius
        self._read_stored = read_stored
        self._slots: dict[str, NDArray[np.intp]] = {}  # [row, rank]; the last column for none
        self._lost_counts: dict[str, np.ndarray] = {}

    def _read_slots(self, object_type: str, field: str) -> np.ndarray:
        """Return the `field` of the stored objects as [row, slot], and a last column of NaN."""
        names = (ObjectColumn(object_type, number, field).name for number in range(1, 10))
        columns = [self._read_stored(name) for name in names if name in self.names]
        return np.column_stack([*columns, np.full(self.row_count, np.nan, np.float32)])

    def _find_slots(self, object_type: str) -> NDArray[np.intp]:
        if object_type in self._slots:
            return self._slots[object_type]
        eta, phi = (self._read_slots(object_type, field) for field in ("eta", "phi"))
        is_lost = np.zeros(eta.shape, dtype=bool)
        for name, number in list_object_labels(self.objects):
            if MISSING_MOMENTUM in (name, object_type) or name == object_type:
                continue
            is_earlier = OBJECT_TYPES.index(name) < OBJECT_TYPES.index(object_type)
            if is_earlier or object_type not in self.objects:
                taken = [self.read_field(name, number, field)[:, None] for field in ("eta", "phi")]
                radius = self.radius if name == LARGE_JET else _SAME_OBJECT_RADIUS
                is_lost |= compute_distance(eta - taken[0], phi - taken[1]) < radius
        order = np.argsort(is_lost, axis=1, kind="stable")
        self._slots[object_type] = np.where(np.sort(is_lost, axis=1), eta.shape[1] - 1, order)
        self._lost_counts[object_type] = is_lost.sum(axis=1)
        return self._slots[object_type]

    def read_field(self, object_type: str, number: int, field: str) -> np.ndarray:
        if object_type == LARGE_JET:  # which is taken first, and is never lost
            return self._read_stored(ObjectColumn(object_type, number, field).name)
        slots = self._find_slots(object_type)[:, number - 1]
        return self._read_slots(object_type, field)[np.arange(self.row_count), slots]

    def count_objects(self, object_type: str) -> np.ndarray:
        """Count the objects of `object_type` that are not lost."""
        counts = self._read_stored(get_count_name(object_type))
        if object_type == LARGE_JET:
            return counts
        self._find_slots(object_type)
        return counts - self._lost_counts[object_type]

    def read_column(self, name: str) -> np.ndarray:
        """Read a column for an expression, in which only the channel's own types lose objects."""
        if (column := parse_object_column(name)) and column.object_type in self.objects:
            return self.read_field(*column)
        if _COUNTED_TYPES.get(name) in self.objects:
            return self.count_objects(_COUNTED_TYPES[name])
        return self._read_stored(name)

    @cached_property
    def momenta(self) -> list[Momenta]:
        """The momenta of the channel's objects, which are NaN in a row that lacks one."""
        keys = dict(zip(KINEMATIC_FIELDS, ("pt", "eta", "phi", "m"), strict=True))
        return [
            build_momenta({keys[f]: self.read_field(*label, f).astype(float) for f in keys})
            for label in list_object_labels(self.objects)
        ]

    def select_events(
        self, mass: str | None, selection: Sequence[str], source: str
    ) -> NDArray[np.float64]:
        """Return each row's mass, or NaN if it lacks an object or fails a cut of `selection`.

        The expression `mass` replaces the objects' mass. An error names `source`.
        """
        values = compute_system_mass(self.momenta, self.objects) if self.objects else np.zeros(1)
        if mass or selection:
            aliases = map_aliases(self.names)
            scope = ColumnScope(
                aliases, {}, source, lambda name: self.read_column(aliases[name]), self.row_count
            )
            values = 0 * values + scope.evaluate_number(mass) if mass else values
            if selection:
                values = np.where(scope.evaluate_selection(selection)[-1], values, np.nan)
        return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def count_required_objects(objects: Sequence[str]) -> Mapping[str, int]:
    """Map the names of an object table's counts to their minimum in the channel of `objects`."""
    return {get_count_name(name): count for name, count in Counter(objects).items()}
