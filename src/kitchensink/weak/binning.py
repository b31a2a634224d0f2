"""Quantile binning to uint8 codes [feature, row]. A code is the number of edges below a value."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import kernel
from kitchensink._numba.simd import load, pack_bits, popcount, prefetch
from kitchensink._utils.seeds import create_rng
from kitchensink._utils.threads import map_threads
from kitchensink.events.table import EventTable
from kitchensink.stats.unweighting import drop_uniform_weights

N_BINS = 255
MAX_EDGE_ROWS = 100_000
WINDOW_EDGE_ROWS = 20_000  # enough for codes that a decorrelation requantises
_TILE_ROWS = 208  # not a power of two, which would map all features to the same cache set
_GROUP_WIDTH = 16  # features per pass, so that each cache line of a row-major table is read once


@kernel
def _gather_columns(
    table: NDArray[np.floating],
    rows: NDArray[np.intp],
    first_feature: int,
    out: NDArray[np.floating],
) -> None:
    for i in range(len(rows)):
        row = np.uint64(rows[i])  # an unsigned index needs no test for a negative value
        for feature in range(len(out)):
            out[feature, i] = table[row, np.uint64(first_feature + feature)]


def _find_quantile_indices(sorted_weights: NDArray[np.floating]) -> NDArray[np.intp]:
    """Find the first row at which the cumulative weight reaches each quantile."""
    cumulative = np.maximum.accumulate(np.cumsum(sorted_weights))
    targets = np.arange(1, N_BINS) * cumulative[-1] / N_BINS
    return np.searchsorted(cumulative, targets).clip(max=len(cumulative) - 2)


def _compute_edges(
    sorted_values: NDArray[np.floating], sorted_weights: NDArray[np.floating] | None
) -> NDArray[np.float64]:
    """Compute midpoints between distinct values, or at quantiles if there are over N_BINS."""
    lower_indices = np.flatnonzero(sorted_values[1:] != sorted_values[:-1])
    if len(lower_indices) >= N_BINS and sorted_weights is not None:
        lower_indices = _find_quantile_indices(sorted_weights)
    elif len(lower_indices) >= N_BINS:
        lower_indices = np.arange(1, N_BINS) * len(sorted_values) // N_BINS - 1
    return np.unique(
        sorted_values[lower_indices] / 2 + sorted_values[lower_indices + 1].astype(np.float64) / 2
    )


def sample_edge_rows(
    n_rows: int, rng: np.random.Generator, max_rows: int = MAX_EDGE_ROWS
) -> NDArray[np.intp]:
    """Draw the sorted indices of at most `max_rows` rows, for `find_edges`."""
    return np.sort(rng.choice(n_rows, min(n_rows, max_rows), replace=False))


def find_edges(
    table: NDArray[np.floating],
    rows: NDArray[np.intp],
    n_threads: int = 1,
    weights: NDArray[np.floating] | None = None,
) -> NDArray[np.float64]:
    """Find the quantile bin edges [feature, 256] of `table[rows]`, padded with infinity.

    `weights` has one value for each row of `table`.
    """
    row_weights = None if weights is None else weights[rows]
    edges = np.full((table.shape[1], N_BINS + 1), np.inf)

    def fill_group(first_feature: int) -> None:
        group = np.empty(
            (len(edges[first_feature : first_feature + _GROUP_WIDTH]), len(rows)), dtype=table.dtype
        )
        _gather_columns(table, rows, first_feature, group)
        for feature, values in enumerate(group, start=first_feature):
            sorted_weights = None if row_weights is None else row_weights[values.argsort()]
            values.sort()
            feature_edges = _compute_edges(values, sorted_weights)
            edges[feature, : len(feature_edges)] = feature_edges

    map_threads(fill_group, range(0, len(edges), _GROUP_WIDTH), n_threads)
    return edges


@kernel
def _encode_rows(
    table: NDArray[np.floating],
    edges: NDArray[np.floating],
    rows: NDArray[np.intp],
    first_index: int,
    out: NDArray[np.uint8],
) -> None:
    """Write the codes of `rows` to `out[:, first_index:]`.

    Two vector comparisons search the edges: for a block of 16, then for the index in it. They are
    in separate loops, so that the CPU overlaps the searches of many rows. Meanwhile it prefetches
    the next group of features, if `table` is row-major.
    """
    buffer = np.empty((_GROUP_WIDTH, _TILE_ROWS), dtype=edges.dtype)
    coarse_edges, row_stride = edges[:, 15::16].copy(), table.strides[0] // table.itemsize
    for tile in range(0, len(rows), _TILE_ROWS):
        tile_rows = rows[tile : tile + _TILE_ROWS]
        for first_feature in range(0, len(edges), _GROUP_WIDTH):
            group = buffer[: min(_GROUP_WIDTH, len(edges) - first_feature)]
            _gather_columns(table, tile_rows, first_feature, group)
            for feature in range(len(group)):
                for row in tile_rows[feature::_GROUP_WIDTH]:
                    prefetch(table, row * row_stride + first_feature + 2 * _GROUP_WIDTH - 1)
                column, fine_edges = group[feature], edges[first_feature + feature]
                target = out[first_feature + feature, first_index + tile :]
                coarse = load(coarse_edges, (first_feature + feature) * 16, 16)
                for i in range(len(tile_rows)):
                    target[i] = 16 * popcount(pack_bits(coarse < column[i]))
                for i in range(len(tile_rows)):
                    target[i] += popcount(pack_bits(load(fine_edges, target[i], 16) < column[i]))


def _round_down_to_float32(edges: NDArray[np.float64]) -> NDArray[np.float32]:
    """Round towards minus infinity, which keeps `edge < value` for every float32 value."""
    with np.errstate(over="ignore"):
        rounded = edges.astype(np.float32)
        return np.where(rounded > edges, np.nextafter(rounded, np.float32(-np.inf)), rounded)


def encode_features(
    table: NDArray[np.floating],
    edges: NDArray[np.float64],
    n_threads: int = 1,
    rows: NDArray[np.intp] | None = None,
) -> NDArray[np.uint8]:
    """Compute the codes [feature, row] of `table[rows, feature]`, by default for all rows."""
    indices = np.arange(len(table)) if rows is None else rows
    table_edges = _round_down_to_float32(edges) if table.dtype == np.float32 else edges
    codes = np.empty((table.shape[1], len(indices)), dtype=np.uint8)
    bounds = np.linspace(0, len(indices), n_threads + 1).astype(int)

    def encode_chunk(chunk: int) -> None:
        start, stop = bounds[chunk : chunk + 2]
        _encode_rows(table, table_edges, indices[start:stop], start, codes)

    map_threads(encode_chunk, range(n_threads), n_threads)
    return codes


def estimate_edges(
    events: EventTable,
    names: Sequence[str],
    seed: int,
    n_threads: int = 1,
    max_rows: int = MAX_EDGE_ROWS,
) -> NDArray[np.float64]:
    """Apply `find_edges` to the features `names` of a random subset of `events`."""
    subset = events.take(sample_edge_rows(len(events), create_rng(seed, "edges"), max_rows))
    weights = drop_uniform_weights(subset.weights)
    return find_edges(subset.read_features(names), np.arange(len(subset)), n_threads, weights)


def encode_events(
    events: EventTable, names: Sequence[str], edges: NDArray[np.float64], n_threads: int = 1
) -> NDArray[np.uint8]:
    """Compute the codes [feature, event] of the features `names`, which are read in chunks."""
    chunks = events.iter_features(names)
    return np.concatenate([encode_features(chunk, edges, n_threads) for chunk in chunks], axis=1)
