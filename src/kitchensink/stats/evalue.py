"""An e-value for a resonance among the highest-scoring events, and its calibrated p-value.

The data are counts [fold, rank bin, mass bin]. Under the null hypothesis, the mass bins of a
fold's events are exchangeable with respect to their ranks, up to a trend convex in log mass.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import logsumexp
from threadpoolctl import ThreadpoolController

type FloatArray = NDArray[np.float64]

# Ranks are in units of the background that a cut keeps in the signal region, over all folds.
_RANK_EDGES = np.append(0, 2.0 ** np.arange(1, 15))
_PROFILE_HALF_WIDTHS = 3.0 * 3 ** np.arange(8)
# A profile suits the signal that has about this significance in the events within its half width.
_PROFILE_SIGNIFICANCES = np.array([4.0, 12.0])
_PROFILE_EXPONENT = 2.5  # of its fall with the rank
# The fraction of the tested folds before a profile starts to rise, and over which it rises.
_RAMP_STARTS, _RAMP_LENGTH = np.array([-1.0, 0.3]), 0.3
_MAX_QUANTILE = 0.5
_TOY_BATCH_SIZE = 1000
_get_thread_controller = functools.cache(ThreadpoolController)  # it reads all loaded libraries


def get_quantile_edges(signal_region_count: int) -> FloatArray:
    """Return the edges of the rank bins as score quantiles, where 0 is the highest score."""
    return np.minimum(_RANK_EDGES / signal_region_count, _MAX_QUANTILE)


def _build_ramps(fold_count: int) -> FloatArray:
    progress = np.arange(1, fold_count + 1) / fold_count
    return ((progress - _RAMP_STARTS[:, None]) / _RAMP_LENGTH).clip(0, 1)


def _build_profiles(fold_count: int) -> FloatArray:
    """Return lambda[(half width, significance, ramp), fold, rank bin], each in [0, 1)."""
    ranks, widths = (_RANK_EDGES[1:] + _RANK_EDGES[:-1]) / 2, _PROFILE_HALF_WIDTHS[:, None]
    rank_factors = 1 / (1 + (ranks / widths) ** _PROFILE_EXPONENT)
    signal_counts = _PROFILE_SIGNIFICANCES * np.sqrt(widths) + _PROFILE_SIGNIFICANCES**2 / 3
    ramps = _build_ramps(fold_count)
    ratios = np.einsum("wr,wz,sf->wzsfr", rank_factors, signal_counts / widths, ramps)
    return (ratios / (ratios + 1)).reshape(-1, fold_count, len(ranks))


class Contrast(NamedTuple):
    """The function g and the spectra that define it, each as [fold, mass bin]."""

    values: FloatArray
    fractions: FloatArray  # of the fold's events
    boundary: FloatArray  # `fractions` with the full non-closure, under which g has the mean 0
    trend: FloatArray  # the centred log mass, to which g is orthogonal


def compute_contrast(
    totals: NDArray[np.integer],
    log_mass: FloatArray,
    signal_fractions: FloatArray,
    non_closure: float,
) -> Contrast:
    """Compute g >= -1 for the parameters of `MixtureTest.from_spectrum`."""
    ratio = signal_fractions / totals.sum(axis=0).clip(min=1)
    ratio /= ratio[totals.any(axis=0)].max()
    fractions = totals / totals.sum(axis=1, keepdims=True)
    trend = log_mass - (fractions @ log_mass)[:, None]
    # The residual of a convex regression has a mean of at most 0 under any convex efficiency.
    line, hinges = np.vander(log_mass, 2), (log_mass[:, None] - log_mass).clip(min=0)
    basis = np.column_stack([line, -line, hinges])
    contrast = np.array(
        [
            ratio - basis @ nnls(basis * root[:, None], ratio * root)[0]
            for root in np.sqrt(fractions)
        ]
    )

    boundary = fractions * (1 + non_closure * ratio)
    contrast -= np.average(contrast, axis=1, weights=boundary, keepdims=True)
    contrast = np.where(totals > 0, contrast, 0)
    contrast /= np.maximum(-contrast.min(axis=1, keepdims=True), 1e-12)
    return Contrast(contrast, fractions, boundary, trend)


@dataclass(frozen=True)
class MixtureTest:
    r"""The e-value :math:`E = \mathrm{mean}_j \prod_i (1 + \lambda_j(i)\, g(m_i))`.

    Attributes
    ----------
    log_factors : ndarray
        log(1 + lambda g) as [profile, fold, rank bin, mass bin].
    null_probabilities : ndarray
        [fold, mass bin] at the boundary of the null hypothesis, where g has the mean 0.
    """

    log_factors: FloatArray
    null_probabilities: FloatArray

    @classmethod
    def from_spectrum(
        cls,
        totals: NDArray[np.integer],
        log_mass: FloatArray,
        signal_fractions: FloatArray,
        non_closure: float,
        slope: float = 0.0,
    ) -> Self:
        """Build the test from the masses alone, without any score.

        Parameters
        ----------
        totals : ndarray
            The number of events as [fold, mass bin].
        log_mass : ndarray
            The mean log mass of each mass bin.
        signal_fractions : ndarray
            The fraction of the signal in each mass bin.
        non_closure : float
            The relative excess at the peak that the null hypothesis still includes.
        slope : float
            The derivative of the relative selection efficiency by log mass. The e-value does not
            depend on it, but its null distribution does.
        """
        contrast, fractions, boundary, trend = compute_contrast(
            totals, log_mass, signal_fractions, non_closure
        )
        occupied_trend = trend[totals > 0]
        slope = np.clip(slope, -1 / occupied_trend.max(), -1 / occupied_trend.min())
        null = (boundary + slope * fractions * trend).clip(min=0)
        factors = _build_profiles(len(totals))[..., None] * contrast[:, None, :]
        return cls(np.log1p(factors), null / null.sum(axis=1, keepdims=True))

    def _compute_profile_terms(self, counts: NDArray[np.integer]) -> FloatArray:
        flat_counts = counts.reshape(*counts.shape[:-3], -1).astype(np.float64)
        flat_factors = self.log_factors.reshape(len(self.log_factors), -1)
        # With more threads, the order of a sum could depend on the core count.
        with _get_thread_controller().limit(limits=1, user_api="blas"):
            return flat_counts @ flat_factors.T

    def compute_log_evalue(self, counts: NDArray[np.integer]) -> FloatArray:
        """Return log E for counts [..., fold, rank bin, mass bin]."""
        return logsumexp(self._compute_profile_terms(counts), axis=-1, b=1 / len(self.log_factors))

    def find_best_profile(self, counts: NDArray[np.integer]) -> tuple[float, int]:
        """Return the half width that contributes most to E, and likewise the ramp's middle fold."""
        shape = len(_PROFILE_HALF_WIDTHS), -1, len(_RAMP_STARTS)
        terms = self._compute_profile_terms(counts).reshape(shape)
        ramp = _build_ramps(len(counts))[logsumexp(terms, axis=(0, 1)).argmax()]
        half_width = _PROFILE_HALF_WIDTHS[logsumexp(terms, axis=(1, 2)).argmax()]
        return float(half_width), int(np.argmax(ramp >= 0.5))

    def draw_toys(
        self, sizes: NDArray[np.integer], is_tilted: NDArray[np.bool], rng: np.random.Generator
    ) -> NDArray[np.integer]:
        """Draw counts for `sizes[fold, rank bin]` from the null, or from the null times E."""
        profiles = rng.integers(len(self.log_factors), size=len(is_tilted))
        tilts = np.where(is_tilted[:, None, None, None], np.exp(self.log_factors)[profiles], 1)
        probabilities = self.null_probabilities[:, None, :] * tilts
        return rng.multinomial(sizes, probabilities / probabilities.sum(axis=-1, keepdims=True))

    def compute_log_pvalue(
        self, counts: NDArray[np.integer], toy_count: int, rng: np.random.Generator
    ) -> float:
        """Return the log of the probability of at least the observed E under the null.

        Each toy comes with equal probability from the null or from the null times E, so its
        importance weight is 2 / (1 + E). Counting the observed data as one more toy makes the
        p-value valid for any `toy_count` (Harrison, Biometrika 99 (2012) 57).
        """
        observed, sizes = self.compute_log_evalue(counts), counts.sum(axis=-1)
        log_evalues = [np.atleast_1d(observed)]
        for start in range(0, toy_count, _TOY_BATCH_SIZE):
            is_tilted = rng.random(min(_TOY_BATCH_SIZE, toy_count - start)) < 0.5
            log_evalues.append(self.compute_log_evalue(self.draw_toys(sizes, is_tilted, rng)))
        values = np.concatenate(log_evalues)
        log_weights = np.log(2) - np.logaddexp(0, values[values >= observed - 1e-9])
        return min(float(logsumexp(log_weights)) - np.log(len(values)), 0.0)
