"""The columns of a Parquet file, with its records and its lists of fixed size split up."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.tables import Frames, slice_frames


class Leaf(NamedTuple):
    """A number or a string in the stored column `column`."""

    column: str
    # A record's field, an index in a list of fixed size, or None for the items of any other list.
    steps: tuple[str | int | None, ...] = ()

    @property
    def is_jagged(self) -> bool:
        return None in self.steps


def _iter_leaves(leaf: Leaf, data_type: pa.DataType) -> Iterator[Leaf]:
    data_type = getattr(data_type, "storage_type", data_type)  # awkward writes extension types
    children: list[tuple[str | int | None, pa.DataType]] = []
    if pa.types.is_struct(data_type):
        children = [(field.name, field.type) for field in data_type]
    elif pa.types.is_fixed_size_list(data_type):
        children = [(index, data_type.value_type) for index in range(data_type.list_size)]
    elif pa.types.is_list(data_type) or pa.types.is_large_list(data_type):
        children = [] if leaf.is_jagged else [(None, data_type.value_type)]
    elif not pa.types.is_nested(data_type):
        yield leaf
    for step, child_type in children:
        yield from _iter_leaves(Leaf(leaf.column, (*leaf.steps, step)), child_type)


def list_leaves(schema: pa.Schema) -> dict[str, Leaf]:
    """Name the leaves as "jet_pt". Lists of lists, and maps, are omitted."""
    leaves = {}
    for field in schema:
        for leaf in _iter_leaves(Leaf(field.name), field.type):
            parts = [str(part) for part in (leaf.column, *leaf.steps) if part not in (None, "")]
            is_taken = bool(leaf.steps) and "_".join(parts) in schema.names
            leaves[("." if is_taken and len(parts) > 1 else "_").join(parts)] = leaf
    return leaves


def read_leaf(batch: pa.RecordBatch, leaf: Leaf) -> tuple[pa.Array, np.ndarray | None]:
    """Return the values of a leaf and, if it is jagged, their number in each row."""
    array, counts = batch.column(leaf.column), None
    for step in leaf.steps:
        import pyarrow.compute as pc

        array = getattr(array, "storage", array)
        if step is None:
            array, counts = array.flatten(), array.value_lengths().fill_null(0).to_numpy()
        elif isinstance(step, int):
            array = pc.list_element(array, step)
        else:
            array = pc.struct_field(array, [step])
    return getattr(array, "storage", array), counts


@contextmanager
def open_parquet_file(path: PathLike) -> Iterator[pq.ParquetFile]:
    # A Python file object would cost a copy of each page.
    with pa.OSFile(os.fsencode(Path(path).absolute())) as stream:
        yield pq.ParquetFile(stream, pre_buffer=False)  # True would load all row groups


def list_group_starts(file: pq.ParquetFile) -> np.ndarray:
    """List the first row of each row group, and then the row count."""
    sizes = [file.metadata.row_group(index).num_rows for index in range(file.num_row_groups)]
    return np.cumulative_sum(np.array(sizes, dtype=np.int64), include_initial=True)


def _flatten_batch(batch: pa.RecordBatch, leaves: Mapping[str, Leaf]) -> pa.RecordBatch:
    columns = {name: read_leaf(batch, leaf)[0] for name, leaf in leaves.items()}
    return pa.record_batch(columns, metadata=batch.schema.metadata)  # which names pandas' index


def iter_parquet_frames(path: PathLike, start: int, stop: int, size: int) -> Frames:
    with open_parquet_file(path) as file:
        schema, group_starts = file.schema_arrow, list_group_starts(file)
        first_group = int(np.searchsorted(group_starts[1:], start, side="right"))
        groups = range(first_group, file.num_row_groups)
        if any(pa.types.is_nested(getattr(t, "storage_type", t)) for t in schema.types):
            leaves = {
                name: leaf for name, leaf in list_leaves(schema).items() if not leaf.is_jagged
            }
            if not leaves:
                raise InputError(
                    f"{path}: has no column with one value per event. To read the two leading "
                    "objects of a collection, name it as `key`, as in Muon."
                )
            columns = list(dict.fromkeys(leaf.column for leaf in leaves.values()))
            nested_batches = file.iter_batches(size, groups, columns, use_threads=False)
            batches = (_flatten_batch(batch, leaves) for batch in nested_batches)
        else:
            batches = file.iter_batches(size, groups, use_threads=False)
        frames = (batch.to_pandas(use_threads=False) for batch in batches)
        yield from slice_frames(frames, int(group_starts[first_group]), start, stop)
