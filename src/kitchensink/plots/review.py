"""The figures of a review. Each takes the table of all checks last."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from kitchensink.plots.header import add_header
from kitchensink.plots.labels import Labels, escape_dollars
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.search import (
    FAILURE_STYLE,
    draw_counts,
    finish_figure,
    format_mass,
    get_test_style,
    set_mass_axis,
)
from kitchensink.plots.style import (
    BACKGROUND_COLOUR,
    COLOURS,
    MARKERS,
    LineStyle,
    add_legend,
    create_figure,
    create_panels,
    mark_empty,
)
from kitchensink.search.review import criteria
from kitchensink.search.review.constants import DATA, SIMULATION

_ALLOWED_STYLE: LineStyle = {"color": BACKGROUND_COLOUR, "alpha": 0.3, "lw": 0}
_MAX_FIT_COLUMNS = 3


def _finish_panels(figure: Figure, review: pd.DataFrame, name: str, is_pseudo_data: bool) -> Figure:
    """Name the background's source, and say why the check `name` has nothing to draw."""
    row = review[review.figure == name].iloc[0]
    if not any(axes.has_data() for axes in figure.axes):
        mark_empty(figure.axes[0], escape_dollars(row.detail))
    source = f"Pseudo-data from {row.source}" if is_pseudo_data else row.source.capitalize()
    add_header(figure, source, is_recorded=row.source == DATA and not row.is_simulation)
    add_legend(figure)
    return figure


def _format_center(center: object, review: pd.DataFrame, labels: Labels) -> str:
    return format_mass(review.assign(center=center).iloc[0], labels)


