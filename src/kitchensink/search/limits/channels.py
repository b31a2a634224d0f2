"""What each test of the search contributes to a limit, and the inclusive test's contribution."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd

from kitchensink.search.hypotheses import MAX_RESOLUTION
from kitchensink.search.hypothesis_tests.inclusive import TOO_FEW_EVENTS
from kitchensink.search.limits.cls import BAND_DEVIATIONS
from kitchensink.search.limits.measurement import (
    MEDIAN,
    Measurement,
    SignalBinner,
    measure_expected,
    measure_observed,
)
from kitchensink.search.limits.sidebands import Sidebands
from kitchensink.search.settings import SearchData
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.building import ModelBuilder

INJECTION_COLUMNS = ["injected", "selected", "selected_low", "selected_median", "selected_high"]


@dataclass(frozen=True)
class ChannelLimit:
    """The limits of one test, in signal events. The fields are those of `UpperLimit`."""

    cause: str = ""  # why a limit is missing
    measurement: Measurement | None = None
    expected: FloatArray = field(default_factory=lambda: np.full(len(BAND_DEVIATIONS), np.nan))
    observed: float = np.nan
    working_point: float = np.nan
    efficiency: float = np.nan
    calibration_error: float = np.nan
    selection: str = ""
    injections: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=INJECTION_COLUMNS, dtype=float)
    )
    # With a `cause`, smaller signals than this are not excluded.
    lower_bound: float = 0.0

    @classmethod
    def from_expected(cls, result: Measurement | str) -> Self:
        """For a fit whose N is the number of signal events."""
        if isinstance(result, str):
            return cls(result)
        return cls("", result, result.curves.find_excluded_counts())

    @property
    def median(self) -> float:
        """The median expected limit, which is infinite if there is none."""
        return float(self.expected[MEDIAN]) if np.isfinite(self.expected).all() else np.inf

    def add_observed(self, result: Measurement | str) -> Self:
        if isinstance(result, str):
            return replace(self, cause=result, measurement=None)
        return replace(self, measurement=result, observed=result.excluded_count)


class Channel(Protocol):
    """A test whose expected limits are fixed before the events in the gap are read."""

    @property
    def limit(self) -> ChannelLimit: ...

    def observe(self, data: SearchData) -> ChannelLimit:
        """Add the observed limit. It is only called if there is an expected one."""


@dataclass(frozen=True)
class MissingChannel:
    cause: str

    @property
    def limit(self) -> ChannelLimit:
        return ChannelLimit(self.cause)

    def observe(self, data: SearchData) -> ChannelLimit:
        return self.limit


@dataclass(frozen=True)
class InclusiveFit:
    """The fit of one spectrum of all events."""

    sidebands: Sidebands
    bin_signal: SignalBinner
    seed: int

    @classmethod
    def from_sidebands(
        cls, sidebands: Sidebands, bin_signal: SignalBinner, signal_width: float, seed: int
    ) -> Self:
        """A signal that is wider than the resolution gets a gap and ranges to match."""
        hypothesis = sidebands.hypothesis
        factor = min(signal_width, MAX_RESOLUTION * hypothesis.center) / hypothesis.resolution
        if factor > 1.25:
            widened = {name: factor * getattr(hypothesis, name) for name in ("resolution", "width")}
            sidebands = sidebands.replace_hypothesis(hypothesis._replace(**widened))
        return cls(sidebands, bin_signal, seed)

    def measure_expected(self) -> Measurement | str:
        fit = self.sidebands.expected
        return measure_expected(fit, self.bin_signal, self.seed) if fit else TOO_FEW_EVENTS

    def measure_observed(self, data: SearchData) -> Measurement | str:
        builder = ModelBuilder(signal=lambda bins: self.bin_signal(bins)[0])
        model = data.build_model(*self.sidebands.hypothesis[:2], builder)
        return measure_observed(model, self.bin_signal, self.seed)


@dataclass(frozen=True)
class InclusiveChannel:
    limit: ChannelLimit
    fit: InclusiveFit

    def observe(self, data: SearchData) -> ChannelLimit:
        return self.limit.add_observed(self.fit.measure_observed(data))
