"""sigma_min and regret (the dijet paper's equations 4 and 5), as exact values or bounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kitchensink.stats.roc import Roc


class Interval(NamedTuple):
    """A positive quantity that lies between `low` and `high`, which may be equal."""

    low: float
    high: float

    @property
    def bound(self) -> str:
        """Whether `value` is "exact", or a "lower" or an "upper" bound."""
        return "exact" if self.low == self.high else "lower" if self.high == np.inf else "upper"

    @property
    def value(self) -> float:
        return self.low if self.high == np.inf else self.high


def sigma_min(initial: Sequence[float], achieved: Sequence[float], target: float) -> Interval:
    r"""Find the smallest initial significance from which a search reaches `target`.

    This solves equation 4 of the dijet paper by linear interpolation, without extrapolation:

    .. math:: \max(\mathcal{S})(\sigma_\mathrm{min}) = \sigma_t

    Parameters
    ----------
    initial : sequence of float
        S / sqrt(B) before any cut, for each injection.
    achieved : sequence of float
        The maximum significance after a cut, for each injection.
    target : float
        The required significance. If the curve crosses it more than once, the last crossing counts.

    Returns
    -------
    Interval
        `low` equals `high` for a crossing inside the range of `initial`. Otherwise it is a bound.

    Examples
    --------
    >>> sigma_min([0, 1, 2], [0, 2, 8], target=5)
    Interval(low=1.5, high=1.5)
    >>> sigma_min([0, 1, 2], [0, 2, 4], target=5)
    Interval(low=2.0, high=inf)
    """
    order = np.argsort(initial)
    x, y = np.asarray(initial, dtype=float)[order], np.asarray(achieved, dtype=float)[order]
    below_target = np.flatnonzero(y < target)
    if len(below_target) == 0:
        return Interval(0.0, float(x[0]))
    if (last_index := below_target[-1]) == len(x) - 1:
        return Interval(float(x[-1]), np.inf)
    crossing = float(
        np.interp(target, y[last_index : last_index + 2], x[last_index : last_index + 2])
    )
    return Interval(crossing, crossing)


def solve_sigma_min(roc: Roc, n_events: int, min_background: int, target: float) -> Interval:
    """Solve equation 4 by root finding, for a score that does not depend on the injection."""

    def compute_residual(s: float) -> float:
        return roc.compute_max_significance(s, n_events - s, min_background) - target

    max_signal = n_events / 2
    if compute_residual(max_signal) < 0:
        return Interval(np.sqrt(max_signal), np.inf)
    from scipy.optimize import brentq  # takes 0.4 s, which every training job would pay

    s = brentq(compute_residual, 0, max_signal)
    return Interval(*[s / np.sqrt(n_events - s)] * 2)


def compute_regrets(values: Sequence[Interval]) -> list[Interval]:
    """Divide each sigma_min by the minimum of `values`, equation 5.

    >>> values = [Interval(1, 1), Interval(2, 2), Interval(3, np.inf)]
    >>> [(r.bound, r.value) for r in compute_regrets(values)]
    [('exact', 1.0), ('exact', 2.0), ('lower', 3.0)]
    """
    regrets = []
    for index, value in enumerate(values):
        others = [*values[:index], *values[index + 1 :]]
        if not others:
            return [Interval(1.0, 1.0)]
        best_low, best_high = (
            min(other.low for other in others),
            min(other.high for other in others),
        )
        low = value.low / best_high if best_high > 0 else 1.0
        high = value.high / best_low if best_low > 0 else np.inf
        regrets.append(Interval(max(1.0, low), max(1.0, high)))
    return regrets


def compute_mean(values: Sequence[Interval]) -> Interval:
    return Interval(*np.mean(values, axis=0).tolist())


def compute_quantile(values: Sequence[Interval], q: float) -> Interval:
    """Take the nearest-rank quantile, since a value and a bound cannot be interpolated.

    >>> compute_quantile([Interval(3, np.inf), Interval(1, 1), Interval(2, 2)], 0.5)
    Interval(low=2.0, high=2.0)
    """
    return Interval(*np.quantile(np.array(values, float), q, axis=0, method="nearest").tolist())


def compute_maximum(values: Sequence[Interval]) -> Interval:
    return Interval(*np.max(values, axis=0).tolist())
