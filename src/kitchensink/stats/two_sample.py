"""M-delta and Cr (the semi-supervised paper's equations 4 and 5) for many labellings at once.

M-delta is the largest |F_A - F_C| between two weighted eCDFs, and Cr the integral of its square.
The pooled scores are sorted once, and one pass evaluates a whole batch of labellings.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kitchensink._numba.decorators import non_allocating_kernel
from kitchensink._numba.simd import load, prefetch, store, where, zeros
from kitchensink._utils.seeds import create_rng
from kitchensink.stats.subsets import draw_subsets

STATISTICS = ("cramer", "max_delta")
_BATCH_SIZE = 64  # an event's labels fill one cache line
_MAX_SORTED_SCORES = 15_000_000  # bounds the memory of the sorted copies
_LANES = 8  # labellings whose sums are in registers together
_TILE_EVENTS = 128  # the labels of two tiles fit in the L1 cache


@non_allocating_kernel
def _add_analysis_weights(
    labels: NDArray[np.uint8], weights: NDArray[np.float64], totals: NDArray[np.float64]
) -> None:
    for start in range(0, len(weights), _TILE_EVENTS):
        for first in range(0, len(totals), _LANES):
            total = load(totals, first, _LANES)
            for event in range(start, min(start + _TILE_EVENTS, len(weights))):
                is_analysis = load(labels, event * len(totals) + first, _LANES) > 0
                total += where(is_analysis, weights[np.uint64(event)], zeros(totals, _LANES))
            store(totals, first, total)


@non_allocating_kernel
def _accumulate_statistics(
    order: NDArray[np.intp],
    gaps: NDArray[np.float64],
    weights: NDArray[np.float64],
    pooled_sums: NDArray[np.float64],
    labels: NDArray[np.uint8],
    scales: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None:
    """Update `out[(Cr, squared M-delta, analysis weight), labelling]` with all events.

    F_A - F_C is scales[0] * analysis weight - scales[1] * pooled sum. The first four arrays are
    sorted by score; `labels` is not.
    """
    batch_size = labels.shape[1]
    for start in range(0, len(gaps), _TILE_EVENTS):
        for first in range(0, batch_size, _LANES):
            next_tile = order[start + _TILE_EVENTS : start + 2 * _TILE_EVENTS]
            for event in next_tile[first // _LANES :: _BATCH_SIZE // _LANES]:
                prefetch(labels, event * batch_size)
            cramer, max_squared = load(out[0], first, _LANES), load(out[1], first, _LANES)
            analysis_sum = load(out[2], first, _LANES)
            analysis_scale = load(scales[0], first, _LANES)
            control_scale = load(scales[1], first, _LANES)
            for i in range(np.uint64(start), np.uint64(min(start + _TILE_EVENTS, len(gaps)))):
                is_analysis = load(labels, order[i] * batch_size + first, _LANES) > 0
                analysis_sum += where(is_analysis, weights[i], zeros(out, _LANES))
                if gaps[i] > 0:  # the last event of a tie
                    difference = analysis_sum * analysis_scale - control_scale * pooled_sums[i]
                    squared = difference * difference
                    cramer += squared * gaps[i]
                    max_squared = where(squared > max_squared, squared, max_squared)
            store(out[0], first, cramer)
            store(out[1], first, max_squared)
            store(out[2], first, analysis_sum)


def _compute_scales(labels: NDArray[np.uint8], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    analysis_totals = np.zeros(labels.shape[1])
    _add_analysis_weights(labels, weights, analysis_totals)
    control_scale = 1 / (weights.sum() - analysis_totals)
    return np.stack([1 / analysis_totals + control_scale, control_scale])


def _iter_label_batches(
    event_count: int, analysis_count: int, labelling_count: int, seed: int
) -> Iterator[NDArray[np.uint8]]:
    """Yield masks of the analysis sample, as [event, labelling]. The first is the observed one."""
    for first in range(0, labelling_count, _BATCH_SIZE):
        batch_size = _BATCH_SIZE if labelling_count > 1 else _LANES
        labels = draw_subsets(
            create_rng(seed, "labels", first), event_count, analysis_count, batch_size
        )
        if first == 0:
            labels[:, 0] = np.arange(event_count) >= event_count - analysis_count
        yield labels


def compute_permuted_statistics(
    scores: NDArray[np.floating],
    weights: NDArray[np.float64],
    n_control: int,
    n_permutations: int,
    seed: int,
) -> NDArray[np.float64]:
    """Compute the array [statistic, score, 1 + permutation], with the observed value first.

    `scores[score, event]` holds the control events and then the analysis events. The permutations
    depend only on the seed and the two sizes, so that separate calls can be combined.

    >>> scores = np.array([[0.0, 1.0, 3.0]])
    >>> compute_permuted_statistics(scores, np.ones(3), 2, 0, seed=0).ravel().tolist()
    [2.25, 1.0]
    """
    event_count, labelling_count = scores.shape[1], n_permutations + 1
    result = np.empty((len(STATISTICS), len(scores), labelling_count))
    group_size = max(1, _MAX_SORTED_SCORES // event_count)
    for start in range(0, len(scores), group_size):
        group = []
        for score in scores[start : start + group_size]:
            order = np.argsort(score)
            gaps, sorted_weights = np.diff(score[order].astype(np.float64)), weights[order]
            group.append((order, gaps, sorted_weights, sorted_weights.cumsum()))
        for batch, labels in enumerate(
            _iter_label_batches(event_count, event_count - n_control, labelling_count, seed)
        ):
            scales = _compute_scales(labels, weights)
            sums = np.zeros((len(group), 3, labels.shape[1]))
            for sorted_arrays, score_sums in zip(group, sums, strict=True):
                _accumulate_statistics(*sorted_arrays, labels, scales, score_sums)
            out = result[:, start : start + len(group), batch * _BATCH_SIZE :][..., :_BATCH_SIZE]
            out[:] = sums[:, :2, : out.shape[2]].swapaxes(0, 1)
    result[1] = np.sqrt(result[1])
    return result
