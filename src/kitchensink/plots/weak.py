"""The figures of the dijet study. Figure numbers are those of its paper."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kitchensink.plots.header import add_header
from kitchensink.plots.labels import Labels, format_feature_label
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.style import (
    BACKGROUND_COLOUR,
    LineStyle,
    add_legend,
    create_panels,
    draw_band,
    draw_histogram,
    get_line_style,
)

_BUILT_IN_SET_ORDER = [
    "baseline",
    "subjettiness",
    "efp",
    "combined",
    "random",
    "random_efp",
    "efp7",
    "tau2",
]
_INITIAL_SIGNIFICANCE_LABEL = r"$\bar{S}/\sqrt{B}$"
_MIN_IAD_TEMPLATE_RATIO = 1.5  # the default sidebands have about 1.1 times the data's events
_MAX_NULL_SIC = 1.5  # a higher median without signal is explained in its panel


def _get_feature_set_style(name: str, feature_sets: Sequence[str]) -> LineStyle:
    """Return a built-in set's fixed style, or for another set a style that is not in use."""
    if name in _BUILT_IN_SET_ORDER:
        return get_line_style(_BUILT_IN_SET_ORDER.index(name))
    unused_indices = [
        index
        for index in range(len(_BUILT_IN_SET_ORDER) + len(feature_sets))
        if index >= len(_BUILT_IN_SET_ORDER) or _BUILT_IN_SET_ORDER[index] not in feature_sets
    ]
    return get_line_style(
        unused_indices[
            [other for other in feature_sets if other not in _BUILT_IN_SET_ORDER].index(name)
        ]
    )


def _add_significance_axis(axes: Axes, curve: pd.DataFrame) -> None:
    """Add a top axis that converts the number of injected events to S/sqrt(B)."""
    last_point = curve.iloc[-1]
    if last_point.injection > 0 and last_point.s_over_sqrt_b > 0:
        significance_per_event = last_point.s_over_sqrt_b / last_point.injection
        axes.tick_params(which="both", top=False)
        axes.secondary_xaxis(
            "top",
            (
                lambda count: count * significance_per_event,
                lambda significance: significance / significance_per_event,
            ),
        ).set_xlabel(_INITIAL_SIGNIFICANCE_LABEL)


def _create_arrow_handle(label: str) -> Line2D:
    return Line2D([], [], ls="", marker=r"$\uparrow$", ms=9, color="black", label=label)


def _mark_capped_sics(axes: Axes, rows: pd.DataFrame, color: str, x: float | None = None) -> None:
    """Draw an arrow above each capped SIC: at its injection, or at the axes fraction `x`."""
    for row in rows[rows.max_sic_capped].itertuples():
        axes.annotate(
            "",
            (row.injection if x is None else x, row.max_sic),
            (0, 13),
            xycoords=("data" if x is None else "axes fraction", "data"),
            textcoords="offset points",
            arrowprops={"arrowstyle": "<-", "color": color, "shrinkA": 0, "shrinkB": 0},
        )


def _explain_null_sic(axes: Axes, rows: pd.DataFrame) -> None:
    """Add a note below the panel if a classifier selects a signal that was not injected."""
    if (rows.max_sic[rows.injection == 0] > _MAX_NULL_SIC).any():
        axes.annotate(
            "Above 1 without signal: the template has\nfewer signal-like events than the data",
            (0, 0),
            (0, -19),
            xycoords="axes fraction",
            textcoords="offset points",
            va="top",
            fontsize=7.5,
        )


