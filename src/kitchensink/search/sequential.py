"""Scoring each fold of a window with a classifier that was trained on earlier folds only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng, derive_seed
from kitchensink.events.window import SIGNAL_REGION, MassWindow
from kitchensink.search.ranking import assign_folds, compute_quantiles
from kitchensink.weak.classifier import Classifier, predict_mean_probability
from kitchensink.weak.decorrelation import Decorrelation, compute_sideband_weights
from kitchensink.weak.engines import Member
from kitchensink.weak.training_set import TrainingSet

_TRAINING_ONLY_FRACTION = 0.2  # of the folds
_MAX_SIDEBAND_RATIO = 2.5


def list_tested_folds(fold_count: int) -> range:
    return range(max(1, round(_TRAINING_ONLY_FRACTION * fold_count)), fold_count)


@dataclass(frozen=True)
class FoldedWindow:
    """A window's events: the sidebands by fold, then the signal region by fold."""

    window: MassWindow
    rows: NDArray[np.intp]  # of each event in the arrays given to `from_codes`
    mass: NDArray[np.float64]
    folds: NDArray[np.intp]
    tested_folds: range
    decorrelation: Decorrelation
    codes: NDArray[np.uint8]  # decorrelated

    @classmethod
    def from_codes(
        cls,
        codes: NDArray[np.uint8],
        mass: NDArray[np.float64],
        window: MassWindow,
        fold_count: int,
        rng: np.random.Generator,
    ) -> FoldedWindow:
        """Split the events in `window`. The decorrelation is fitted on the untested folds."""
        rows = np.flatnonzero(window.contains_mass(mass))
        folds = assign_folds(mass[rows], window, fold_count, rng)
        order = np.lexsort((folds, window.is_in_signal_region(mass[rows])))
        rows, folds = rows[order], folds[order]

        tested_folds = list_tested_folds(fold_count)
        untested = rows[folds < tested_folds.start]
        decorrelation = Decorrelation.fit(codes.take(untested, axis=1), mass[untested])
        decorrelated = decorrelation.apply(codes, mass.clip(*window.mass_range), rng)
        for column in decorrelated:
            column[: len(rows)] = column.take(rows)
        return cls(
            window,
            rows,
            mass[rows],
            folds,
            tested_folds,
            decorrelation,
            decorrelated[:, : len(rows)],
        )

    def _select_codes(self, start_fold: int, stop_fold: int) -> NDArray[np.uint8]:
        """Return the codes of a range of folds, as two slices and so without a gather."""
        region_start = len(self.mass) - int(self.window.is_in_signal_region(self.mass).sum())
        slices = [
            slice(*(start + np.searchsorted(self.folds[start:stop], [start_fold, stop_fold])))
            for start, stop in ((0, region_start), (region_start, len(self.mass)))
        ]
        return np.concatenate([self.codes[:, part] for part in slices], axis=1)

    def _thin_sidebands(self, rng: np.random.Generator) -> FoldedWindow:
        """Subsample a sideband that has over _MAX_SIDEBAND_RATIO times the signal region's events.

        The other sideband and the signal region then set the training's statistical error.
        """
        regions = self.window.assign_regions(self.mass)
        counts = np.bincount(regions, minlength=3)
        fractions = _MAX_SIDEBAND_RATIO * counts[SIGNAL_REGION] / counts.clip(min=1)
        if fractions.min() >= 1:
            return self
        kept = np.flatnonzero(rng.random(len(regions)) < fractions[regions])
        columns = {name: getattr(self, name)[kept] for name in ("rows", "mass", "folds")}
        return replace(self, codes=self.codes.take(kept, axis=1), **columns)

    def _build_training_set(self, stop_fold: int) -> TrainingSet:
        mass = self.mass[self.folds < stop_fold]
        sidebands, region = np.split(mass, [(~self.window.is_in_signal_region(mass)).sum()])
        weights = np.append(compute_sideband_weights(sidebands, region), np.ones(len(region)))
        return TrainingSet.from_codes(self._select_codes(0, stop_fold), len(sidebands), weights)

    def fit_models(self, classifier: Classifier, seed: int) -> dict[int, Sequence[Member]]:
        """Fit one ensemble for each tested fold, on the folds before it."""
        center = self.window.center
        thinned = self._thin_sidebands(create_rng(seed, "sidebands", center))
        stages = (
            (thinned._build_training_set(fold), derive_seed(seed, center, fold))
            for fold in self.tested_folds
        )
        return dict(zip(self.tested_folds, classifier.iter_fits(stages), strict=True))

    def score_events(
        self,
        models: dict[int, Sequence[Member]],
        rng: np.random.Generator,
        thread_count: int,
        raw_codes: NDArray[np.uint8] | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return each event's score, and the fraction of its fold that scores at least as high.

        Both are NaN in untested folds. With the `raw_codes` that `from_codes` was given, every
        event is transformed as if it had the central mass, so that a cut does not move with it.
        """
        scores, quantiles = np.full((2, len(self.mass)), np.nan)
        for fold, members in models.items():
            indices = np.flatnonzero(self.folds == fold)
            if raw_codes is None:
                codes = self._select_codes(fold, fold + 1)
            else:
                central_mass = np.full(len(indices), self.window.center)
                codes = raw_codes.take(self.rows[indices], axis=1)
                codes = self.decorrelation.apply(codes, central_mass, rng)
            scores[indices] = predict_mean_probability(members, codes, thread_count)
            quantiles[indices] = compute_quantiles(scores[indices], rng)
        return scores, quantiles
