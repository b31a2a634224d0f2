"""Named arrays on disk, as in HDF5 and NumPy files, read as one table."""

import functools
import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.tables import Frames, create_column_names

type Columns = dict[str, np.ndarray | list[str]]
logger = logging.getLogger("kitchensink")


class StoredArray(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, rows: slice) -> np.ndarray: ...


def _is_text(dtype: np.dtype) -> bool:
    return dtype.kind in "SUOT"


def decode_text(values: np.ndarray) -> list[str]:
    return [v.decode("utf-8", "replace") if isinstance(v, bytes) else str(v) for v in values]


def expand_columns(name: str, values: np.ndarray) -> Columns:
    """Split records and rows of fixed length into one-dimensional, native-endian columns."""
    prefix = f"{name}_" if name else ""
    if values.ndim > 1:
        columns = values.reshape(len(values), math.prod(values.shape[1:])).T
        parts = {str(index): column for index, column in enumerate(columns)}
    elif values.dtype.names:
        parts = {field: values[field] for field in values.dtype.names}
    elif _is_text(values.dtype):
        return {name: decode_text(values)}
    else:
        return {name: values.astype(values.dtype.newbyteorder("="), copy=False)}
    return {
        column_name: column
        for suffix, part in parts.items()
        for column_name, column in expand_columns(f"{prefix}{suffix}", part).items()
    }


@functools.lru_cache(maxsize=16)
def _build_column_index(names: tuple[str, ...]) -> pd.Index:
    """Build an index once for all chunks, since an index of strings is slow to build."""
    return pd.Index(list(names))


def _to_frame(
    name: str, values: np.ndarray, is_alone: bool, column_names: Sequence[str] | None
) -> pd.DataFrame:
    if values.ndim == 1 or values.dtype.names:
        is_record = values.ndim == 1 and values.dtype.names
        return pd.DataFrame(
            expand_columns("" if is_alone and is_record else name, values), copy=False
        )
    width = math.prod(values.shape[1:])
    if column_names is not None and len(column_names) == width:
        names = list(column_names)
    elif is_alone and values.shape[2:] == (3,):  # padded (pT, eta, phi) triplets
        names = [str(index) for index in range(width)]
    else:
        names = (
            [f"{name}_{index}" for index in range(width)] if name else create_column_names(width)
        )
    values = values.reshape(len(values), width).astype(values.dtype.newbyteorder("="), copy=False)
    return pd.DataFrame(values, columns=_build_column_index(tuple(names)).view(), copy=False)


def _format_shapes(arrays: Mapping[str, StoredArray]) -> str:
    return ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:20])


@functools.cache
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


class ArrayTable:
    """The arrays that have one entry per event. Scalars are omitted.

    A minority of arrays with at most half of the entries is omitted too, with a warning. A longer
    one is an incomplete column, and raises InputError.

    A list of strings as long as the rows of the only two-dimensional array names its columns.
    """

    def __init__(
        self,
        arrays: Mapping[str, StoredArray],
        path: PathLike,
        column_names: Sequence[str] | None = None,
    ) -> None:
        arrays = {
            name: array
            for name, array in arrays.items()
            if array.shape
            and array.shape[0]
            and not (len(array.shape) > 1 and _is_text(array.dtype))
        }
        lengths = Counter(array.shape[0] for array in arrays.values() if not _is_text(array.dtype))
        if not lengths:
            raise InputError(f"{path}: has no rows, since it has no array of numbers.")
        self.row_count = max(lengths)
        omitted = {
            name: array
            for name, array in arrays.items()
            if array.shape[0] < self.row_count and not _is_text(array.dtype)
        }
        has_incomplete_column = any(2 * a.shape[0] > self.row_count for a in omitted.values())
        if has_incomplete_column or 2 * len(omitted) >= lengths.total():
            raise InputError(
                f"{path}: its arrays differ in length: {_format_shapes({**omitted, **arrays})}. "
                "Name one array or group as `key`, or store one entry per event in each."
            )
        if omitted:
            _warn_once(
                f"{path}: has {self.row_count} events, so these arrays are left out: "
                f"{_format_shapes(omitted)}."
            )
        self._arrays = {name: a for name, a in arrays.items() if a.shape[0] == self.row_count}
        self._wide_names = [
            name for name, a in self._arrays.items() if len(a.shape) > 1 or a.dtype.names
        ]
        if column_names is None and len(self._wide_names) == 1:
            row_shape = self._arrays[self._wide_names[0]].shape[1:]
            for name, array in arrays.items():
                if _is_text(array.dtype) and array.shape == row_shape:
                    column_names = decode_text(array[:])
                    self._arrays.pop(name, None)
        self._column_names = column_names

    def _read_frame(self, rows: slice) -> pd.DataFrame:
        wide_frames = []
        columns: Columns = {}
        for name, array in self._arrays.items():
            if name in self._wide_names:
                prefix = name if len(self._arrays) > 1 else ""
                is_alone = len(self._wide_names) == 1
                wide_frames.append(_to_frame(prefix, array[rows], is_alone, self._column_names))
            else:
                columns |= expand_columns(name or "column_0", array[rows])
        frames = [*wide_frames, pd.DataFrame(columns, copy=False)] if columns else wide_frames
        return pd.concat(frames, axis=1) if len(frames) > 1 else frames[0]

    def iter_frames(self, start: int, stop: int, size: int) -> Frames:
        stop = min(stop, self.row_count)
        for chunk_start in range(start, stop, size):
            yield self._read_frame(slice(chunk_start, min(chunk_start + size, stop)))
