"""The binned events of one signal and of the background, split into disjoint pools."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.cache.codes import BinnedEvents
from kitchensink.errors import TooFewEventsError
from kitchensink.studies.weak.samples import BackgroundSplit, SampleSizes, SignalSplit

_MIN_SIDEBAND_EVENTS = 20


@dataclass(frozen=True)
class EventPools:
    sizes: SampleSizes
    background: BinnedEvents
    background_split: BackgroundSplit
    signal: BinnedEvents
    signal_split: SignalSplit
    main_count: int = 0  # the events of role background, which are first in `background`

    @classmethod
    def open(
        cls,
        main_paths: Sequence[str],
        extra_paths: Sequence[str],
        signal_path: str,
        signal_name: str,
        sizes: SampleSizes,
    ) -> EventPools:
        """Open the code indexes of the roles background, extra_background and signal."""
        background, signal = BinnedEvents([*main_paths, *extra_paths]), BinnedEvents([signal_path])
        main_count = sum(len(part["mjj"]) for part in background.sample_indexes[: len(main_paths)])
        background_split = BackgroundSplit.draw(
            background.mjj, main_count, sizes, background.weights
        )
        signal_split = SignalSplit.draw(
            signal_name, signal.mjj, signal.selected_weight, sizes, signal.weights
        )
        return cls(sizes, background, background_split, signal, signal_split, main_count)

    def redraw_background(self, repeat: int) -> EventPools:
        """Split the background with the random stream of `repeat`.

        The data of a weighted sample consume a random number of events. If too few remain for the
        other sets, the current split is kept.
        """
        mjj, weights = self.background.mjj, self.background.weights
        try:
            split = BackgroundSplit.draw(mjj, self.main_count, self.sizes, weights, repeat)
        except TooFewEventsError:
            return self
        return replace(self, background_split=split)

    def mix_roles(self, repeat: int) -> EventPools:
        """Reassign the data and template events at random, so that they have one distribution.

        Otherwise a classifier learns any difference between the roles background and
        extra_background. The data then have no sidebands. Weighted events are not reassigned.
        """
        split = self.background_split
        rows = np.concatenate([split.data, split.template])
        if rows.max() < self.main_count or split.get_weights(rows) is not None:
            return self
        rows = create_rng(self.sizes.seed, "role mixing", repeat).permutation(rows)
        data, template = np.split(rows, [len(split.data)])
        return replace(self, background_split=replace(split, data=data, template=np.sort(template)))

    @property
    def test_weights(self) -> tuple[NDArray[np.float64] | None, NDArray[np.float64] | None]:
        """The weights of the test background and of the test signal, or None for each."""
        background, signal = self.background_split, self.signal_split
        return background.get_weights(background.test), signal.get_weights(signal.test)

    def check_sizes(self, injection: int, uses_sidebands: bool) -> None:
        """Raise TooFewEventsError unless the pools can supply a trial with this injection."""
        self.signal_split.check_injection(injection)
        sideband_mass = self.background.mjj[self.background_split.sidebands]
        upper_count = int((sideband_mass > self.sizes.window.center).sum())
        lower_count = len(sideband_mass) - upper_count
        if uses_sidebands and min(lower_count, upper_count) < _MIN_SIDEBAND_EVENTS:
            raise TooFewEventsError(
                f"The sidebands of the data have {lower_count} and {upper_count} events, and each "
                f"needs at least {_MIN_SIDEBAND_EVENTS}. Add background events in that mass "
                "range, or keep only templates without sidebands, such as iad, in weak.templates."
            )
