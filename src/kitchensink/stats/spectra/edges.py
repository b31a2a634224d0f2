"""The best fit of a spectrum with an edge: a step, a turn-on, a kink, an endpoint or a notch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import log_ndtr, ndtr

from kitchensink.stats.poisson import FloatArray, compute_deviance
from kitchensink.stats.spectra.families import LOG_POLYNOMIAL, Family, build_design, place_nodes
from kitchensink.stats.spectra.fitting import (
    ORDER_PENALTY,
    PEAK_PENALTY,
    Fit,
    Fitter,
    Orders,
    Peak,
    compute_cost,
    count_shapes,
)
from kitchensink.stats.spectra.histogram import Interval, Spectrum

_WIDTHS = np.array([0.05, 0.6, 1.3, 2.5])  # in resolutions
_MAX_SLOPE_CHANGE = 0.5  # of the log density at an endpoint, per resolution
_FIRST_STEP, _LAST_STEP, _MAX_SWEEPS = 0.25, 0.03, 12
_REFINED_SHAPES = 3  # with many events, the grid does not tell which is the best
_MAX_PLAIN_ORDER, _HIGH_ORDER_PENALTY = 3, 4.0
_SHAPES = ("step", "turn-on", "turn-off", "kink", "endpoint", "cut", "notch")


class Edge(NamedTuple):
    shape: str
    position: float
    width: float


def _compute_terms(shape: str, z: FloatArray) -> FloatArray:
    """Return the terms of the log density on a new last axis, for `z` in widths from the edge."""
    if shape.startswith("turn"):
        return log_ndtr(z if shape == "turn-on" else -z)[..., None]
    if shape == "notch":
        return -np.exp(-(z**4) / 2)[..., None]
    if shape == "cut":  # a sharp step, and the bin that it divides
        is_divided = abs(z) == abs(z).min(axis=-1, keepdims=True)
        return np.stack([(z > 0) & ~is_divided, is_divided], axis=-1).astype(float)
    step = ndtr(z)
    ramp = z * step + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return np.stack({"step": [step], "kink": [ramp], "endpoint": [step, ramp]}[shape], axis=-1)


def _compute_shape_penalty(edge: Edge, coefficients: FloatArray, order: int) -> float:
    """Return how unlike an edge a fit is. A step up with a steep fall, for one, is a peak."""
    height, last = coefficients[order], coefficients[-1]
    match edge.shape:
        case "cut":
            is_edge = 0 <= last * height <= height**2
        case "endpoint":
            is_edge = abs(last) < _MAX_SLOPE_CHANGE * edge.width
        case "kink":
            is_edge = last < 0
        case _:
            is_edge = last > 0 or edge.shape == "step"
    if not is_edge:
        return np.inf
    if edge.shape not in ("kink", "endpoint"):
        return 0.0
    # A change of slope and a high order together make any bump. Resonances have low tails, so a
    # sharp rise with a slow fall speaks more for an edge.
    is_onset = edge.shape == "endpoint" and height > 0
    return _HIGH_ORDER_PENALTY * max(order - _MAX_PLAIN_ORDER, 0) - ORDER_PENALTY * is_onset


def _scan_edges(
    fitter: Fitter, fit: Fit, peaks: Sequence[Peak], linear_terms: FloatArray, min_offset: float
) -> list[tuple[float, Edge]]:
    """Estimate each shape's least deviance by weighted least squares on the log counts."""
    spectrum = fitter.spectrum
    centers, family = spectrum.offsets.mean(axis=0), Family(LOG_POLYNOMIAL, fit.family.order)
    # The log is linearised at `mean`. One far below a count would let that bin decide alone.
    mean = np.maximum(fit.mean, spectrum.counts / 4)
    rates = mean - sum(p.amplitude * p.integrate_core(spectrum.offsets) for p in peaks)
    rates = np.maximum(rates, 1e-3 * mean)
    root = rates * np.sqrt(fitter.weights / mean)
    target = root * (np.log(rates / spectrum.exposure) + (spectrum.counts - mean) / rates)
    design = build_design(family, spectrum.bin_centers, spectrum.mass_range)
    basis = np.linalg.qr(np.column_stack([design, linear_terms.T / rates[:, None]]) * root[:, None])
    target -= basis.Q @ (basis.Q.T @ target)

    positions = np.arange(np.ceil(2 * centers[0]), 2 * centers[-1]) / 2
    grid = np.meshgrid(positions[abs(positions) >= min_offset], _WIDTHS)
    positions, widths = (values.ravel() for values in grid)
    results = []
    for shape in _SHAPES:
        terms = _compute_terms(shape, (centers - positions[:, None]) / widths[:, None])
        gains, previous = np.zeros(len(positions)), np.zeros(terms.shape[:2])
        for term in np.moveaxis(terms, -1, 0) * root:
            scale = np.linalg.norm(term, axis=1, keepdims=True)
            term -= term @ basis.Q @ basis.Q.T + np.vecdot(term, previous)[:, None] * previous
            previous = term / (np.linalg.norm(term, axis=1, keepdims=True) + 1e-9 * scale + 1e-99)
            gains += (previous @ target) ** 2
        if len(gains):
            index, penalty = gains.argmax(), ORDER_PENALTY * terms.shape[-1]
            edge = Edge(shape, positions[index], widths[index])
            results.append((target @ target - gains[index] + penalty, edge))
    return sorted(results)


