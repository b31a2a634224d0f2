"""The table of distinct excesses, whether the checks accept or reject them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from kitchensink.search.excess_check import MIN_EXCESS_SIGNIFICANCE
from kitchensink.search.hypotheses import WIDE_FACTOR
from kitchensink.search.results import EXCESS_COLUMNS
from kitchensink.search.settings import SearchData
from kitchensink.search.trials import Trial, correct_for_trials
from kitchensink.stats.spectra.building import ModelBuilder
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.stats.spectra.model import MAX_ERROR_SCALE, PeakEstimate, SpectrumModel

_MIN_SEPARATION = 1.5  # of two distinct excesses, in widths of the wider one
_MIN_WIDE_RATIO = WIDE_FACTOR**0.5  # of a wide peak's fitted width to the resolution

type Row = dict[str, Any]


def _build_row(trial: Trial, trial_count: int) -> Row | None:
    hypothesis, test, outcome = trial
    is_accepted = outcome.significance >= MIN_EXCESS_SIGNIFICANCE
    significance = outcome.significance if is_accepted else outcome.unchecked_significance
    if not significance >= MIN_EXCESS_SIGNIFICANCE or not (is_accepted or outcome.cause):
        return None
    nan = np.nan
    peak = outcome.peak or PeakEstimate(
        hypothesis.center, nan, hypothesis.resolution, nan, nan, nan
    )
    resolution = hypothesis.resolution / (WIDE_FACTOR if hypothesis.is_wide else 1)
    count = "selected_count" if outcome.events else "signal_count"
    return {
        **{name: getattr(peak, name) for name in ("mass", "mass_error", "width", "width_error")},
        count: peak.event_count,
        f"{count}_error": peak.event_count_error,
        "local_significance": significance,
        "global_significance": correct_for_trials(significance, trial_count)[1],
        "status": "accepted" if is_accepted else "rejected",
        "cause": outcome.cause,
        "is_wide": peak.width > _MIN_WIDE_RATIO * resolution,
        "test": test,
        "center": hypothesis.center,
        "extent": max(peak.width, resolution),
    }


def _is_overlapping(first: Row, second: Row) -> bool:
    distance = abs(first["mass"] - second["mass"])
    return distance < _MIN_SEPARATION * max(first["extent"], second["extent"])


def _select_distinct(rows: Sequence[Row]) -> list[Row]:
    """Keep the most significant of overlapping rows.

    An accepted row counts double, so a rejected one stays only beside a much weaker accepted one.
    """

    def compute_rank(row: Row) -> float:
        return row["local_significance"] * (1 if row["cause"] else 2)

    kept: list[Row] = []
    for row in sorted(rows, key=compute_rank, reverse=True):
        rivals = (other for other in kept if row["cause"] or not other["cause"])
        if not any(_is_overlapping(row, other) for other in rivals):
            kept.append(row)
    return sorted(kept, key=lambda row: -row["local_significance"])


def _is_blend(row: Row, narrow_rows: Sequence[Row]) -> bool:
    """Test whether several narrow peaks together are as significant as the wide one of `row`."""
    parts = [other["local_significance"] for other in narrow_rows if _is_overlapping(row, other)]
    return row["is_wide"] and len(parts) > 1 and np.linalg.norm(parts) > row["local_significance"]


def _fit_fixed_peak(data: SearchData, row: Row, width: float) -> list[SpectrumModel]:
    """Return the good fits, one for each category, of a Gaussian at the mass of `row`."""

    def integrate_peak(spectrum: Spectrum) -> np.ndarray:
        low, high = ((edges - row["mass"]) / width for edges in (spectrum.low, spectrum.high))
        return ndtr(high) - ndtr(low)

    builder, parts = ModelBuilder(signal=integrate_peak), data.categories.values() or [data]
    candidates = (part.build_model(row["mass"], row["extent"], builder) for part in parts)
    return [model for model in candidates if model and model.error_scale <= MAX_ERROR_SCALE]


def _fit_total_count(data: SearchData, row: Row) -> Row:
    """Fit the spectrum of all events with the peak that a selection or a category has shown.

    A selection can narrow a peak, so the error covers at least a peak as wide as the resolution.
    """
    wider = max(row["width"] + np.nan_to_num(row["width_error"]), row["extent"])
    fits = [_fit_fixed_peak(data, row, width) for width in (row["width"], wider)]
    if not fits[0]:
        return {}
    count, wider_count = (sum(m.best_fit[1].signal_count for m in f or fits[0]) for f in fits)
    error = np.linalg.norm([wider_count - count, *(m.estimate_signal_error(1.0) for m in fits[0])])
    return {"signal_count": count, "signal_count_error": error}


def build_excess_table(data: SearchData, trials: Sequence[Trial]) -> pd.DataFrame:
    """List the distinct excesses among all `trials`, most significant first."""
    rows = [row for trial in trials if (row := _build_row(trial, len(trials)))]
    narrow_rows = _select_distinct([row for row in rows if not row["is_wide"] and not row["cause"]])
    rows = _select_distinct([row for row in rows if not _is_blend(row, narrow_rows)])
    for row in rows:
        if "selected_count" in row or data.categories:
            row |= _fit_total_count(data, row)
    return pd.DataFrame(rows, columns=list(EXCESS_COLUMNS)).astype(EXCESS_COLUMNS)
