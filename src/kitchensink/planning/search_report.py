"""The lines with which a run that finished a search ends."""

import csv
import textwrap
from pathlib import Path


def _wrap_line(text: str) -> list[str]:
    return textwrap.wrap(
        text,
        100,
        initial_indent="  ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def format_blind_checks(path: Path) -> list[str]:
    lines = ["Checks of the blind data:"]
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            lines += _wrap_line(f"{row['check']}: {row['status']}. {row['detail']}")
    return lines


def format_search_result(kind: str, path: Path) -> list[str]:
    """Describe the result table at `path`, which belongs to the search of a `kind`."""
    with path.open(encoding="utf-8", newline="") as file:
        (row,) = csv.DictReader(file)
    origin = "simulation" if row["is_simulation"] == "True" else "unlabelled data"
    if int(row["injected_events"]):
        origin += f" with {row['injected_events']} injected events of {row['injected_signal']}"
    name = "validation region" if kind == "validation" else kind
    lines = [f"Result of the {name}, on {origin}:"]
    if changes := row.get("changes_after_unblinding"):
        lines += _wrap_line(f"CHANGED AFTER UNBLINDING: {changes}")
    elif row.get("blinding"):
        lines.append("  Unblinded, with the frozen settings and input files")
    if row["global_pvalue"]:
        local = ", ".join(
            f"{test} {float(value):.1f}"
            for test in ("classifier", "tagger", "inclusive")
            if (value := row.get(f"{test}_significance"))
        )
        lines += [
            f"  Global significance: {float(row['global_significance']):.1f} sigma "
            f"(p = {float(row['global_pvalue']):.2g})",
            f"  Best hypothesis: {row['center']} {row['mass_unit']}, with the local sigma: {local}",
        ]
    else:
        lines.append(f"  No p-value, since no hypothesis is testable ({row['cause']})")
    lines.append(
        f"  Hypotheses: {row['hypotheses']}, of which {row['untestable_hypotheses']} not testable"
    )
    return [*lines, f"  Tables: {path.parent}/{kind}_*.csv"]