@define_figure("review_null", "review")
def plot_review_null(
    table: pd.DataFrame, review: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot each test's p-values in background-only pseudo-experiments against uniform ones."""
    groups = table.groupby("test", sort=False)
    figure, panels = create_panels(len(groups), size=(3.3, 3.2))
    for axes, (test, rows) in zip(panels, groups, strict=False):
        pvalues, (name, colour) = (
            criteria.compute_sorted_pvalues(rows.significance),
            get_test_style(str(test)),
        )
        uniform = np.arange(1, len(pvalues) + 1) / (len(pvalues) + 1)
        bounds, low = criteria.compute_pvalue_bounds(len(pvalues)), min(uniform[0] / 2, 0.05)
        bottom = max(min(pvalues[0] / 2, low / 30), 1e-12)
        axes.fill_between(
            uniform, bottom, bounds.clip(min=bottom), label="Fails the check", **FAILURE_STYLE
        )
        axes.plot([low, 1], [low, 1], "k--", lw=0.8, label="Uniform")
        axes.plot(uniform, pvalues.clip(min=bottom), "o", color=colour, ms=3.5, clip_on=False)
        axes.set(xscale="log", yscale="log", xlim=(low, 1), ylim=(bottom, 1))
        axes.set(xlabel="Uniform quantile", ylabel="Local p-value")
        axes.set_title(f"{name}, {len(pvalues)} experiments")
    return _finish_panels(figure, review, "review_null", True)


@define_figure("review_injections", "review")
def plot_review_injections(
    table: pd.DataFrame, review: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the recovered against the injected signal, for each signal and test."""
    groups = criteria.select_recovered(table).groupby(["signal", "test"], sort=False)
    figure, panels = create_panels(len(groups), size=(3.3, 3.2))
    for axes, ((signal, test), rows) in zip(panels, groups, strict=False):
        name, colour = get_test_style(str(test))
        ends, bias = np.array([0, 1.1 * max(rows.injected.max(), 1)]), criteria.MAX_RECOVERY_BIAS
        label = f"Within {bias:.0%}"
        axes.fill_between(ends, (1 - bias) * ends, (1 + bias) * ends, label=label, **_ALLOWED_STYLE)
        axes.plot(ends, ends, "k--", lw=0.8, label="Recovered = injected")
        errors = None if test == "inclusive" else np.sqrt(rows.injected)  # those of the check
        axes.errorbar(rows.injected, rows.recovered, errors, fmt="o", color=colour, clip_on=False)
        quantity = "Injected events" if test == "inclusive" else "Injected events that pass the cut"
        axes.set(xlabel=quantity, ylabel="Recovered events", xlim=ends, ylim=(0, None))
        axes.set_title(f"{labels(signal)}\n{name}")
    return _finish_panels(figure, review, "review_injections", True)


@define_figure("review_spurious_signal", "review")
def plot_review_spurious_signal(
    table: pd.DataFrame, review: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the mean significance of the signal that is fitted to each family's background."""
    figure, (axes,) = create_panels(1, size=(6.6, 3.6))
    for index, (name, rows) in enumerate(table.groupby("background", sort=False)):
        label = "Simulation" if name == SIMULATION else f"Toys of the {name}"
        errors = criteria.MAX_DEVIATION * rows.sampling_error
        shift = ScaledTranslation((index - 1.5) / 15, 0, figure.dpi_scale_trans)
        style: LineStyle = {
            "color": COLOURS[index],
            "fmt": MARKERS[index],
            "transform": axes.transData + shift,
        }
        axes.errorbar(rows.center, rows.significance, errors, label=label, **style)
    if len(table):
        limit = criteria.MAX_SPURIOUS_SIGNAL
        axes.axhspan(-limit, limit, label="Allowed", **_ALLOWED_STYLE)
        extent = (table.significance.abs() + criteria.MAX_DEVIATION * table.sampling_error).max()
        axes.set(ylabel=r"Spurious signal [$\sigma$]", ylim=(-(top := 1.1 * max(extent, 1)), top))
        axes.set_title(f"Each bar is {criteria.MAX_DEVIATION:g} sampling errors")
        low, high = table.center.min(), table.center.max()
        margin = 1 + max(0.05 * np.log(high / low), 0.01)
        set_mass_axis(axes, review.iloc[0], labels, low / margin, high * margin)
    return _finish_panels(figure, review, "review_spurious_signal", False)


@define_figure("review_efficiency", "review")
def plot_review_efficiency(
    table: pd.DataFrame, review: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot each selection's efficiency against the mass, with the trend that its test allows."""
    groups = table.dropna(subset="pull").groupby(["test", "center"])
    figure, panels = create_panels(len(groups), size=(3.4, 2.8))
    points = sorted(table.working_point.dropna().unique(), reverse=True)
    for axes, ((test, center), rows) in zip(panels, groups, strict=False):
        for point, bins in rows.groupby("working_point"):
            mass, colour = (bins.low + bins.high) / 2, COLOURS[2 * points.index(point)]
            efficiency, trend = bins.selected / bins.events, bins.expected / bins.events
            errors, label = np.sqrt(bins.expected) / bins.events, f"Best {point:.0%}"
            axes.errorbar(mass, efficiency, errors, fmt="o", ms=2.5, lw=0.7, c=colour, label=label)
            axes.plot(mass, trend, color=colour, lw=0.9, label=f"{label}, fitted trend")
        name = get_test_style(str(test))[0]
        axes.set(title=f"{name} at {_format_center(center, review, labels)}", ylabel="Efficiency")
        axes.set(yscale="log", ylim=(min(points) / 10, 1))
        set_mass_axis(axes, review.iloc[0], labels, rows.low.min(), rows.high.max())
    return _finish_panels(figure, review, "review_efficiency", False)


@define_figure("review_seeds", "review")
def plot_review_seeds(
    table: pd.DataFrame, review: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the significance of one pseudo-data set of each signal, for several seeds."""
    groups = table.groupby("signal", sort=False)
    figure, panels = create_panels(len(groups), size=(3.3, 3.0))
    for axes, (signal, rows) in zip(panels, groups, strict=False):
        limit = criteria.compute_seed_limit(mean := rows.significance.mean())
        label = "Largest allowed standard deviation"
        axes.axhspan(mean - limit, mean + limit, label=label, **_ALLOWED_STYLE)
        axes.axhline(mean, color="black", ls="--", lw=0.8, label="Mean")
        axes.plot(rows.seed_index, rows.significance, "o", color=COLOURS[2], ms=5)
        axes.set(xlabel="Seed", ylabel=r"Local significance [$\sigma$]")
        axes.set_ylim(0, 1.15 * max(mean + limit, rows.significance.max()))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.tick_params(axis="x", which="minor", length=0)
        axes.set_title(f"{labels(signal)}, {rows.injection.iloc[0]} events")
    return _finish_panels(figure, review, "review_seeds", True)


def _draw_post_fit(top: Axes, bottom: Axes, bins: pd.DataFrame) -> None:
    total, colour = bins.background + bins.fitted_signal, COLOURS[0]
    band = total - bins.error, total + bins.error
    top.fill_between(bins.mass, *band, step="mid", label="Post-fit error", **_ALLOWED_STYLE)
    top.step(bins.mass, bins.background, where="mid", color=colour, label="Background")
    top.step(bins.mass, total, "--", where="mid", color=COLOURS[2], label="Background + signal")
    points = bins.assign(low=bins.mass, high=bins.mass)
    draw_counts(top, points, pd.Series(1.0, bins.index), "black", "Observed")
    top.set(ylabel="Events per bin", ylim=(0, None))
    top.tick_params(labelbottom=False)
    bottom.bar(bins.mass, bins.pull, np.diff(bins.mass).min(), color=BACKGROUND_COLOUR)
    limit = max(3.5, 1.15 * bins.pull.abs().max())
    bottom.set(ylabel="Pull", ylim=(-limit, limit))


@define_figure("review_post_fit", "review")
def plot_review_post_fit(
    table: pd.DataFrame, review: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the spectrum of each workspace after a fit of the signal and the background."""
    names = table.signal.map(labels) + table.category.map(
        lambda c: "" if pd.isna(c) else f", {labels(c)}"
    )
    groups, first = table.groupby(names, sort=False), review.iloc[0]
    column_count = min(max(len(groups), 1), _MAX_FIT_COLUMNS)
    row_count = max(-(-len(groups) // column_count), 1)
    figure = create_figure(max(4.2 * column_count, 5.6), 3.9 * row_count + 0.5)
    grid = figure.add_gridspec(2 * row_count, column_count, height_ratios=[3, 1] * row_count)
    for index, (name, bins) in enumerate(groups):
        row, column = divmod(index, column_count)
        title = f"{name}: p = {bins.fit_pvalue.iloc[0]:.2g}"
        top = figure.add_subplot(grid[2 * row, column], title=title)
        _draw_post_fit(
            top, bottom := figure.add_subplot(grid[2 * row + 1, column], sharex=top), bins
        )
        margin = np.diff(bins.mass).min()
        set_mass_axis(bottom, first, labels, bins.mass.min() - margin, bins.mass.max() + margin)
    if table.empty:
        mark_empty(figure.add_subplot(grid[:, :]), "No spectrum has a valid fit")
    return finish_figure(figure, first, labels)


def _draw_impacts(axes: Axes, rows: pd.DataFrame) -> None:
    positions, impact_axes = np.arange(len(rows)), axes.twiny()
    for side, sign, colour in (("up", "+", COLOURS[0]), ("down", "-", COLOURS[1])):
        label = rf"$\theta {sign} \Delta\theta$"
        impacts, prefit = rows[f"impact_{side}"], rows[f"prefit_impact_{side}"]
        impact_axes.barh(positions, impacts, 0.7, color=colour, label=f"Post-fit impact, {label}")
        impact_axes.barh(positions, prefit, 0.7, fill=False, ec=colour, label=f"Pre-fit, {label}")
    extent = 1.15 * max(rows.filter(like="impact_").abs().max().max(), 1e-3)
    impact_axes.set(xlabel="Change of the fitted signal [events]", xlim=(-extent, extent))
    pulls = rows.value.where(rows.is_constrained)
    axes.errorbar(pulls, positions, xerr=rows.error, fmt="ko", label="Pull")
    for deviation in (-1, 1):
        axes.axvline(deviation, color="black", ls=":", lw=0.7)
    extent = max(2.5, np.nan_to_num(pulls.abs().max()) + 1.2)
    names = rows.parameter.map(escape_dollars) + np.where(rows.is_constrained, "", " (free)")
    axes.set(xlabel=r"$(\hat\theta - \theta_0) / \Delta\theta$", xlim=(-extent, extent))
    axes.set_yticks(positions, names)
    axes.tick_params(axis="y", which="both", length=0)
    axes.set(zorder=impact_axes.get_zorder() + 1, facecolor="none")


@define_figure("review_impacts", "review")
def plot_review_impacts(
    table: pd.DataFrame, review: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the pull of each nuisance parameter, ranked by its impact on the fitted signal."""
    table = table.assign(size=table[["impact_up", "impact_down"]].abs().max(axis=1))
    groups = table.groupby("signal", sort=False)
    height = 1.8 + 0.28 * max(groups.size(), default=1)
    figure, panels = create_panels(len(groups), 2, (5.2, height))
    for axes, (signal, rows) in zip(panels, groups, strict=False):
        _draw_impacts(axes, rows.sort_values("size"))
        count, error = rows[["signal_count", "signal_count_error"]].iloc[0]
        axes.set_title(f"{labels(signal)}: {count:z.0f} ± {error:.0f} events")
    if table.empty:
        mark_empty(panels[0], "No spectrum has a valid fit")
    return finish_figure(figure, review.iloc[0], labels)
