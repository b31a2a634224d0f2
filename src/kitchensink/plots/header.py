"""The text above a figure's panels: what the events are, the luminosity and the experiment."""

import textwrap
from collections.abc import Callable

import mplhep.label
import pandas as pd
from matplotlib.figure import Figure

from kitchensink.plots.labels import Labels, escape_dollars
from kitchensink.plots.style import COLOURS, use_style

_MARGIN = 0.01  # of the figure's width
_CHARACTERS_PER_INCH = 12
_MAX_CHANGE_LINES = 3
_LABEL_HEIGHT = 0.27  # in inches, which two empty lines of the header leave free
_LABEL_FONT_SIZES = (14, 11, 10, 10)
_LUMINOSITY_ID, _RECORDED_ID = "luminosity", "recorded events"  # of the header's artists


def format_origin(row: pd.Series, format_label: Callable[[str], str]) -> str:
    """Describe the events behind a `row` of a search's result table or of the limits table."""
    origin = "Simulation" if row.is_simulation else "Unlabelled data"
    if row.get("is_validation_region"):
        origin = f"Validation region: {origin.lower()}"
    if row.injected_events:
        signal = format_label(row.injected_signal)
        origin += f" with {row.injected_events} injected events of {signal}"
    if row.get("is_blind"):
        return f"{origin}, blind"
    return origin + ", unblinded" * (row.get("blinding") == "unblinded")


def get_unblinding_changes(row: pd.Series) -> str:
    """Return the unescaped `changes_after_unblinding` of `row`, or "" if it has none."""
    changes = row.get("changes_after_unblinding")
    return "" if pd.isna(changes) else str(changes)


def format_luminosity(luminosity_fb: float) -> str:
    """Format an integrated luminosity, or return "" for NaN."""
    return "" if pd.isna(luminosity_fb) else f"{luminosity_fb:.4g} fb$^{{-1}}$"


def add_header(
    figure: Figure,
    left_text: str,
    right_text: str = "",
    color: str = "black",
    is_recorded: bool = False,
) -> None:
    """Add both texts on one line, or `right_text` above `left_text` if they would overlap."""
    title = figure.suptitle(
        left_text, x=_MARGIN, ha="left", fontsize=10, fontweight="bold", color=color
    )
    figure.set_gid(_RECORDED_ID if is_recorded else None)
    if right_text:
        top = 1 - figure.get_layout_engine().get()["h_pad"] / figure.get_figheight()  # type: ignore[union-attr]
        text = figure.text(1 - _MARGIN, top, right_text, ha="right", va="top", fontsize=10)
        text.set_gid(_LUMINOSITY_ID)
        if title.get_window_extent().padded(8).x1 > text.get_window_extent().x0:
            title.set_text(f"\n{left_text}")


def add_result_header(figure: Figure, row: pd.Series, labels: Labels) -> None:
    """Add the origin, the blinding status and any luminosity of a result's `row`."""
    if "is_simulation" not in row:  # the library does not know the origin of its arrays
        return
    lines = [format_origin(row, labels)]
    if changes := get_unblinding_changes(row):
        change_lines = textwrap.wrap(
            f"CHANGED AFTER UNBLINDING: {changes}",
            int(_CHARACTERS_PER_INCH * figure.get_figwidth()),
            max_lines=_MAX_CHANGE_LINES,
            placeholder=" ... (see the table)",
        )
        lines += map(escape_dollars, change_lines)
    luminosity = format_luminosity(row.get("luminosity_fb", float("nan")))
    color = COLOURS[2] if changes else "black"
    add_header(figure, "\n".join(lines), luminosity, color, not row.is_simulation)


def add_experiment_label(
    figure: Figure,
    experiment: str = "",
    status: str = "",
    energy_tev: float | None = None,
    luminosity_fb: float | None = None,
    is_data: bool | None = None,
) -> Figure:
    """Add mplhep's label above all panels of a figure from this package, and return the figure.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        It is changed in place.
    experiment, status : str
        Such as "CMS" and "Preliminary".
    energy_tev : float, optional
        The collision energy.
    luminosity_fb : float, optional
        Used unless the figure has a luminosity of its own.
    is_data : bool, optional
        If False, the label says "Simulation". By default, the figure's tables decide.
    """
    luminosity = format_luminosity(luminosity_fb or float("nan"))
    for text in [text for text in figure.texts if text.get_gid() == _LUMINOSITY_ID]:
        luminosity = text.get_text()
        text.remove()
    energy = rf"$\sqrt{{s}}$ = {energy_tev:g} TeV" if energy_tev else ""
    if is_data is None:
        is_data = figure.get_gid() == _RECORDED_ID or not figure.get_suptitle()
    with use_style():
        if title := figure.get_suptitle().lstrip("\n"):
            figure.texts[0].set_text(f"\n\n{title}")
        else:
            add_header(figure, "\n")
        figure.set_figheight(figure.get_figheight() + _LABEL_HEIGHT)
        # mplhep labels one axes, so an invisible one spans all panels.
        top = 1 - _LABEL_HEIGHT / figure.get_figheight()
        axes = figure.add_axes((_MARGIN, 0, 1 - 2 * _MARGIN, top), in_layout=False)
        axes.set_axis_off()
        mplhep.label.exp_label(
            exp=escape_dollars(experiment),
            text=escape_dollars(status),
            data=is_data or not experiment,
            rlabel=", ".join(filter(None, [energy, luminosity])),
            fontsize=_LABEL_FONT_SIZES,
            ax=axes,
            scilocator_adjust=False,
        )
    return figure
