"""The mass spectra that a scan reports, with the backgrounds of their models."""

import numpy as np
import pandas as pd

from kitchensink.search.hypotheses import Hypothesis
from kitchensink.stats.poisson import FloatArray, compute_poisson_interval, compute_pulls
from kitchensink.stats.spectra.histogram import align_edges
from kitchensink.stats.spectra.model import SpectrumModel

COLUMNS = [
    *("stage", "center", "is_wide", "working_point", "low", "high", "signal_region", "inclusive"),
    *("observed", "observed_low", "observed_high", "expected", "expected_error", "fitted_signal"),
    *("pull", "family"),
]
_FULL_SPECTRUM_BINS = (20, 400)  # the fewest and the most


def _build_rows(
    stage: str, low: FloatArray, high: FloatArray, counts: np.ndarray, **columns: object
) -> pd.DataFrame:
    rows = {"stage": stage, "low": low, "high": high, "observed": counts.astype(int)}
    rows["observed_low"], rows["observed_high"] = compute_poisson_interval(counts)
    return pd.DataFrame(rows | columns)


def build_full_spectrum(sorted_mass: FloatArray, hypothesis: Hypothesis) -> pd.DataFrame:
    """Histogram all positive masses in logarithmic bins of about half a resolution."""
    mass = sorted_mass[sorted_mass > 0]
    low, high = max(mass[0], hypothesis.center / 1000), mass[-1]
    bin_count = 2 * np.log(high / low) * hypothesis.center / hypothesis.resolution
    edges = np.geomspace(low, high, 1 + int(np.clip(bin_count, *_FULL_SPECTRUM_BINS)))
    edges = align_edges(edges, mass)
    counts = np.diff(mass.searchsorted(edges))
    return _build_rows("full", edges[:-1], edges[1:], counts, signal_region=False)


def build_fit_spectrum(stage: str, model: SpectrumModel, hypothesis: Hypothesis) -> pd.DataFrame:
    """Tabulate the best fit with a signal. `expected` is its background, with any other peaks."""
    spectrum, fit = model.spectrum, model.best_fit[1]
    signal = fit.signal_count * model.template
    expected, order = fit.mean - signal, len(fit.coefficients)
    deviations = model.fitter.factorize_covariance(fit)[:, :order] @ fit.jacobian[:order]
    return _build_rows(
        stage,
        spectrum.low,
        spectrum.high,
        spectrum.counts,
        center=hypothesis.center,
        is_wide=hypothesis.is_wide,
        working_point=1.0,
        signal_region=abs(spectrum.bin_centers - hypothesis.center) < hypothesis.width / 2,
        expected=expected,
        expected_error=np.linalg.norm(deviations, axis=0) * model.error_scale,
        fitted_signal=signal,
        pull=compute_pulls(spectrum.counts, expected),
        family=str(fit.family),
    )
