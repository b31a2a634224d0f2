"""What every test of a hypothesis is given: the events, and the resolved settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.options import HypothesisOptions
from kitchensink.search.taggers.network import list_tagged_names, tag_events
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.building import Background, ModelBuilder, build_spectrum
from kitchensink.stats.spectra.histogram import Interval, is_in_intervals
from kitchensink.stats.spectra.model import SpectrumModel
from kitchensink.weak.classifier import Classifier, FeatureSetSettings

_PEAK_HALF_WIDTH = 3.0  # in widths
_MIN_PEAK_SIGNIFICANCE = 3.0


@dataclass(frozen=True)
class SearchSettings:
    """The `options`, with the names of the `features`, the `classifier` and the `seed`."""

    features: Sequence[str]
    classifier: Classifier
    options: HypothesisOptions
    seed: int

    @classmethod
    def from_config(
        cls,
        settings: Mapping[str, Any],
        feature_set: FeatureSetSettings,
        seed: int,
        thread_count: int,
    ) -> Self:
        """`settings` has the ClassifierSettings as "classifier", and the "options"."""
        classifier = Classifier.from_config(settings["classifier"], feature_set, thread_count)
        return cls(
            feature_set["columns"], classifier, HypothesisOptions(**settings["options"]), seed
        )

    @cached_property
    def background(self) -> Background:
        (low, high), density = self.options.fit_range or (0, np.inf), None
        if shape := self.options.background_shape:
            low, high = max(low, shape.masses[0]), min(high, shape.masses[-1])
            masses, logs = np.array(shape.masses), np.log(shape.densities)

            def density(mass: FloatArray) -> FloatArray:
                return np.exp(np.interp(mass, masses, logs - logs.max()))

        masks = [(mask[0], mask[1]) for mask in self.options.masked_ranges]
        return Background((low, high), masks, density)


@dataclass(frozen=True)
class SearchData:
    """The searched events, and what several tests derive from them."""

    events: EventTable
    background: Background
    inclusive_mass: FloatArray | None = None  # for the inclusive fit, if not those of `events`
    _models: dict[Hypothesis, SpectrumModel | None] = field(default_factory=dict, repr=False)

    @cached_property
    def sorted_mass(self) -> FloatArray:
        return np.sort(self.events.mass if self.inclusive_mass is None else self.inclusive_mass)

    @cached_property
    def usable_rows(self) -> np.ndarray:
        """The events within `fit_range` and outside `masked_ranges`."""
        return np.flatnonzero(~is_in_intervals(self.events.mass, self.background.excluded_ranges))

    @cached_property
    def _tagged_events(self) -> tuple[EventTable, np.ndarray]:
        names = list_tagged_names()
        values = np.zeros((len(self.events), len(names)), dtype=np.float32)
        return EventTable(self.events.mass, ArrayFeatures(names, values)), values

    @cached_property
    def _is_tagged(self) -> np.ndarray:
        return np.zeros(len(self.events), dtype=bool)

    def tag_events(self, low: float, high: float) -> EventTable:
        """Return all events with the taggers' scores, which are valid from `low` to `high`."""
        (events, values), rows = self._tagged_events, self.select_rows(low, high)
        rows = rows[~self._is_tagged[rows]]
        values[rows] = tag_events(self.events.take(rows)).read_features(events.features.names)
        self._is_tagged[rows] = True
        return events

    def select_rows(self, low: float, high: float) -> np.ndarray:
        mass = self.events.mass[self.usable_rows]
        return self.usable_rows[(mass >= low) & (mass < high)]

    def build_model(
        self, center: float, resolution: float, builder: ModelBuilder | None = None
    ) -> SpectrumModel | None:
        """Model the spectrum of all events. None if too few are on one side of `center`."""
        spectrum = build_spectrum(self.sorted_mass, center, resolution, self.background)
        builder = self.background.adapt_builder(builder or ModelBuilder())
        return builder.build_smooth(spectrum, self.sorted_mass[-1]) if spectrum else None

    def get_model(self, hypothesis: Hypothesis) -> SpectrumModel | None:
        if hypothesis not in self._models:
            self._models[hypothesis] = self.build_model(hypothesis.center, hypothesis.resolution)
        return self._models[hypothesis]

    def list_peak_ranges(self, hypothesis: Hypothesis) -> list[Interval]:
        """List the masses of each peak that the spectrum has near `hypothesis`."""
        model, (center, resolution, *_) = self.get_model(hypothesis), hypothesis
        if not model or model.description.misfit:
            return []
        peaks = [(peak.position, peak.width) for peak in model.description.fit.peaks]
        peaks += [(0.0, 1.0)] * (model.compute_significance() > _MIN_PEAK_SIGNIFICANCE)
        return [
            (center + (offset - extent) * resolution, center + (offset + extent) * resolution)
            for offset, width in peaks
            for extent in [_PEAK_HALF_WIDTH * width]
        ]
