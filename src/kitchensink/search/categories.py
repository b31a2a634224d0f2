"""What the categories of a search share: the pooled events, and the fractions of a signal."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kitchensink.errors import ConfigError
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.settings import SearchData
from kitchensink.stats.spectra.binned_masses import Interval, count_below

_REFERENCE_EDGES = np.geomspace(0.01, 100, 2001)  # in units of the tested mass


def find_smooth_ranges(data: SearchData, hypothesis: Hypothesis) -> dict[str, Interval]:
    """Return the fitted range of each category that has a model at `hypothesis`."""
    models = {label: category.get_model(hypothesis) for label, category in data.categories.items()}
    return {label: model.spectrum.mass_range for label, model in models.items() if model}


def choose_pooled_labels(
    data: SearchData, hypothesis: Hypothesis, ranges: Mapping[str, Interval]
) -> list[str]:
    """List the categories whose smooth `ranges` cover the narrowest window, or else all."""
    low, high = hypothesis.list_windows()[-1].mass_range
    covering = [label for label, (start, stop) in ranges.items() if start <= low and high <= stop]
    return covering or list(ranges) or list(data.categories)


def pool_categories(
    data: SearchData, hypothesis: Hypothesis, ranges: Mapping[str, Interval] | None = None
) -> SearchData:
    """Merge the categories of `choose_pooled_labels`, at the masses where all of them are smooth.

    A category's threshold then causes no step in the pooled events' number or composition.
    """
    if not data.categories:
        return data
    ranges = find_smooth_ranges(data, hypothesis) if ranges is None else ranges
    labels = choose_pooled_labels(data, hypothesis, ranges)
    lows, highs = np.transpose(
        [data.background.fit_range, *(ranges[label] for label in labels if label in ranges)]
    )
    fit_range = float(lows.max()), float(highs.min())
    return data.merge_categories(labels, replace(data.background, fit_range=fit_range))


def normalise_fractions(data: SearchData, fractions: Mapping[str, float]) -> dict[str, float]:
    """Validate the option `signal_fractions`, and scale it to a sum of 1."""
    if set(fractions) != set(data.categories) or not (total := sum(fractions.values())):
        raise ConfigError(
            f"signal_fractions has {', '.join(fractions)}, and the categories are "
            f"{', '.join(data.categories) or 'not set'}. Give a fraction for each category, at "
            "least one of them above 0."
        )
    return {label: value / total for label, value in fractions.items()}


def estimate_exposure_fractions(
    data: SearchData, hypothesis: Hypothesis, gap: Interval
) -> dict[str, float]:
    """Estimate each category's share of the events above all thresholds, without reading `gap`.

    Those are the masses above the highest of the categories' medians.
    """
    edges = hypothesis.center * _REFERENCE_EDGES
    counts = np.array([np.diff(count_below(c.masses, edges)) for c in data.categories.values()])
    counts[:, (edges[1:] > gap[0]) & (edges[:-1] < gap[1])] = 0
    first_bin = (counts.cumsum(axis=1) < counts.sum(axis=1, keepdims=True) / 2).sum(axis=1).max()
    totals = counts[:, first_bin:].sum(axis=1)
    return dict(zip(data.categories, (totals / max(totals.sum(), 1)).tolist(), strict=True))
