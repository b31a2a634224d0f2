"""A search's result as text. Rows may hold strings, so that a run need not load pandas."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

type Row = Mapping[str, Any]

JET_MASS, CLASS_PROBABILITY = "mass", "probability"  # the quantities of `ScanResult.properties`
_MAX_LISTED_EXCESSES, _MAX_LISTED_CLASSES = 10, 3
_JET_NAMES = {1: "Lighter jet", 2: "Heavier jet"}


def _read_number(row: Row, key: str) -> float:
    return float(value) if (value := row.get(key, "")) != "" else math.nan


def format_estimate(row: Row, key: str, error_key: str = "") -> str:
    value, error = _read_number(row, key), _read_number(row, error_key or f"{key}_error")
    if not 0 < error < math.inf:
        return f"{value:.4g}"
    decimals = max(1 - math.floor(math.log10(error)), 0)
    return f"{value:.{decimals}f} +- {error:.{decimals}f}"


def format_excess(row: Row, unit: str = "") -> str:
    """Describe a row of `ScanResult.excesses`."""
    shape = "wide excess" if str(row["is_wide"]) == "True" else "excess"
    text = (
        f"{row['status'].capitalize()} {shape} at {format_estimate(row, 'mass')} {unit}".rstrip()
        + (f" in {row['channel']}" if "channel" in row else "")
        + f": local {float(row['local_significance']):.1f} sigma ({row['test']}), global "
        + f"{float(row['global_significance']):.1f} sigma"
    )
    if row["status"] == "rejected":
        return f"{text}; not counted, since {row['cause']}"
    text += f"; width {format_estimate(row, 'width')}"
    for key, noun in (("selected_count", "selected events"), ("signal_count", "events in all")):
        text += (
            "" if math.isnan(_read_number(row, key)) else f", {format_estimate(row, key)} {noun}"
        )
    return text


def format_jets(properties: Iterable[Row]) -> dict[str, str]:
    """Describe each jet by its name, from the rows of `ScanResult.properties`."""
    parts: dict[str, list[str]] = {}
    for row in properties:
        text = f"{row['jet_class']} {float(row['value']):.0%}"
        if row["quantity"] == JET_MASS:
            text = f"{format_estimate(row, 'value', 'error')} GeV"
        parts.setdefault(_JET_NAMES[int(row["jet"])], []).append(text)
    return {
        name: "; ".join(filter(None, [mass, ", ".join(classes[:_MAX_LISTED_CLASSES])]))
        for name, (mass, *classes) in parts.items()
    }


def format_result(
    headline: Row, excesses: Iterable[Row], unit: str = "", properties: Iterable[Row] = ()
) -> list[str]:
    """Describe the row of `ScanResult.build_headline`, the excesses and the best one's jets."""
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
    lines += [f"{name}: {text}" for name, text in format_jets(properties).items()]
    lines.append(
        f"Hypotheses: {headline['hypotheses']}, of which {headline['untestable_hypotheses']} not "
        "testable"
    )
    if "planned_tests" in headline:
        lines.append(f"Tests: {headline['planned_tests']}, of which {headline['lost_tests']} lost")
    return lines


def format_cross_section(row: Row) -> str:
    """Describe a row of the table `search_cross_sections`."""
    texts = {
        "selected_pb": "at least {} pb, from the events that pass the cut",
        "accepted_pb": "{} pb from the fit of all events",
    }
    parts = [
        text.format(format_estimate(row, key))
        for key, text in texts.items()
        if not math.isnan(_read_number(row, key))
    ]
    return "; ".join(parts) or "not fitted"


def format_check_name(check: str) -> str:
    return check.replace("_", " ").replace("pvalue", "p-value").capitalize()


def format_review_headline(checks: Sequence[Row]) -> str:
    """Count the rows of the table `review` by status."""
    statuses = [row["status"] for row in checks]
    counts = (f"{statuses.count(status)} {status}" for status in ("passed", "failed", "skipped"))
    return f"Review, with the background from {checks[0]['source']}: {', '.join(counts)}"
