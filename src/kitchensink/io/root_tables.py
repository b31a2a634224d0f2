"""Tables from a tree: its per-event columns, or the leading pair of one collection."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import awkward as ak
import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.events.particles import find_leading_pairs
from kitchensink.events.vector_members import to_component_name
from kitchensink.io.arrays import Columns, expand_columns
from kitchensink.io.root_trees import XAOD_WEIGHTS, Arrays, Tree, count_values, flatten_values
from kitchensink.io.tables import Frames

_COUNTING_CHUNK_EVENTS = 200_000
EVENT_COLUMNS = ("run", "luminosityBlock", "event", "genWeight")  # of NanoAOD
# Per-event values that Delphes and ATLAS's xAOD store as the first item of a list.
_LISTED_EVENT_COLUMNS = (
    *("Event_Number", "Event_Weight", "MissingET_MET", "MissingET_Phi", "ScalarHT_HT"),
    XAOD_WEIGHTS,
)
_DIJET_COLUMN = re.compile(r"mjj|mj1|delta_mj|.*_j[12]")
_TRANSVERSE_COMPONENTS = (("pt",), ("px", "py"), ("et",))  # in order of preference


def list_event_columns(tree: Tree) -> list[str]:
    """List the columns that describe the event and not one of its objects."""
    listed = [name for name in tree.list_columns(jagged=True) if name in _LISTED_EVENT_COLUMNS]
    return [*tree.list_columns(jagged=False), *listed]


def _expand_event_columns(
    arrays: Arrays, names: Iterable[str], rows: np.ndarray | slice
) -> Columns:
    columns: Columns = {}
    for name in names:
        values = arrays[name]
        if not isinstance(values, np.ndarray):
            values = ak.to_numpy(ak.fill_none(ak.firsts(values), np.nan))
        columns |= expand_columns(name, values[rows])
    return columns


def iter_event_frames(tree: Tree, names: Sequence[str], start: int, stop: int, size: int) -> Frames:
    for _, arrays in tree.iter_arrays(names, start, stop, size):
        yield pd.DataFrame(_expand_event_columns(arrays, names, slice(None)), copy=False)


def iter_scalar_frames(tree: Tree, path: PathLike, start: int, stop: int, size: int) -> Frames:
    if not (names := list_event_columns(tree)):
        raise InputError(
            f"{path}: the tree {tree.name} has no column with one value per event. To read the "
            f"two leading objects of a collection, name it in `key`, as in {tree.name}/Muon."
        )
    yield from iter_event_frames(tree, names, start, stop, size)


def find_only_collection(tree: Tree) -> str | None:
    """Find the collection of a tree that has nothing else but counters and event numbers."""
    scalars = [name for name in tree.list_columns(jagged=False) if name not in EVENT_COLUMNS]
    prefixes = {
        name.rpartition("_")[0] and name.partition("_")[0]
        for name in tree.list_columns(jagged=True)
    }
    if len(prefixes) != 1 or not (prefix := prefixes.pop()):
        return None
    return prefix if all(name.startswith(f"n{prefix}") for name in scalars) else None


def list_collections(tree: Tree) -> list[str]:
    """List the collections whose objects have a transverse momentum."""
    names = (to_component_name(name).rpartition("_") for name in tree.list_columns(jagged=True))
    return list(dict.fromkeys(prefix for prefix, _, end in names if end.lower() in ("pt", "px")))


def _find_transverse_fields(fields: Sequence[str]) -> list[str]:
    """Find the one or two fields that give the transverse momentum, if there are any."""
    by_component = {to_component_name(field).lower(): field for field in fields}
    for components in _TRANSVERSE_COMPONENTS:
        if all(component in by_component for component in components):
            return [by_component[component] for component in components]
    return []


def list_fields(tree: Tree, collection: str, path: PathLike) -> list[str]:
    """List the jagged columns with the prefix `collection`, the transverse momentum first."""
    prefix = f"{collection}_"
    names = tree.list_columns(jagged=True)
    if not (fields := [name.removeprefix(prefix) for name in names if name.startswith(prefix)]):
        collections = ", ".join(dict.fromkeys(name.partition("_")[0] for name in names)) or "none"
        raise InputError(
            f"{path}: has no collection {collection}; it has {collections}. Correct `key`."
        )
    return list(dict.fromkeys([*_find_transverse_fields(fields), *fields]))


def list_aligned_fields(tree: Tree, collection: str, path: PathLike) -> list[str]:
    """List the fields that have one value for each object, in every event of the tree.

    Others only share the prefix, as a list of all subjets does, or were never filled.
    """
    first, *others = names = [f"{collection}_{f}" for f in list_fields(tree, collection, path)]
    unproven = [name for name in others if tree.get_counter(name) != tree.get_counter(first)]
    for start in range(0, tree.entry_count if unproven else 0, _COUNTING_CHUNK_EVENTS):
        stop = min(start + _COUNTING_CHUNK_EVENTS, tree.entry_count)
        counts = count_values(tree.read_arrays([first], start, stop)[first])
        for name in [name for name in unproven if name in names]:
            if not np.array_equal(
                count_values(tree.read_arrays([name], start, stop)[name]), counts
            ):
                names.remove(name)
    return [name.removeprefix(f"{collection}_") for name in names]


def iter_pair_entries(tree: Tree, column: str) -> Iterator[np.ndarray]:
    for entry, arrays in tree.iter_arrays([column], 0, tree.entry_count, _COUNTING_CHUNK_EVENTS):
        yield entry[count_values(arrays[column]) >= 2]


def count_pairs(tree: Tree, column: str) -> int:
    """Count the events in which the jagged `column` has at least two values."""
    return sum(map(len, iter_pair_entries(tree, column)))


def _find_entry(tree: Tree, column: str, row: int) -> int:
    """Find the entry of pair number `row`."""
    for entry in iter_pair_entries(tree, column) if row else [np.zeros(1)]:
        if row < len(entry):
            return int(entry[row])
        row -= len(entry)
    return tree.entry_count


def count_objects(arrays: Mapping[str, ak.Array], entry: np.ndarray, path: PathLike) -> np.ndarray:
    """Count each event's objects, and raise InputError unless all `arrays` agree."""
    first, *others = arrays
    counts = count_values(arrays[first])
    for name in others:
        if (is_different := count_values(arrays[name]) != counts).any():
            raise InputError(
                f"{path}: {name} and {first} differ in length in entry "
                f"{entry[is_different.argmax()]} (counted from 0). Store one value for each "
                "object, or remove the column."
            )
    return counts


