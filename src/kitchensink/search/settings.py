"""What every test of a hypothesis is given: the events, and the resolved settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from kitchensink.events.categories import CATEGORY, encode_categories
from kitchensink.events.histograms import Histogram
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.options import HypothesisOptions
from kitchensink.search.taggers.family import TaggerFamily
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.binned_masses import BinnedMasses, Masses, find_span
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
    def tagger_family(self) -> TaggerFamily:
        return TaggerFamily.from_features(self.features)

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
    """The searched events or histogram, and what several tests derive from them."""

    events: EventTable  # empty for a histogram
    background: Background
    inclusive_mass: FloatArray | None = None  # for the inclusive fit, if not those of `events`
    histograms: Mapping[str, BinnedMasses] = field(default_factory=dict)  # by category
    # For some categories, merged into one: the data of all, and the rows of `events` that count.
    parent: SearchData | None = None
    rows: np.ndarray | None = None
    _models: dict[Hypothesis, SpectrumModel | None] = field(
        default_factory=dict, init=False, repr=False
    )
    # The tagged features of all events, and the mask of the rows that are computed.
    _tagged: dict[TaggerFamily, tuple[np.ndarray, np.ndarray]] = field(
        default_factory=dict, init=False, repr=False
    )

    @classmethod
    def from_input(cls, source: EventTable | Histogram, background: Background) -> Self:
        if isinstance(source, EventTable):
            return cls(source, background)
        histograms = {
            str(label): BinnedMasses.from_bins(
                *(a[source.categories == label] for a in (source.low, source.high, source.counts))
            )
            for label in np.unique(source.categories)
        }
        return cls.from_histograms(histograms, background)

    @classmethod
    def from_histograms(
        cls, histograms: Mapping[str, BinnedMasses], background: Background
    ) -> Self:
        if len(histograms) == 1:
            background = background.align_to_bins(*histograms.values())
        events = EventTable(np.empty(0), ArrayFeatures([], np.empty((0, 0), dtype=np.float32)))
        return cls(events, background, histograms=histograms)

    @cached_property
    def _category_rows(self) -> dict[str, np.ndarray]:
        if (values := self.events.identifiers.get(CATEGORY)) is None:
            return {}
        codes, labels = encode_categories(values, len(values), "The searched events")
        return {label: np.flatnonzero(codes == index) for index, label in enumerate(labels)}

    @cached_property
    def categories(self) -> dict[str, SearchData]:
        """The data of each category. It is empty unless there are several."""
        labels = [] if self.parent else list(self.histograms or self._category_rows)
        labels = labels if len(labels) > 1 else []
        return {label: self.merge_categories([label], self.background) for label in labels}

    def merge_categories(self, labels: Sequence[str], background: Background) -> SearchData:
        """Return the categories `labels` as one. An event keeps its row."""
        if self.histograms:
            masses = BinnedMasses.from_sum([self.histograms[label] for label in labels])
            background = background.align_to_bins(masses)
            return SearchData(self.events, background, histograms={"": masses}, parent=self)
        rows = np.sort(np.concatenate([self._category_rows[label] for label in labels]))
        return SearchData(self.events, background, self.events.mass[rows], parent=self, rows=rows)

    @cached_property
    def sorted_mass(self) -> FloatArray:
        return np.sort(self.events.mass if self.inclusive_mass is None else self.inclusive_mass)

    @cached_property
    def masses(self) -> Masses:
        """The input of the inclusive fit."""
        histograms = list(self.histograms.values())
        return BinnedMasses.from_sum(histograms) if histograms else self.sorted_mass

    @cached_property
    def mass_span(self) -> Interval:
        """The lowest and the highest mass."""
        return find_span(self.masses) or (np.nan, np.nan)

    @cached_property
    def usable_rows(self) -> np.ndarray:
        """The events within `fit_range` and outside `masked_ranges`."""
        rows = np.arange(len(self.events)) if self.rows is None else self.rows
        return rows[~is_in_intervals(self.events.mass[rows], self.background.excluded_ranges)]

    def tag_events(self, family: TaggerFamily, low: float, high: float) -> EventTable:
        """Return all events with the scores of `family`, which are valid from `low` to `high`."""
        if self.parent:
            return self.parent.tag_events(family, low, high)
        names, rows = family.tagged_names, self.select_rows(low, high)
        if family not in self._tagged:
            values = np.zeros((len(self.events), len(names)), dtype=np.float32)
            self._tagged[family] = values, np.zeros(len(self.events), dtype=bool)
        values, is_tagged = self._tagged[family]
        rows = rows[~is_tagged[rows]]
        values[rows] = family.tag_events(self.events.take(rows)).read_features(names)
        is_tagged[rows] = True
        return EventTable(self.events.mass, ArrayFeatures(names, values))

    def select_rows(self, low: float, high: float) -> np.ndarray:
        mass = self.events.mass[self.usable_rows]
        return self.usable_rows[(mass >= low) & (mass < high)]

    def build_model(
        self, center: float, resolution: float, builder: ModelBuilder | None = None
    ) -> SpectrumModel | None:
        """Model the spectrum of all events. None if too few are on one side of `center`."""
        spectrum = build_spectrum(self.masses, center, resolution, self.background)
        builder = self.background.adapt_builder(builder or ModelBuilder())
        return builder.build_smooth(spectrum, self.mass_span[1]) if spectrum else None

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
