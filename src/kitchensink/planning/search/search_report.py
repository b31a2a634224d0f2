"""The lines with which a run that finished a search ends."""

import csv
import textwrap
from pathlib import Path

from kitchensink.search.channels.reporting import format_channel_lines
from kitchensink.search.reporting import format_check_name, format_result, format_review_headline


def _wrap_line(text: str) -> list[str]:
    return textwrap.wrap(
        text,
        100,
        initial_indent="  ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def format_review_checks(path: Path) -> list[str]:
    lines = [format_review_headline(rows := _read_rows(path))]
    for row in rows:
        lines += _wrap_line(
            f"{row['status'].upper()} {format_check_name(row['check'])}. {row['detail']}"
        )
    return lines


def format_blind_checks(path: Path) -> list[str]:
    lines = ["Checks of the blind data:"]
    for row in _read_rows(path):
        lines += _wrap_line(f"{row['check']}: {row['status']}. {row['detail']}")
    return lines


def format_search_result(stage: str, path: Path) -> list[str]:
    """Describe the result table at `path`, which belongs to the search of a `stage`."""
    (row,) = _read_rows(path)
    origin = "simulation" if row["is_simulation"] == "True" else "unlabelled data"
    if int(row["injected_events"]):
        origin += f" with {row['injected_events']} injected events of {row['injected_signal']}"
    name = "validation region" if stage == "validation" else stage
    lines = [f"Result of the {name}, on {origin}:"]
    if changes := row.get("changes_after_unblinding"):
        lines += _wrap_line(f"CHANGED AFTER UNBLINDING: {changes}")
    elif row.get("blinding"):
        lines.append("  Unblinded, with the frozen settings and input files")
    excesses, properties = (
        _read_rows(path.with_name(f"{stage}_{name}.csv")) for name in ("excesses", "properties")
    )
    for line in format_result(row, excesses, row["mass_unit"], properties):
        lines += _wrap_line(line)
    if "channel" in row:
        with path.with_name(f"{stage}_known_particles.csv").open(encoding="utf-8") as file:
            for line in format_channel_lines(row, csv.DictReader(file), row["mass_unit"]):
                lines += _wrap_line(line)
    return [*lines, f"  Tables: {path.parent}/{stage}_*.csv"]
