"""Figures of the expected reach."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from kitchensink.plots.header import add_header, format_luminosity
from kitchensink.plots.labels import Labels
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.style import COLOURS, LineStyle, add_legend, create_panels

_METHOD_LABELS = {"search": "Search", "inclusive": "Inclusive fit alone"}
_METHOD_COLOURS = {"search": COLOURS[2], "inclusive": COLOURS[0]}
_BACKGROUND_LABELS = {"simulation": "simulation", "pseudo_data": "pseudo-data"}
_TARGET_STYLES = [("-", "o"), ("--", "s"), (":", "D"), ("-.", "P")]  # highest target first
_ARROWS = {"lower": r"$\uparrow$", "upper": r"$\downarrow$"}
_EVENTS_LABEL = "Signal events in the data"


def _format_log_axis(axes: Axes, name: str) -> None:
    """Label 1, 2 and 5 in each decade, since a reach often spans only one or two."""
    axes.set(**{f"{name}scale": "log"})
    axis = getattr(axes, f"{name}axis")
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axis.set_major_formatter(FormatStrFormatter("%g"))
    axis.set_minor_formatter(NullFormatter())


def _draw_curve(axes: Axes, rows: pd.DataFrame, column: str, label: str, style: LineStyle) -> None:
    """Draw the exact values with their intervals, and an arrow for each bound."""
    exact = rows[column].where(rows.events_bound == "exact")
    axes.plot(rows.mass, exact, label=label, **style)
    band = (rows[f"{column}{suffix}"].where(exact.notna()) for suffix in ("_low", "_high"))
    axes.vlines(rows.mass, *band, color=style["color"], linewidth=1)
    for bound, arrow in _ARROWS.items():
        bounds = rows[rows.events_bound == bound]
        axes.plot(bounds.mass, bounds[column], ls="", marker=arrow, ms=10, color=style["color"])


def _format_background(rows: pd.DataFrame) -> str:
    return " and ".join(_BACKGROUND_LABELS[name] for name in rows.background.dropna().unique())


def _draw_cause(axes: Axes, rows: pd.DataFrame) -> None:
    text = f"No reach: {rows.cause.iloc[0]}".replace(" from ", "\nfrom ").replace(" on ", "\non ")
    axes.text(0.5, 0.5, text, ha="center", va="center", transform=axes.transAxes, fontsize=7)
    axes.set(xticks=[], yticks=[])


@define_figure("reach")
def plot_reach(table: pd.DataFrame, labels: Labels = DEFAULT_LABELS) -> Figure:
    """Plot the signal that reaches each target against mass, with a panel for each model."""
    has_cross_sections = table.cross_section_pb.notna().any()
    column = "cross_section_pb" if has_cross_sections else "events"
    targets, first = sorted(table.target.unique(), reverse=True), table.iloc[0]
    unit = f" [{labels(first.mass_unit)}]" if pd.notna(first.mass_unit) else ""
    figure, axes = create_panels(table.model.nunique(), size=(4.2, 3.4))
    for ax, (model, rows) in zip(axes, table.groupby("model", sort=False), strict=True):
        is_labelled = labels.get_text(str(model)) != model
        has_sample_label = labels.get_text(rows.signal.iloc[0]) != rows.signal.iloc[0]
        ax.set_title(labels(rows.signal.iloc[0] if has_sample_label and not is_labelled else model))
        if rows[column].isna().all():
            _draw_cause(ax, rows)
            continue
        for method, name in _METHOD_LABELS.items():
            for index, target in enumerate(targets):
                linestyle, marker = _TARGET_STYLES[index % len(_TARGET_STYLES)]
                style = {"color": _METHOD_COLOURS[method], "ls": linestyle, "marker": marker}
                curve = rows[(rows.method == method) & (rows.target == target)]
                _draw_curve(ax, curve, column, rf"{name}, ${target:g}\sigma$", style)
        _format_log_axis(ax, "y")
        ax.margins(0.1)
        if rows.mass.nunique() == 1:
            ax.set_xticks(rows.mass.unique())
        ax.set_xlabel(f"Resonance mass{unit}")
        ax.set_ylabel(r"$\sigma \times$ BR [pb]" if has_cross_sections else _EVENTS_LABEL)
    title = "Expected reach"
    if background := _format_background(table):
        title += f" on {background}"
    add_header(figure, title, format_luminosity(table.luminosity_fb.max()))
    handles = [
        Line2D([], [], ls="", marker=arrow, ms=9, color="black", label=f"{bound.title()} bound")
        for bound, arrow in _ARROWS.items()
        if (table.events_bound == bound).any()
    ]
    add_legend(figure, handles)
    return figure


@define_figure("reach_experiments", "reach")
def plot_reach_injections(
    experiments: pd.DataFrame, table: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot every pseudo-experiment, and the medians that the reach interpolates."""
    figure, axes = create_panels(table.signal.nunique())
    for ax, (signal, rows) in zip(axes, table.groupby("signal", sort=False), strict=True):
        first = rows.iloc[0]
        unit = f" {labels(first.mass_unit)}" if pd.notna(first.mass_unit) else ""
        ax.set_title(f"{labels(signal)}, {first.mass:g}{unit}")
        if rows.events.isna().all():
            _draw_cause(ax, rows)
            continue
        for method, name in _METHOD_LABELS.items():
            points = experiments[(experiments.signal == signal) & (experiments.method == method)]
            significance, color = points.global_significance.fillna(0), _METHOD_COLOURS[method]
            ax.plot(points.injection, significance, ".", color=color, alpha=0.5)
            repeat_count = rows.repeats[rows.method == method].iloc[0]
            groups = significance.groupby(points.injection)
            ax.plot(groups.median()[groups.size() == repeat_count], color=color, label=name)
        for target in rows.target.unique():
            ax.axhline(target, color="black", linestyle=":", linewidth=0.8)
        _format_log_axis(ax, "x")
        ax.set(xlabel=_EVENTS_LABEL, ylabel=r"Global significance [$\sigma$]")
    add_header(figure, "Pseudo-experiments and their medians")
    add_legend(figure)
    return figure
