"""Cache shards: Parquet files with one row per event, and a JSON record in their metadata."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from kitchensink._utils.atomic import PathLike, write_atomically
from kitchensink.io.stored import FORMAT_VERSION, check_version

_METADATA_KEY = b"kitchensink"
CATEGORY_COLUMN = " category"  # no input has this name, since names are stripped


def get_shard_range(event_count: int, index: int, count: int) -> tuple[int, int]:
    """Return the half-open range of entries of shard `index` of `count`.

    >>> [get_shard_range(10, index, 3) for index in range(3)]
    [(0, 3), (3, 6), (6, 10)]
    """
    return event_count * index // count, event_count * (index + 1) // count


def write_shard(
    path: PathLike, columns: Mapping[str, ArrayLike], record: Mapping[str, object]
) -> None:
    """Store the columns, after a `file` column that repeats `record["file"]`."""
    table = pa.table(dict(columns))
    file_column = pa.DictionaryArray.from_arrays(
        np.zeros(len(table), dtype=np.int8), [record["file"]]
    )
    text = json.dumps({**record, "format_version": FORMAT_VERSION})
    table = table.add_column(0, "file", file_column).replace_schema_metadata({_METADATA_KEY: text})
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        # These floats compress poorly, and compression takes longer than computing some of them.
        pq.write_table(
            table, file, compression="none", use_dictionary=["file"], write_statistics=False
        )


def _open_shard(path: PathLike) -> pq.ParquetFile:
    return pq.ParquetFile(pa.OSFile(str(path)))


def _parse_record(file: pq.ParquetFile, path: PathLike) -> dict[str, Any]:
    record = json.loads(file.schema_arrow.metadata[_METADATA_KEY])
    check_version(path, record["format_version"])
    return record


def read_shard_record(path: PathLike) -> dict[str, Any]:
    """Read the shard's record, with its `columns` and its number of `rows` added."""
    file = _open_shard(path)
    record = _parse_record(file, path)
    return {**record, "columns": file.schema_arrow.names, "rows": file.metadata.num_rows}


def read_shard(path: PathLike, names: Sequence[str] | None = None) -> pa.Table:
    return _open_shard(path).read(names, use_threads=False)


class StoredShard(NamedTuple):
    """The arguments of `write_shard`."""

    columns: dict[str, pa.ChunkedArray]
    record: dict[str, Any]


def read_stored_shard(path: PathLike) -> StoredShard:
    """Read a whole shard through one file descriptor, so that it may be replaced meanwhile."""
    file = _open_shard(path)
    record, table = _parse_record(file, path), file.read(use_threads=False).drop_columns("file")
    return StoredShard(dict(zip(table.column_names, table.columns, strict=True)), record)


def read_shard_columns(path: PathLike, names: Sequence[str]) -> dict[str, np.ndarray]:
    table = read_shard(path, names)
    return {name: table[name].to_numpy() for name in names}
