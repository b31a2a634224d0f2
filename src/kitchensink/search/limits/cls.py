"""CLs as a function of the number of signal events, from fits of a pyhf workspace or from toys."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator
from scipy.optimize import least_squares
from scipy.special import expit, log_ndtr, ndtr

from kitchensink._utils.seeds import create_rng
from kitchensink.search.limits.workspace import Model
from kitchensink.stats.poisson import FloatArray, compute_pulls

CLS_LEVEL = 0.05
BAND_DEVIATIONS = np.array([-2.0, -1.0, 0.0, 1.0, 2.0])
MIN_ASYMPTOTIC_BACKGROUND = 10.0  # under the peak; toys are used below it
_FIRST_NODE, _NODE_RATIO, _MAX_NODE_COUNT = 0.7, 1.7, 12  # offsets in standard deviations
_FINAL_CLS = 1e-3  # a curve ends below it
_GRID_SIZE = 300
_DERIVATIVE_STEP = 1e-6
_TOY_COUNT = 10_000
_TOY_NODE_RATIO = 1.15


class ClsCurves(NamedTuple):
    """CLs on a grid of signal counts: the observed curve, or one for each of BAND_DEVIATIONS."""

    counts: FloatArray
    values: FloatArray  # [curve, count]
    calculator: str = "asymptotic"

    def find_excluded_counts(self) -> FloatArray:
        return np.array([find_cls_crossing(self.counts, values) for values in self.values])


def find_cls_crossing(counts: FloatArray, values: FloatArray) -> float:
    """Find the count above which all `values` are below CLS_LEVEL. It may be infinite."""
    last = np.flatnonzero(values >= CLS_LEVEL).max(initial=0)
    if last == len(values) - 1:
        return np.inf
    logs = np.log(values[[last + 1, last]].clip(min=1e-300))
    return float(np.interp(np.log(CLS_LEVEL), logs, counts[[last + 1, last]]))


def _compute_asymptotic_cls(separation: FloatArray, statistic: FloatArray) -> FloatArray:
    """`statistic` is unit normal for background, and `separation` lower for the tested signal."""
    return np.exp(log_ndtr(-statistic - separation) - log_ndtr(-statistic))


def build_gaussian_curves(error: float, deviations: FloatArray = BAND_DEVIATIONS) -> ClsCurves:
    """Build the expected curves of a fitted count with the standard deviation `error`.

    >>> build_gaussian_curves(10).find_excluded_counts().round(1).tolist()
    [10.5, 14.1, 19.6, 27.3, 36.6]
    """
    separation = np.linspace(0, 7, _GRID_SIZE)
    values = _compute_asymptotic_cls(separation, -deviations[:, None])
    return ClsCurves(error * separation, values)


class _Likelihood:
    """A model and its data in pyhf. Its methods take N, the number of signal events."""

    def __init__(self, model: Model, counts: NDArray[np.number] | None) -> None:
        import pyhf

        self.unit = model.estimate_error()
        workspace = pyhf.Workspace(model.build_workspace(counts, self.unit), validate=False)
        # Workspace.model would validate the schema, which takes as long as all fits.
        config = workspace["measurements"][0]["config"]
        spec = {"channels": workspace["channels"], "parameters": config["parameters"]}
        create_pdf = functools.partial(pyhf.Model, spec, poi_name=config["poi"], validate=False)
        self.pdf: Any = create_pdf()
        self.bounds = np.transpose(self.pdf.config.suggested_bounds())
        self.batch: Any = create_pdf(batch_size=self.bounds.shape[1] + 1)
        self.data = np.array(workspace.data(self.pdf), dtype=float)
        self.signal_index = self.pdf.config.poi_index

    def fit(self, data: FloatArray, count: float | None) -> tuple[FloatArray, float]:
        """Return the best parameters and the deviance, with N fixed at `count` unless that is None.

        Least squares on the deviance residuals needs a twentieth of the evaluations of pyhf's own
        minimiser.
        """
        start, bin_count = np.array(self.pdf.config.suggested_init()), self.pdf.config.nmaindata
        is_free = np.ones(len(start), dtype=bool)
        if count is not None:
            start[self.signal_index], is_free[self.signal_index] = count / self.unit, False
        steps = _DERIVATIVE_STEP * np.eye(len(start) + 1, len(start), -1)

        @functools.lru_cache(1)
        def evaluate(*values: float) -> tuple[FloatArray, FloatArray]:
            start[is_free] = values
            rates, means = np.split(self.batch.expected_data(start + steps), [bin_count], axis=1)
            pulls = compute_pulls(data[:bin_count], rate := rates[0].clip(min=1e-12))
            # The slope at a residual of 0 is that of the Gaussian limit.
            differences = data[:bin_count] - rate
            is_small = abs(pulls) < 1e-3
            slopes = np.where(is_small, rate**-0.5, differences / rate / (pulls + is_small))
            changes = np.hstack([slopes * (rates[1:] - rates[0]), means[1:] - means[0]])
            residuals = np.append(pulls, data[bin_count:] - means[0])
            return residuals, -changes[is_free].T / _DERIVATIVE_STEP

        residuals = evaluate(*start[is_free])[0]
        if is_free.any():
            result = least_squares(
                lambda values: evaluate(*values)[0],
                start[is_free],
                lambda values: evaluate(*values)[1],
                self.bounds[:, is_free],
                x_scale="jac",
                ftol=1e-7,
            )
            start[is_free], residuals = result.x, result.fun
        return start, float(residuals @ residuals)

    def iter_nodes(self, fitted_count: float, ratio: float) -> Iterator[float]:
        """Yield counts at geometrically increasing distances above `fitted_count`."""
        offset = _FIRST_NODE * np.sqrt(self.unit**2 + fitted_count)
        exponents = np.arange(0, _MAX_NODE_COUNT, np.log(ratio) / np.log(_NODE_RATIO))
        yield from fitted_count + offset * _NODE_RATIO**exponents


def _compute_asymptotic_curves(likelihood: _Likelihood, is_observed: bool) -> ClsCurves:
    """Apply equations 16 and 66 of arXiv:1007.1727 at a few counts, and interpolate."""
    data, asimov, fitted_count, minimum = likelihood.data, likelihood.data, 0.0, 0.0
    null = np.array(likelihood.pdf.config.suggested_init())
    null[likelihood.signal_index] = 0
    if is_observed:
        null = likelihood.fit(data, 0)[0]
        asimov = likelihood.pdf.expected_data(null)
        parameters, minimum = likelihood.fit(data, None)
        fitted_count = likelihood.unit * parameters[likelihood.signal_index]

    nodes, separations, statistics = [], [], []
    for count in likelihood.iter_nodes(fitted_count, _NODE_RATIO):
        separation = np.sqrt(max(likelihood.fit(asimov, count)[1], 1e-12))
        statistic = -BAND_DEVIATIONS
        if is_observed:
            root = np.sqrt(max(likelihood.fit(data, count)[1] - minimum, 0))
            # The second form applies if the best fit is at the boundary N = 0.
            bounded = (root**2 - separation**2) / (2 * separation)
            statistic = np.array([root - separation if root <= separation else bounded])
        nodes.append(count)
        separations.append(separation)
        statistics.append(statistic)
        if len(nodes) > 2 and _compute_asymptotic_cls(separation, statistic).max() < _FINAL_CLS:
            break
    grid = np.linspace(fitted_count, nodes[-1], _GRID_SIZE)
    separation = PchipInterpolator([0, *nodes], [0, *separations])(grid)
    statistic = PchipInterpolator(nodes, statistics)(grid).T
    values = _compute_asymptotic_cls(separation, statistic)
    return ClsCurves(np.append(0, grid), np.pad(values, ((0, 0), (1, 0)), constant_values=1))


def _compute_toy_curves(likelihood: _Likelihood, is_observed: bool, seed: int) -> ClsCurves:
    """Order toys by one Fisher scoring step for N, which needs no fit of each toy.

    The toys are drawn from the conditional fits of the data, with their auxiliary measurements.
    """
    pdf, data = likelihood.pdf, likelihood.data
    bin_count = pdf.config.nmaindata

    def draw_toys(expected: FloatArray, *key: object) -> FloatArray:
        rng = create_rng(seed, "limit toys", *key)
        counts = rng.poisson(expected[:bin_count], (_TOY_COUNT, bin_count))
        auxiliary = rng.normal(expected[bin_count:], 1, (_TOY_COUNT, len(expected) - bin_count))
        return np.hstack([counts, auxiliary])

    def compute_log_likelihood(toys: FloatArray, expected: FloatArray) -> FloatArray:
        rates, means = np.split(expected, [bin_count])
        slopes = np.append(np.log(rates), means)
        return np.einsum("tb,b->t", toys, slopes) - rates.sum() - means @ means / 2

    null = pdf.expected_data(likelihood.fit(data, 0)[0])
    null_toys = draw_toys(null)
    fitted_count = likelihood.unit * likelihood.fit(data, None)[0][likelihood.signal_index]
    nodes, rows = [0.0], [np.ones(1 if is_observed else len(BAND_DEVIATIONS))]
    for index, count in enumerate(likelihood.iter_nodes(fitted_count, _TOY_NODE_RATIO)):
        parameters = likelihood.fit(data, count)[0]
        expected = pdf.expected_data(parameters)
        steps = 1e-6 * np.eye(len(parameters))
        jacobian = np.array([pdf.expected_data(parameters + step) - expected for step in steps])
        deviations = np.sqrt(np.append(expected[:bin_count], np.ones(len(data) - bin_count)))
        weights = np.linalg.pinv(jacobian / deviations)[:, likelihood.signal_index] / deviations
        weights /= abs(weights).max()
        toys = np.vstack([null_toys, draw_toys(expected, index)])
        values = np.einsum("tb,b->t", toys, weights)
        thresholds = np.quantile(values[:_TOY_COUNT], ndtr(BAND_DEVIATIONS), method="inverted_cdf")
        if is_observed:
            thresholds = np.array([data @ weights])
        # Both tails use all toys, weighted by the likelihood ratio, so their errors mostly cancel.
        log_ratios = compute_log_likelihood(toys, expected) - compute_log_likelihood(toys, null)
        is_in_tail = values <= np.maximum(thresholds, values.min())[:, None] + 1e-9
        signal_tail, null_tail = (
            (is_in_tail * expit(sign * log_ratios)).sum(axis=1) for sign in (1, -1)
        )
        nodes.append(count)
        rows.append(np.minimum(signal_tail / null_tail, rows[-1]))
        if rows[-1].max() < CLS_LEVEL / 4:
            break
    return ClsCurves(np.array(nodes), np.array(rows).T, "toys")


def compute_cls_curves(model: Model, counts: NDArray[np.number] | None, seed: int = 0) -> ClsCurves:
    """Compute the observed curve for `counts`, or the expected curves if that is None."""
    likelihood = _Likelihood(model, counts)
    if model.peak_background < MIN_ASYMPTOTIC_BACKGROUND:
        return _compute_toy_curves(likelihood, counts is not None, seed)
    return _compute_asymptotic_curves(likelihood, counts is not None)
