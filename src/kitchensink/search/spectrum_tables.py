"""The mass spectra that a scan reports, with the backgrounds of their models."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.settings import SearchData
from kitchensink.stats.poisson import FloatArray, compute_poisson_interval, compute_pulls
from kitchensink.stats.spectra.binned_masses import Masses, count_below, find_span, select_masses
from kitchensink.stats.spectra.histogram import align_edges
from kitchensink.stats.spectra.model import SpectrumModel

COLUMNS = [
    *("stage", "center", "is_wide", "working_point", "low", "high", "signal_region", "inclusive"),
    *("observed", "observed_low", "observed_high", "expected", "expected_error", "fitted_signal"),
    *("pull", "family", "category"),
]
_FULL_SPECTRUM_BINS = (20, 400)  # the fewest and the most


def _build_columns(
    stage: str, low: FloatArray, high: FloatArray, counts: np.ndarray, **others: ArrayLike
) -> dict[str, list]:
    columns: dict[str, ArrayLike] = {"stage": stage, "low": low, "high": high}
    columns["observed"] = counts.astype(int)
    columns["observed_low"], columns["observed_high"] = compute_poisson_interval(counts)
    return {
        name: np.broadcast_to(values, len(low)).tolist()
        for name, values in (columns | others).items()
    }


def build_full_spectrum(masses: Masses, hypothesis: Hypothesis) -> pd.DataFrame:
    """Histogram all positive masses in logarithmic bins of about half a resolution."""
    mass = select_masses(masses, (np.nextafter(0, 1), np.inf))
    first, high = find_span(mass) or (hypothesis.center, hypothesis.center)
    low = max(first, hypothesis.center / 1000)
    bin_count = 2 * np.log(high / low) * hypothesis.center / hypothesis.resolution
    edges = np.geomspace(low, high, 1 + int(np.clip(bin_count, *_FULL_SPECTRUM_BINS)))
    edges = align_edges(edges, mass)
    counts = np.diff(count_below(mass, edges))
    return pd.DataFrame(_build_columns("full", edges[:-1], edges[1:], counts, signal_region=False))


def build_fit_spectrum(stage: str, model: SpectrumModel, hypothesis: Hypothesis) -> dict[str, list]:
    """Tabulate the best fit with a signal. `expected` is its background, with any other peaks."""
    spectrum, fit = model.spectrum, model.best_fit[1]
    signal = fit.signal_count * model.template
    expected, order = fit.mean - signal, len(fit.coefficients)
    deviations = model.fitter.factorize_covariance(fit)[:, :order] @ fit.jacobian[:order]
    return _build_columns(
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


def build_category_spectra(
    data: SearchData, models: Mapping[str, SpectrumModel], hypothesis: Hypothesis
) -> pd.DataFrame:
    """Tabulate each category's fit, after their sum over the range that all of them cover."""
    parts = [
        pd.DataFrame(build_fit_spectrum("category", model, hypothesis)).assign(category=label)
        for label, model in models.items()
    ]
    low, high = max(part.low.min() for part in parts), min(part.high.max() for part in parts)
    bins = parts[0][(parts[0].low >= low) & (parts[0].high <= high)]
    edges = np.array([bins.low, bins.high])

    def rebin_column(name: str) -> FloatArray:
        """Return [category, bin]. The log density is interpolated, or a density of any sign."""
        centers, rows = edges.mean(axis=0), []
        for part in parts:
            density = part[name] / (part.high - part.low)
            is_positive = bool((density > 0).all())
            values = np.interp(
                centers, (part.low + part.high) / 2, np.log(density) if is_positive else density
            )
            rows.append((np.exp(values) if is_positive else values) * (edges[1] - edges[0]))
        return np.array(rows)

    counts = [
        np.diff(count_below(data.categories[label].masses, edges), axis=0) for label in models
    ]
    observed, expected = np.sum(counts, axis=0)[0].round(), rebin_column("expected").sum(axis=0)
    total = _build_columns(
        "inclusive",
        edges[0],
        edges[1],
        observed,
        **{
            name: bins[name].to_numpy()
            for name in ("center", "is_wide", "working_point", "signal_region")
        },
        expected=expected,
        expected_error=np.linalg.norm(rebin_column("expected_error"), axis=0),
        fitted_signal=rebin_column("fitted_signal").sum(axis=0),
        pull=compute_pulls(observed, expected),
        family=f"sum of {len(parts)} categories" if len(parts) > 1 else parts[0].family.iloc[0],
        category="",
    )
    return pd.concat([pd.DataFrame(total), *parts], ignore_index=True)
