"""The figures of a search. Each takes the one-row result table last."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from kitchensink.plots.header import add_result_header
from kitchensink.plots.labels import Labels, escape_dollars
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.style import (
    BACKGROUND_COLOUR,
    COLOURS,
    LineStyle,
    add_legend,
    create_figure,
    create_panels,
    mark_empty,
)

_INCLUSIVE_COLOUR, _CLASSIFIER_COLOUR = COLOURS[0], COLOURS[2]
_TAGGER_COLOUR = COLOURS[4]
FAILURE_STYLE: LineStyle = {"color": COLOURS[1], "alpha": 0.2, "lw": 0}
_LOG_AXIS_RATIO = 5  # of the highest to the lowest mass, above which the axis is logarithmic
_MIN_SIGNIFICANCE = -3  # lower ones are drawn there
_MAX_PVALUE_SIGNIFICANCE = 37  # above it, a p-value underflows
_RANKING_NAMES = {"classifier": "classifier", "tagger": "jet taggers"}
_TEST_STYLES = {
    "classifier": ("Classifier", _CLASSIFIER_COLOUR),
    "tagger": ("Jet taggers", _TAGGER_COLOUR),
    "inclusive": ("Inclusive fit", _INCLUSIVE_COLOUR),
}
_CHECK_DEFAULTS = {"is_wide": False, "test": "search"}  # a stored result may lack these columns
# Each panel's title, y label and checks.
_CHECK_PANELS = (
    ("Mass predictability", "Rank correlation / limit", "mass_predictability"),
    ("Inclusive fit", "Error with the misfit / without", "error_scale"),
    ("Excess without the decorrelation", r"Allowed - claimed [$\sigma$]", "peak_in_raw"),
    ("Peak against an edge", "Preference for a peak - limit", "peak_or_edge"),
)


def get_test_style(test: str) -> tuple[str, str]:
    """Return the label and the colour of a hypothesis test, which may be a plugin's."""
    others = COLOURS[5:]
    return _TEST_STYLES.get(test, (escape_dollars(test), others[sum(test.encode()) % len(others)]))


def _format_unit(best: pd.Series, labels: Labels) -> str:
    return "" if pd.isna(best.mass_unit) else labels(best.mass_unit)


def format_mass(best: pd.Series, labels: Labels) -> str:
    return f"{best.center:g} {_format_unit(best, labels)}".strip()


def set_mass_axis(axes: Axes, best: pd.Series, labels: Labels, low: float, high: float) -> None:
    unit = _format_unit(best, labels)
    if high > _LOG_AXIS_RATIO * low:
        axes.set_xscale("log")
        axes.set_xticks([step * 10.0**power for power in range(-6, 9) for step in (1, 2, 5)])
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel=labels(best.mass_label) + (f" [{unit}]" if unit else ""), xlim=(low, high))


def set_hypothesis_axis(axes: Axes, best: pd.Series, labels: Labels, centers: pd.Series) -> None:
    margin = 1 + best.resolution / best.center
    set_mass_axis(axes, best, labels, centers.min() / margin, centers.max() * margin)


def finish_figure(
    figure: Figure, best: pd.Series, labels: Labels, handles: Sequence[Artist] = ()
) -> Figure:
    add_result_header(figure, best, labels)
    add_legend(figure, handles)
    return figure


def draw_counts(axes: Axes, bins: pd.DataFrame, scale: pd.Series, colour: str, label: str) -> None:
    errors = [bins.observed - bins.observed_low, bins.observed_high - bins.observed]
    axes.errorbar(
        (bins.low + bins.high) / 2,
        bins.observed * scale,
        [error * scale for error in errors],
        fmt="o",
        markersize=2.2,
        elinewidth=0.7,
        color=colour,
        label=label,
    )


def draw_fit(top: Axes, bottom: Axes, bins: pd.DataFrame, best: pd.Series, labels: Labels) -> None:
    """Draw observed and expected counts, scaled to the median bin width, and the pulls."""
    # A masked range has no row, and is drawn as a bin without values.
    edges = np.union1d(bins.low, bins.high)
    bins = bins.set_index("low").reindex(edges[:-1]).reset_index(names="low").assign(high=edges[1:])
    widths = bins.high - bins.low
    unit_width = float(f"{widths.median():.2g}")
    scale = unit_width / widths
    top.stairs(
        bins.expected * scale, edges, baseline=None, color=_INCLUSIVE_COLOUR, label="Background"
    )
    low, high = ((bins.expected + sign * bins.expected_error) * scale for sign in (-1, 1))
    top.stairs(
        high, edges, baseline=low.clip(lower=0), fill=True, color=_INCLUSIVE_COLOUR, alpha=0.25
    )
    total, label = (bins.expected + bins.fitted_signal) * scale, "Background + fitted peak"
    top.stairs(total, edges, baseline=None, color=COLOURS[3], linestyle="--", label=label)
    if bins.stage.iloc[0] == "selected":
        draw_counts(top, bins, scale, _CLASSIFIER_COLOUR, "Selected events")
    else:
        draw_counts(top, bins, scale, "black", "All events")
    if bins.observed.max() > 30 * max(bins.observed.min(), 3):
        top.set(yscale="log", ylim=(max(bins.observed.min(), 1) / 2, None))
    else:
        top.set_ylim(0, None)
    top.set_ylabel(f"Events / {unit_width:g} {_format_unit(best, labels)}")
    top.tick_params(labelbottom=False)
    colours = np.where(bins.signal_region.astype(bool), _CLASSIFIER_COLOUR, BACKGROUND_COLOUR)
    bottom.bar((bins.low + bins.high) / 2, bins.pull, widths, color=colours)
    bottom.axhline(0, color="black", linewidth=0.6)
    limit = max(3.5, 1.15 * bins.pull.abs().max())
    bottom.set(ylabel="Pull", ylim=(-limit, limit))
    set_mass_axis(bottom, best, labels, edges[0], edges[-1])


