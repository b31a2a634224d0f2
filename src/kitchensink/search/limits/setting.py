"""One signal's limit, from the test of the search that has the lowest expected limit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kitchensink.events.histograms import Histogram
from kitchensink.events.table import EventTable
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import list_planned_tests
from kitchensink.search.limits.categories import (
    PooledChannel,
    build_inclusive_channel,
    pool_sidebands,
)
from kitchensink.search.limits.channels import Channel, MissingChannel
from kitchensink.search.limits.classifier_channel import ClassifierChannel
from kitchensink.search.limits.injections import Trainings
from kitchensink.search.limits.results import UpperLimit, combine_channels
from kitchensink.search.limits.sidebands import Sidebands, compute_size_ratio
from kitchensink.search.limits.systematics import SignalModel
from kitchensink.search.limits.tagger_channel import TaggerChannel
from kitchensink.search.model import WindowModel
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.histogram import Interval

_MIN_REGION_FRACTION = 0.1


class Blinding(NamedTuple):
    """The source of a blind analysis's background: a `simulation`, or the events outside a range.

    Without either, it is the events outside the tested hypothesis's own gap.
    """

    simulation: EventTable | Histogram | None = None
    blind_range: Interval | None = None


def create_sidebands(
    data: SearchData, hypothesis: Hypothesis, blinding: Blinding | None
) -> Sidebands:
    simulation, blind_range = blinding or Blinding()
    if simulation is None:
        return Sidebands.from_data(data, hypothesis, blind_range)
    source = SearchData.from_input(simulation, data.background)
    return Sidebands.from_data(source, hypothesis, None, compute_size_ratio(data, source))


def find_signal_hypothesis(
    signal_mass: FloatArray, hypotheses: Sequence[Hypothesis]
) -> tuple[int, str]:
    """Return the index of the hypothesis that suits a signal best, and why it does not suit it."""
    fractions = [
        np.mean(abs(signal_mass - hypothesis.center) < hypothesis.width / 2)
        for hypothesis in hypotheses
    ]
    index = int(np.argmax(fractions))
    if fractions[index] >= _MIN_REGION_FRACTION:
        return index, ""
    return index, (
        f"under {_MIN_REGION_FRACTION:.0%} of the signal is in any signal region; its median mass "
        f"is {np.median(signal_mass):.4g}"
    )


def estimate_core_width(mass: FloatArray) -> float:
    """Return half of the shortest interval with half of the masses, as a Gaussian's deviation."""
    mass, half = np.sort(mass), len(mass) // 2
    return float((mass[half:] - mass[: len(mass) - half]).min() / 1.349)


def compute_limit(
    data: SearchData,
    signal: SignalModel,
    hypothesis: Hypothesis,
    settings: SearchSettings,
    injection_count: int,
    searched: WindowModel | None,
    blinding: Blinding | None,
    trainings: Trainings | None = None,
) -> UpperLimit:
    """Compute each test's expected limit and, without `blinding`, the best one's observed limit.

    `searched` has the search's classifiers at `hypothesis`, if it trained any.
    """
    sidebands, planned = create_sidebands(data, hypothesis, blinding), list_planned_tests(settings)
    tests, width = [test.name for test in planned], estimate_core_width(signal.nominal.mass)
    channels: dict[str, Channel] = {}
    fractions, fraction = settings.options.signal_fractions, 1.0
    if "inclusive" in tests:
        channels["inclusive"] = build_inclusive_channel(
            sidebands, signal.bin_masses, width, settings.seed, fractions
        )
    has_categories = bool(sidebands.data.categories)
    if has_categories and set(tests) != {"inclusive"}:
        sidebands, fraction = pool_sidebands(sidebands, fractions, bool(blinding))
        tests = tests if fraction else []
    if "tagger" in tests and sidebands.expected:
        channels["tagger"] = TaggerChannel.from_sidebands(sidebands, signal, settings)
    if "classifier" in tests and sidebands.expected:
        channels["classifier"] = MissingChannel("the search has no classifier at this mass")
        if searched or blinding:
            rival = min(
                channel.limit.median * (fraction if name == "inclusive" else 1)
                for name, channel in channels.items()
            )
            channels["classifier"] = ClassifierChannel.from_sidebands(
                sidebands, signal, settings, injection_count, rival, searched, trainings
            )
    if has_categories:
        channels |= {
            name: PooledChannel(channel, sidebands.data, fraction)
            for name, channel in channels.items()
            if name != "inclusive"
        }
    return combine_channels(channels, None if blinding else data)
