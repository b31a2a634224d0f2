"""The events of each trial: one injection of a signal into the data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.cache.codes import BinnedEvents
from kitchensink.errors import ConfigError
from kitchensink.stats.unweighting import unweight_sample
from kitchensink.studies.weak.pools import EventPools
from kitchensink.templates import CodedEvents, Template, TrainingProblem

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrialSampler:
    """Draws the trials of one signal, feature set and background split, which is read only once."""

    pools: EventPools
    features: Sequence[str]

    def _read_events(self, source: BinnedEvents, rows: NDArray[np.intp]) -> CodedEvents:
        return CodedEvents(source.read_codes(self.features, rows), source.mjj[rows])

    def read_signal(self, rows: NDArray[np.intp]) -> CodedEvents:
        return self._read_events(self.pools.signal, rows)

    @cached_property
    def data_background(self) -> CodedEvents:
        return self._read_events(self.pools.background, self.pools.background_split.data)

    @cached_property
    def sideband_background(self) -> CodedEvents:
        return self._read_events(self.pools.background, self.pools.background_split.sidebands)

    @cached_property
    def spectrum_background(self) -> CodedEvents:
        split = self.pools.background_split
        return self._read_events(self.pools.background, np.union1d(split.sidebands, split.outer))

    @cached_property
    def simulation(self) -> CodedEvents:
        split = self.pools.background_split
        events = self._read_events(self.pools.background, split.template)
        return replace(events, weights=split.get_weights(split.template))

    @cached_property
    def test(self) -> CodedEvents:
        """The test background, followed by the test signal."""
        background = self._read_events(self.pools.background, self.pools.background_split.test)
        return CodedEvents.concatenate(background, self.read_signal(self.pools.signal_split.test))

    def redraw_background(self, template: Template, repeat: int) -> TrialSampler:
        """Create the sampler of a repeat that has its own background."""
        pools = self.pools.redraw_background(repeat)
        if template.uses_simulation and not (template.uses_sidebands or template.uses_spectrum):
            pools = pools.mix_roles(repeat)
        return replace(self, pools=pools)

    def draw_problem(self, template: Template, injection: int, repeat: int) -> TrainingProblem:
        split = self.pools.signal_split
        outer_rows = split.draw_outer_injection(injection if template.uses_spectrum else 0, repeat)
        trial = _Trial(self, template, *split.draw_injection(injection, repeat), outer_rows)
        rng = create_rng(self.pools.sizes.seed, "ties", injection, repeat)
        return template.build_problem(trial, rng)


@dataclass(frozen=True)
class _Trial:
    """Implements TrialEvents, for the injected rows of the signal sample.

    The fields are private because they contain the truth labels.
    """

    _sampler: TrialSampler
    _template: Template
    _region_rows: NDArray[np.intp]
    _sideband_rows: NDArray[np.intp]
    _outer_rows: NDArray[np.intp]

    @property
    def data(self) -> CodedEvents:
        """Signal replaces background, so that S + B is fixed."""
        codes, mass = self._sampler.data_background
        background_count = len(mass) - len(self._region_rows)
        background = CodedEvents(codes[:, :background_count], mass[:background_count])
        return CodedEvents.concatenate(background, self._sampler.read_signal(self._region_rows))

    @property
    def sidebands(self) -> CodedEvents:
        self._check_declared("uses_sidebands")
        signal = self._sampler.read_signal(self._sideband_rows)
        return CodedEvents.concatenate(self._sampler.sideband_background, signal)

    @property
    def spectrum(self) -> CodedEvents:
        """Signal is injected only within the background's mass range, which can be truncated."""
        self._check_declared("uses_spectrum")
        background = self._sampler.spectrum_background
        codes, mass = self._sampler.read_signal(np.union1d(self._sideband_rows, self._outer_rows))
        is_in_range = (mass >= background.mass.min()) & (mass <= background.mass.max())
        signal = CodedEvents(codes[:, is_in_range], mass[is_in_range])
        return CodedEvents.concatenate(background, signal)

    @property
    def simulation(self) -> CodedEvents:
        self._check_declared("uses_simulation")
        return self._adapt_weights(self._sampler.simulation, "the template events")

    @property
    def test(self) -> CodedEvents:
        return self._sampler.test

    def get_labelled_events(self) -> tuple[CodedEvents, CodedEvents]:
        self._check_declared("is_supervised")
        background = CodedEvents.concatenate(self.simulation, self._sampler.data_background)
        split = self._sampler.pools.signal_split
        signal = self._sampler.read_signal(split.region)
        signal = replace(signal, weights=split.get_weights(split.region))
        return background, self._adapt_weights(signal, f"signal {split.name}")

    def _adapt_weights(self, events: CodedEvents, subject: str) -> CodedEvents:
        """Unweight `events`, unless the template supports weights."""
        if events.weights is None or self._template.supports_weights:
            return events
        rng = create_rng(self._sampler.pools.sizes.seed, "template unweighting", subject)
        remedy = (
            f"Apply `CodedEvents.weights` in {type(self._template).__name__}, and set "
            "`supports_weights = True`."
        )
        rows = unweight_sample(events.weights, rng, subject, remedy)
        logger.info("Unweighting %s keeps %d of %d events", subject, len(rows), len(events.mass))
        return CodedEvents(events.codes[:, rows], events.mass[rows])

    def _check_declared(self, attribute: str) -> None:
        if not getattr(self._template, attribute):
            raise ConfigError(
                f"The template {self._template.name} reads events that it does not declare. Set "
                f"`{attribute} = True` in {type(self._template).__name__}."
            )
