"""The map of a search's significance by channel and mass."""

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from kitchensink.plots.header import add_result_header
from kitchensink.plots.labels import Labels
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.style import COLOURS, add_legend

_MAX_SIGNIFICANCE = 6
_ROW_INCHES, _MARGIN_INCHES = 0.135, 2.0
_UNTESTED_COLOUR = "#d9dcdf"


@define_figure("search_channel_windows", "search_known_particles", "search_result")
def plot_channel_map(
    table: pd.DataFrame,
    known_particles: pd.DataFrame,
    result: pd.DataFrame,
    labels: Labels = DEFAULT_LABELS,
) -> Figure:
    """Plot the largest local significance of each mass in each channel."""
    best, names = result.iloc[0], table.channel.astype(str).unique().tolist()
    figure = Figure((7.5, _MARGIN_INCHES + _ROW_INCHES * max(len(names), 8)), layout="constrained")
    axes, rows = figure.subplots(), table.channel.astype(str).map(names.index)
    significance = table.filter(regex="._significance$").max(axis=1)
    scale = figure.colorbar(
        ScalarMappable(Normalize(0, _MAX_SIGNIFICANCE), "YlOrRd"),
        ax=axes,
        label=r"Local significance [$\sigma$]",
        extend="max",
        aspect=40,
    ).mappable
    colours = scale.to_rgba(significance.to_numpy())
    colours[significance.isna()] = to_rgba(_UNTESTED_COLOUR)
    factor = np.sqrt(1 + table.resolution / table.center)
    low, high = table.center / factor, table.center * factor
    axes.barh(rows, high - low, 0.85, low, color=colours, linewidth=0)
    if pd.notna(best.global_pvalue):
        best_point = best.center, names.index(str(best.channel))
        axes.plot(*best_point, "o", ms=9, mfc="none", mec="black", label="Most significant mass")
    if len(known_particles):
        known_rows = known_particles.channel.astype(str).map(names.index)
        axes.plot(known_particles.mass, known_rows, "*", ms=7, c=COLOURS[0], label="Known particle")
        for name, *point in zip(
            known_particles.particle, known_particles.mass, known_rows, strict=True
        ):
            axes.annotate(
                name, tuple(point), (4, 0), textcoords="offset points", va="center", fontsize=7
            )
    axes.set_xscale("log")
    is_narrow = high.max() < 100 * low.min()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlim(low.min() / 1.05, high.max() * 1.05)
    axes.set_xlabel(f"Mass or transverse mass [{best.mass_unit}]")
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_yticks(range(len(names)), names, fontsize=7.5)
    axes.tick_params(axis="y", which="both", length=0)
    title = "No hypothesis is testable"
    if pd.notna(best.global_pvalue):
        title = rf"Global significance ${best.global_significance:.1f}\sigma$, in {best.channel}"
    axes.set_title(title)
    add_legend(figure, [Patch(color=_UNTESTED_COLOUR, label="Masked or not testable")])
    add_result_header(figure, best, labels)
    return figure
