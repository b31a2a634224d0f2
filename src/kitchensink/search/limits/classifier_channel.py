"""The classifier test's limit, whose efficiency depends on how much signal there is to learn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from kitchensink.search.limits.channels import INJECTION_COLUMNS, ChannelLimit, MissingChannel
from kitchensink.search.limits.injections import InjectionScan, Trainings
from kitchensink.search.limits.measurement import (
    MEDIAN,
    Measurement,
    Templates,
    measure_expected,
    measure_observed,
)
from kitchensink.search.limits.pseudo_data import PseudoData
from kitchensink.search.limits.sidebands import Sidebands, SmoothCounts
from kitchensink.search.limits.systematics import MIN_SIGNAL_EVENTS, SMALL_SIGNAL, SignalModel
from kitchensink.search.model import WindowModel
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.spectra.building import ModelBuilder
from kitchensink.stats.spectra.histogram import Spectrum

_MAX_INJECTION_FACTOR = 2.0  # of the expected limit to beat
_MAX_EXTENSIONS = 3
_OCTAVE_STEPS = 4


@dataclass(frozen=True)
class ClassifierChannel:
    scan: InjectionScan
    index: int  # of the working point
    searched: WindowModel | None
    limit: ChannelLimit

    @classmethod
    def from_sidebands(
        cls,
        sidebands: Sidebands,
        signal: SignalModel,
        settings: SearchSettings,
        injection_count: int,
        rival_limit: float,
        searched: WindowModel | None,
        trainings: Trainings | None = None,
    ) -> Self | MissingChannel:
        """Calibrate with `injection_count` trainings, unless `rival_limit` is clearly lower."""
        if signal.count_fewest_events() < MIN_SIGNAL_EVENTS:
            return MissingChannel(SMALL_SIGNAL)
        if isinstance(source := PseudoData.from_sidebands(sidebands, settings, searched), str):
            return MissingChannel(source)
        scan = InjectionScan(source, signal, trainings)
        if len(scan.working_points) == 0:
            return MissingChannel("the window has too few events for a cut")
        # Rounded, so that a small change of an uncertainty leaves the injections as they are.
        rival_limit = 2 ** (np.round(_OCTAVE_STEPS * np.log2(rival_limit)) / _OCTAVE_STEPS)
        if (index := scan.run(injection_count, _MAX_INJECTION_FACTOR * rival_limit)) is None:
            return MissingChannel(f"it does not learn {max(scan.injections)} signal events")
        channel = cls(scan, index, searched, ChannelLimit())
        return replace(channel, limit=channel._compute_expected())

    def _bin_signal(self, spectrum: Spectrum) -> Templates:
        """N is the number of selected signal events."""
        templates = self.scan.templates[:, self.index].clip(min=0)
        bins = np.searchsorted(self.scan.spectrum.low, spectrum.low)
        return self.scan.signal.build_templates(templates[:, bins] / templates[0].sum())

    def _tabulate_injections(self) -> pd.DataFrame:
        response = self.scan.fit_response(self.index)
        quantiles = response.predict_selected(response.injections, np.array([0.16, 0.5, 0.84]))
        values = np.column_stack([response.injections, response.selected, quantiles])
        return pd.DataFrame(values, columns=INJECTION_COLUMNS)

    def _measure(
        self, function: Callable[..., Measurement | str], *arguments: object
    ) -> Measurement | str:
        settings = self.scan.source.settings
        return function(*arguments, self._bin_signal, settings.seed, settings.options.non_closure)

    def _compute_expected(self) -> ChannelLimit:
        scan, point = self.scan, float(self.scan.working_points[self.index])
        totals = scan.spectrum.counts
        expected = replace(scan.spectrum, counts=point * totals, exposure=totals)
        # The decorrelation leaves a nearly constant efficiency.
        result = self._measure(measure_expected, SmoothCounts(expected, totals > 0, 1))
        if isinstance(result, str):
            return ChannelLimit(result)
        response, rate_error = scan.fit_response(self.index), scan.signal.compute_rate_uncertainty()
        band = response.compute_limits(result.curves, rate_error)
        limit = ChannelLimit(injections=self._tabulate_injections())
        if not band[MEDIAN] <= max(scan.injections):
            return replace(limit, cause=f"it does not exclude {max(scan.injections)} signal events")
        median_curve = result.curves._replace(values=result.curves.values[[MEDIAN]])
        selected = response.predict_selected(band[[MEDIAN]], np.array([0.5])).item()
        return replace(
            limit,
            measurement=result,
            expected=band,
            working_point=point,
            efficiency=selected / band[MEDIAN],
            calibration_error=response.estimate_limit_error(median_curve, rate_error),
        )

    def observe(self, data: SearchData) -> ChannelLimit:
        """Inject more signal while the limit is above all injections."""
        assert self.searched is not None
        scan, mass = self.scan, self.searched.tested_mass
        is_selected = self.searched.tested_efficiency <= self.limit.working_point
        counts, totals = (scan.spectrum.count_masses(m) for m in (mass[is_selected], mass))
        spectrum = replace(scan.spectrum, counts=counts, exposure=totals).take(totals > 0)
        model = ModelBuilder(1, 2, lambda bins: self._bin_signal(bins)[0]).build_smooth(spectrum)
        if isinstance(result := self._measure(measure_observed, model), str):
            return self.limit.add_observed(result)
        rate_error = scan.signal.compute_rate_uncertainty()
        is_cut_full = result.excluded_count > scan.fit_response(self.index).max_selected
        for extension in range(_MAX_EXTENSIONS + 1):
            observed = scan.fit_response(self.index).compute_limits(result.curves, rate_error)[0]
            limit = replace(self.limit, injections=self._tabulate_injections())
            if observed <= max(scan.injections):
                return replace(limit, measurement=result, observed=float(observed))
            if extension == _MAX_EXTENSIONS or is_cut_full or not scan.extend(observed):
                break
        largest = max(scan.injections)
        cause = f"the excess is above the largest injection, {largest} events"
        return replace(limit, measurement=None, cause=cause, lower_bound=largest)
