"""An HDF5 group whose number of objects varies, behind the interface of ROOT's trees."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import awkward as ak
import h5py
import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.arrays import ArrayTable
from kitchensink.io.plain_hdf5 import find_counter, open_array_table
from kitchensink.io.root_trees import Arrays, Tree

_BOUNDARY_STEP = 10_000  # a dataset can be read from any entry


class _Hdf5Tree(Tree):
    def __init__(self, path: PathLike, group: h5py.Group, events: ArrayTable) -> None:
        counter = find_counter(group, path)
        assert counter is not None
        self.path, self.entry_count = path, len(counter)
        self.name = group.name.rpartition("/")[2]
        self._offsets = np.cumulative_sum(counter[:], dtype=np.int64, include_initial=True)
        self._fields = {
            f"{self.name}_{name}": node
            for name, node in group.items()
            if isinstance(node, h5py.Dataset)
            and node.shape[:1] == (self._offsets[-1],)
            and node.dtype.kind in "biuf"
            and node != counter
        }
        self._events = events
        self._event_names = next(events.iter_frames(0, 1, 1)).columns.tolist()

    def __contains__(self, name: str) -> bool:
        return name in self._fields or name in self._event_names

    def list_columns(self, jagged: bool) -> list[str]:
        return list(self._fields) if jagged else self._event_names

    def get_counter(self, name: str) -> Hashable:
        return self.name

    def _list_boundaries(self, names: Sequence[str]) -> Iterable[int]:
        return range(0, self.entry_count, _BOUNDARY_STEP)

    def read_arrays(self, names: Sequence[str], start: int, stop: int) -> Arrays:
        offsets, arrays = self._offsets[start : stop + 1], {}
        for name in self._fields.keys() & names:
            values = self._fields[name][offsets[0] : offsets[-1]]
            arrays[name] = ak.unflatten(
                values.astype(values.dtype.newbyteorder("=")), np.diff(offsets)
            )
        if event_names := [name for name in names if name not in arrays]:
            frame = pd.concat(self._events.iter_frames(start, stop, stop - start))
            arrays |= {name: frame[name].to_numpy() for name in event_names}
        return arrays


@contextmanager
def open_hdf5_tree(path: PathLike, key: str) -> Iterator[Tree]:
    """Open the group `key`, with the per-event columns of the group that contains it."""
    with h5py.File(path, "r") as file, open_array_table(path, file[key].parent.name) as events:
        tree = _Hdf5Tree(path, file[key], events)
        if events.row_count != tree.entry_count:
            raise InputError(
                f"{path}: {key} has {tree.entry_count} events, and the datasets beside it have "
                f"{events.row_count}. Store one entry per event in each."
            )
        yield tree