def fit_best_edge(
    fitter: Fitter,
    fit: Fit,
    orders: Orders,
    peaks: Sequence[Peak],
    template: FloatArray | None = None,
    min_offset: float = 0.0,
    cost_range: Interval = (-np.inf, np.inf),
) -> tuple[float, float]:
    """Return the cost and the position of the best edge, with only `peaks` of those of `fit`.

    The search ends once it is clear that the cost is outside `cost_range`.
    """
    min_cost, max_cost = cost_range
    # With more coefficients than `fit` has parameters, an edge could take any shape.
    spare_count = 2 * max(count_shapes(fit.peaks) - count_shapes(peaks) - 1, 0)
    orders = Orders(orders.lowest, min(orders.highest, fit.family.order + spare_count))
    spectrum, peaks = fitter.spectrum, [peak.fix_shape() for peak in peaks]
    nodes = (place_nodes(spectrum.low, spectrum.high) - spectrum.center) / spectrum.resolution
    shapes = [peak.integrate_core(spectrum.offsets) for peak in peaks]
    linear_terms = np.reshape(
        [*shapes, *([] if template is None else [template])], (-1, len(nodes.T))
    )

    def fit_edge(edge: Edge, order: int) -> float:
        offsets = np.tile(nodes.mean(axis=0), (2, 1)) if edge.shape == "cut" else nodes
        terms = _compute_terms(edge.shape, (offsets - edge.position) / edge.width)
        family = Family(LOG_POLYNOMIAL, order)
        result = fitter.fit(family, peaks, template, extra_terms=terms)
        return compute_cost(result) + _compute_shape_penalty(edge, result.coefficients, order)

    def refine_edge(cost: float, edge: Edge, order: int) -> tuple[float, float]:
        """Apply a pattern search to the position and the log width."""
        step = _FIRST_STEP
        for _ in range(_MAX_SWEEPS):
            previous = cost
            for shift, log_factor in ((step, 0), (-step, 0), (0, step), (0, -step)):
                if cost < min_cost:
                    return cost, edge.position
                width = min(edge.width * np.exp(log_factor), _WIDTHS[-1])
                trial = edge._replace(position=edge.position + shift, width=width)
                cost, edge = min((cost, edge), (fit_edge(trial, order), trial))
            if not previous - cost > 0.3 and (step := step / 2.5) < _LAST_STEP:
                break
        costs = (fit_edge(edge, order) for order in range(orders.lowest, orders.highest + 1))
        return min(costs), edge.position

    best = np.inf, np.nan
    for order in dict.fromkeys([fit.family.order, orders.highest]):
        start = fit._replace(family=Family(LOG_POLYNOMIAL, order))
        if best[0] < min_cost or not (
            candidates := _scan_edges(fitter, start, peaks, linear_terms, min_offset)
        ):
            break
        # Refining can remove much of a large deviance, and a lower order may be as good.
        estimate = min(candidates[0][0], (candidates[0][0] + 3 * len(spectrum)) / 4)
        if estimate + ORDER_PENALTY * (order - 2) + PEAK_PENALTY * len(peaks) < max_cost:
            starts = sorted((fit_edge(edge, order), edge) for _, edge in candidates)
            for cost, edge in starts[: 1 if max_cost < np.inf else _REFINED_SHAPES]:
                best = min(best, refine_edge(cost, edge, order))
    return best


def fit_monotonic_efficiency(spectrum: Spectrum) -> tuple[float, int]:
    """Return the deviance of the best rising or falling efficiency, and its number of levels.

    That number estimates the degrees of freedom (Meyer and Woodroofe, Ann. Stat. 28 (2000) 1083).
    """
    counts, exposure = spectrum.counts, spectrum.exposure
    fits = (
        isotonic_regression(counts / exposure, weights=exposure, increasing=b)
        for b in (True, False)
    )
    return min((compute_deviance(counts, exposure * fit.x), len(fit.weights)) for fit in fits)
