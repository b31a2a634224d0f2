"""The significance of a peak among the best-ranked events of each fold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri_exp

from kitchensink._utils.seeds import create_rng
from kitchensink.events.window import MassWindow
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests.base import Outcome
from kitchensink.search.settings import SearchSettings
from kitchensink.stats.evalue import MixtureTest, compute_contrast, get_quantile_edges
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.building import build_efficiency_model
from kitchensink.stats.spectra.model import SpectrumModel
from kitchensink.stats.spectra.template import integrate_template

# The inner edges of the e-value's mass bins, in resolutions.
_HALF_EDGES = np.array([0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0])
_MASS_EDGES = np.concatenate([[-np.inf], -_HALF_EDGES[::-1], _HALF_EDGES, [np.inf]])
_SLOPE_RANK = 100  # the background in the signal region of the cut whose slope the toys get
_CUT_FACTOR = 1.5  # the rank of the cut that describes an excess, over its profile's half width
_MAX_CUT_QUANTILE = 0.25
_CUT_FRACTIONS = np.array([1, 0.5, 0.25, 0.125])
_MIN_SELECTED_EVENTS = 40  # of the spectrum on which an excess is checked


def assign_folds(
    mass: FloatArray, window: MassWindow, fold_count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Split each region of `window` at random into folds of equal size."""
    regions, shuffled = window.assign_regions(mass), rng.permutation(len(mass))
    folds = np.empty(len(mass), dtype=np.intp)
    folds[np.lexsort((shuffled, regions))] = np.arange(len(mass)) % fold_count
    return folds


def compute_quantiles(scores: NDArray[np.floating], rng: np.random.Generator) -> FloatArray:
    """Return the fraction of `scores` that is at least each one.

    Ties are broken at random, since the order of the events reveals their masses.
    """
    quantiles = np.empty(len(scores))
    order = np.lexsort((rng.random(len(scores)), -scores))
    quantiles[order] = np.arange(1, len(scores) + 1) / len(scores)
    return quantiles


@dataclass(frozen=True)
class RankingTest:
    """The test of a window's events, for any ranking that has not seen its own fold's masses."""

    hypothesis: Hypothesis
    window: MassWindow
    mass: FloatArray
    folds: NDArray[np.intp]
    tested_folds: range
    settings: SearchSettings

    def _bin_masses(self) -> tuple[NDArray[np.intp], FloatArray, FloatArray]:
        """Return each event's mass bin, and each bin's mean log mass and signal fraction."""
        center, bin_count = self.hypothesis.center, len(_MASS_EDGES) - 1
        offsets = (self.mass - center) / self.hypothesis.resolution
        bins = np.searchsorted(_MASS_EDGES[1:-1], offsets)
        sizes = np.bincount(bins, minlength=bin_count).clip(min=1)
        log_mass = np.bincount(bins, np.log(self.mass / center), bin_count) / sizes
        edges = _MASS_EDGES.clip(offsets.min(), offsets.max())
        return bins, log_mass, integrate_template(edges[:-1], edges[1:])

    def compute_event_contrast(self) -> FloatArray:
        """Return g(m) of each event, for all folds together."""
        bins, log_mass, fractions = self._bin_masses()
        totals = np.bincount(bins, minlength=len(log_mass))[None]
        return compute_contrast(
            totals, log_mass, fractions, self.settings.options.non_closure
        ).values[0, bins]

    def _estimate_slope(self, is_selected: NDArray[np.bool]) -> float:
        """Estimate the relative efficiency's derivative by log mass from the sidebands."""
        in_sidebands = self.window.is_in_sidebands(self.mass)
        log_mass, selected = np.log(self.mass[in_sidebands]), is_selected[in_sidebands]
        if not selected.any():
            return 0.0
        return float((log_mass[selected].mean() - log_mass.mean()) / log_mass.var())

    def test_quantiles(self, quantiles: FloatArray) -> Outcome:
        """Test the ranking in which each event has a score quantile within its fold."""
        region_count = int(self.window.is_in_signal_region(self.mass).sum())
        mass_bins, log_mass, fractions = self._bin_masses()
        rank_edges, first_fold = get_quantile_edges(region_count), self.tested_folds.start
        tested = self.folds >= first_fold
        counts = np.zeros((len(self.tested_folds), len(rank_edges), len(log_mass)), dtype=np.intp)
        rank_bins = np.searchsorted(rank_edges[1:], quantiles[tested])
        np.add.at(counts, (self.folds[tested] - first_fold, rank_bins, mass_bins[tested]), 1)

        slope = self._estimate_slope(quantiles <= _SLOPE_RANK / region_count)
        test = MixtureTest.from_spectrum(
            counts.sum(axis=1), log_mass, fractions, self.settings.options.non_closure, slope
        )
        counts = counts[:, :-1]  # the last rank bin has the events that no profile weights
        toy_count = self.settings.options.toys
        toy_rng = create_rng(self.settings.seed, "toys", self.hypothesis.center)
        log_pvalue = test.compute_log_pvalue(counts, toy_count, toy_rng)
        half_width, skipped_fold_count = test.find_best_profile(counts)
        return Outcome(
            -float(ndtri_exp(min(log_pvalue, -1 / toy_count))),
            window=self.window,
            best_efficiency=min(_CUT_FACTOR * half_width / region_count, _MAX_CUT_QUANTILE),
            first_useful_fold=first_fold + skipped_fold_count,
            log_evalue=float(test.compute_log_evalue(counts)),
        )

    def build_selected_models(self, quantiles: FloatArray, outcome: Outcome) -> list[SpectrumModel]:
        """Model the selected spectra at the `outcome`'s cut, and at tighter ones.

        The background of a loose cut, or of an untrained fold, can hide a signal's shape.
        """
        is_tested, (center, resolution) = (
            self.folds >= outcome.first_useful_fold,
            self.hypothesis[:2],
        )
        cuts = outcome.best_efficiency * _CUT_FRACTIONS
        cuts = np.unique(np.maximum(cuts, _MIN_SELECTED_EVENTS / is_tested.sum()))
        models = (
            build_efficiency_model(self.mass[is_tested], is_selected[is_tested], center, resolution)
            for is_selected in quantiles <= cuts[:, None]
        )
        return list(filter(None, models))
