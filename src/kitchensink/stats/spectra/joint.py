"""The significance of one peak in the spectra of several categories."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, comb, gammaln, log_ndtr, logsumexp, ndtri_exp

from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.model import SpectrumModel

_FREE_WEIGHT = 0.2  # the share of the false-positive rate for signals with other fractions
_TOLERANCE = 0.03  # of the fitted signal, in standard deviations
_MAX_SIDAK_SIGNIFICANCE = 8.0  # above it, Šidák's correction equals Bonferroni's


def estimate_peak_background(model: SpectrumModel) -> float:
    """Return the fitted background, with each bin weighted by the signal's density in it."""
    spectrum, fit = model.spectrum, model.best_fit[1]
    density = fit.background / (spectrum.high - spectrum.low)
    return float(density @ model.template / model.template.sum())


def compute_common_significance(models: Sequence[SpectrumModel], fractions: FloatArray) -> float:
    """Profile one signal that has `fractions` in `models`, each with its own background.

    A deficit gets the Gaussian approximation, since a negative signal can make a rate negative.
    """
    fractions = fractions / fractions.sum()
    errors = np.array([model.estimate_statistical_error() * model.error_scale for model in models])
    counts = np.array([model.best_fit[1].signal_count for model in models])
    weights = fractions / errors
    error = 1 / np.linalg.norm(weights)
    approximation = float(error * weights @ [model.compute_significance() for model in models])
    if approximation <= 0:
        return approximation

    def compute_deviance(count: float) -> float:
        return sum(
            model.profile_families(count * fraction)[0] / model.error_scale**2
            for model, fraction in zip(models, fractions, strict=True)
        )

    bounds = 0, 2 * counts.clip(min=0).sum() + 5 * error
    best = minimize_scalar(compute_deviance, bounds=bounds, options={"xatol": _TOLERANCE * error})
    continuity = 1 - 0.5 / max(best.x, 0.5)
    return float(np.sqrt(max(compute_deviance(0.0) - best.fun, 0)) * continuity)


def compute_free_significance(significances: FloatArray) -> float:
    """Test for a signal of any non-negative size in each category, by the chi-bar-square law.

    >>> round(compute_free_significance(np.array([3.0])), 6)
    3.0
    """
    statistic = float((significances.clip(min=0) ** 2).sum())
    if statistic == 0:
        return -np.inf
    freedom = np.arange(1, len(significances) + 1)
    tails = chdtrc(freedom, statistic)
    asymptotic = (freedom / 2 - 1) * np.log(statistic / 2) - statistic / 2 - gammaln(freedom / 2)
    log_tails = np.log(tails, out=asymptotic, where=tails > 0)
    weights = comb(len(significances), freedom) / 2.0 ** len(significances)
    return -float(ndtri_exp(logsumexp(log_tails, b=weights)))


def _apply_weight(significance: float, weight: float) -> float:
    """Apply Šidák's correction, which holds for statistics that rise with the same counts."""
    if significance > _MAX_SIDAK_SIGNIFICANCE:
        return -float(ndtri_exp(log_ndtr(-significance) - np.log(weight)))
    return float(ndtri_exp(log_ndtr(significance) / weight))


def compute_joint_significance(models: Sequence[SpectrumModel], fractions: FloatArray) -> float:
    """Return the better of the tests for a signal with `fractions` and with any others."""
    significances = np.array([model.compute_significance() for model in models])
    if len(models) == 1:
        return float(significances[0])
    common = compute_common_significance(models, fractions) if fractions.any() else -np.inf
    return max(
        _apply_weight(common, 1 - _FREE_WEIGHT),
        _apply_weight(compute_free_significance(significances), _FREE_WEIGHT),
    )
