"""Injecting a signal into pseudo-data, retraining the search's classifiers, and counting it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.search.limits.pseudo_data import PseudoData
from kitchensink.search.limits.systematics import SignalSample
from kitchensink.search.sequential import FoldedWindow
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.weak.classifier import predict_mean_probability

PROBE_SIZE = 4000  # signal events; each is scored by the classifier of one fold


class CodedSignal(NamedTuple):
    mass: FloatArray
    codes: NDArray[np.uint8]  # [feature, event], decorrelated

    def take(self, rows: NDArray[np.intp | np.bool]) -> CodedSignal:
        return CodedSignal(self.mass[rows], np.ascontiguousarray(self.codes[:, rows]))


def encode_sample(
    source: PseudoData, sample: SignalSample, rng: np.random.Generator
) -> CodedSignal:
    events = sample.to_events(source.settings.features)
    return CodedSignal(sample.mass, source.encode_signal(events, rng))


def measure_efficiencies(
    source: PseudoData,
    injected: CodedSignal,
    probes: Sequence[CodedSignal],
    bins: Spectrum,
    working_points: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Train with `injected`, and measure the efficiency for each sample in `probes`.

    Returns the fraction of each sample that is selected as [sample, working point, mass bin].
    It includes the loss of the untested folds, and excludes the part that a random selection
    would keep, which the fit attributes to the background.
    """
    classifier, fold_count = source.settings.classifier, source.settings.options.folds
    mass, rows = source.draw_events(source.window.mass_range, rng)
    injected = injected.take(bins.contains_mass(injected.mass))
    codes = np.concatenate([source.codes.take(rows, axis=1), injected.codes], axis=1)
    mass = np.append(mass, injected.mass)
    folded = FoldedWindow.from_codes(codes, mass, source.window, fold_count, rng)
    models = folded.fit_models(classifier, int(rng.integers(2**31)))
    scores, _ = folded.score_events(models, rng, classifier.n_threads)
    fractions = np.zeros((len(probes), len(working_points), len(bins)))
    per_fold = PROBE_SIZE // len(models)
    for index, (fold, members) in enumerate(models.items()):
        fold_scores = np.sort(scores[folded.folds == fold])
        for probe, probe_fractions in zip(probes, fractions, strict=True):
            rows = (index * per_fold + np.arange(per_fold)) % len(probe.mass)
            mass = probe.mass[rows]
            codes = folded.decorrelation.apply(
                probe.codes.take(rows, axis=1), mass.clip(*source.window.mass_range), rng
            )
            probe_scores = predict_mean_probability(members, codes, classifier.n_threads)
            lowest, highest = (
                len(fold_scores) - np.searchsorted(fold_scores, probe_scores, side)
                for side in ("right", "left")
            )
            # A probe ranks uniformly among its ties, and must displace a selected event.
            selected_counts = np.floor(working_points * len(fold_scores))[:, None]
            passing = ((selected_counts - lowest) / (highest - lowest + 1)).clip(0, 1)
            excess = passing - selected_counts / len(fold_scores)
            probe_fractions += [bins.count_masses(mass, row) for row in excess]
    return fractions / (per_fold * fold_count)
