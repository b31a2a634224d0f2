"""Checks for two defects of a CSV file's last row that still parse: truncation, and totals."""

import re
from collections import deque
from collections.abc import Iterator

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError
from kitchensink.io.compression import is_compressed
from kitchensink.io.numeric import to_numbers
from kitchensink.io.text_dialect import WHITESPACE, TextDialect
from kitchensink.io.text_files import iter_blocks

_TAIL_CHARACTERS = 1 << 20
_MIN_COMPARED_ROWS = 20
_RARE_FRACTION = 0.01
_NON_NUMERIC = 99  # more decimals than any number has, so text never counts as truncated
_MIN_ROWS = {"sum": 4, "mean": 10}  # fewer rows could match by chance


def _count_decimals(last_field: str) -> int:
    last_field = last_field.strip().replace(",", ".")
    return (
        len(last_field.partition(".")[2])
        if re.fullmatch(r"[\d.eE+-]*", last_field)
        else _NON_NUMERIC
    )


def check_not_truncated(path: PathLike, dialect: TextDialect) -> None:
    """Raise InputError if the last line has no line break and is shorter than the other lines."""
    if is_compressed(path):  # a codec detects truncation itself
        return
    tail = "".join(deque(iter_blocks(path, dialect.skipped_line_count), maxlen=2))
    if tail.endswith("\n"):
        return
    lines = tail[-_TAIL_CHARACTERS:].split("\n")[len(tail) > _TAIL_CHARACTERS :]
    if len(lines) < 2 or not (last_line := lines[-1].strip()) or last_line.startswith("#"):
        return
    delimiter = None if dialect.delimiter == WHITESPACE else dialect.delimiter
    *rows, last_row = (line.split(delimiter) for line in lines if line.strip())
    rows = [row for row in rows if not row[0].startswith("#")] or [last_row]
    short_fraction = np.mean(
        [_count_decimals(row[-1]) <= _count_decimals(last_row[-1]) for row in rows]
    )
    has_few_decimals = len(rows) >= _MIN_COMPARED_ROWS and short_fraction < _RARE_FRACTION
    if len(last_row) < min(map(len, rows)) or has_few_decimals:
        raise InputError(
            f"{path}: looks truncated, since its last row is shorter than the others and has no "
            f"line break (it ends with '{last_line[-40:]}'). Copy "
            "the file again, or end it with a line break if it is complete."
        )


def reject_summary_row(frames: Iterator[pd.DataFrame], path: PathLike) -> Iterator[pd.DataFrame]:
    """Yield `frames`, then raise InputError if the last row is the sum or mean of the others."""
    sums, minima, maxima, row_count = [], [], [], 0
    last_row: np.ndarray | None = None
    for frame in frames:
        yield frame
        if frame.empty:
            continue
        values = to_numbers(frame)
        with np.errstate(invalid="ignore", over="ignore"):
            column_sums = values.sum(axis=0)
        if not np.isfinite(column_sums).all():
            values = np.where(np.isfinite(values), values, np.nan)
            column_sums = np.nansum(values, axis=0)
        sums.append(column_sums)
        minima.append(np.fmin.reduce(values))
        maxima.append(np.fmax.reduce(values))
        last_row, row_count = values[-1].copy(), row_count + len(values)
    if last_row is None:
        return
    value_range, total = (
        np.fmax.reduce(maxima) - np.fmin.reduce(minima),
        np.sum(sums, axis=0) - last_row,
    )
    is_compared = np.isfinite(last_row) & (value_range > 0)
    for name, expected in (("sum", total), ("mean", total / max(row_count - 1, 1))):
        matches = (np.abs(last_row - expected) <= 1e-3 * value_range)[is_compared]
        is_summary = matches.sum() >= (1 if name == "sum" else 2) and matches.mean() > 0.6
        if is_summary and row_count >= _MIN_ROWS[name]:
            raise InputError(
                f"{path}: its last row (entry {row_count - 1}, counted from 0) is the {name} of "
                "the rows before it, not an event. Remove that row of totals."
            )
