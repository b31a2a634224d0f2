"""Figures of the upper limits."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from kitchensink.plots.header import add_header, add_result_header
from kitchensink.plots.labels import Labels
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.style import (
    COLOURS,
    LineStyle,
    add_legend,
    create_panels,
    mark_empty,
    use_style,
)

_BAND_COLOURS = {2: "#f5bb54", 1: "#607641"}  # by standard deviations
_BAND_LABELS = {2: "95% expected", 1: "68% expected"}
_INCLUSIVE_COLOUR, _THEORY_COLOUR = COLOURS[0], COLOURS[2]
_HALF_WIDTH = 0.35  # of a signal's box in the panel without a mass axis


def _draw_limits(axes: Axes, rows: pd.DataFrame, unit: str, is_curve: bool) -> None:
    """Draw against the mass, or else one box for each row."""
    positions = rows.mass.to_numpy() if is_curve else np.arange(len(rows))

    def expand_values(column: str) -> np.ndarray:
        values = rows[f"{column}_{unit}"].to_numpy()
        return values if is_curve else np.outer(values, [1, 1, np.nan]).ravel()

    x = positions if is_curve else np.add.outer(positions, [-_HALF_WIDTH, _HALF_WIDTH, 0]).ravel()
    for deviations, colour in _BAND_COLOURS.items():
        low, high = (expand_values(f"expected_{side}{deviations}") for side in ("minus", "plus"))
        axes.fill_between(x, low, high, color=colour, lw=0, label=_BAND_LABELS[deviations])
    axes.plot(x, expand_values("expected"), "k--", label="Median expected")
    inclusive_style: LineStyle = {"color": _INCLUSIVE_COLOUR, "lw": 1.1}
    line, observed = "-" if is_curve else "", rows[f"observed_{unit}"]
    if not (is_blind := observed.isna().all() and rows.is_blind.iloc[0]):
        axes.plot(positions, observed, f"ko{line}", label="Observed")
    if has_tests := "test" in rows:
        label = "Inclusive, expected"
        axes.plot(x, expand_values("inclusive_expected"), "--", label=label, **inclusive_style)
    if has_tests and not is_blind:
        inclusive = rows[f"inclusive_observed_{unit}"]
        axes.plot(positions, inclusive, f"s{line}", label="Inclusive, observed", **inclusive_style)
        if (is_inclusive := (rows.test == "inclusive").to_numpy()).any():
            label = "Inclusive fit used"
            axes.plot(positions[is_inclusive], observed[is_inclusive], "ko", mfc="w", label=label)
    factor = r"\mathrm{BR}" if has_tests else "A"
    quantity = rf"$\sigma \times {factor}$ [pb]" if unit == "pb" else "signal events"
    axes.set(yscale="log", ylabel=f"95% CL limit on {quantity}")


def _format_log_axis(axes: Axes) -> None:
    low, high = axes.get_ylim()
    if high < 100 * low:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


@define_figure("limits", "limit_theory")
def plot_limits(
    limits: pd.DataFrame, theory: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the limits in one panel for each model that has several masses, and one for the rest."""
    first = limits.iloc[0]
    unit = "pb" if pd.notna(first.luminosity_fb) else "events"
    limits = limits[limits.test != "none"].replace(np.inf, np.nan)
    is_single = limits.groupby("model").mass.transform("size") == 1
    curves, singles = limits[~is_single].groupby("model", sort=False), limits[is_single]
    figure, panels = create_panels(len(curves) + (len(singles) > 0), 2, (5.2, 3.7))
    mass_unit = "" if pd.isna(first.mass_unit) else f" [{labels(first.mass_unit)}]"
    theory_style: LineStyle = {"color": _THEORY_COLOUR, "label": "Theory"}
    for axes, (model, rows) in zip(panels, curves, strict=False):
        _draw_limits(axes, rows.sort_values("mass"), unit, is_curve=True)
        low, high = rows.mass.min(), rows.mass.max()
        if len(curve := theory[theory.model == model]):
            masses = np.linspace(max(low, curve.mass.min()), min(high, curve.mass.max()), 100)
            axes.plot(masses, _interpolate_theory(curve, masses), **theory_style)
        margin = 0.03 * (high - low)
        axes.set(xlabel=f"Resonance mass{mass_unit}", xlim=(low - margin, high + margin))
        axes.set_title(labels(rows.signal.iloc[0]))
    if len(singles):
        axes = panels[-1]
        _draw_limits(axes, singles, unit, is_curve=False)
        for index, row in enumerate(singles.itertuples()):
            if len(curve := theory[theory.model == row.model]):
                values = _interpolate_theory(curve, np.full(2, row.mass))
                axes.plot([index - _HALF_WIDTH, index + _HALF_WIDTH], values, **theory_style)
        names = [f"{labels(row.signal)} ({row.mass:.4g})" for row in singles.itertuples()]
        axes.set_xticks(range(len(singles)), names, rotation=25, ha="right")
        axes.set(xlabel=f"Signal (mass{mass_unit})", xlim=(-0.8, len(singles) - 0.2))
        axes.tick_params(axis="x", which="minor", length=0)
    for axes in panels:
        _format_log_axis(axes)
    if limits.empty:
        panels[0].text(0.5, 0.5, "No signal has a limit", ha="center")
        panels[0].set_axis_off()
    add_result_header(figure, first, labels)
    add_legend(figure)
    return figure


