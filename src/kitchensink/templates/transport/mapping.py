"""A map from each mass slice to the signal region's marginal distributions and correlations.

In a slice, the normal scores are z = L y + residual, where the factors y are their leading
principal components. The map moves y by the optimal transport A between normal distributions, from
the slice's covariance to the signal region's, and replaces the loadings L by the signal region's:

    z' = z + (L_region A - L) y

The residual is kept, so every event retains its own non-normal structure. Features are processed in
blocks, so only the codes and the factors are held for all events.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kitchensink.templates.transport.marginals import (
    compute_normal_scores,
    compute_slice_cdfs,
    compute_standardised_moments,
    encode_by_rank,
)
from kitchensink.templates.transport.slices import MassSlices
from kitchensink.weak.engines import limit_threads

_BLOCK_FEATURES = 64
_MAX_FACTORS = 32
_MIN_EVENTS_PER_FACTOR = 20  # in the smallest slice
_MAX_COMPONENT_EVENTS = 3000  # from which the principal components are estimated
_POWER_ITERATIONS = 3
_RIDGE = 1e-3  # added to the factors' variances; a normal score has variance 1


def _compute_matrix_power(matrix: NDArray[np.float64], exponent: float) -> NDArray[np.float64]:
    """Raise a symmetric matrix to a power. Interpolation can give it negative eigenvalues."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values.clip(min=_RIDGE**2) ** exponent @ vectors.T


def _compute_normal_transport(
    source: NDArray[np.float64], target: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Find the linear map of least displacement from covariance `source` to `target`.

    >>> _compute_normal_transport(np.diag([1.0, 4.0]), np.diag([9.0, 1.0])).round(6).tolist()
    [[3.0, 0.0], [0.0, 0.5]]
    """
    root, inverse_root = (_compute_matrix_power(source, exponent) for exponent in (0.5, -0.5))
    return inverse_root @ _compute_matrix_power(root @ target @ root, 0.5) @ inverse_root


def _find_components(
    codes: NDArray[np.uint8], count: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Find `count` orthonormal vectors [factor, feature] that span the leading components."""
    sample = np.ascontiguousarray(codes[:, :: 1 + codes.shape[1] // _MAX_COMPONENT_EVENTS])
    bounds = np.array([0, sample.shape[1]])
    dither = rng.random(sum(sample.shape), dtype=np.float32)
    scores = compute_normal_scores(sample, bounds, compute_slice_cdfs(sample, bounds), dither)
    basis = rng.standard_normal((len(codes), count), dtype=np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(scores @ (scores.T @ basis)).Q
    return basis.T


def transport_codes(
    codes: NDArray[np.uint8], slices: MassSlices, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Transport `codes[feature, event]`, which are sorted by mass, into the signal region."""
    cdfs, ranges = compute_slice_cdfs(codes, slices.bounds), slices.ranges
    dither = rng.random(sum(codes.shape), dtype=np.float32)

    def iter_score_blocks() -> Iterator[tuple[slice, NDArray[np.float32]]]:
        for start in range(0, len(codes), _BLOCK_FEATURES):
            block = slice(start, start + _BLOCK_FEATURES)
            yield (
                block,
                compute_normal_scores(codes[block], slices.bounds, cdfs[block], dither[start:]),
            )

    def compute_covariances(
        left: NDArray[np.float32], right: NDArray[np.float32]
    ) -> NDArray[np.float64]:
        products = [left[:, rows] @ right[:, rows].T for rows in ranges]
        return np.stack(products) / np.diff(slices.bounds)[:, None, None]

    max_factors = max(np.diff(slices.bounds).min() // _MIN_EVENTS_PER_FACTOR, 1)
    factor_count = min(len(codes), _MAX_FACTORS, max_factors)
    out, factors = np.empty_like(codes), np.zeros((factor_count, codes.shape[1]), np.float32)
    with limit_threads("blas"):
        weights = slices.compute_interpolation_weights(compute_standardised_moments(cdfs))
        components = _find_components(codes, factor_count, rng)
        for block, scores in iter_score_blocks():
            factors += components[:, block] @ scores
        covariances = compute_covariances(factors, factors) + _RIDGE * np.eye(factor_count)
        region_covariance = np.tensordot(weights, covariances, 1)
        maps = np.stack([_compute_normal_transport(c, region_covariance) for c in covariances])
        precisions = np.linalg.inv(covariances)
        for block, scores in iter_score_blocks():
            loadings = compute_covariances(scores, factors) @ precisions
            shifts = np.tensordot(weights, loadings, 1) @ maps - loadings
            for rows, shift in zip(ranges, shifts.astype(np.float32), strict=True):
                scores[:, rows] += shift @ factors[:, rows]
            encode_by_rank(scores, weights @ cdfs[block], out[block])
    return out
