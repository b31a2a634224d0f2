"""A Parquet file with lists of objects, behind the interface of ROOT's trees."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import awkward as ak
import numpy as np
import pyarrow.parquet as pq

from kitchensink._utils.atomic import PathLike
from kitchensink.io.parquet_files import (
    list_group_starts,
    list_leaves,
    open_parquet_file,
    read_leaf,
)
from kitchensink.io.root_trees import Arrays, Tree


class _ParquetTree(Tree):
    def __init__(self, path: PathLike, file: pq.ParquetFile) -> None:
        self.path, self.name, self.entry_count = path, "", file.metadata.num_rows
        self._file, self._leaves = file, list_leaves(file.schema_arrow)
        self._group_starts = list_group_starts(file)

    def __contains__(self, name: str) -> bool:
        return name in self._leaves

    def list_columns(self, jagged: bool) -> list[str]:
        return [name for name, leaf in self._leaves.items() if leaf.is_jagged == jagged]

    def get_counter(self, name: str) -> Hashable:
        column, steps = self._leaves[name]
        return column, steps[: steps.index(None)]

    def _list_boundaries(self, names: Sequence[str]) -> Iterable[int]:
        return self._group_starts.tolist()

    def read_arrays(self, names: Sequence[str], start: int, stop: int) -> Arrays:
        first_group = int(np.searchsorted(self._group_starts[1:], start, side="right"))
        groups = range(first_group, int(np.searchsorted(self._group_starts, stop)))
        columns = list(dict.fromkeys(self._leaves[name].column for name in names))
        table = self._file.read_row_groups(groups, columns, use_threads=False)
        table = table.slice(start - self._group_starts[first_group], stop - start)
        (batch,) = table.combine_chunks().to_batches()
        arrays: Arrays = {}
        for name in names:
            array, counts = read_leaf(batch, self._leaves[name])
            values = array.to_numpy(zero_copy_only=False)
            if counts is None:
                arrays[name] = values
            else:
                arrays[name] = ak.unflatten(
                    values.astype(str) if values.dtype == object else values, counts
                )
        return arrays


@contextmanager
def open_parquet_tree(path: PathLike) -> Iterator[Tree]:
    with open_parquet_file(path) as file:
        yield _ParquetTree(path, file)
