"""Format-independent operations on the chunks of a table."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

type Frames = Iterator[pd.DataFrame]
LHCO_PARTICLE_COLUMN_COUNT = 2100


def slice_frames(frames: Frames, offset: int, start: int, stop: int) -> Frames:
    """Yield the rows in [`start`, `stop`) of consecutive frames that begin at row `offset`."""
    for frame in frames:
        if offset + len(frame) > start:
            yield frame.iloc[max(start - offset, 0) : stop - offset]
        offset += len(frame)
        if offset >= stop:
            return


def split_frame(frame: pd.DataFrame, size: int) -> Frames:
    """Yield consecutive slices of at most `size` rows."""
    for offset in range(0, len(frame), size):
        yield frame.iloc[offset : offset + size]


def create_column_names(column_count: int) -> list[str]:
    """Name the columns of a table that has no header. Bare indices denote particle triplets.

    >>> create_column_names(2), create_column_names(2101)[-1]
    (['column_0', 'column_1'], '2100')
    """
    prefix = "" if column_count >= LHCO_PARTICLE_COLUMN_COUNT else "column_"
    return [f"{prefix}{index}" for index in range(column_count)]


def normalise_column_names(names: Iterable[object]) -> list[str]:
    """Strip whitespace, and name blank columns "Unnamed: <index>" as pandas does."""
    return [str(name).strip() or f"Unnamed: {index}" for index, name in enumerate(names)]


def check_distinct_columns(frame: pd.DataFrame, path: PathLike) -> None:
    """Raise InputError if two columns have the same name."""
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise InputError(f"{path}: has two columns named {repeated[0]}. Rename or remove one.")
