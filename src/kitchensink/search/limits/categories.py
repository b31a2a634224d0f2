"""The limits of a search with categories, on the number of signal events in all of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from kitchensink.search.categories import (
    choose_pooled_labels,
    estimate_exposure_fractions,
    find_smooth_ranges,
    normalise_fractions,
    pool_categories,
)
from kitchensink.search.hypothesis_tests.inclusive import TOO_FEW_EVENTS
from kitchensink.search.limits.channels import (
    Channel,
    ChannelLimit,
    InclusiveChannel,
    InclusiveFit,
    MissingChannel,
)
from kitchensink.search.limits.measurement import Measurement, SignalBinner, Templates
from kitchensink.search.limits.sidebands import Sidebands
from kitchensink.search.limits.workspace import CombinedModel, LinearModel
from kitchensink.search.settings import SearchData
from kitchensink.stats.spectra.histogram import Spectrum

NO_FRACTION = "the categories at this mass have an unknown part of the signal; set signal_fractions"
_MIN_ESTIMATED_FRACTION = 1e-3


def _scale_templates(bin_signal: SignalBinner, factor: float, bins: Spectrum) -> Templates:
    signal, variations = bin_signal(bins)
    return factor * signal, {
        n: (factor * up, factor * down) for n, (up, down) in variations.items()
    }


def _combine_measurements(results: Mapping[str, Measurement | str]) -> Measurement | str:
    """Join the categories that have a valid fit."""
    fits = {label: fit for label, fit in results.items() if isinstance(fit, Measurement)}
    if not fits:
        return "; ".join(dict.fromkeys(map(str, results.values()))) or NO_FRACTION
    models = {label: cast("LinearModel", fit.model) for label, fit in fits.items()}
    counts = [fit.counts for fit in fits.values() if fit.counts is not None]
    seed = next(iter(fits.values())).seed
    return Measurement(CombinedModel(models), np.concatenate(counts) if counts else None, seed)


@dataclass(frozen=True)
class CombinedChannel:
    """The inclusive fits of all categories, with one signal and common signal uncertainties."""

    limit: ChannelLimit
    parts: Mapping[str, InclusiveFit]

    def observe(self, data: SearchData) -> ChannelLimit:
        fits = {n: part.measure_observed(data.categories[n]) for n, part in self.parts.items()}
        return self.limit.add_observed(_combine_measurements(fits))


@dataclass(frozen=True)
class PooledChannel:
    """A test of the pooled categories `data`, which have `fraction` of the signal."""

    channel: Channel
    data: SearchData
    fraction: float

    def _scale_limit(self, limit: ChannelLimit) -> ChannelLimit:
        names = ("expected", "observed", "calibration_error", "lower_bound")
        counts = {name: getattr(limit, name) / self.fraction for name in names}
        return replace(limit, efficiency=limit.efficiency * self.fraction, **counts)

    @property
    def limit(self) -> ChannelLimit:
        return self._scale_limit(self.channel.limit)

    def observe(self, data: SearchData) -> ChannelLimit:
        return self._scale_limit(self.channel.observe(self.data))


def _split_sidebands(
    whole: Sidebands, signal_fractions: Mapping[str, float]
) -> dict[str, tuple[Sidebands, float]]:
    """Return each category that has an expected spectrum, with its fraction of the signal.

    By default the signal is shared like the background. A category without events at the mass
    keeps the fraction that it has above all thresholds, since its luminosity is part of the total.
    """
    data, window = whole.data, whole.hypothesis.list_windows()[0]
    parts = {label: whole.replace_data(part) for label, part in data.categories.items()}
    counts = {
        label: part.expected.count_region_events(window)
        for label, part in parts.items()
        if part.expected
    }
    if signal_fractions:
        fractions = normalise_fractions(data, signal_fractions)
    else:
        exposures = estimate_exposure_fractions(data, whole.hypothesis, whole.gap)
        total = 1 - sum(value for label, value in exposures.items() if label not in counts)
        scale = total / sum(counts.values()) if total > _MIN_ESTIMATED_FRACTION and counts else 0
        fractions = {label: scale * count for label, count in counts.items()}
    return {label: (parts[label], fractions[label]) for label in counts}


def build_inclusive_channel(
    sidebands: Sidebands,
    bin_signal: SignalBinner,
    signal_width: float,
    seed: int,
    signal_fractions: Mapping[str, float],
) -> Channel:
    """Build the inclusive fit's channel, with or without categories."""
    if not sidebands.data.categories:
        fit = InclusiveFit.from_sidebands(sidebands, bin_signal, signal_width, seed)
        return InclusiveChannel(ChannelLimit.from_expected(fit.measure_expected()), fit)
    if not (categories := _split_sidebands(sidebands, signal_fractions)):
        return MissingChannel(TOO_FEW_EVENTS)
    parts = {
        label: InclusiveFit.from_sidebands(
            part, partial(_scale_templates, bin_signal, fraction), signal_width, seed
        )
        for label, (part, fraction) in categories.items()
        if fraction
    }
    fits = {label: part.measure_expected() for label, part in parts.items()}
    parts = {label: part for label, part in parts.items() if isinstance(fits[label], Measurement)}
    return CombinedChannel(ChannelLimit.from_expected(_combine_measurements(fits)), parts)


def pool_sidebands(
    whole: Sidebands, signal_fractions: Mapping[str, float], is_blind: bool
) -> tuple[Sidebands, float]:
    """Return the events that a test with a selection reads, and their fraction of the signal."""
    data, hypothesis, parts = (
        whole.data,
        whole.hypothesis,
        _split_sidebands(whole, signal_fractions),
    )
    if is_blind:
        fits = {label: part.expected for label, (part, _) in parts.items() if part.expected}
        ranges = {label: fit.spectrum.take(fit.is_smooth).mass_range for label, fit in fits.items()}
    else:
        ranges = find_smooth_ranges(data, hypothesis)
    labels = choose_pooled_labels(data, hypothesis, ranges)
    fraction = sum(parts[label][1] for label in labels if label in parts)
    return whole.replace_data(pool_categories(data, hypothesis, ranges)), fraction