@define_figure("model_independent_limits")
def plot_model_independent(limits: pd.DataFrame, labels: Labels = DEFAULT_LABELS) -> Figure:
    """Plot the limits on a Gaussian peak against its mass, with one panel for each width."""
    first, groups = limits.iloc[0], limits.replace(np.inf, np.nan).groupby("width_in_resolutions")
    unit = "pb" if pd.notna(first.luminosity_fb) else "events"
    figure, panels = create_panels(len(groups), 2, (4.6, 3.5), sharey=True)
    mass_unit = "" if pd.isna(first.mass_unit) else f" [{labels(first.mass_unit)}]"
    for axes, (_, rows) in zip(panels, groups, strict=True):
        fractions = dict.fromkeys(f"{value:.2g}" for value in 100 * rows.width / rows.mass)
        percentage = " to ".join(dict.fromkeys([*list(fractions)[:1], *list(fractions)[-1:]]))
        axes.set(title=f"Gaussian peak, {percentage}% wide", xlabel=f"Mass{mass_unit}")
        if rows[f"expected_{unit}"].isna().all():
            causes = rows.cause.dropna().unique()[:1]
            text = "\n".join(["No valid limit", *(textwrap.fill(cause, 45) for cause in causes)])
            axes.text(0.5, 0.5, text, ha="center", va="center", transform=axes.transAxes)
            axes.set(xticks=[], xlabel="")
            continue
        _draw_limits(axes, rows, unit, is_curve=len(rows) > 1)
        if len(rows) == 1:
            axes.set_xticks([0], [f"{rows.mass.iloc[0]:g}"])
    if panels[0].get_yscale() == "log":
        _format_log_axis(panels[0])
    add_result_header(figure, first, labels)
    add_legend(figure)
    return figure


def plot_test_limits(limits: pd.DataFrame) -> Figure:
    """Plot one box for each row, which has the `name` of a test and its limits in events."""
    with use_style():
        figure, (axes,) = create_panels(1, size=(4.8, 3.5))
        limits = limits.replace(np.inf, np.nan).assign(is_blind=True)
        if limits.expected_events.isna().all():
            mark_empty(axes, "No valid limit")
            return figure
        _draw_limits(axes, limits, "events", is_curve=False)
        axes.set_xticks(range(len(limits)), limits.name)
        axes.set_xlim(-0.8, len(limits) - 0.2)
        axes.tick_params(axis="x", which="minor", length=0)
        _format_log_axis(axes)
        add_legend(figure)
    return figure


def _interpolate_theory(curve: pd.DataFrame, masses: np.ndarray) -> np.ndarray:
    """Interpolate the log of the cross-section. It is NaN outside the curve's masses."""
    logs = np.log(curve.cross_section_pb)
    return np.exp(np.interp(masses, curve.mass, logs, left=np.nan, right=np.nan))


@define_figure("limit_injections", "limits")
def plot_limit_injections(
    injections: pd.DataFrame, limits: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the selected against the injected signal, with one panel for each calibrated signal."""
    groups = injections.sort_values("injected").groupby("signal")
    calibrated = limits[limits.signal.isin(injections.signal)]
    figure, panels = create_panels(len(calibrated))
    for axes, limit in zip(panels, calibrated.itertuples(), strict=False):
        rows, colour = groups.get_group(limit.signal), COLOURS[0]
        band = rows.injected, rows.selected_low, rows.selected_high
        axes.fill_between(*band, color=colour, alpha=0.2, lw=0, label="68% of trainings")
        axes.plot(rows.injected, rows.selected_median, color=colour, label="Median")
        axes.plot(rows.injected, rows.selected, "ko", label="One training")
        if pd.notna(limit.efficiency):
            axes.axvline(limit.expected_events, color="k", ls="--", label="Expected limit")
        axes.set(xlabel="Injected signal events", ylabel="Selected signal events")
        unit = "" if pd.isna(limit.mass_unit) else f" {labels(limit.mass_unit)}"
        axes.set_title(f"{labels(limit.signal)}, {limit.mass:.4g}{unit}")
    if calibrated.empty:
        panels[0].text(0.5, 0.5, "No classifier was calibrated", ha="center")
        panels[0].set_axis_off()
    add_header(figure, "Pseudo-data")
    add_legend(figure)
    return figure
