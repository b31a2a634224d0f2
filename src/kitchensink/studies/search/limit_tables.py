"""The tables of the workflow's limits."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from kitchensink.cache.limit_acceptance import compute_events_per_pb
from kitchensink.search.limits.constants import BAND_NAMES
from kitchensink.search.limits.results import UpperLimit

_SYSTEMATICS_COLUMNS = ["signal", "test", "uncertainty", "up", "down"]


def _build_row(
    limit: UpperLimit, center: float, acceptance: float, luminosity_fb: float
) -> dict[str, object]:
    """Build one signal's row. Without a luminosity, its columns in pb are empty."""
    counts = {
        "observed": limit.observed,
        **dict(zip(BAND_NAMES, limit.expected, strict=True)),
        "inclusive_observed": limit.inclusive_observed,
        "inclusive_expected": limit.inclusive_expected[len(BAND_NAMES) // 2],
        "calibration_error": limit.calibration_error,
    }
    events_per_pb = compute_events_per_pb(luminosity_fb, acceptance)
    return {
        "center": center,
        "test": limit.test,
        "cause": limit.cause,
        **{f"{name}_events": value for name, value in counts.items()},
        **{f"{name}_pb": value / events_per_pb for name, value in counts.items()},
        "improvement": counts["inclusive_expected"] / counts["expected"],
        "acceptance": acceptance,
        "efficiency": limit.efficiency,
        "working_point": limit.working_point,
        "excluded_count": limit.excluded_count,
        "calculator": limit.calculator,
        "selection": limit.selection,
        "luminosity_fb": luminosity_fb,
    }


def _build_theory_table(curves: Mapping[str, Mapping[str, Sequence[float]]]) -> pd.DataFrame:
    rows: list[Any] = [
        [model, *point]
        for model, curve in curves.items()
        for point in sorted(zip(curve["masses"], curve["cross_sections_pb"], strict=True))
    ]
    return pd.DataFrame(rows, columns=["model", "mass", "cross_section_pb"])


def build_limit_tables(
    signals: Sequence[tuple[str, str, float | None]],
    limits: Sequence[tuple[UpperLimit, Mapping[str, float]]],
    luminosity_fb: float,
    theory: Mapping[str, Mapping[str, Sequence[float]]],
    description: Mapping[str, object],
) -> dict[str, pd.DataFrame]:
    """Build the tables by name. Each of `signals` is a name, a model and any nominal mass."""
    rows, injections, systematics = [], {}, list[list[object]]()
    for (signal, model, mass), (limit, record) in zip(signals, limits, strict=True):
        row = _build_row(limit, record["center"], record["acceptance"], luminosity_fb)
        rows.append({"signal": signal, "model": model, "mass": mass or record["median_mass"]} | row)
        injections[signal] = limit.injections
        for test, changes in limit.systematics.items():
            systematics += [[signal, test, name, *pair] for name, pair in changes.items()]
    return {
        "limits": pd.DataFrame(rows).assign(**description),
        "limit_injections": pd.concat(injections, names=["signal"]).reset_index("signal"),
        "limit_systematics": pd.DataFrame(systematics, columns=_SYSTEMATICS_COLUMNS),
        "limit_theory": _build_theory_table(theory),
    }