@define_figure("max_sic")
def plot_max_sic(
    table: pd.DataFrame,
    labels: Labels,
    template: str,
    feature_sets: Sequence[str],
    signals: Sequence[str],
    min_background_count: int,
) -> Figure:
    """Plot max SIC against the number of injected events (Figures 1, 2 and 4)."""
    figure, axes = create_panels(len(signals), size=(3.2, 3.5))
    has_arrows = False
    for ax, signal in zip(axes, signals, strict=True):
        signal_rows = table[table.signal == signal]
        for name in feature_sets:
            set_rows = signal_rows[signal_rows.feature_set == name]
            style = _get_feature_set_style(name, feature_sets)
            curve = set_rows[set_rows.template == template]
            draw_band(ax, curve.injection, curve, "max_sic", label=labels(name, "set"), **style)
            _mark_capped_sics(ax, curve, style["color"])
            supervised_rows = set_rows[set_rows.template.isin(labels.supervised_templates)]
            for supervised_sic in supervised_rows.max_sic:
                ax.axhline(supervised_sic, xmin=0.85, color=style["color"], linestyle=":")
            _mark_capped_sics(ax, supervised_rows, style["color"], x=0.88)
        _add_significance_axis(ax, curve)
        top = ax.get_ylim()[1] * (1.12 if ax.texts else 1)  # with space for the arrows
        ax.set(xlabel=r"$N_\mathrm{sig}$", ylabel="max(SIC)", title=labels(signal), ylim=(0, top))
        ax.margins(x=0.02)
        has_arrows |= bool(ax.texts)
        is_drawn = signal_rows.template.eq(template) & signal_rows.feature_set.isin(feature_sets)
        _explain_null_sic(ax, signal_rows[is_drawn])
    add_header(figure, f"{labels(template, 'template')}: median and 68% band")
    shown_rows = table[table.signal.isin(signals) & table.feature_set.isin(feature_sets)]
    supervised_names = shown_rows.template[
        shown_rows.template.isin(labels.supervised_templates)
    ].unique()
    legend_handles = [
        Line2D([], [], color=BACKGROUND_COLOUR, linestyle=":", label=labels(name, "template"))
        for name in supervised_names
    ]
    if has_arrows:
        legend_handles.append(
            _create_arrow_handle(f"Capped by the {min_background_count}-event rule")
        )
    add_legend(figure, legend_handles)
    return figure


def _draw_sigma_min(
    axes: Axes, x: float, row: pd.Series, is_filled: bool, style: LineStyle
) -> None:
    """Draw one sigma_min with its band, or an arrow if it is only a bound."""
    face_colour = style["color"] if is_filled else "white"
    if row.sigma_min_bound != "exact":
        arrow = r"$\uparrow$" if row.sigma_min_bound == "lower" else r"$\downarrow$"
        axes.plot(
            x,
            row.sigma_min,
            marker=arrow,
            markersize=10,
            color=style["color"],
            alpha=1 if is_filled else 0.45,
        )
        return
    axes.plot([x, x], [row.sigma_min_low, row.sigma_min_high], color=style["color"], linewidth=1)
    if row.sigma_min_high_bound == "lower":  # the band extends beyond the injection grid
        axes.plot(x, row.sigma_min_high, marker="2", markersize=6, color=style["color"])
    axes.plot(x, row.sigma_min, markerfacecolor=face_colour, markersize=5, **style)


