"""The figures of the semi-supervised study. Figure numbers are those of its paper."""

import textwrap
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from kitchensink.plots.header import add_header, format_luminosity
from kitchensink.plots.labels import Labels
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.style import (
    BACKGROUND_COLOUR,
    add_legend,
    create_panels,
    draw_histogram,
    get_line_style,
)

_SIGNIFICANCE_LEVEL = 0.05
_STATISTIC_LABELS = {"max_delta": r"M$\Delta$", "cramer": "Cr"}
_CHARACTERS_PER_INCH = 11
_STRENGTH_LABEL = r"$S/\sqrt{B}$"


def format_test_modes(modes: Iterable[str]) -> str:
    """Describe the distinct values of a table's column `mode`."""
    return "Test mode: " + " and ".join(dict.fromkeys(modes))


def format_test_luminosity(luminosity_fb: float | None) -> str:
    """Describe the luminosity of the weighted test, which is None without a cross-section."""
    return format_luminosity(luminosity_fb) if luminosity_fb else "No luminosity scaling"


def _format_generator_note(figure: Figure, labels: Labels, separate_signals: Sequence[str]) -> str:
    """Return further lines for the header, or "" without `separate_signals`."""
    if not separate_signals:
        return ""
    names = ", ".join(map(labels, separate_signals))
    note = "Not from the background's simulation, so generator differences count as signal:"
    width = int(_CHARACTERS_PER_INCH * figure.get_figwidth())
    return "\n".join(["", *textwrap.wrap(note, width), names])


def _add_score_header(figure: Figure, labels: Labels, separate_signals: Sequence[str]) -> None:
    note = _format_generator_note(figure, labels, separate_signals)
    add_header(figure, f"Weighted events, no test{note}", "Independent of the luminosity")


def _add_test_header(
    figure: Figure,
    title: str,
    luminosity_fb: float | None,
    labels: Labels,
    separate_signals: Sequence[str],
) -> None:
    note = _format_generator_note(figure, labels, separate_signals)
    add_header(figure, title + note, format_test_luminosity(luminosity_fb))


def _set_up_setting_axis(axes: Axes, table: pd.DataFrame, labels: Labels) -> ArrayLike:
    """Set the label and ticks of the x axis, and return the x coordinate of each row."""
    axes.set_xlabel(labels(table.parameter.fillna("").iloc[0], "parameter"))
    axes.tick_params(axis="x", which="minor", length=0)  # the settings are discrete
    numeric_settings = pd.to_numeric(table.setting, errors="coerce")
    if numeric_settings.notna().all():
        axes.xaxis.set_major_locator(
            MaxNLocator(6, integer=bool((numeric_settings % 1 == 0).all()), min_n_ticks=1)
        )
        return numeric_settings
    axes.set_xticks(range(len(table)), map(labels, table.setting.fillna("default")))
    return np.arange(len(table))


@define_figure("auc")
def plot_auc(
    table: pd.DataFrame, labels: Labels = DEFAULT_LABELS, separate_signals: Sequence[str] = ()
) -> Figure:
    """Plot the ROC AUC against the scanned hyperparameter (Figure 1)."""
    figure, axes = create_panels(table.detector.nunique(), size=(3.8, 3.0), sharey=True)
    for ax, (detector, panel_rows) in zip(axes, table.groupby("detector", sort=False), strict=True):
        for index, (signal, rows) in enumerate(panel_rows.groupby("signal", sort=False)):
            x = _set_up_setting_axis(ax, rows, labels)
            ax.errorbar(
                x,
                rows.auc,
                rows.auc_std.fillna(0),
                label=labels(signal),
                elinewidth=0.8,
                **get_line_style(index),
            )
            ax.axhline(
                rows.best_feature_auc.iloc[0],
                color=get_line_style(index)["color"],
                linestyle="--",
                linewidth=0.8,
            )
        ax.set(title=labels(detector, "detector"), ylabel="ROC AUC")
    _add_score_header(figure, labels, separate_signals)
    add_legend(
        figure,
        [Line2D([], [], color=BACKGROUND_COLOUR, linestyle="--", label="Best single feature")],
    )
    return figure


