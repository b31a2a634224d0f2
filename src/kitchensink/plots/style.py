"""The style and the drawing helpers that all figures use."""

import io
import math
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import mplhep
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from kitchensink._utils.atomic import write_atomically
from kitchensink.plots.labels import LEGEND_GUARD

# Petroff's colour cycle for colour-vision deficiencies. Teal replaces its light grey, which is
# reserved for backgrounds.
COLOURS = [
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#2a9d8f"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
]
MARKERS = "osD^vP<>X*"
BACKGROUND_COLOUR = "#94a4a2"
_NOTEBOOK_DPI = 100
# mplhep's style, whose sizes suit one panel of 10 inches, scaled to panels of 3 inches.
_RC_PARAMS = mplhep.style.CMS | {
    # mplhep's TrueType font, and a fallback. Matplotlib mislabels its OpenType fonts in a PDF.
    "font.family": ["Fira Sans", "DejaVu Sans"],
    # Matplotlib's own math font, since the primes of mplhep's fonts are illegibly small.
    "mathtext.fontset": "dejavusans",
    "mathtext.default": matplotlib.rcParamsDefault["mathtext.default"],
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.linewidth": 0.9,
    "axes.unicode_minus": True,
    "legend.fontsize": 9,
    "legend.handlelength": 2,
    "lines.markersize": 3.5,
    "lines.linewidth": 1.3,
    **{f"{axis}tick.major.size": 5 for axis in "xy"},
    **{f"{axis}tick.minor.size": 2.5 for axis in "xy"},
    "xtick.major.pad": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
}


type LineStyle = dict[str, Any]  # keyword arguments of `Axes.plot`


def use_style() -> AbstractContextManager[None]:
    """Return a context manager that applies the style."""
    return matplotlib.rc_context(_RC_PARAMS)  # type: ignore[arg-type]


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot does not manage it."""

    def _repr_png_(self) -> bytes:
        with use_style():
            self.savefig(buffer := io.BytesIO(), format="png", dpi=_NOTEBOOK_DPI)
        return buffer.getvalue()


def create_figure(width: float, height: float) -> Figure:
    return NotebookFigure((width, height), layout="constrained")


def mark_empty(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def get_line_style(index: int) -> LineStyle:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def create_panels(
    panel_count: int,
    column_count: int = 3,
    size: tuple[float, float] = (3.2, 2.7),
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Create a grid of `panel_count` axes, each of `size` inches."""
    panel_count = max(panel_count, 1)
    column_count = 2 if (panel_count, column_count) == (4, 3) else min(panel_count, column_count)
    row_count = math.ceil(panel_count / column_count)
    figure = create_figure(max(size[0] * column_count, 4.8), size[1] * row_count + 0.5)
    axes = figure.subplots(row_count, column_count, squeeze=False, sharey=sharey).ravel().tolist()
    for unused_axes in axes[panel_count:]:
        unused_axes.remove()
    return figure, axes[:panel_count]


def add_legend(figure: Figure, extra_handles: Sequence[Artist] = ()) -> None:
    """Add one legend below all panels, without duplicate labels."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
    entries |= {str(handle.get_label()): handle for handle in extra_handles}
    if entries:
        max_columns = max(
            1, int(figure.get_figwidth() / (0.6 + 0.045 * min(max(map(len, entries)), 24)))
        )
        column_count = math.ceil(len(entries) / math.ceil(len(entries) / max_columns))
        texts = [name.removeprefix(LEGEND_GUARD) for name in entries]
        figure.legend(entries.values(), texts, loc="outside lower center", ncols=column_count)


def draw_band(
    axes: Axes,
    x: ArrayLike,
    table: pd.DataFrame,
    column: str,
    label: str,
    color: str,
    marker: str | None = None,
) -> None:
    """Draw `column` as a line, and a band from `<column>_low` to `<column>_high`."""
    axes.plot(x, table[column], label=label, color=color, marker=marker)
    axes.fill_between(
        x, table[f"{column}_low"], table[f"{column}_high"], color=color, alpha=0.15, lw=0
    )


def get_bin_edges(bins: pd.DataFrame) -> NDArray[np.float64]:
    return np.append(bins.low, bins.high.iloc[-1])


def draw_histogram(axes: Axes, bins: pd.DataFrame, index: int | None, label: str) -> None:
    """Draw a histogram in the colour `index`, or filled in grey if that is None.

    Bins of increasing width get a logarithmic axis.
    """
    edges = get_bin_edges(bins)
    if index is None:
        axes.stairs(bins.share, edges, label=label, fill=True, color=BACKGROUND_COLOUR, alpha=0.5)
    else:
        axes.stairs(bins.share, edges, label=label, color=get_line_style(index)["color"])
    if edges[-1] - edges[-2] > 1.5 * (edges[1] - edges[0]):
        axes.set_xscale("log")
    axes.set_xlim(edges[0], edges[-1])


def save_figure(figure: Figure, paths: Iterable[str]) -> None:
    """Write `figure` atomically to each of `paths`, in the format of its suffix."""
    if engine := figure.get_layout_engine():  # savefig would repeat the layout for each path
        engine.execute(figure)
        figure.set_layout_engine(None)
    for path in paths:
        # Omitting the creation date makes the PDF reproducible.
        metadata = {"CreationDate": None} if path.endswith(".pdf") else None
        with write_atomically(path) as temporary_path:
            figure.savefig(temporary_path, metadata=metadata)
