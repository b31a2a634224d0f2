"""The tagger test's limit: the member of its family of selections that suits the signal best.

That selection is fixed, so its efficiency is known without any training.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.events.table import EventTable
from kitchensink.search.limits.channels import ChannelLimit, MissingChannel
from kitchensink.search.limits.measurement import Templates, measure_expected, measure_observed
from kitchensink.search.limits.pseudo_data import MIN_POOL_EVENTS, SMALL_POOL, PseudoData
from kitchensink.search.limits.sidebands import Sidebands, SmoothCounts
from kitchensink.search.limits.systematics import MIN_SIGNAL_EVENTS, SMALL_SIGNAL, SignalModel
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.taggers.family import TaggerFamily
from kitchensink.search.taggers.posterior import count_pairs, predict_pairs
from kitchensink.search.taggers.selections import RankedJets, format_jet_type
from kitchensink.stats.spectra.building import ModelBuilder, bin_selected_masses
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.weak.recipes import Subspace

_MIN_SELECTED_EVENTS = 20  # outside the gap, so that the efficiency's slope can be fitted
_MAX_CHOICE_EVENTS = 2000  # of the signal
_FIT_PENALTY, _MIN_EXCLUDED = 1.7, 1.5  # a limit is about 2 (sqrt(1.7 B) + 1.5) selected events


def _select_family(sidebands: Sidebands, settings: SearchSettings) -> TaggerFamily:
    """Return the search's taggers, without the user's own scores that reveal the mass."""
    family = settings.tagger_family
    if not (names := family.own_columns):
        return family
    classifier = replace(settings.classifier, subspace=Subspace(list(range(len(names)))))
    checked = PseudoData.from_sidebands(
        sidebands, replace(settings, features=names, classifier=classifier)
    )
    if isinstance(checked, str) or checked.window != sidebands.hypothesis.list_windows()[0]:
        return family.keep_own_columns([])
    return family.keep_own_columns([names[i] for i in checked.settings.classifier.subspace.columns])


def _choose_member(
    background: RankedJets, signal: RankedJets, region_ratio: float, non_closure: float
) -> tuple[int, int] | None:
    """Return the two selections with the lowest estimated limit.

    The best of a million counts is a downward fluctuation, which the prediction from independent
    jets does not share. `region_ratio` converts a count to the background under the peak.
    """
    passes = background.build_pass_matrix()
    counts = count_pairs(passes)
    left, right = np.nonzero(np.triu(counts >= _MIN_SELECTED_EVENTS))
    if len(left) == 0:
        return None
    expected = region_ratio * np.maximum(counts[left, right], predict_pairs(passes, left, right))
    errors = np.sqrt(_FIT_PENALTY * expected + (non_closure * expected) ** 2) + _MIN_EXCLUDED
    index = np.argmax(count_pairs(signal.build_pass_matrix())[left, right] / errors)
    return int(left[index]), int(right[index])


@dataclass(frozen=True)
class TaggerChannel:
    sidebands: Sidebands
    signal: SignalModel
    settings: SearchSettings
    family: TaggerFamily
    reference: tuple[NDArray[np.float32], NDArray[np.float32]]  # the jets that define the cuts
    member: tuple[int, int]
    limit: ChannelLimit
    # The masses of each of the signal's samples, and the weight of each: 0 unless it is selected.
    selected_signal: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    @classmethod
    def from_sidebands(
        cls, sidebands: Sidebands, signal: SignalModel, settings: SearchSettings
    ) -> Self | MissingChannel:
        """Half of the signal chooses the selection, and the other half measures the efficiency."""
        hypothesis, smooth = sidebands.hypothesis, sidebands.expected
        pool = sidebands.select_events(hypothesis.sideband_width)
        if len(pool) < MIN_POOL_EVENTS or not smooth:
            return MissingChannel(SMALL_POOL)
        if signal.count_fewest_events() < MIN_SIGNAL_EVENTS:
            return MissingChannel(SMALL_SIGNAL)
        if not (family := _select_family(sidebands, settings)).classes:
            return MissingChannel("every tagger's score reveals the mass")
        reference, rng = family.read_jets(pool), create_rng(settings.seed, "tagger limit")
        order = rng.permutation(len(signal.nominal.mass))
        chosen = signal.nominal.to_events(signal.features).take(
            np.sort(order[::2][:_MAX_CHOICE_EVENTS])
        )
        jets = RankedJets.from_reference(*reference, *reference)
        region_ratio = smooth.count_region_events(hypothesis.list_windows()[0]) / len(pool)
        signal_jets = RankedJets.from_reference(*family.read_jets(chosen), *reference)
        non_closure = settings.options.non_closure
        if not (member := _choose_member(jets, signal_jets, region_ratio, non_closure)):
            return MissingChannel(SMALL_POOL)

        channel = cls(sidebands, signal, settings, family, reference, member, ChannelLimit())
        is_selected, selected_signal = jets.select_events(*member), []
        for sample in signal.iter_samples():
            events = sample.to_events(signal.features)
            if len(events) == len(order):
                events = events.take(np.sort(order[1::2]))
            # The fit takes the share that a random selection would keep for background.
            weights = (channel._select_events(events) - is_selected.mean()) / len(events)
            selected_signal.append((events.mass, weights))
        channel = replace(channel, selected_signal=tuple(selected_signal))
        jet_types = jets.list_selection_types()[list(member[::-1])]
        limit = replace(
            channel._compute_expected(pool.mass, is_selected),
            working_point=float(is_selected.mean()),
            efficiency=float(selected_signal[0][1].sum() + is_selected.mean()),
            selection=" + ".join(format_jet_type(k, family.classes) for k in jet_types),
        )
        return replace(channel, limit=limit)

    def _select_events(self, events: EventTable) -> NDArray[np.bool]:
        jets = RankedJets.from_reference(*self.family.read_jets(events), *self.reference)
        return jets.select_events(*self.member)

    def _bin_signal(self, spectrum: Spectrum) -> Templates:
        histograms = [spectrum.count_masses(*sample) for sample in self.selected_signal]
        return self.signal.build_templates(np.array(histograms).clip(min=0))

    def _compute_expected(self, mass: np.ndarray, is_selected: NDArray[np.bool]) -> ChannelLimit:
        """Multiply the expected spectrum by the efficiency that the events outside the gap have."""
        sidebands, hypothesis = self.sidebands, self.sidebands.hypothesis
        assert sidebands.expected is not None
        bins, (low, high) = sidebands.expected.spectrum, hypothesis.list_windows()[0].mass_range
        bins = bins.take((bins.bin_centers > low) & (bins.bin_centers < high) & (bins.counts > 0))
        bins = replace(bins, exposure=bins.counts, counts=bins.counts * is_selected.mean())
        observed = bin_selected_masses(mass, is_selected, *hypothesis[:2], sidebands.gap)
        builder = ModelBuilder(2, 2, lambda spectrum: np.zeros(len(spectrum)))
        if mass.min() < hypothesis.center < mass.max() and (model := builder.build_whole(observed)):
            fitter, fit = model.description.fitter, model.description.fit
            bins = replace(bins, counts=fitter.evaluate_mean(fit._replace(peaks=()), bins))
        seed, non_closure = self.settings.seed, self.settings.options.non_closure
        return ChannelLimit.from_expected(
            measure_expected(
                SmoothCounts(bins, bins.counts > 0, 2), self._bin_signal, seed, non_closure
            )
        )

    def observe(self, data: SearchData) -> ChannelLimit:
        hypothesis, options = self.sidebands.hypothesis, self.settings.options
        events = data.events.take(data.select_rows(*hypothesis.list_windows()[0].mass_range))
        spectrum = bin_selected_masses(events.mass, self._select_events(events), *hypothesis[:2])
        model = ModelBuilder(2, 3, lambda bins: self._bin_signal(bins)[0]).build_smooth(spectrum)
        return self.limit.add_observed(
            measure_observed(model, self._bin_signal, self.settings.seed, options.non_closure)
        )
