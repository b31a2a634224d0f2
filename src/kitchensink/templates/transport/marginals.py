"""Conversion between bin codes and normal scores, one feature at a time."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from kitchensink._numba.decorators import kernel
from kitchensink.weak.binning import N_BINS

_GRID_SIZE = 1 << 13
_MAX_SCORE = 5.0
_MIN_VARIANCE = 1e-3
_NORMAL_QUANTILES = ndtri((np.arange(_GRID_SIZE) + 0.5) / _GRID_SIZE).astype(np.float32)


@kernel
def compute_slice_cdfs(codes: NDArray[np.uint8], bounds: NDArray[np.intp]) -> NDArray[np.float32]:
    """Compute P(feature's code < code | slice), as [feature, slice, code]."""
    cdfs = np.zeros((len(codes), len(bounds) - 1, N_BINS + 1), np.float32)
    for feature in range(len(codes)):
        for index in range(len(bounds) - 1):
            counts = np.zeros(N_BINS + 1, np.int64)
            for code in codes[feature, bounds[index] : bounds[index + 1]]:
                counts[code] += 1
            cdfs[feature, index, 1:] = counts[:-1].cumsum() / counts.sum()
    return cdfs


def compute_standardised_moments(cdfs: NDArray[np.float32]) -> NDArray[np.float64]:
    """Compute the means [moment, slice] of each feature's code and of its squared deviation.

    Each is in units of its standard deviation within a slice, and is 0 for a constant feature.
    """
    probabilities, codes = np.diff(cdfs).astype(np.float64), np.arange(N_BINS)
    deviations = codes - (probabilities @ codes).mean(axis=1, keepdims=True)
    values = np.stack([deviations, deviations**2], axis=2)
    means = probabilities @ values
    variances = (probabilities @ values**2 - means**2).mean(axis=1, keepdims=True)
    return np.concatenate((means / np.sqrt(variances + _MIN_VARIANCE)).transpose(2, 0, 1))


@kernel
def _fill_normal_scores(
    codes: NDArray[np.uint8],
    bounds: NDArray[np.intp],
    cdfs: NDArray[np.float32],
    dither: NDArray[np.float32],
    quantiles: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    for feature in range(len(codes)):
        for index in range(len(bounds) - 1):
            start, stop = bounds[index], bounds[index + 1]
            cdf = cdfs[feature, index] * np.float32(_GRID_SIZE)
            column, noise = codes[feature, start:stop], dither[feature + start :]
            scores = out[feature, start:stop]
            for row in range(len(column)):
                low, high = cdf[column[row]], cdf[np.uint32(column[row] + 1)]
                position = min(low + noise[row] * (high - low), np.float32(_GRID_SIZE - 1))
                scores[row] = quantiles[np.uint32(position)]


def compute_normal_scores(
    codes: NDArray[np.uint8],
    bounds: NDArray[np.intp],
    cdfs: NDArray[np.float32],
    dither: NDArray[np.float32],
) -> NDArray[np.float32]:
    """Map `codes[feature, event]` to values that are standard normal in each slice.

    `dither[feature + event]`, uniform in [0, 1), is the event's position within its bin.
    """
    scores = np.empty(codes.shape, np.float32)
    _fill_normal_scores(codes, bounds, cdfs, dither, _NORMAL_QUANTILES, scores)
    return scores


@kernel
def encode_by_rank(
    scores: NDArray[np.float32], cdfs: NDArray[np.float64], out: NDArray[np.uint8]
) -> None:
    """Set `out` to codes that increase with `scores[feature]` and follow `cdfs[feature]`."""
    event_count, scale = scores.shape[1], np.float32(_GRID_SIZE / (2 * _MAX_SCORE))
    cells, lookup_table = np.empty(event_count, np.uint16), np.empty(_GRID_SIZE, np.uint8)
    for feature in range(len(scores)):
        column, cdf, target = scores[feature], cdfs[feature], out[feature]
        for row in range(event_count):
            position = (column[row] + np.float32(_MAX_SCORE)) * scale
            cells[row] = min(max(position, np.float32(0)), np.float32(_GRID_SIZE - 1))
        counts = np.zeros(_GRID_SIZE, np.int32)
        for row in range(event_count):
            counts[cells[row]] += 1
        code = rank = 0
        for cell in range(_GRID_SIZE):
            while code < N_BINS - 1 and cdf[code + 1] * event_count < rank + counts[cell] / 2:
                code += 1
            lookup_table[cell] = code
            rank += counts[cell]
        for row in range(event_count):
            target[row] = lookup_table[cells[row]]
