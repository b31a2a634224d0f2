"""The lines with which a run that finished a search ends."""

import csv
import textwrap
from pathlib import Path

from kitchensink.search.reporting import format_result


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
    excesses_path = path.with_name(f"{kind}_excesses.csv")
    with excesses_path.open(encoding="utf-8", newline="") as file:
        for line in format_result(row, csv.DictReader(file), row["mass_unit"]):
            lines += _wrap_line(line)
    return [*lines, f"  Tables: {path.parent}/{kind}_*.csv"]
