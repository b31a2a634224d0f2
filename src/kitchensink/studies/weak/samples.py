"""The partition into data, template and test events (section III.4 of the dijet paper).

Each pool is shuffled and split into consecutive slices, so the sets of one draw are disjoint. The
draws depend on the seed, the signal, the injection and the repeat, and never on the feature set or
on the events outside the window.

The data and the injected signal stand for recorded events, so weighted samples are unweighted for
them, without repeats. The template and the test events keep their weights.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.errors import InputError, TooFewEventsError
from kitchensink.events.window import MassWindow
from kitchensink.stats.unweighting import (
    drop_uniform_weights,
    scale_to_effective_count,
    unweight_sample,
)

_POISSON_MARGIN_SIGMAS = 6  # a larger upward fluctuation has a probability of about 1e-9
# The test background absorbs a small shortfall, since its size sets only the metrics' precision.
MIN_TEST_FRACTION = 0.95
MAX_OUTER_RATIO = 3  # the events beyond each sideband per data event, which bounds the memory
_BACKGROUND_REMEDY = (
    "The data are drawn from role background, so it needs positive weights. Give this sample the "
    "role extra_background, whose weights may be negative."
)
_SIGNAL_REMEDY = "An injection needs unweighted events, so use a sample with positive weights."


@dataclass(frozen=True)
class SampleSizes:
    """The mass window, the event count of each set, and the seed of the partition."""

    signal_region: tuple[float, float]
    sideband_width: float
    data_events: int
    template_events: int
    test_background_events: int
    test_signal_events: int
    seed: int

    @classmethod
    def from_config(cls, settings: Mapping[str, Any], seed: int) -> SampleSizes:
        fields = {name: settings[name] for name in cls.__annotations__ if name != "seed"}
        fields["signal_region"] = tuple(settings["signal_region"])
        return cls(**fields, seed=seed)

    @property
    def background_count(self) -> int:
        return self.data_events + self.template_events + self.test_background_events

    @property
    def window(self) -> MassWindow:
        return MassWindow.from_signal_region(*self.signal_region, self.sideband_width)


@dataclass(frozen=True, kw_only=True)
class _WeightedSplit:
    weights: NDArray[np.float64] | None = None  # of each row of the pool
    outer: NDArray[np.intp] = field(
        default_factory=lambda: np.empty(0, np.intp)
    )  # beyond sidebands

    def get_weights(self, rows: NDArray[np.intp]) -> NDArray[np.float64] | None:
        return None if self.weights is None else drop_uniform_weights(self.weights[rows])


def _scale_role_weights(
    weights: NDArray[np.float64], is_in_region: NDArray[np.bool], main_count: int
) -> NDArray[np.float64]:
    """Put both roles on one scale in the signal region, where they sample one distribution."""
    scaled, is_extra = np.zeros(len(weights)), np.arange(len(weights)) >= main_count
    for role, is_in_role in (("background", ~is_extra), ("extra_background", is_extra)):
        if len(rows := np.flatnonzero(is_in_role & is_in_region)):
            subject = f"role {role} in the signal region"
            is_uniform = drop_uniform_weights(weights[rows]) is None
            scaled[rows] = 1 if is_uniform else scale_to_effective_count(weights[rows], subject)
    return scaled


def _list_outer_rows(mjj: NDArray[np.floating], window: MassWindow) -> list[NDArray[np.intp]]:
    """List the rows of positive mass below `window`, and those above it."""
    low, high = window.mass_range
    return [np.flatnonzero((mjj > 0) & (mjj < low)), np.flatnonzero(mjj > high)]


def _draw_outer_rows(
    mjj: NDArray[np.floating],
    probabilities: NDArray[np.float64],
    sizes: SampleSizes,
    rng: np.random.Generator,
) -> NDArray[np.intp]:
    """Accept the rows outside the window with `probabilities`, in order of distance from it.

    Each side ends at its size limit, or before the first probability that is not in [0, 1], since
    events of such a weight cannot be unweighted to the data's luminosity.
    """
    sides = []
    for rows in _list_outer_rows(mjj, sizes.window):
        rows = rows[np.argsort(np.abs(mjj[rows] - sizes.window.center), kind="stable")]
        is_valid = (probabilities[rows] >= 0) & (probabilities[rows] <= 1)
        is_accepted = rng.random(len(rows)) < probabilities[rows]
        rows = rows[is_accepted & np.logical_and.accumulate(is_valid)]
        sides.append(rows[: MAX_OUTER_RATIO * sizes.data_events])
    return np.sort(np.concatenate(sides))


@dataclass(frozen=True)
class BackgroundSplit(_WeightedSplit):
    """Disjoint row indices into the background pool. Only `template` and `test` are weighted."""

    data: NDArray[np.intp]
    sidebands: NDArray[np.intp]
    template: NDArray[np.intp]
    test: NDArray[np.intp]
    accepted_count: int | None = None  # of a weighted role background, in the signal region

    @classmethod
    def draw(
        cls,
        mjj: NDArray[np.floating],
        main_count: int,
        sizes: SampleSizes,
        weights: NDArray[np.float64] | None = None,
        repeat: int = 0,
    ) -> BackgroundSplit:
        """Draw the split. Only the first `main_count` events, which have sidebands, can be data."""
        rng = create_rng(sizes.seed, "background", *([repeat] if repeat else []))
        window, main_mjj = sizes.window, mjj[:main_count]
        is_in_region, (low, high) = window.is_in_signal_region(mjj), window.mass_range
        window_rows = np.flatnonzero((main_mjj >= low) & (main_mjj <= high))
        main_rows = rng.permutation(window_rows)
        main_weights = np.ones(main_count) if weights is None else weights[:main_count]
        is_accepted, note = np.ones(main_count, dtype=bool), ""
        if drop_uniform_weights(main_weights[window_rows]) is not None:
            accepted_indices = unweight_sample(
                (main_weights * window.contains_mass(main_mjj))[window_rows],
                create_rng(sizes.seed, "background unweighting"),
                "role background",
                _BACKGROUND_REMEDY,
            )
            is_accepted = np.isin(np.arange(main_count), window_rows[accepted_indices])
        region_indices = np.flatnonzero(is_in_region[main_rows] & is_accepted[main_rows])
        data_count, test_count = sizes.data_events, sizes.test_background_events
        # The data, sidebands included, is the shortest prefix with `data_count` in the region.
        # The rejected events in it are discarded, since they are biased towards low weights.
        is_enough = len(region_indices) >= data_count
        stop = region_indices[data_count - 1] + 1 if is_enough else main_count
        prefix, suffix = np.split(main_rows, [stop])
        extra_rows = main_count + np.flatnonzero(is_in_region[main_count:])
        remaining = np.concatenate([suffix[is_in_region[suffix]], extra_rows])
        test_count = min(test_count, len(remaining) - sizes.template_events)
        if not is_enough or test_count < MIN_TEST_FRACTION * sizes.test_background_events:
            if not is_accepted.all():
                note = (
                    f" Role background is weighted: unweighting keeps {len(region_indices)} of its "
                    f"events for the data, which use up {is_in_region[prefix].sum()}."
                )
            raise TooFewEventsError(
                f"The signal region has {is_in_region[:main_count].sum()} events of role "
                f"background and {len(extra_rows)} of role extra_background. "
                f"weak.data_events asks for {data_count} of role background, and with "
                f"template_events ({sizes.template_events}) and test_background_events "
                f"({sizes.test_background_events}) for {sizes.background_count} in all."
                f"{note} Lower these, or add events."
            )
        remaining = rng.permutation(np.sort(remaining))
        relative_weights = main_weights / main_weights[window_rows].max()
        acceptance = is_accepted[prefix].sum() / relative_weights[window_rows].sum()
        return cls(
            data=main_rows[region_indices[:data_count]],
            sidebands=np.sort(prefix[window.is_in_sidebands(mjj[prefix]) & is_accepted[prefix]]),
            template=np.sort(remaining[test_count : test_count + sizes.template_events]),
            test=np.sort(remaining[:test_count]),
            outer=_draw_outer_rows(main_mjj, min(acceptance, 1) * relative_weights, sizes, rng),
            accepted_count=None if is_accepted.all() else len(region_indices),
            weights=None
            if weights is None
            else _scale_role_weights(weights, is_in_region, main_count),
        )


def _draw_poisson_rows(
    pool: NDArray[np.intp], mean_count: float, rng: np.random.Generator
) -> NDArray[np.intp]:
    return np.sort(rng.choice(pool, min(rng.poisson(mean_count), len(pool)), replace=False))


@dataclass(frozen=True)
class SignalSplit(_WeightedSplit):
    """Disjoint row indices into a signal sample. All but `test` can be injected."""

    name: str
    sizes: SampleSizes
    test: NDArray[np.intp]
    region: NDArray[np.intp]
    sidebands: NDArray[np.intp]
    region_fraction: float  # the fraction of the selected events' weight in the signal region
    sideband_fraction: float
    outer_fraction: float = 0.0

    @classmethod
    def draw(
        cls,
        name: str,
        mjj: NDArray[np.floating],
        selected_weight: float,
        sizes: SampleSizes,
        weights: NDArray[np.float64] | None = None,
    ) -> SignalSplit:
        """Draw the split. `selected_weight` is the sum of weights, or the count, at all masses."""
        rng, test_count = create_rng(sizes.seed, "signal", name), sizes.test_signal_events
        region = rng.permutation(np.flatnonzero(sizes.window.is_in_signal_region(mjj)))
        sidebands = np.flatnonzero(sizes.window.is_in_sidebands(mjj))
        outer = np.sort(np.concatenate(_list_outer_rows(mjj, sizes.window)))
        if not selected_weight > 0:
            raise InputError(
                f"The weights of signal {name} must have a positive sum; got {selected_weight:g}. "
                "Check its weight column."
            )
        region_fraction, sideband_fraction, outer_fraction = (
            (len(rows) if weights is None else float(weights[rows].sum())) / selected_weight
            for rows in (region, sidebands, outer)
        )
        test, injectable = np.sort(region[:test_count]), region[test_count:]
        return cls(
            name,
            sizes,
            test,
            injectable,
            sidebands,
            region_fraction,
            sideband_fraction,
            outer_fraction,
            weights=weights,
            outer=outer,
        )

    def _unweight_rows(self, rows: NDArray[np.intp], stream: str) -> NDArray[np.intp]:
        """Select the injectable subset of `rows`, which is the same for every injection."""
        if (weights := self.get_weights(rows)) is None:
            return rows
        rng = create_rng(self.sizes.seed, "signal unweighting", self.name, stream)
        return rows[unweight_sample(weights, rng, f"signal {self.name}", _SIGNAL_REMEDY)]

    def list_injectable_rows(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """List the unweighted (signal region, sideband) rows."""
        return self._unweight_rows(self.region, "region"), self._unweight_rows(
            self.sidebands, "sidebands"
        )

    def check_injection(self, injection: int) -> None:
        """Raise TooFewEventsError if a Poisson draw could exceed the pool or the data's size."""
        expected = injection * self.region_fraction
        max_count = max(1, int(np.ceil(expected + _POISSON_MARGIN_SIGMAS * np.sqrt(expected))))
        available_count = len(self.list_injectable_rows()[0] if injection else self.region)
        if available_count < max_count:
            note = ""
            if available_count < len(self.region):
                note = f" Unweighting keeps {available_count} of the other {len(self.region)}."
            raise TooFewEventsError(
                f"Signal {self.name} has {len(self.test) + len(self.region)} events in the signal "
                f"region. weak.test_signal_events takes {self.sizes.test_signal_events}, and an "
                f"injection of {injection} needs up to {max_count} more.{note} Lower these, or add "
                "events."
            )
        if max_count >= self.sizes.data_events:
            raise TooFewEventsError(
                f"An injection of {injection} {self.name} events could fill all "
                f"{self.sizes.data_events} of weak.data_events. Lower the injection."
            )

    def compute_max_injection(self) -> int:
        """Compute the largest injection that `check_injection` accepts."""
        max_count = min(len(self.list_injectable_rows()[0]), self.sizes.data_events - 1)
        half_margin = _POISSON_MARGIN_SIGMAS / 2
        expected = (np.sqrt(half_margin**2 + max_count) - half_margin) ** 2
        return int(expected / self.region_fraction)

    def draw_injection(
        self, injection: int, repeat: int
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Draw the (signal region, sideband) rows, for a mean of `injection` selected events."""
        if injection == 0:
            return self.region[:0], self.sidebands[:0]
        rng = create_rng(self.sizes.seed, "injection", self.name, injection, repeat)
        region, sidebands = self.list_injectable_rows()
        return (
            _draw_poisson_rows(region, injection * self.region_fraction, rng),
            _draw_poisson_rows(sidebands, injection * self.sideband_fraction, rng),
        )

    def draw_outer_injection(self, injection: int, repeat: int) -> NDArray[np.intp]:
        """Draw the rows outside the window that accompany those of `draw_injection`."""
        if injection == 0:
            return self.outer[:0]
        rng = create_rng(self.sizes.seed, "outer injection", self.name, injection, repeat)
        pool = self._unweight_rows(self.outer, "outer")
        return _draw_poisson_rows(pool, injection * self.outer_fraction, rng)
