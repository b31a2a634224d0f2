"""The scan of each channel of an object table."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from kitchensink.errors import TooFewEventsError
from kitchensink.events.table import EventTable
from kitchensink.features.channel_events import (
    SUBSTRUCTURE,
    ObjectTable,
    add_channel_features,
    select_channel,
)
from kitchensink.features.column_report import ColumnReport
from kitchensink.features.object_settings import ChannelSection
from kitchensink.features.sets import resolve_feature_set
from kitchensink.features.table_settings import UNIT_FACTORS
from kitchensink.search.channels.catalog import get_resolution, is_hadronic
from kitchensink.search.channels.known_particles import list_known_particles
from kitchensink.search.channels.populated_masses import (
    MIN_SIDEBAND_EVENTS,
    is_populated,
    list_populated_masses,
)
from kitchensink.search.channels.results import KNOWN_COLUMNS, ChannelOutcome
from kitchensink.search.excesses import build_excess_table
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.options import SearchOptions
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.summary import summarise_scan
from kitchensink.search.trials import iter_trials
from kitchensink.weak.classifier import Classifier, ClassifierSettings, FeatureSetSettings

_DRAWN_COUNT = 10  # of the N-subjettiness values and of the EFPs, as in the dijet paper's Random
_KNOWN_MASS_TOLERANCE = 1.5  # in resolutions
_MASK_HALF_WIDTH = 3.5  # in widths of a known particle's peak
_PEAK_HALF_WIDTH, _MIN_PEAK_EVENTS = 2, 3  # in widths of the wider hypothesis; events
_logger = logging.getLogger(__name__)


def _resolve_features(report: ColumnReport, names: Sequence[str]) -> FeatureSetSettings:
    """Give each member all features but the substructure, from which it draws."""
    usable = [name for name in names if report[name] is None]
    if not usable:
        return {"columns": [], "always": [], "draws": []}
    substructure = list(filter(SUBSTRUCTURE.fullmatch, usable))
    pools = [[name for name in substructure if name.startswith(start)] for start in ("tau", "efp")]
    definition = {
        "columns": [name for name in usable if name not in substructure],
        "draw": [{"count": min(_DRAWN_COUNT, len(pool)), "from": pool} for pool in pools if pool],
    }
    feature_set = resolve_feature_set("of a channel", definition, usable)
    feature_set["columns"] += [name for name in names if report[name]]
    return cast("FeatureSetSettings", feature_set)


def _filter_filled(
    groups: Sequence[list[Hypothesis]], sorted_mass: np.ndarray
) -> list[list[Hypothesis]]:
    """Drop the masses with too few events for any excess. They need no fit, but stay trials."""

    def count_events(hypothesis: Hypothesis) -> int:
        edges = hypothesis.center + _PEAK_HALF_WIDTH * hypothesis.resolution * np.array([-1, 1])
        return int(np.diff(sorted_mass.searchsorted(edges))[0])

    return [group for group in groups if count_events(group[-1]) >= _MIN_PEAK_EVENTS]


@dataclass(frozen=True)
class ChannelScanner:
    """`options` apply to each channel. Their `centers` or `mass_range` yield to a channel's own."""

    table: ObjectTable
    options: SearchOptions
    seed: int
    thread_count: int = 1
    mass_unit: str = "GeV"  # of a table's masses; in any other unit, no particle is known

    def plan_options(self, channel: ChannelSection, events: EventTable) -> SearchOptions | None:
        """Return the options with the channel's masses and resolution, or None if it has none."""
        resolution = get_resolution(channel, self.options.resolution)
        update: dict[str, object] = {"resolution": resolution}
        if channel.mass_range:
            update |= {"centers": None, "mass_range": channel.mass_range}
        elif not (self.options.centers or self.options.mass_range):
            centers = list_populated_masses(np.sort(events.mass), resolution, is_hadronic(channel))
            if not centers:
                return None
            update["centers"] = centers
        return self.options.model_copy(update=update) if len(events) else None

    def _create_settings(
        self, options: SearchOptions, features: FeatureSetSettings
    ) -> SearchSettings:
        ensemble = ClassifierSettings(members=options.members, recipe=options.recipe, engine="fast")
        classifier = Classifier.from_config(ensemble, features, self.thread_count)
        return SearchSettings(features["columns"], classifier, options, self.seed)

    def _iter_known_peaks(
        self, channel: ChannelSection, events: EventTable, options: SearchOptions
    ) -> Iterator[dict[str, object]]:
        """Fit the spectrum at the mass of each known particle, and yield each excess there."""
        if (factor := 1.0 if channel.objects else UNIT_FACTORS.get(self.mass_unit)) is None:
            return
        resolution = cast("float", options.resolution)
        tested = np.array([group[0].center for group in options.build_hypotheses()])
        options = options.model_copy(
            update={"mass_range": None, "wide_peaks": True, "disabled_tests": []}
        )
        settings = self._create_settings(options, _resolve_features({}, []))
        data = SearchData(events, settings.background)
        for particle in list_known_particles(channel.objects):
            mass = particle.mass / factor
            is_near = np.abs(tested - mass).min() < 2 * _MASK_HALF_WIDTH * resolution * mass
            if not (is_near and is_populated(data.sorted_mass, mass, resolution, False)):
                continue
            (hypotheses,) = options.model_copy(update={"centers": [mass]}).build_hypotheses()
            excesses = build_excess_table(data, list(iter_trials(data, hypotheses, settings)))
            for row in excesses.head(1).to_dict("records"):
                if abs(row["mass"] - mass) < _KNOWN_MASS_TOLERANCE * resolution * mass:
                    extent = _MASK_HALF_WIDTH * max(row["width"], resolution * mass)
                    bounds = {"low": max(row["mass"] - extent, 0), "high": row["mass"] + extent}
                    yield {"particle": particle.name, "known_mass": mass, **row, **bounds}

    def scan_channel(self, name: str, channel: ChannelSection) -> ChannelOutcome:
        """Find and mask the peaks of known particles, and then test the channel's masses."""
        selected = select_channel(self.table, channel, name)
        options = self.plan_options(channel, selected)
        planned = options.build_hypotheses() if options else []
        outcome = ChannelOutcome(
            channel.to_dict(),
            len(selected),
            len(planned),
            pd.DataFrame(columns=KNOWN_COLUMNS),
            None,
        )
        if not options or not (filled := _filter_filled(planned, np.sort(selected.mass))):
            return outcome
        known = pd.DataFrame(
            self._iter_known_peaks(channel, selected, options), columns=KNOWN_COLUMNS
        )
        masks = [*options.masked_ranges, *known[["low", "high"]].to_numpy().tolist()]
        options = options.model_copy(update={"masked_ranges": masks})
        events, report = add_channel_features(self.table, channel, selected)
        features = _resolve_features(report, events.features.names)
        settings = self._create_settings(options, features)
        data, groups = SearchData(events, settings.background), []
        for hypotheses in filled:
            groups.append(list(iter_trials(data, hypotheses, settings)))
        names = [column for column in features["columns"] if report[column] is None]
        result = summarise_scan(data, groups, names, report, options.working_points)
        models = {h.center: o.model for trials in groups for h, _, o in trials if o.model}
        kept = {center: models[center] for center in models.keys() & {result.best.center}}
        _logger.info("Channel %s: %d events, %d masses", name, len(events), len(groups))
        return outcome._replace(known_particles=known, result=replace(result, classifiers=kept))

    def _plan_filled(self, name: str, channel: ChannelSection) -> list[list[Hypothesis]]:
        options = self.plan_options(channel, events := select_channel(self.table, channel, name))
        return _filter_filled(options.build_hypotheses(), np.sort(events.mass)) if options else []

    def check_channels(self, channels: Mapping[str, ChannelSection]) -> None:
        """Refuse repeated events, and channels of which none has a mass to test."""
        events = self.table.events.take(np.flatnonzero(self.table.events.mass > 0))
        events.check_no_duplicates(events.features.names)
        if not any(self._plan_filled(*item) for item in channels.items()):
            raise TooFewEventsError(
                f"No channel has a mass with events around it and {MIN_SIDEBAND_EVENTS} below it, "
                f"among {len(self.table.events)} events. Add files, correct any mass_range, or "
                "loosen the cuts in `selection`, `channels` and `objects`."
            )