def _list_default_event_columns(tree: Tree) -> list[str]:
    """List EVENT_COLUMNS for CMS's NanoAOD, which has a thousand others.

    Of any other tree, list all per-event columns but those that are computed from the pair.
    """
    if "luminosityBlock" in tree:
        return [name for name in EVENT_COLUMNS if name in tree]
    return [name for name in list_event_columns(tree) if not _DIJET_COLUMN.fullmatch(name)]


def iter_pairs(
    tree: Tree,
    collection: str,
    fields: Sequence[str],
    start: int,
    stop: int,
    size: int,
    event_names: Sequence[str] | None = None,
) -> Iterator[tuple[dict[str, np.ndarray], Columns]]:
    """Yield the `fields` of the two leading objects as (event, 2), and the columns `event_names`.

    `start` and `stop` count only the events with at least two objects. The objects are ordered by
    pT if `fields` give it, and otherwise as stored.
    """
    names = {field: f"{collection}_{field}" for field in fields}
    event_names = _list_default_event_columns(tree) if event_names is None else event_names
    transverse_fields, remaining_count = _find_transverse_fields(fields), stop - start
    for entry, arrays in tree.iter_arrays(
        [*names.values(), *event_names],
        _find_entry(tree, names[fields[0]], start),
        tree.entry_count,
        size,
    ):
        counts = count_objects({name: arrays[name] for name in names.values()}, entry, tree.path)
        values = {field: flatten_values(arrays[name]) for field, name in names.items()}
        components = [values[field].astype(float) for field in transverse_fields]
        pt = functools.reduce(np.hypot, components) if components else np.zeros(counts.sum())
        rows, pair = find_leading_pairs(pt, counts)
        rows, pair = rows[:remaining_count], pair[:remaining_count]
        if len(rows):
            yield (
                {field: field_values[pair] for field, field_values in values.items()},
                _expand_event_columns(arrays, event_names, rows),
            )
        if (remaining_count := remaining_count - len(rows)) <= 0:
            return


def iter_pair_frames(
    tree: Tree, collection: str, path: PathLike, start: int, stop: int, size: int
) -> Frames:
    fields, event_names = list_aligned_fields(tree, collection, path), list_event_columns(tree)
    for objects, event_columns in iter_pairs(
        tree, collection, fields, start, stop, size, event_names
    ):
        columns: Columns = {}
        for index in range(2):
            for field, values in objects.items():
                columns |= expand_columns(f"{collection}{index + 1}_{field}", values[:, index])
        others = {name: values for name, values in event_columns.items() if name not in columns}
        yield pd.DataFrame(columns | others)
