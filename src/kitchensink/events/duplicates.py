"""Detection of duplicate events, which could be in both training and test and bias the result."""

from collections.abc import Callable, Iterator

import numpy as np

from kitchensink.errors import InputError

# Returns float32 [row, column] for a slice of the feature columns and for sorted rows.
type ColumnReader = Callable[[slice, np.ndarray], np.ndarray]
_BLOCK_COLUMNS = 16
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FALSE_POSITIVE_RATE = 1e-4
_OVERDISPERSION_FACTOR = 1.2  # scales the expected count, whose variance exceeds Poisson's
_MIN_GROUPS = 30


def _update_hashes(hashes: np.ndarray, table: np.ndarray) -> np.ndarray:
    for column in table.T:
        hashes = (hashes + (column + np.float32(0)).view(np.uint32)) * _MULTIPLIER  # -0.0 is 0.0
        hashes ^= hashes >> np.uint64(32)
    return hashes


def _iter_column_blocks(column_count: int) -> Iterator[slice]:
    return (slice(i, i + _BLOCK_COLUMNS) for i in range(0, column_count, _BLOCK_COLUMNS))


def _find_repeated_rows(
    mass: np.ndarray, column_count: int, read_columns: ColumnReader
) -> np.ndarray:
    """Find the rows that equal another. Each block of columns is read for the candidates only."""
    rows = np.arange(len(mass))
    hashes = _update_hashes(np.zeros(len(rows), dtype=np.uint64), mass[:, None])
    for block in [None, *_iter_column_blocks(column_count)]:
        if block and len(rows):
            hashes = _update_hashes(hashes, read_columns(block, rows))
        _, group, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
        rows, hashes = rows[sizes[group] > 1], hashes[sizes[group] > 1]
    return rows


def _count_pairs(groups: np.ndarray) -> float:
    """Count the pairs of elements with equal values of `groups`."""
    sizes = np.unique(groups, return_counts=True)[1].astype(np.float64)
    return float((sizes * (sizes - 1) / 2).sum())


def _is_whole_table_repeated(group_sizes: np.ndarray) -> bool:
    return bool(len(group_sizes) >= _MIN_GROUPS and np.gcd.reduce(group_sizes) > 1)


def _are_coincidences(mass_index: np.ndarray, feature_index: np.ndarray) -> bool:
    """Test whether distinct events explain the number of equal rows, as with discrete features.

    Events of equal mass should have equal features no more often than events of adjacent masses.
    The arguments index the sorted distinct masses and the distinct feature rows.
    """
    from scipy.special import pdtrc

    stride = feature_index.max() + 1
    cells, sizes = np.unique(mass_index * stride + feature_index, return_counts=True)
    if _is_whole_table_repeated(sizes):
        return False
    observed, equal_mass_pairs = float((sizes * (sizes - 1.0) / 2).sum()), _count_pairs(mass_index)
    _, lower, upper = np.intersect1d(cells + stride, cells, return_indices=True)
    mass_sizes = np.bincount(mass_index).astype(np.float64)
    neighbour_pairs = float(mass_sizes[:-1] @ mass_sizes[1:])
    neighbour_rate = float(sizes[lower] @ sizes[upper]) / max(neighbour_pairs, 1)
    other_pairs = len(mass_index) * (len(mass_index) - 1) / 2 - equal_mass_pairs
    overall_rate = (_count_pairs(feature_index) - observed) / max(other_pairs, 1)
    expected = _OVERDISPERSION_FACTOR * equal_mass_pairs * max(neighbour_rate, overall_rate)
    return bool(pdtrc(observed - 1, expected) > _FALSE_POSITIVE_RATE)


def check_no_duplicates(
    mass: np.ndarray,
    column_count: int,
    read_columns: ColumnReader,
    format_row: Callable[[int], str],
) -> None:
    """Raise InputError if events are equal, as float32, in the mass and in every feature."""
    mass = mass.astype(np.float32)
    if not column_count and not _is_whole_table_repeated(np.unique_counts(mass).counts):
        return  # equal masses alone are always plausible
    if len(repeated := _find_repeated_rows(mass, column_count, read_columns)) == 0:
        return
    rows, hashes = np.arange(len(mass)), np.zeros(len(mass), dtype=np.uint64)
    for block in _iter_column_blocks(column_count):
        hashes = _update_hashes(hashes, read_columns(block, rows))
    mass_index, feature_index = (
        np.unique(values, return_inverse=True)[1] for values in (mass, hashes)
    )
    if _are_coincidences(mass_index, feature_index):
        return
    first = repeated[0]
    second = np.flatnonzero((mass == mass[first]) & (hashes == hashes[first]))[1]
    distinct_count = len(np.unique(mass_index * len(mass) + feature_index))
    raise InputError(
        f"{len(mass) - distinct_count} events are given twice: for one, {format_row(first)} "
        f"equals {format_row(second)}. Remove the copies; simulation jobs that share a seed "
        "generate identical events."
    )
