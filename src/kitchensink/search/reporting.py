"""A search's result as text. Rows may hold strings, so that a run need not load pandas."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

type Row = Mapping[str, Any]

_MAX_LISTED_EXCESSES = 10


def _read_number(row: Row, key: str) -> float:
    return float(value) if (value := row.get(key, "")) != "" else math.nan


def _format_estimate(row: Row, key: str) -> str:
    value, error = _read_number(row, key), _read_number(row, f"{key}_error")
    if not 0 < error < math.inf:
        return f"{value:.4g}"
    decimals = max(1 - math.floor(math.log10(error)), 0)
    return f"{value:.{decimals}f} +- {error:.{decimals}f}"


def format_excess(row: Row, unit: str = "") -> str:
    """Describe a row of `ScanResult.excesses`."""
    shape = "wide excess" if str(row["is_wide"]) == "True" else "excess"
    text = (
        f"{row['status'].capitalize()} {shape} at {_format_estimate(row, 'mass')} {unit}".rstrip()
        + f": local {float(row['local_significance']):.1f} sigma ({row['test']}), global "
        + f"{float(row['global_significance']):.1f} sigma"
    )
    if row["status"] == "rejected":
        return f"{text}; not counted, since {row['cause']}"
    text += f"; width {_format_estimate(row, 'width')}"
    for key, noun in (("selected_count", "selected events"), ("signal_count", "events in all")):
        text += (
            "" if math.isnan(_read_number(row, key)) else f", {_format_estimate(row, key)} {noun}"
        )
    return text


def format_result(headline: Row, excesses: Iterable[Row], unit: str = "") -> list[str]:
    """Describe the row of `ScanResult.build_headline`, and the excesses."""
    if math.isnan(pvalue := _read_number(headline, "global_pvalue")):
        lines = [f"No p-value, since no hypothesis is testable ({headline['cause']})"]
    else:
        local = ", ".join(
            f"{key.removesuffix('_significance').replace('wide_', 'wide ')} {value:.1f}"
            for key in headline
            if key.endswith("_significance") and key != "global_significance"
            if not math.isnan(value := _read_number(headline, key))
        )
        significance = _read_number(headline, "global_significance")
        center = f"{_read_number(headline, 'center'):.10g} {unit}".rstrip()
        lines = [
            f"Global significance: {significance:.1f} sigma (p = {pvalue:.2g})",
            f"Best hypothesis: {center}, with the local sigma: {local}",
        ]
    texts = [format_excess(row, unit) for row in excesses]
    lines += texts[:_MAX_LISTED_EXCESSES]
    if omitted := texts[_MAX_LISTED_EXCESSES:]:
        rejected_count = sum(text.startswith("Rejected") for text in omitted)
        lines.append(f"Smaller excesses: {len(omitted)}, of which {rejected_count} rejected")
    lines.append(
        f"Hypotheses: {headline['hypotheses']}, of which {headline['untestable_hypotheses']} not "
        "testable"
    )
    if "planned_tests" in headline:
        lines.append(f"Tests: {headline['planned_tests']}, of which {headline['lost_tests']} lost")
    return lines