@define_figure("sigma_min")
def plot_sigma_min(
    table: pd.DataFrame,
    labels: Labels,
    feature_sets: Sequence[str],
    iad_template_ratio: float | None = None,
) -> Figure:
    """Plot sigma_min for each signal, feature set and target significance (Figure 3)."""
    table = table[table.regret.notna()]
    signals, targets = table.signal.unique().tolist(), sorted(table.target.unique())
    size = (max(6.4, 1.5 * len(signals)), 2.6)
    figure, axes = create_panels(table.template.nunique(), 1, size, sharey=True)
    set_width = 0.8 / len(feature_sets)
    for ax, (template, panel_rows) in zip(axes, table.groupby("template", sort=False), strict=True):
        for _, row in panel_rows.iterrows():
            target_offset = (targets.index(row.target) + 0.5) / len(targets) * 0.7 + 0.15
            x = (
                signals.index(row.signal)
                - 0.4
                + set_width * (feature_sets.index(row.feature_set) + target_offset)
            )
            _draw_sigma_min(
                ax,
                x,
                row,
                row.target == targets[-1],
                _get_feature_set_style(row.feature_set, feature_sets),
            )
        for boundary in np.arange(len(signals) - 1) + 0.5:
            ax.axvline(boundary, color=BACKGROUND_COLOUR, linewidth=0.5)
        ax.set_xticks(range(len(signals)), map(labels, signals))
        ax.tick_params(axis="x", which="both", length=0)
        ax.set(
            ylabel=r"$\sigma_\mathrm{min}$",
            title=labels(template, "template"),
            xlim=(-0.5, len(signals) - 0.5),
        )
        is_compared = template == "iad" and "cwola" in table.template.to_numpy()
        if is_compared and iad_template_ratio and iad_template_ratio < _MIN_IAD_TEMPLATE_RATIO:
            ax.set_title(
                f"{ax.get_title()}\nIts template is only {iad_template_ratio:.1f} times the data's "
                "size (paper: 2.3), so CWoLa can match or beat it"
            )
    axes[0].set_ylim(bottom=0)
    legend_handles = [
        Line2D(
            [],
            [],
            linestyle="",
            label=labels(name, "set"),
            **_get_feature_set_style(name, feature_sets),
        )
        for name in feature_sets
    ]
    for target in targets:
        face_colour = "black" if target == targets[-1] else "white"
        legend_handles.append(
            Line2D(
                [],
                [],
                ls="",
                marker="o",
                color="black",
                mfc=face_colour,
                label=rf"To reach {target:g}$\sigma$",
            )
        )
    if (table.sigma_min_bound != "exact").any():
        legend_handles.append(_create_arrow_handle("Beyond the grid"))
    add_legend(figure, legend_handles)
    return figure


@define_figure("roc_curves")
def plot_curves(
    table: pd.DataFrame, labels: Labels, feature_sets: Sequence[str], curve: str
) -> Figure:
    """Plot the curves at the largest injection."""
    table = table[
        ~table.template.isin(labels.supervised_templates) & table.feature_set.isin(feature_sets)
    ]
    largest_injection = table.groupby(["template", "signal", "feature_set"]).injection.transform(
        "max"
    )
    table = table[table.injection == largest_injection]
    groups = table.groupby(["template", "signal"], sort=False)
    figure, axes = create_panels(len(groups), min(3, table.signal.nunique()))
    for ax, ((template, signal), panel_rows) in zip(axes, groups, strict=True):
        for name, points in panel_rows.groupby("feature_set", sort=False):
            x = points.background_efficiency
            values = points.filter(like="signal_efficiency").div(
                np.sqrt(x) if curve == "sic" else 1, axis=0
            )
            draw_band(
                ax,
                x,
                values,
                "signal_efficiency",
                label=labels(name, "set"),
                color=_get_feature_set_style(str(name), feature_sets)["color"],
            )
        ax.plot(
            x,
            np.sqrt(x) if curve == "sic" else x,
            color=BACKGROUND_COLOUR,
            linestyle="--",
            label="No skill",
        )
        injection_range = " to ".join(
            map(str, sorted({panel_rows.injection.min(), panel_rows.injection.max()}))
        )
        title = (
            f"{labels(signal)}\n"
            + rf"{labels(template, 'template')}, $N_\mathrm{{sig}}$ = {injection_range}"
        )
        ax.set(
            xscale="log",
            xlabel=r"Background efficiency $\epsilon_B$",
            xlim=(x.min(), 1),
            title=title,
        )
        ax.set(
            ylabel="SIC" if curve == "sic" else r"Signal efficiency $\epsilon_S$", ylim=(0, None)
        )
    add_legend(figure)
    return figure


@define_figure("feature_histograms")
def plot_distributions(table: pd.DataFrame, labels: Labels = DEFAULT_LABELS) -> Figure:
    """Plot each feature's distribution in the signal region."""
    figure, axes = create_panels(table.feature.nunique(), size=(3.0, 2.2))
    for ax, (feature, panel_rows) in zip(axes, table.groupby("feature", sort=False), strict=True):
        for index, (sample, bins) in enumerate(panel_rows.groupby("sample", sort=False)):
            draw_histogram(ax, bins, index - 1 if index else None, labels(sample))
        ax.set(xlabel=format_feature_label(str(feature)), ylabel="Share of events")
    add_header(figure, "Features in the signal region")
    add_legend(figure)
    return figure