@define_figure("r2")
def plot_r2(
    table: pd.DataFrame, labels: Labels, detector: str, separate_signals: Sequence[str] = ()
) -> Figure:
    """Plot an auto-encoder's R^2 against the scanned hyperparameter (Figure 2)."""
    table = table[table.detector == detector]
    figure, axes = create_panels(table.role.nunique(), size=(3.8, 3.2))
    signal_count = table["sample"][table.role == "signal"].nunique()
    for ax, (role, panel_rows) in zip(axes, table.groupby("role", sort=False), strict=True):
        # A signal has the same colour in all figures.
        first_index = 0 if role == "signal" else signal_count
        for index, (sample, rows) in enumerate(
            panel_rows.groupby("sample", sort=False), start=first_index
        ):
            ax.errorbar(
                _set_up_setting_axis(ax, rows, labels),
                rows.r2,
                rows.r2_std.fillna(0),
                label=labels(sample),
                **get_line_style(index),
            )
        ax.set(title=f"{labels(detector, 'detector')}: {role}", ylabel="$R^2$")
    _add_score_header(figure, labels, separate_signals)
    add_legend(figure)
    return figure


@define_figure("auc", "r2")
def plot_auc_against_r2(
    aucs: pd.DataFrame,
    r2s: pd.DataFrame,
    labels: Labels,
    detector: str,
    separate_signals: Sequence[str] = (),
) -> Figure:
    """Plot an auto-encoder's ROC AUC against each signal's R^2 (Figure 3)."""
    signals = r2s[r2s.role == "signal"].rename(columns={"sample": "signal"})
    table = aucs[aucs.detector == detector].merge(signals, on=["detector", "setting", "signal"])
    figure, (ax,) = create_panels(1, size=(5.0, 3.6))
    for index, (signal, rows) in enumerate(table.groupby("signal", sort=False)):
        errors = rows.auc_std.fillna(0), rows.r2_std.fillna(0)
        ax.errorbar(
            rows.r2,
            rows.auc,
            *errors,
            linestyle="",
            elinewidth=0.7,
            label=labels(signal),
            **get_line_style(index),
        )
    ax.set(
        xlabel="$R^2$ of the signal",
        ylabel="ROC AUC",
        title=f"{labels(detector, 'detector')}, one point per setting",
    )
    _add_score_header(figure, labels, separate_signals)
    add_legend(figure)
    return figure


def _draw_significance_level(axes: Axes) -> None:
    axes.axhline(
        _SIGNIFICANCE_LEVEL, color="black", linestyle="--", linewidth=0.8, label="p = 0.05"
    )


@define_figure("pvalues")
def plot_pvalue_against_strength(
    table: pd.DataFrame,
    labels: Labels,
    detector: str,
    luminosity_fb: float | None,
    separate_signals: Sequence[str] = (),
) -> Figure:
    """Plot the p-value of `detector` against S/sqrt(B) (Figure 5), and the global p-value."""
    table = table[(table["mode"] == "weighted") & (table.statistic == "cramer")]
    example_rows = table[table.detector == detector].fillna({"setting": ""})
    example_rows = example_rows[example_rows.setting == example_rows.setting.iloc[-1]]
    signals = table["sample"][table.s_over_sqrt_b > 0].unique()
    figure, axes = create_panels(len(signals), sharey=True)
    name = f"{labels(detector, 'detector')} ({labels(example_rows.setting.iloc[0])})"
    for ax, signal in zip(axes, signals, strict=False):
        detector_rows, global_rows = (
            rows[(rows["sample"] == signal) | (rows.s_over_sqrt_b == 0)]
            for rows in (example_rows, table[table.detector == "global"])
        )
        colour, pvalue_std = get_line_style(0)["color"], detector_rows.pvalue_std.fillna(0)
        ax.plot(
            detector_rows.s_over_sqrt_b,
            detector_rows.pvalue_mean,
            label=f"{name}: mean",
            **get_line_style(0),
        )
        for std_count in (1, 2):
            band_edges = (
                (detector_rows.pvalue_mean + sign * std_count * pvalue_std).clip(0, 1)
                for sign in (-1, 1)
            )
            ax.fill_between(
                detector_rows.s_over_sqrt_b,
                *band_edges,
                color=colour,
                alpha=0.15,
                lw=0,
                label="1 and 2 s.d. of its models",
            )
        ax.plot(global_rows.s_over_sqrt_b, global_rows.pvalue, label="Global", **get_line_style(2))
        _draw_significance_level(ax)
        ax.set(
            xlabel=_STRENGTH_LABEL, ylabel="p-value (Cr)", title=labels(signal), ylim=(-0.02, 1.02)
        )
    _add_test_header(
        figure, format_test_modes(table["mode"]), luminosity_fb, labels, separate_signals
    )
    add_legend(figure)
    return figure


