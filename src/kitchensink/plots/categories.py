"""The figure of a search's categories."""

import math

import pandas as pd
from matplotlib.figure import Figure

from kitchensink.events.categories import format_label
from kitchensink.plots.labels import Labels, escape_dollars
from kitchensink.plots.public import DEFAULT_LABELS, define_figure
from kitchensink.plots.search import draw_fit, finish_figure
from kitchensink.plots.style import create_figure, mark_empty

_MAX_COLUMNS, _MAX_PANELS = 3, 12


@define_figure("search_spectra", "search_result")
def plot_categories(
    spectra: pd.DataFrame, result: pd.DataFrame, labels: Labels = DEFAULT_LABELS
) -> Figure:
    """Plot each category's own fit of the best hypothesis, for the twelve with most events."""
    best = result.iloc[0]
    fits = spectra[(spectra.stage == "category") & (spectra.center == best.center)]
    is_other = fits.is_wide != best.is_wide
    groups = list(fits[is_other == is_other.min()].groupby("category")) if len(fits) else []
    groups = sorted(groups, key=lambda group: -group[1].observed.sum())[:_MAX_PANELS]
    column_count = min(max(len(groups), 1), _MAX_COLUMNS)
    row_count = max(math.ceil(len(groups) / column_count), 1)
    figure = create_figure(max(4 * column_count, 6), 3.6 * row_count + 0.6)
    grid = figure.add_gridspec(2 * row_count, column_count, height_ratios=[3, 1.1] * row_count)
    for index, (label, bins) in enumerate(groups):
        row, column = divmod(index, column_count)
        top = figure.add_subplot(grid[2 * row, column], title=escape_dollars(format_label(label)))
        draw_fit(top, figure.add_subplot(grid[2 * row + 1, column], sharex=top), bins, best, labels)
    if not groups:
        mark_empty(figure.add_subplot(grid[:, :]), "No category has a fit at the best hypothesis")
    return finish_figure(figure, best, labels)
