"""The distribution of the selected signal over trainings, and the limit that follows from it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit, stdtrit

from kitchensink.search.limits.cls import ClsCurves, find_cls_crossing
from kitchensink.stats.poisson import FloatArray

_FRACTION_RANGE = (0.01, 0.97)  # of the ceiling; the logit of a fraction beyond it is mostly noise
_PRIOR_SLOPE, _PRIOR_WEIGHT = 1.5, 0.05  # the weight is a sum of squared log injections
_MIN_SCATTER = 0.1
_EXTRAPOLATION_SLOPE = 4.0  # below the lowest injection, where learning can stop abruptly
_RESPONSE_LEVELS = (np.arange(100) + 0.5) / 100
_MEAN_FACTORS = np.geomspace(0.4, 40, 70)  # the tested mean counts, over the lowest injection
# Gauss-Hermite quadrature over the number of signal events that a data set really has.
_COUNT_PULLS, _COUNT_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


@dataclass(frozen=True)
class Response:
    """A regression of logit(selected / ceiling) on the log of the injection.

    The ceiling is the selected count of a perfect classifier. Predictions follow Student's t, so
    they include the uncertainty of the regression.
    """

    injections: FloatArray  # of at least four trainings
    selected: FloatArray  # the expected number of them that each training's cut keeps
    max_efficiency: float
    min_selected: float  # the fit cannot tell a smaller count from this one
    max_selected: float  # the number of events that the cut keeps

    def _compute_ceilings(self, injections: FloatArray) -> FloatArray:
        return np.minimum(self.max_efficiency * injections, self.max_selected)

    def predict_selected(self, injections: FloatArray, levels: FloatArray) -> FloatArray:
        """Return the quantiles `levels` of the selected count, on a new last axis.

        Above the injections that were tried, the fraction of the ceiling stays constant.
        """
        fractions = self.selected.clip(min=self.min_selected) / self._compute_ceilings(
            self.injections
        )
        values, logs = logit(fractions.clip(*_FRACTION_RANGE)), np.log(self.injections)
        offsets, freedom = logs - logs.mean(), len(logs) - 2
        information = offsets @ offsets + _PRIOR_WEIGHT
        slope = max((offsets @ values + _PRIOR_WEIGHT * _PRIOR_SLOPE) / information, 0)
        residuals = values - values.mean() - slope * offsets
        scatter = max(np.sqrt(residuals @ residuals / freedom), _MIN_SCATTER)

        new_logs = np.log(injections)[..., None]
        new_offsets = new_logs.clip(logs.min(), logs.max()) - logs.mean()
        shortfall = max(slope, _EXTRAPOLATION_SLOPE) * (new_logs - logs.min()).clip(max=0)
        scale = scatter * np.sqrt(1 + 1 / len(logs) + new_offsets**2 / information)
        location = values.mean() + slope * new_offsets + shortfall
        ceilings = self._compute_ceilings(injections)[..., None]
        return ceilings * expit(location + scale * stdtrit(freedom, levels))

    def compute_limits(self, curves: ClsCurves, rate_uncertainty: float = 0.0) -> FloatArray:
        """Find the mean signal count at which each curve, averaged over trainings, is 0.05.

        The average also runs over the Poisson and the relative `rate_uncertainty` of that count.
        """
        means = self.injections.min() * _MEAN_FACTORS
        deviations = np.sqrt(1 / means + rate_uncertainty**2)[:, None]
        # The cube root of a gamma variate is nearly normal (Wilson and Hilferty).
        roots = (1 - deviations**2 / 9 + deviations / 3 * _COUNT_PULLS).clip(min=0.01)
        selected = self.predict_selected(means[:, None] * roots**3, _RESPONSE_LEVELS)
        weights = _COUNT_WEIGHTS / _COUNT_WEIGHTS.sum()
        averages = (
            np.interp(selected, curves.counts, values).mean(axis=-1) @ weights
            for values in curves.values
        )
        return np.array([find_cls_crossing(means, values) for values in averages])

    def estimate_limit_error(self, curves: ClsCurves, rate_uncertainty: float = 0.0) -> float:
        """Estimate the standard error of the first curve's limit by the jackknife."""
        limits = [
            replace(
                self, injections=self.injections[kept], selected=self.selected[kept]
            ).compute_limits(curves, rate_uncertainty)[0]
            for kept in ~np.eye(len(self.injections), dtype=bool)
        ]
        is_finite = np.isfinite(limits).all()
        return float(np.sqrt((len(limits) - 1) * np.var(limits))) if is_finite else np.inf