@define_figure("pvalues")
def plot_pvalue_against_setting(
    table: pd.DataFrame,
    labels: Labels,
    strength: float,
    luminosity_fb: float | None,
    separate_signals: Sequence[str] = (),
) -> Figure:
    """Plot the median p-value against the scanned hyperparameter (Figure 6)."""
    table = table[
        (table["mode"] == "weighted")
        & (table.s_over_sqrt_b == strength)
        & (table.detector != "global")
    ]
    figure, axes = create_panels(2 * table.detector.nunique(), 2, (3.8, 2.2), sharey=True)
    remaining_axes = iter(axes)
    for detector, detector_rows in table.groupby("detector", sort=False):
        for statistic, title in _STATISTIC_LABELS.items():
            ax = next(remaining_axes)
            for index, (signal, rows) in enumerate(
                detector_rows[detector_rows.statistic == statistic].groupby("sample", sort=False)
            ):
                ax.plot(
                    _set_up_setting_axis(ax, rows, labels),
                    rows.pvalue,
                    label=labels(signal),
                    **get_line_style(index),
                )
            _draw_significance_level(ax)
            ax.set(
                yscale="log",
                ylabel="Median p-value",
                title=f"{labels(detector, 'detector')}, {title}",
            )
    title = f"{format_test_modes(table['mode'])}, {_STRENGTH_LABEL} = {strength:g}"
    _add_test_header(figure, title, luminosity_fb, labels, separate_signals)
    add_legend(figure)
    return figure


@define_figure("score_histograms")
def plot_scores(
    table: pd.DataFrame, labels: Labels = DEFAULT_LABELS, separate_signals: Sequence[str] = ()
) -> Figure:
    """Plot the score distributions of each detector's example model."""
    figure, axes = create_panels(table.detector.nunique(), size=(3.8, 2.8))
    for ax, (detector, panel_rows) in zip(axes, table.groupby("detector", sort=False), strict=True):
        for index, ((_, sample), bins) in enumerate(
            panel_rows.groupby(["role", "sample"], sort=False)
        ):
            draw_histogram(ax, bins, index - 1 if index else None, labels(sample))
        first_row = panel_rows.iloc[0]
        setting = (
            ""
            if pd.isna(first_row.setting)
            else f", {labels(first_row.parameter, 'parameter').lower()} {labels(first_row.setting)}"
        )
        ax.set(yscale="log", ylim=(1e-5, 1.5), title=labels(detector, "detector") + setting)
        ax.set(xlabel="Score (outer bins hold the overflow)", ylabel="Share of events")
    _add_score_header(figure, labels, separate_signals)
    add_legend(figure)
    return figure


@define_figure("null_distributions")
def plot_null(
    table: pd.DataFrame,
    labels: Labels,
    luminosity_fb: float | None,
    separate_signals: Sequence[str] = (),
) -> Figure:
    """Plot the permuted and observed statistics of one detector and of the global test."""
    shown_detectors = [name for name in table.detector.unique() if name != "global"][-1:]
    shown_detectors = [
        *(["autoencoder"] if "autoencoder" in set(table.detector) else shown_detectors),
        "global",
    ]
    groups = table[table.detector.isin(shown_detectors)].groupby(["detector", "sample"], sort=False)
    figure, axes = create_panels(len(groups), size=(3.0, 2.1))
    for ax, ((detector, sample), panel_rows) in zip(axes, groups, strict=False):
        observed = panel_rows.value[panel_rows.permutation == 0].iloc[0]
        permuted = panel_rows.value[panel_rows.permutation > 0]
        ax.hist(permuted, 30, color=BACKGROUND_COLOUR, log=True, label="Permutations")
        ax.axvline(observed, color=get_line_style(2)["color"], label="Observed")
        statistic = (
            "Strongest evidence of all detectors"
            if detector == "global"
            else f"Cr, {labels(detector, 'detector')}"
        )
        mode = panel_rows["mode"].iloc[0]
        title = labels(sample) + f" ({mode})" * (table["mode"].nunique() > 1)
        ax.set(title=title, ylabel="Permutations")
        ax.set_xlabel(statistic, loc="center")  # the tick labels' exponent is on the right
        ax.ticklabel_format(axis="x", scilimits=(-2, 3))
    if len(table):
        has_weighted_test = (table["mode"] == "weighted").any()
        luminosity = luminosity_fb if has_weighted_test else None
        _add_test_header(
            figure, format_test_modes(table["mode"]), luminosity, labels, separate_signals
        )
    add_legend(figure)
    return figure
