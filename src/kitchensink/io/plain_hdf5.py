"""HDF5 files of plain datasets, as h5py and hepfile write them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import h5py
import numpy as np

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.arrays import ArrayTable, StoredArray, decode_text

_COUNTER_CHUNK_ROWS = 1_000_000
_NAME_ATTRIBUTES = ("columns", "column_names", "feature_names", "names")


@dataclass(frozen=True)
class _ObjectColumn:
    """Object `index` of each event, in a flat dataset with `count` objects per event."""

    dataset: h5py.Dataset
    count: int
    index: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.dataset) // self.count, *self.dataset.shape[1:])

    @property
    def dtype(self) -> np.dtype:
        return self.dataset.dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.shape[0])
        return self.dataset[start * self.count : stop * self.count][self.index :: self.count]


def is_pandas_table(path: PathLike, key: str | None) -> bool:
    """Test whether pandas wrote `key`, or else any group of the file."""
    with h5py.File(path, "r") as file:
        if key and key in file:
            return "pandas_type" in file[key].attrs
        return bool(file.visititems(lambda _, node: "pandas_type" in node.attrs or None))


def _list_datasets(group: h5py.Group) -> dict[str, h5py.Dataset]:
    return {name: n for name, n in group.items() if isinstance(n, h5py.Dataset) and n.shape}


def _summarize_counts(counter: h5py.Dataset) -> tuple[int, bool]:
    """Return the sum of the counts, and whether they are all equal."""
    total, is_constant = 0, True
    for start in range(0, len(counter), _COUNTER_CHUNK_ROWS):
        counts = counter[start : start + _COUNTER_CHUNK_ROWS]
        total, is_constant = total + int(counts.sum()), is_constant and (counts == counter[0]).all()
    return total, bool(is_constant)


def find_counter(group: h5py.Group, path: PathLike) -> h5py.Dataset | None:
    """Find the dataset that has the number of objects in each event, if the group is jagged.

    Its name does not suffice: its sum must be the length of another dataset.
    """
    if "counter" in group.attrs:
        return group.file.get(decode_text(np.atleast_1d(group.attrs["counter"]))[0])
    name, datasets = group.name.rpartition("/")[2], _list_datasets(group)
    for counter in map(datasets.get, (f"n{name}", f"n_{name}", "counts")):
        if counter is None or counter.dtype.kind not in "iu" or counter.ndim > 1:
            continue
        total, is_constant = _summarize_counts(counter)
        is_unnamed = not name and total == len(counter)  # no collection to name the columns after
        if is_unnamed or not any(len(n) == total for n in datasets.values() if n != counter):
            continue
        if total == len(counter) and not is_constant:
            raise InputError(
                f"{path}: {counter.name} has {total} entries whose sum is {total} too, so the "
                "datasets beside it can have one value per event or one per object. Rename it, or "
                "name it in the group's attribute `counter`."
            )
        return counter
    return None


def list_jagged_groups(path: PathLike) -> list[str]:
    """List the groups whose number of objects varies from event to event."""
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        groups = {name: file[name] for name in names if isinstance(file[name], h5py.Group)}
        return [name for name, group in groups.items() if _is_jagged(group, path)]


def is_jagged_group(path: PathLike, key: str) -> bool:
    with h5py.File(path, "r") as file:
        node = file.get(key)
        return isinstance(node, h5py.Group) and node.name != "/" and _is_jagged(node, path)


def _is_jagged(group: h5py.Group, path: PathLike) -> bool:
    counter = find_counter(group, path)
    return counter is not None and not _summarize_counts(counter)[1]


def _collect_objects(
    group: h5py.Group, counter: h5py.Dataset, prefix: str
) -> dict[str, StoredArray]:
    """Make a column of each object's fields if the count is constant, or else of the count.

    The datasets that have one value per event are columns too.
    """
    fields = {name: node for name, node in _list_datasets(group).items() if node != counter}
    object_count, is_constant = _summarize_counts(counter)
    if not any(map(len, fields.values())) or not len(counter):
        return {}
    event_columns: dict[str, StoredArray] = {
        f"{prefix}_{name}" if prefix else name: dataset
        for name, dataset in fields.items()
        if len(dataset) == len(counter) != object_count
    }
    if not is_constant:
        return {counter.name.rpartition("/")[2]: counter, **event_columns}
    count = object_count // len(counter)
    return {
        f"{prefix}{index + 1 if count > 1 else ''}_{name}": _ObjectColumn(dataset, count, index)
        for index in range(count)
        for name, dataset in fields.items()
        if len(dataset) == object_count
    } | event_columns


def _collect_arrays(group: h5py.Group, prefix: str, path: PathLike) -> dict[str, StoredArray]:
    if (counter := find_counter(group, path)) is not None:
        return _collect_objects(group, counter, prefix or group.name.rpartition("/")[2])
    arrays: dict[str, StoredArray] = {}
    subtables = {}
    for name, node in group.items():
        full_name = f"{prefix}_{name}" if prefix else name
        if isinstance(node, h5py.Group):
            subtables[name] = _collect_arrays(node, full_name, path)
        elif isinstance(node, h5py.Dataset) and h5py.check_vlen_dtype(node.dtype) in (
            None,
            str,
            bytes,
        ):
            arrays[full_name] = node
    subtables = {name: table for name, table in subtables.items() if table}
    if not arrays and len(subtables) == 1 and not prefix:  # one group is the table itself
        return _collect_arrays(group[next(iter(subtables))], "", path)
    for table in subtables.values():
        arrays |= table
    if len({max(a.shape[:1] for a in table.values()) for table in subtables.values()} - {()}) > 1:
        raise InputError(
            f"{path}: holds the tables {', '.join(group[name].name[1:] for name in subtables)}, "
            "which differ in length. Name one of them as `key`."
        )
    return arrays


def _check_filters(dataset: h5py.Dataset, path: PathLike) -> None:
    properties = dataset.id.get_create_plist()
    for index in range(properties.get_nfilters()):
        code, _, _, name = properties.get_filter(index)
        if not h5py.h5z.filter_avail(code):
            raise InputError(
                f"{path}: {dataset.name} is compressed with {name.decode() or code}, for which "
                "h5py has no filter. Write it with gzip or lzf, or set HDF5_PLUGIN_PATH."
            )


@contextmanager
def open_array_table(path: PathLike, key: str | None) -> Iterator[ArrayTable]:
    with h5py.File(path, "r") as file:
        if key and key not in file:
            raise InputError(f"{path}: has no '{key}'. Name one of {', '.join(file)} as `key`.")
        node = file[key or "/"]
        arrays = _collect_arrays(node, "", path) if isinstance(node, h5py.Group) else {"": node}
        datasets = [array for array in arrays.values() if isinstance(array, h5py.Dataset)]
        for dataset in datasets:
            _check_filters(dataset, path)
        owners = [dataset for dataset in datasets if dataset.ndim == 2]
        names = [
            decode_text(np.atleast_1d(owner.attrs[attribute]))
            for owner in ([*owners, node] if len(owners) == 1 else [])
            for attribute in _NAME_ATTRIBUTES
            if attribute in owner.attrs
        ]
        yield ArrayTable(arrays, path, names[0] if names else None)