@define_figure("search_spectra", "search_result")
def plot_spectra(
    spectra: pd.DataFrame, result: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the full spectrum, and the best hypothesis before and after its selection."""
    best = result.iloc[0]
    fits = spectra[(spectra.center == best.center) & (spectra.stage != "category")]
    # A stage may have a narrow and a wide fit. That of the best hypothesis's kind comes first.
    fits = fits.assign(is_other=fits.is_wide != best.is_wide)
    stages = {
        name: rows[rows.is_other == rows.is_other.min()] for name, rows in fits.groupby("stage")
    }
    figure = create_figure(8.4, 7 if stages else 3.5)
    grid = figure.add_gridspec(3, max(len(stages), 1), height_ratios=[3, 3, 1.1])
    axes = figure.add_subplot(grid[0, :] if stages else grid[:, :], yscale="log")
    full = spectra[spectra.stage == "full"]
    draw_counts(axes, full, 1 / (full.high - full.low), "black", "All events")
    if (selected := stages.get("selected")) is not None:
        draw_counts(
            axes,
            selected,
            1 / (selected.high - selected.low),
            _CLASSIFIER_COLOUR,
            "Selected events",
        )
    region = best.center + best.width * np.array([-0.5, 0.5])
    axes.axvspan(
        *region, color=BACKGROUND_COLOUR, alpha=0.3, linewidth=0, label="Best signal region"
    )
    axes.set(ylabel=f"Events / {_format_unit(best, labels) or 'unit'}", title="Full spectrum")
    set_mass_axis(axes, best, labels, full.low.min(), full.high.max())
    for column, (stage, bins) in enumerate(stages.items()):
        title, test = f"Inclusive fit at {format_mass(best, labels)}", "inclusive"
        if stage == "selected":
            test = best.selected_by
            title = f"Best {100 * best.working_point:g}% by the {_RANKING_NAMES.get(test, test)}"
        is_wide = bool(bins.is_wide.iloc[0])
        significance = best[f"{'wide_' * is_wide}{test}_significance"]
        title += ", wide" * is_wide
        title += ": no p-value" if pd.isna(significance) else rf": local ${significance:.1f}\sigma$"
        top = figure.add_subplot(grid[1, column], title=title)
        draw_fit(top, figure.add_subplot(grid[2, column], sharex=top), bins, best, labels)
    return finish_figure(figure, best, labels)


def _format_pvalue(significance: float) -> str:
    if (pvalue := math.erfc(significance / math.sqrt(2)) / 2) > 1e-3:
        return f"{pvalue:.2g}"
    mantissa, exponent = f"{pvalue:.0e}".split("e")
    return rf"${mantissa} \times 10^{{{int(exponent)}}}$"


def _set_significance_axes(axes: Axes, largest: float) -> None:
    top = 1.1 * largest
    ticks = MaxNLocator(11, steps=[1, 2, 5, 10], integer=True).tick_values(_MIN_SIGNIFICANCE, top)
    axes.set(ylabel=r"Local significance [$\sigma$]", yticks=ticks)
    axes.set_ylim(_MIN_SIGNIFICANCE - 0.03 * top, top)
    pvalue_axis = axes.secondary_yaxis("right", ylabel="Local p-value")
    shown = [tick for tick in ticks if 0 <= tick <= _MAX_PVALUE_SIGNIFICANCE]
    pvalue_axis.set_yticks(shown, list(map(_format_pvalue, shown)))
    pvalue_axis.minorticks_off()
    axes.tick_params(which="both", right=False)
    for level in (0, 3, 5):
        axes.axhline(level, color=BACKGROUND_COLOUR, linewidth=0.6, linestyle=":")


def _draw_lost_tests(axes: Axes, centers_by_test: dict[str, pd.Series]) -> None:
    """Mark the masses without a p-value in a panel of their own, with a row for each test."""
    styles = list(map(get_test_style, centers_by_test))
    for index, centers in enumerate(centers_by_test.values()):
        axes.plot(centers, np.full(len(centers), index), "x", color=styles[index][1], ms=5)
    axes.set_yticks(range(len(styles)), [label for label, _ in styles], fontsize=8)
    axes.set_ylim(len(styles) - 0.4, -0.6)
    axes.tick_params(axis="y", which="both", length=0)
    axes.text(1.015, 0.5, "No p-value", va="center", fontsize=8, transform=axes.transAxes)


@define_figure("search_windows", "search_result")
def plot_pvalues(
    table: pd.DataFrame, result: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the local significance of each test against the mass."""
    best, table = result.iloc[0], table.sort_values("center")
    significances = table.filter(regex="._significance$")
    tests = [name.removesuffix("_significance") for name in significances if name[:5] != "wide_"]
    causes = table.cause.map(str)
    lost = {test: table.center[causes.str.contains(f"{test}:", regex=False)] for test in tests}
    lost = {test: centers for test, centers in lost.items() if len(centers)}
    heights = [3.8, *([0.25 * len(lost)] if lost else [])]
    figure = create_figure(6.6, sum(heights) + 0.5)
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    axes = panels[0]
    for test in tests:
        name, colour = get_test_style(test)
        for prefix, line, fill in (("", "o-", colour), ("wide_", "s:", "white")):
            values = table.get(f"{prefix}{test}_significance", pd.Series())
            if values.notna().any():
                values = (values.dropna() if prefix else values).clip(lower=_MIN_SIGNIFICANCE)
                label = name + ", wide" * bool(prefix)
                axes.plot(table.center[values.index], values, line, c=colour, mfc=fill, label=label)
    if lost:
        _draw_lost_tests(panels[-1], lost)
    _set_significance_axes(axes, np.nanmax([5.5, *significances.max()]))
    set_hypothesis_axis(panels[-1], best, labels, table.center)
    title = "No hypothesis is testable"
    if pd.notna(best.global_pvalue):
        title = rf"Global significance ${best.global_significance:.1f}\sigma$"
        title += f", at {format_mass(best, labels)}"
    if rejected_count := best.get("rejected_excesses", 0):
        title += f"\nExcesses that a check rejects, not in that p-value: {rejected_count}"
    if earlier_count := best.get("earlier_results", 0):
        title += f"\nEarlier results of this search, not in that p-value: {earlier_count}"
    axes.set_title(title)
    return finish_figure(figure, best, labels)


def _select_used_checks(checks: pd.DataFrame) -> pd.DataFrame:
    """Keep each test's last attempt, and of its predictability checks only the worst."""
    keys = [key for key in ("center", "is_wide", "test") if key in checks]
    last = checks.drop_duplicates([*keys, "check"], keep="last")
    is_predictability = last.check.astype(str).str.startswith("mass_predictability")
    rows = last[is_predictability]
    rows = rows[rows.low == rows.groupby(keys).low.transform("last")]
    rows = rows.assign(value=rows.value / rows.limit, limit=1.0).sort_values("value")
    return pd.concat([rows.drop_duplicates(keys, keep="last"), last[~is_predictability]])


def _draw_check_points(axes: Axes, rows: pd.DataFrame) -> None:
    for (test, is_wide), points in rows.groupby(["test", "is_wide"]):
        name, colour = get_test_style(str(test))
        marker, fill = ("s", "none") if is_wide else ("o", colour)
        label = name + ", wide" * bool(is_wide)
        axes.plot(points.center, points.value, marker, color=colour, mfc=fill, ms=4.5, label=label)
    failed = rows[~rows.passed]
    axes.plot(failed.center, failed.value, "x", color="black", ms=9)


@define_figure("search_checks", "search_result")
def plot_checks(
    checks: pd.DataFrame, result: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the validity checks of the window and the fit that each test used, against the mass."""
    best = result.iloc[0]
    checks = checks.assign(**{k: v for k, v in _CHECK_DEFAULTS.items() if k not in checks})
    checks = _select_used_checks(checks).astype({"passed": bool, "check": str})
    groups = [
        (title, quantity, rows)
        for title, quantity, prefix in _CHECK_PANELS
        if len(rows := checks[checks.check.str.startswith(prefix)])
    ]
    figure, panels = create_panels(len(groups), size=(3.8, 2.8))
    for axes in panels:
        set_hypothesis_axis(axes, best, labels, checks.center if groups else result.center)
    if not groups:
        mark_empty(panels[0], "No hypothesis needed a check")
    for axes, (title, quantity, rows) in zip(panels, groups, strict=False):
        axes.set(title=title, ylabel=quantity)
        if is_margin := rows.check.iloc[0].startswith("peak"):
            rows = rows.assign(value=rows.value - rows.limit, limit=0.0)
        if rows.value.abs().max() > 30:
            axes.set_yscale("symlog")
        _draw_check_points(axes, rows)
        axes.axhline(limit := rows.limit.iloc[0], color="black", linewidth=0.8)
        bounds = axes.get_ylim()
        margin = 0.15 * (bounds[1] - bounds[0])
        edge = bounds[0] - margin if is_margin else bounds[1] + margin
        axes.axhspan(limit, edge, label="Fails the check", **FAILURE_STYLE)
        axes.set_ylim((edge, bounds[1]) if is_margin else (bounds[0], edge))
    failure = Line2D([], [], ls="", marker="x", color="black", ms=9, label="Failed")
    return finish_figure(figure, best, labels, [] if checks.passed.all() else [failure])
