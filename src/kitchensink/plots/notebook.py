"""The figures and the HTML views of the library's results."""

from typing import TYPE_CHECKING

import pandas as pd
from matplotlib.figure import Figure

from kitchensink.errors import ConfigError
from kitchensink.plots import categories, excess, limits, search
from kitchensink.plots.summary.markup import Html, join_html, render_html, render_table
from kitchensink.search.limits.constants import BAND_NAMES
from kitchensink.search.reporting import format_estimate, format_jets, format_result

if TYPE_CHECKING:
    from kitchensink.search.limits.results import UpperLimit
    from kitchensink.search.results import ScanResult

_EXCESS_HEADER = ["Mass", "Width", "Local significance", "Global significance", "Test", "Status"]


def plot_scan(result: ScanResult, name: str, mass_label: str, mass_unit: str) -> Figure:
    figures = {
        "pvalues": (search.plot_pvalues, [result.table]),
        "spectra": (search.plot_spectra, [result.spectra]),
        "excess": (excess.plot_excess, [result.distributions, result.events, result.properties]),
        "categories": (categories.plot_categories, [result.spectra]),
        "checks": (search.plot_checks, [result.checks]),
    }
    if name not in figures:
        raise ConfigError(f"name must be one of {', '.join(figures)}; got {name!r}.")
    draw, tables = figures[name]
    headline = result.build_headline().assign(mass_label=mass_label, mass_unit=mass_unit or None)
    return draw(*tables, headline)  # type: ignore[operator]


def plot_limit(limit: UpperLimit) -> Figure:
    rows = [
        {"name": name, "observed_events": observed}
        | {f"{band}_events": count for band, count in zip(BAND_NAMES, expected, strict=True)}
        for name, observed, expected in _list_limits(limit)
    ]
    return limits.plot_test_limits(pd.DataFrame(rows))


def _list_limits(limit: UpperLimit) -> list[tuple]:
    own = [(f"Best test ({limit.test})", limit.observed, limit.expected)]
    inclusive = [("Inclusive fit", limit.inclusive_observed, limit.inclusive_expected)]
    return inclusive if limit.test == "inclusive" else own + inclusive


def _render_view(title: str, lines: list[str], table: Html) -> Html:
    items = join_html(render_html(t"<li>{line}</li>") for line in lines)
    return render_html(t"<div><b>{title}</b><ul>{items}</ul>{table}</div>")


def render_scan(result: ScanResult) -> Html:
    title, *lines = format_result(result.build_headline().to_dict("records")[0], [])
    jets = format_jets(result.properties.to_dict("records"))
    rows = [
        [
            *(format_estimate(row, key).replace("+-", "±") for key in ("mass", "width")),
            *(f"{row[f'{scope}_significance']:.1f}" for scope in ("local", "global")),
            row["test"],
            ": ".join(filter(None, [row["status"], row["cause"]])),
        ]
        for row in result.excesses.to_dict("records")
    ]
    table = render_table(_EXCESS_HEADER, rows, "excesses", suffix="") if rows else Html()
    return _render_view(title, [*lines, *(f"{name}: {text}" for name, text in jets.items())], table)


def render_limit(limit: UpperLimit) -> Html:
    rows = [
        [name, *("none" if pd.isna(count) else f"{count:.3g}" for count in (observed, *expected))]
        for name, observed, expected in _list_limits(limit)
    ]
    header = ["", "Observed", "2.5%", "16%", "Median expected", "84%", "97.5%"]
    lines = list(filter(None, [limit.selection, limit.cause]))
    title = "95% CL upper limit on the signal events"
    return _render_view(title, lines, render_table(header, rows, ""))
