"""The figures of a search. Each takes the one-row result table last."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterSciNotation, NullFormatter, StrMethodFormatter

from kitchensink.plots.header import add_result_header
from kitchensink.plots.labels import Labels, format_feature_label
from kitchensink.plots.style import (
    BACKGROUND_COLOUR,
    COLOURS,
    add_legend,
    create_panels,
    get_bin_edges,
)

_INCLUSIVE_COLOUR, _CLASSIFIER_COLOUR, _FAILURE_COLOUR = COLOURS[0], COLOURS[2], COLOURS[1]
_TAGGER_COLOUR = COLOURS[4]
_LOG_AXIS_RATIO = 5  # of the highest to the lowest mass, above which the axis is logarithmic
_LINEAR_SIGNIFICANCE = 6
_SIGNIFICANCE_TICKS = (-2, 0, 1, 2, 3, 4, 5, 7, 10, 20, 50, 100, 200)
_RANKING_NAMES = {"classifier": "classifier", "tagger": "jet taggers"}
_TEST_STYLES = {
    "classifier": ("Classifier", _CLASSIFIER_COLOUR),
    "tagger": ("Jet taggers", _TAGGER_COLOUR),
    "inclusive": ("Inclusive fit", _INCLUSIVE_COLOUR),
}
# Each panel's title, y label and checks.
_CHECK_PANELS = (
    ("Mass predictability", "Rank correlation / limit", "mass_predictability"),
    ("Inclusive fit", "Error with the misfit / without", "error_scale"),
    ("Excess without the decorrelation", r"Allowed - claimed [$\sigma$]", "peak_in_raw"),
    ("Peak against an edge", "Preference for a peak - limit", "peak_or_edge"),
)


def _format_unit(best: pd.Series, labels: Labels) -> str:
    return "" if pd.isna(best.mass_unit) else labels(best.mass_unit)


def _format_mass(best: pd.Series, labels: Labels) -> str:
    return f"{best.center:g} {_format_unit(best, labels)}".strip()


def _set_mass_axis(axes: Axes, best: pd.Series, labels: Labels, low: float, high: float) -> None:
    unit = _format_unit(best, labels)
    if high > _LOG_AXIS_RATIO * low:
        axes.set_xscale("log")
        axes.set_xticks([step * 10.0**power for power in range(-6, 9) for step in (1, 2, 5)])
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlabel=labels(best.mass_label) + (f" [{unit}]" if unit else ""), xlim=(low, high))


def _set_hypothesis_axis(axes: Axes, best: pd.Series, labels: Labels, centers: pd.Series) -> None:
    margin = 1 + best.resolution / best.center
    _set_mass_axis(axes, best, labels, centers.min() / margin, centers.max() * margin)


def _finish_figure(figure: Figure, best: pd.Series, labels: Labels) -> Figure:
    add_result_header(figure, best, labels)
    add_legend(figure)
    return figure


def _draw_counts(axes: Axes, bins: pd.DataFrame, scale: pd.Series, colour: str, label: str) -> None:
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


def _draw_fit(top: Axes, bottom: Axes, bins: pd.DataFrame, best: pd.Series, labels: Labels) -> None:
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
        _draw_counts(top, bins, scale, _CLASSIFIER_COLOUR, "Selected events")
    else:
        _draw_counts(top, bins, scale, "black", "All events")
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
    _set_mass_axis(bottom, best, labels, edges[0], edges[-1])


def plot_spectra(spectra: pd.DataFrame, result: pd.DataFrame, labels: Labels) -> Figure:
    """Plot the full spectrum, and the best hypothesis before and after its selection."""
    best = result.iloc[0]
    fits = spectra[spectra.center == best.center]
    # A stage may have a narrow and a wide fit. That of the best hypothesis's kind comes first.
    fits = fits.assign(is_other=fits.is_wide != best.is_wide)
    stages = {
        name: rows[rows.is_other == rows.is_other.min()] for name, rows in fits.groupby("stage")
    }
    figure = Figure((8.4, 7 if stages else 3.5), layout="constrained")
    grid = figure.add_gridspec(3, max(len(stages), 1), height_ratios=[3, 3, 1.1])
    axes = figure.add_subplot(grid[0, :] if stages else grid[:, :], yscale="log")
    full = spectra[spectra.stage == "full"]
    _draw_counts(axes, full, 1 / (full.high - full.low), "black", "All events")
    if (selected := stages.get("selected")) is not None:
        _draw_counts(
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
    _set_mass_axis(axes, best, labels, full.low.min(), full.high.max())
    for column, (stage, bins) in enumerate(stages.items()):
        title, test = f"Inclusive fit at {_format_mass(best, labels)}", "inclusive"
        if stage == "selected":
            test = best.selected_by
            title = f"Best {100 * best.working_point:g}% by the {_RANKING_NAMES.get(test, test)}"
        is_wide = bool(bins.is_wide.iloc[0])
        significance = best[f"{'wide_' * is_wide}{test}_significance"]
        title += ", wide" * is_wide
        title += ": no p-value" if pd.isna(significance) else rf": local ${significance:.1f}\sigma$"
        top = figure.add_subplot(grid[1, column], title=title)
        _draw_fit(top, figure.add_subplot(grid[2, column], sharex=top), bins, best, labels)
    return _finish_figure(figure, best, labels)


def plot_pvalues(table: pd.DataFrame, result: pd.DataFrame, labels: Labels) -> Figure:
    """Plot the local significance of each test against the mass."""
    figure, (axes,) = create_panels(1, size=(6.6, 3.8))
    best, table = result.iloc[0], table.sort_values("center")
    significances = table.filter(regex="._significance$")
    tests = [name.removesuffix("_significance") for name in significances if name[:5] != "wide_"]
    for index, test in enumerate(tests):
        name, colour = _TEST_STYLES.get(test, (test, COLOURS[(5 + index) % len(COLOURS)]))
        narrow, wide = (table[f"{prefix}{test}_significance"] for prefix in ("", "wide_"))
        if narrow.notna().any():
            axes.plot(table.center, narrow.clip(lower=-3), "o-", color=colour, label=name)
        if (is_tested := wide.notna()).any():
            points = table.center[is_tested], wide[is_tested].clip(lower=-3)
            axes.plot(*points, "s:", color=colour, mfc="w", label=f"{name}, wide")
        if len(centers := table.center[table.cause.map(str).str.contains(f"{test}:")]):
            height = np.full(len(centers), -3.3 - 0.25 * index)
            axes.plot(centers, height, "x", color=colour, label=f"{name}: no p-value")
    largest = np.nanmax([5, *significances.max()])
    pvalue_axis = axes.twinx()
    for scaled_axes in (axes, pvalue_axis):
        scaled_axes.set_yscale("symlog", linthresh=_LINEAR_SIGNIFICANCE, linscale=1.5)
        scaled_axes.set_ylim(-4.1, 1.15 * largest)
    ticks = [tick for tick in _SIGNIFICANCE_TICKS if tick < 1.15 * largest]
    axes.set_yticks(ticks, list(map(str, ticks)))
    axes.set_ylabel(r"Local significance [$\sigma$]")
    format_pvalue = LogFormatterSciNotation(labelOnlyBase=False, minor_thresholds=(np.inf, np.inf))
    pvalues = {tick: math.erfc(tick / math.sqrt(2)) / 2 for tick in ticks if 0 <= tick <= 20}
    pvalue_axis.set_ylabel("Local p-value")
    pvalue_axis.set_yticks(
        list(pvalues),
        [f"{p:.2g}" if p > 1e-3 else format_pvalue(float(f"{p:.0e}")) for p in pvalues.values()],
    )
    for level in (0, 3, 5):
        axes.axhline(level, color=BACKGROUND_COLOUR, linewidth=0.6, linestyle=":")
    _set_hypothesis_axis(axes, best, labels, table.center)
    title = "No hypothesis is testable"
    if pd.notna(best.global_pvalue):
        title = rf"Global significance ${best.global_significance:.1f}\sigma$"
        title += f", at {_format_mass(best, labels)}"
    if rejected_count := best.get("rejected_excesses", 0):
        title += f"\nExcesses that a check rejects, not in that p-value: {rejected_count}"
    if earlier_count := best.get("earlier_results", 0):
        title += f"\nEarlier results of this search, not in that p-value: {earlier_count}"
    axes.set_title(title)
    return _finish_figure(figure, best, labels)


def _mark_empty(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", transform=axes.transAxes)
    axes.set_yticks([])


def plot_checks(checks: pd.DataFrame, result: pd.DataFrame, labels: Labels) -> Figure:
    """Plot every validity check against the mass."""
    figure, panels = create_panels(len(_CHECK_PANELS), size=(4.0, 2.7))
    best = result.iloc[0]
    for axes, (title, quantity, prefix) in zip(panels, _CHECK_PANELS, strict=True):
        rows = checks[checks.check.astype(str).str.startswith(prefix)].astype({"passed": bool})
        axes.set(title=title, ylabel=quantity)
        _set_hypothesis_axis(axes, best, labels, checks.center if len(checks) else result.center)
        if rows.empty:
            _mark_empty(axes, "No hypothesis needed this check")
            continue
        if prefix == "mass_predictability":
            rows = rows.assign(value=rows.value / rows.limit, limit=1.0)
        elif prefix == "error_scale":
            axes.set_yscale("log" if rows.value.max() > 10 else "linear")
        else:
            rows = rows.assign(value=rows.value - rows.limit, limit=0.0)
            axes.set_yscale("symlog" if rows.value.abs().max() > 30 else "linear")
        axes.axhline(rows.limit.iloc[0], color="black", linewidth=0.8, label="Limit")
        axes.plot(
            rows.center[rows.passed],
            rows.value[rows.passed],
            "o",
            color=_INCLUSIVE_COLOUR,
            label="Passed",
        )
        if len(failed := rows[~rows.passed]):
            axes.plot(failed.center, failed.value, "x", color=_FAILURE_COLOUR, label="Failed")
    return _finish_figure(figure, best, labels)


def plot_excess(
    distributions: pd.DataFrame, events: pd.DataFrame, result: pd.DataFrame, labels: Labels
) -> Figure:
    """Plot the most telling features of the best hypothesis's selected events."""
    best, has_jet_masses = result.iloc[0], bool(events.mj1.notna().any())
    groups = list(distributions.groupby("feature", sort=False))[: 6 - has_jet_masses]
    figure, panels = create_panels(len(groups) + has_jet_masses)
    if not groups:
        _mark_empty(panels[0], "The best hypothesis has no classifier")
        panels[0].set_xticks([])
    for axes, (name, bins) in zip(panels, groups, strict=False):
        edges = get_bin_edges(bins)
        axes.stairs(
            bins.sidebands,
            edges,
            fill=True,
            color=_INCLUSIVE_COLOUR,
            alpha=0.4,
            label="Selected sidebands, scaled to the background",
        )
        axes.stairs(
            bins.unselected,
            edges,
            color="black",
            linewidth=0.8,
            label="Before the selection, scaled likewise",
        )
        _draw_counts(
            axes,
            bins,
            pd.Series(1.0, bins.index),
            _CLASSIFIER_COLOUR,
            f"Selected at {_format_mass(best, labels)}",
        )
        is_logarithmic = edges[-1] - edges[-2] > 1.5 * (edges[1] - edges[0])
        axes.set_xscale("log" if is_logarithmic else "linear")
        axes.set(
            xlabel=format_feature_label(str(name)),
            ylabel="Events",
            xlim=edges[[0, -1]],
            ylim=(0, None),
        )
    if has_jet_masses:
        for is_signal_region, colour in ((False, _INCLUSIVE_COLOUR), (True, _CLASSIFIER_COLOUR)):
            rows = events[events.signal_region == is_signal_region]
            panels[-1].plot(rows.mj2, rows.mj1, ".", markersize=2.5, alpha=0.6, color=colour)
        panels[-1].set(
            xlabel="$m_{J_2}$ [GeV]", ylabel="$m_{J_1}$ [GeV]", xlim=(0, None), ylim=(0, None)
        )
    return _finish_figure(figure, best, labels)
