"""Variations of a signal: jet scales and resolutions, varied samples, and the luminosity."""

import itertools
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.errors import ConfigError
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.names import MASSES, TAUS
from kitchensink.stats.spectra.histogram import Spectrum

LUMINOSITY = "luminosity"
MASS_VARIATIONS = ("jet_energy_scale", "jet_energy_resolution")
JET_MASS_VARIATIONS = ("jet_mass_scale", "jet_mass_resolution")
UNCERTAINTY_NAMES = (LUMINOSITY, *MASS_VARIATIONS, *JET_MASS_VARIATIONS)
MAX_SIGNAL_EVENTS = 50_000  # a larger sample is thinned, to bound the memory
MIN_SIGNAL_EVENTS = 40  # for the efficiency of a selection
SMALL_SIGNAL = f"a signal sample has under {MIN_SIGNAL_EVENTS} events"


class SignalSample(NamedTuple):
    """Unweighted signal events."""

    mass: NDArray[np.float64]
    features: NDArray[np.float32]  # [event, feature]
    rate: float = 1.0  # its acceptance over that of the nominal sample

    def to_events(self, names: Sequence[str]) -> EventTable:
        return EventTable(self.mass, ArrayFeatures(names, self.features))

    def draw_subset(self, count: int, rng: np.random.Generator) -> SignalSample:
        """Draw at most `count` distinct events, in random order."""
        rows = rng.permutation(len(self.mass))[:count]
        return SignalSample(self.mass[rows], self.features[rows], self.rate)


def check_uncertainties(
    uncertainties: Collection[str], varied_names: Collection[str], features: Collection[str]
) -> None:
    """Refuse a variation that cannot be applied to `features`, or whose name is taken."""
    for name in uncertainties:
        if name in JET_MASS_VARIATIONS and features and not set(MASSES) <= set(features):
            raise ConfigError(
                f"uncertainties.{name} needs the features {' and '.join(MASSES)}, which the search "
                "does not use. Remove it, or give varied samples instead."
            )
    for name in varied_names:
        if name in uncertainties or re.fullmatch(r"mu|spurious_signal|(background|peak)_\d+", name):
            raise ConfigError(
                f"The varied samples {name!r} have the name of another parameter of the fit. "
                "Rename them."
            )


def _stretch_values(values: NDArray[np.floating], factor: float) -> NDArray[np.floating]:
    """Scale the log distances from the median, so that the values stay positive."""
    median = np.median(values)
    return median * (values / median) ** factor if median > 0 else values


@dataclass(frozen=True)
class SignalModel:
    """A signal with its systematic uncertainties."""

    nominal: SignalSample
    features: Sequence[str]
    uncertainties: Mapping[str, float] = field(default_factory=dict)  # relative, and above 0
    varied_samples: Mapping[str, tuple[SignalSample, SignalSample]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_uncertainties(self.uncertainties, self.varied_samples, self.features)

    def shift_sample(self, sample: SignalSample, pulls: Mapping[str, float]) -> SignalSample:
        """Apply each of `uncertainties` at its value in `pulls`, in standard deviations."""
        energy_scale, energy_resolution, mass_scale, mass_resolution = (
            (1 + self.uncertainties.get(name, 0)) ** pulls.get(name, 0)
            for name in (*MASS_VARIATIONS, *JET_MASS_VARIATIONS)
        )
        mass = energy_scale * _stretch_values(sample.mass, energy_resolution)
        features, indices = sample.features, {name: i for i, name in enumerate(self.features)}
        if self.uncertainties.keys() & {"jet_energy_scale", *JET_MASS_VARIATIONS}:
            features = features.copy()
            features[:, [indices[name] for name in (*MASSES, *TAUS) if name in indices]] *= (
                energy_scale
            )
        if indices and self.uncertainties.keys() & JET_MASS_VARIATIONS:
            columns = [indices[name] for name in MASSES]
            first, second = (
                mass_scale * _stretch_values(jet_mass, mass_resolution)
                for jet_mass in features[:, columns].cumsum(axis=1).T
            )
            features[:, columns] = np.column_stack([np.minimum(first, second), abs(second - first)])
        return SignalSample(mass.astype(np.float64), features, sample.rate)

    def _list_shifts(self) -> list[str]:
        return sorted(self.uncertainties.keys() - {LUMINOSITY})

    def list_source_samples(self) -> list[SignalSample]:
        """List the nominal sample, and then each pair of `varied_samples`."""
        pairs = [self.varied_samples[name] for name in sorted(self.varied_samples)]
        return [self.nominal, *itertools.chain(*pairs)]

    def iter_samples(self) -> Iterator[SignalSample]:
        """Yield the source samples, and then each shift of the nominal one, up and down."""
        yield from self.list_source_samples()
        for name, pull in itertools.product(self._list_shifts(), (1, -1)):
            yield self.shift_sample(self.nominal, {name: pull})

    def build_templates(
        self, histograms: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], dict[str, tuple[NDArray[np.float64], NDArray[np.float64]]]]:
        """Convert a histogram for each of `iter_samples` to the signal and variations of a fit."""
        rates = np.ones((len(histograms), 1))
        for index, sample in enumerate(self.list_source_samples()):
            rates[index] = sample.rate
        nominal, *varied = histograms * rates
        names = [*sorted(self.varied_samples), *self._list_shifts()]
        variations = dict(zip(names, zip(varied[::2], varied[1::2], strict=True), strict=True))
        if uncertainty := self.uncertainties.get(LUMINOSITY):
            variations[LUMINOSITY] = nominal * (1 + uncertainty), nominal / (1 + uncertainty)
        return nominal, variations

    @cached_property
    def _sample_masses(self) -> list[NDArray[np.float64]]:
        return [sample.mass for sample in self.iter_samples()]

    def bin_masses(
        self, bins: Spectrum
    ) -> tuple[NDArray[np.float64], dict[str, tuple[NDArray[np.float64], NDArray[np.float64]]]]:
        """Return the templates of all events of the signal."""
        histograms = [bins.count_masses(mass) / len(mass) for mass in self._sample_masses]
        return self.build_templates(np.array(histograms))

    def count_fewest_events(self) -> int:
        return min(len(sample.mass) for sample in self.list_source_samples())

    def compute_rate_uncertainty(self) -> float:
        """Compute the relative uncertainty of the number of signal events in the data."""
        shifts = [
            max(abs(np.log([up.rate, down.rate]))) for up, down in self.varied_samples.values()
        ]
        return math.hypot(self.uncertainties.get(LUMINOSITY, 0), *shifts)

    def draw_sample(self, rng: np.random.Generator) -> SignalSample:
        """Draw the signal of one pseudo-experiment: any varied sample, with normal pulls."""
        samples = self.list_source_samples()[1:] or [self.nominal]
        sample = samples[rng.integers(len(samples))]
        pulls = dict(zip(UNCERTAINTY_NAMES, rng.normal(size=len(UNCERTAINTY_NAMES)), strict=True))
        return self.shift_sample(sample, pulls)
