"""The scan of each channel of an object table."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from kitchensink.errors import TooFewEventsError
from kitchensink.events.object_types import LARGE_JET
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
from kitchensink.search.channels.catalog import LEPTON_RESOLUTION, get_resolution
from kitchensink.search.channels.final_states import BOOSTED_JETS, count_boosted_jets
from kitchensink.search.channels.known_particles import (
    MASK_HALF_WIDTH,
    list_known_particles,
    match_known_peaks,
)
from kitchensink.search.channels.populated_masses import (
    MIN_SIDEBAND_EVENTS,
    is_populated,
    list_populated_masses,
)
from kitchensink.search.channels.results import KNOWN_COLUMNS, ChannelOutcome
from kitchensink.search.channels.screening import add_best_spectra, screen_groups
from kitchensink.search.excesses import Row, build_excess_table
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.options import SearchOptions
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.summary import summarise_scan
from kitchensink.search.trials import Trial, iter_trials
from kitchensink.stats.spectra.building import Background
from kitchensink.weak.classifier import Classifier, ClassifierSettings, FeatureSetSettings

_DRAWN_COUNT = 10  # of the N-subjettiness values and of the EFPs, as in the dijet paper's Random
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


class ChannelTrials(NamedTuple):
    outcome: ChannelOutcome  # without its `result`
    data: SearchData
    settings: SearchSettings | None
    groups: list[list[Trial]]  # of each tested mass
    is_pilot: list[bool]  # whether the trials of a mass are those of `screen_groups`' pilots
    report: ColumnReport


@dataclass(frozen=True)
class ChannelScanner:
    """`options` apply to each channel. Their `centers` or `mass_range` yield to a channel's own."""

    table: ObjectTable
    options: SearchOptions
    seed: int
    thread_count: int = 1
    mass_unit: str = "GeV"  # of a table's masses; in any other unit, no particle is known

    def _has_automatic_masses(self, channel: ChannelSection) -> bool:
        return not (channel.mass_range or self.options.centers or self.options.mass_range)

    def plan_options(self, channel: ChannelSection, events: EventTable) -> SearchOptions | None:
        """Return the options with the channel's masses and resolution, or None if it has none."""
        resolution = get_resolution(channel, self.options.resolution)
        update: dict[str, object] = {"resolution": resolution}
        if channel.mass_range:
            update |= {"centers": None, "mass_range": channel.mass_range}
        elif self._has_automatic_masses(channel):
            must_fall = resolution > LEPTON_RESOLUTION  # finer peaks cannot resemble a turn-on
            known = self._list_known_masses(channel).values() if channel.objects else ()
            centers = list_populated_masses(np.sort(events.mass), resolution, must_fall, known)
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

    def _list_known_masses(self, channel: ChannelSection) -> dict[str, float]:
        factor = 1.0 if channel.objects else UNIT_FACTORS.get(self.mass_unit)
        particles = list_known_particles(channel.objects) if factor else []
        return {item.name: item.mass / cast("float", factor) for item in particles}

    def _iter_known_peaks(
        self, channel: ChannelSection, events: EventTable, options: SearchOptions
    ) -> Iterator[Row]:
        """Fit the spectrum at the mass of each known particle, and yield each excess there."""
        resolution = cast("float", options.resolution)
        tested = np.array([group[0].center for group in options.build_hypotheses()])
        options = options.model_copy(
            update={"mass_range": None, "wide_peaks": True, "disabled_tests": []}
        )
        settings = self._create_settings(options, _resolve_features({}, []))
        data = SearchData(events, settings.background)
        for name, mass in self._list_known_masses(channel).items():
            is_near = np.abs(tested - mass).min() < 2 * MASK_HALF_WIDTH * resolution * mass
            if is_near and is_populated(data.sorted_mass, mass, resolution, False):
                (hypotheses,) = options.model_copy(update={"centers": [mass]}).build_hypotheses()
                excesses = build_excess_table(data, list(iter_trials(data, hypotheses, settings)))
                yield from match_known_peaks(excesses.head(1), {name: mass}, resolution)

    def run_tests(self, name: str, channel: ChannelSection) -> ChannelTrials:
        """Find and mask the peaks of known particles, and then test the channel's masses.

        If the tests find a known particle that the first fits missed, they run again without it.
        """
        selected = select_channel(self.table, channel, name)
        options = self.plan_options(channel, selected)
        planned = options.build_hypotheses() if options else []
        no_peaks = pd.DataFrame(columns=KNOWN_COLUMNS)
        outcome = ChannelOutcome(channel.to_dict(), len(selected), len(planned), no_peaks, None)
        if not options or not (filled := _filter_filled(planned, np.sort(selected.mass))):
            return ChannelTrials(outcome, SearchData(selected, Background()), None, [], [], {})
        known = list(self._iter_known_peaks(channel, selected, options))
        events, report = add_channel_features(self.table, channel, selected)
        features = _resolve_features(report, events.features.names)
        while True:
            masks = [*options.masked_ranges, *([row["low"], row["high"]] for row in known)]
            masked = options.model_copy(update={"masked_ranges": masks})
            settings = self._create_settings(masked, features)
            data, is_pilot = SearchData(events, settings.background), [False] * len(filled)
            if self._has_automatic_masses(channel):
                groups, is_pilot = screen_groups(data, filled, settings)
            else:
                groups = [list(iter_trials(data, hypotheses, settings)) for hypotheses in filled]
            masses = self._list_known_masses(channel)
            masses = {n: masses[n] for n in masses if all(r["particle"] != n for r in known)}
            trials = [trial for group in groups for trial in group] if masses else []
            excesses = build_excess_table(data, trials).query("status == 'accepted'")
            if not (
                missed := match_known_peaks(excesses, masses, cast("float", masked.resolution))
            ):
                break
            known += missed
        _logger.info("Channel %s: %d events, %d masses", name, len(events), len(groups))
        outcome = outcome._replace(known_particles=pd.DataFrame(known, columns=KNOWN_COLUMNS))
        return ChannelTrials(outcome, data, settings, groups, is_pilot, report)

    def scan_channel(self, name: str, channel: ChannelSection) -> ChannelOutcome:
        """Call `run_tests`, and tabulate the trials."""
        outcome, data, settings, groups, is_pilot, report = self.run_tests(name, channel)
        if not settings:
            return outcome
        groups = add_best_spectra(data, groups, settings)
        names = [column for column in settings.features if report[column] is None]
        result = summarise_scan(data, groups, names, report, self.options.working_points)
        models = {h.center: o.model for trials in groups for h, _, o in trials if o.model}
        jet_count, rows = (channel.objects or []).count(LARGE_JET), result.excesses
        counts = [count_boosted_jets(data.events, jet_count, r) for r in rows.to_dict("records")]
        result = replace(
            result,
            table=result.table.assign(is_pilot=is_pilot),
            excesses=rows.assign(**{BOOSTED_JETS: np.array(counts, dtype=float)}),
            classifiers={center: models[center] for center in models.keys() & {result.best.center}},
        )
        return outcome._replace(result=result)

    def restore_spectrum(
        self, name: str, outcome: ChannelOutcome
    ) -> tuple[SearchData, list[Hypothesis]]:
        """Return a scanned channel's masses with its masks, and its narrow hypotheses."""
        channel = ChannelSection(**outcome.definition)
        events = select_channel(self.table, channel, name)
        options = cast("SearchOptions", self.plan_options(channel, events))
        masks = outcome.known_particles[["low", "high"]].to_numpy().tolist()
        options = options.model_copy(update={"masked_ranges": [*options.masked_ranges, *masks]})
        background = self._create_settings(options, _resolve_features({}, [])).background
        groups = _filter_filled(options.build_hypotheses(), np.sort(events.mass))
        return SearchData(events, background), [group[0] for group in groups]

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
