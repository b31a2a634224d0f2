"""The figures that say what an excess is."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from kitchensink.plots.header import add_result_header
from kitchensink.plots.labels import Labels, escape_dollars, format_feature_label
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.search import finish_figure, format_mass
from kitchensink.plots.style import (
    BACKGROUND_COLOUR,
    COLOURS,
    create_panels,
    get_bin_edges,
    mark_empty,
)
from kitchensink.search.reporting import CLASS_PROBABILITY, JET_MASS, format_estimate

_SIGNAL_COLOUR, _SIDEBAND_COLOUR = COLOURS[2], COLOURS[0]
_SHOWN_CLASSES = 6
_MIN_PT = 1.0  # in GeV, at the low end of the colour scale


def _draw_distribution(axes: Axes, bins: pd.DataFrame, label: str) -> None:
    edges = get_bin_edges(bins)
    if "excess" not in bins:  # a stored result may have only the counts
        bins = bins.assign(excess=bins.observed - bins.sidebands, excess_error=bins.observed**0.5)
    shape = bins.unselected / bins.unselected.sum() * max(bins.excess.sum(), 0)
    shape_label = "All events of the signal region, scaled to the excess"
    axes.stairs(shape, edges, fill=True, color=BACKGROUND_COLOUR, alpha=0.5, label=shape_label)
    centers = (bins.low + bins.high) / 2
    axes.errorbar(
        centers, bins.excess, bins.excess_error, fmt="o", ms=2.5, lw=0.8, c="black", label=label
    )
    axes.axhline(0, color="black", linewidth=0.5)
    is_logarithmic = edges[-1] - edges[-2] > 1.5 * (edges[1] - edges[0])
    axes.set(xscale="log" if is_logarithmic else "linear", xlim=edges[[0, -1]])
    axes.set(xlabel=format_feature_label(bins.feature.iloc[0]), ylabel="Events per bin")


def _draw_jet_masses(axes: Axes, events: pd.DataFrame) -> None:
    for is_signal_region, colour, label in (
        (False, _SIDEBAND_COLOUR, "Selected, in the sidebands"),
        (True, _SIGNAL_COLOUR, "Selected, in the signal region"),
    ):
        rows = events[events.signal_region == is_signal_region]
        axes.plot(rows.mj2, rows.mj1, ".", markersize=3, alpha=0.6, color=colour, label=label)
    axes.set(xlabel=format_feature_label("mj2"), ylabel=format_feature_label("mj1"))
    axes.set(xlim=(0, None), ylim=(0, None))


def _draw_classes(axes: Axes, rows: pd.DataFrame) -> None:
    rows = rows.head(_SHOWN_CLASSES)[::-1]
    positions = np.arange(len(rows))
    axes.barh(positions, rows.value, xerr=rows.error, color=_SIGNAL_COLOUR, alpha=0.3)
    for position, name in enumerate(rows.jet_class):
        axes.text(0.97, position, name, ha="right", va="center", fontsize=8)
    axes.set(xlabel=f"Mean class probability of $J_{rows.jet.iloc[0]}$", xlim=(0, 1), yticks=[])


@define_figure("search_distributions", "search_events", "search_properties", "search_result")
def plot_excess(
    distributions: pd.DataFrame,
    events: pd.DataFrame,
    properties: pd.DataFrame,
    result: pd.DataFrame,
    labels: Labels = DEFAULT_LABELS,
) -> Figure:
    """Plot the best hypothesis's selected events, with the background subtracted."""
    best = result.iloc[0]
    groups = dict(list(distributions.dropna(subset="unselected").groupby("feature", sort=False)))
    classes = properties[properties.quantity == CLASS_PROBABILITY].groupby("jet")
    has_jet_masses = "mj1" in groups and bool(events.mj1.notna().any())
    panel_count = len(groups) + len(classes) + has_jet_masses
    figure, panels = create_panels(panel_count, 4 if panel_count > 9 else 3, (3.0, 2.5))
    if not groups:
        mark_empty(panels[0], "No test selects events at the best hypothesis")
    label = f"Excess at {format_mass(best, labels)}, background subtracted"
    masses = properties[properties.quantity == JET_MASS]
    fits = {f"mj{row['jet']}": row for row in masses.to_dict("records")}
    for axes, (name, bins) in zip(panels, groups.items(), strict=False):
        _draw_distribution(axes, bins, label)
        if fit := fits.get(name):
            low, high = fit["value"] + fit["error"] * np.array([-1, 1])
            axes.axvspan(low, high, color=_SIGNAL_COLOUR, alpha=0.3, lw=0, label="Fitted mass")
            text = format_estimate(fit, "value", "error").replace("+-", "±")
            axes.set_title(f"Fitted mass {text} GeV")
    for axes, (_, rows) in zip(panels[len(groups) :], classes, strict=False):
        _draw_classes(axes, rows)
    if has_jet_masses:
        _draw_jet_masses(panels[-1], events)
    return finish_figure(figure, best, labels)


@define_figure("search_particles", "search_result")
def plot_events(
    particles: pd.DataFrame, result: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot the particles of both jets of the most signal-like events in eta and phi."""
    groups = particles.groupby("rank")
    figure, panels = create_panels(len(groups), size=(3.1, 3.5), sharey=True)
    add_result_header(figure, result.iloc[0], labels)
    if particles.empty:
        mark_empty(panels[0], "No test selects events at the best hypothesis")
        return figure
    norm, extent = LogNorm(_MIN_PT, particles.pt.max(), clip=True), particles.eta.abs().max() + 0.3
    for axes, (_, rows) in zip(panels, groups, strict=True):
        rows, first = rows.sort_values("pt"), rows.iloc[0]
        sizes = 2 * np.sqrt(rows.pt)
        points = axes.scatter(rows.eta, rows.phi, sizes, rows.pt, norm=norm, cmap="viridis_r", lw=0)
        name = escape_dollars(first.file.rpartition("/")[2][-24:])
        masses = f"$m_{{JJ}}$ = {first.mjj:.0f}, $m_J$ = {first.mj1:.0f} and {first.mj2:.0f} GeV"
        axes.set_title(f"{name}, entry {first.entry}\n{masses}", fontsize=8.5)
        axes.set(xlabel=r"$\eta$", xlim=(-extent, extent), ylim=(-np.pi, np.pi))
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel(r"$\phi$")
    figure.colorbar(points, ax=panels, label="Particle $p_T$ [GeV]", aspect=40)
    return figure
