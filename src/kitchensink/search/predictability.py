"""The check that decorrelated features do not reveal the mass. It reads only the sidebands."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink.events.window import LOWER_SIDEBAND, UPPER_SIDEBAND, MassWindow
from kitchensink.search.checks import Check
from kitchensink.weak.classifier import Classifier
from kitchensink.weak.gbdt.predictor import BoostedTrees
from kitchensink.weak.recipes import Recipe, Subspace
from kitchensink.weak.training_set import TrainingSet

_RECIPE = Recipe(
    max_rounds=40, max_leaves=16, learning_rate=0.25, validation_fraction=0.15, n_iter_no_change=4
)
_MIN_ROWS, _MAX_ROWS = 30, 30_000
_MIN_SIGNIFICANCE = 4.5  # of a rank correlation that counts
# The largest rank correlation between the predicted and the true mass. A dependence that is linear
# in log mass is harmless, and what it leaves is of the order of the correlation squared.
_BOUNDS = {"lower_sideband": 0.05, "upper_sideband": 0.05, "both_sidebands": 0.3}
_REFERENCE_COUNT = 50_000  # in the signal region; the bounds tighten for more events
_STRICT_FACTOR = 1 / 3  # on the bounds, once some column has revealed the mass
_MIN_IMPORTANCE = 0.25  # the fraction of a correlation that one responsible column explains
_MAX_DIFFUSE_COLUMNS = 64  # a table up to this size loses columns even if none stands out
_MAX_EXCLUSIONS = 64
_MAX_CANDIDATES = 24


class ColumnSelection(NamedTuple):
    excluded: list[int]  # columns that reveal the mass
    checks: list[Check]  # of the remaining columns

    @property
    def is_valid(self) -> bool:
        return all(check.passed for check in self.checks)


def _rank_values(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """scipy.stats.rankdata, whose import would add half a second to each job.

    >>> _rank_values(np.array([5.0, 1.0, 5.0])).tolist()
    [2.5, 1.0, 2.5]
    """
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[indices]


@dataclass(frozen=True)
class _MassPrediction:
    """Telling low from high masses in one mass range, with a third of the events held out."""

    training_set: TrainingSet
    test_codes: NDArray[np.uint8]
    test_ranks: NDArray[np.float64]

    @classmethod
    def from_rows(
        cls, codes: NDArray[np.uint8], mass: NDArray[np.float64], rows: NDArray[np.intp]
    ) -> _MassPrediction:
        """`rows` must be in random order."""
        training_rows, test_rows = np.split(rows[:_MAX_ROWS], [min(len(rows), _MAX_ROWS) * 2 // 3])
        training_rows = training_rows[np.argsort(mass[training_rows], kind="stable")]
        low_rows, high_rows = map(np.sort, np.array_split(training_rows, 2))
        training_codes = codes.take(np.append(low_rows, high_rows), axis=1)
        test_rows = np.sort(test_rows)
        return cls(
            TrainingSet.from_codes(training_codes, len(low_rows)),
            codes.take(test_rows, axis=1),
            _rank_values(mass[test_rows]),
        )

    def fit_model(self, columns: list[int], seed: int) -> BoostedTrees:
        (model,) = Classifier(1, _RECIPE, Subspace(columns)).fit(self.training_set, seed)
        assert isinstance(model, BoostedTrees)
        return model

    def compute_correlation(self, model: BoostedTrees) -> float:
        ranks = _rank_values(model.predict_probability(self.test_codes))
        if np.ptp(ranks) == 0 or np.ptp(self.test_ranks) == 0:
            return 0.0
        centered = [values - values.mean() for values in (ranks, self.test_ranks)]
        return float((centered[0] * centered[1]).mean() / centered[0].std() / centered[1].std())

    def find_responsible_column(
        self, model: BoostedTrees, rng: np.random.Generator
    ) -> tuple[int, float]:
        """Return the column whose permutation lowers the correlation most, and by what fraction."""
        is_split = np.arange(model.splits.shape[1]) < model.split_counts[:, None]
        usage = np.bincount(model.splits[is_split][:, 1])
        candidates = np.argsort(-usage, kind="stable")[: min(_MAX_CANDIDATES, (usage > 0).sum())]
        remaining = []
        for column in candidates:
            original = self.test_codes[column].copy()
            self.test_codes[column] = rng.permutation(original)
            remaining.append(self.compute_correlation(model))
            self.test_codes[column] = original
        importance = 1 - min(remaining) / self.compute_correlation(model)
        return int(candidates[np.argmin(remaining)]), importance


def select_columns(
    codes: NDArray[np.uint8],
    mass: NDArray[np.float64],
    window: MassWindow,
    columns: NDArray[np.integer],
    rng: np.random.Generator,
    region_count: float | None = None,
) -> ColumnSelection:
    """Exclude `columns` of the decorrelated `codes` in turn, until the mass is unpredictable.

    The bounds depend on `region_count`, by default the number of masses in the signal region.
    """
    regions = window.assign_regions(mass)
    lower, upper = (
        rng.permutation(np.flatnonzero(regions == side))
        for side in (LOWER_SIDEBAND, UPPER_SIDEBAND)
    )
    pair_count = min(len(lower), len(upper))
    both = np.column_stack([lower[:pair_count], upper[:pair_count]]).ravel()
    predictions = {
        name: _MassPrediction.from_rows(codes, mass, rows)
        for name, rows in zip(_BOUNDS, (lower, upper, both), strict=True)
        if len(rows) >= _MIN_ROWS
    }
    region_count = region_count or len(mass) - len(lower) - len(upper)
    size_factor = min(_REFERENCE_COUNT / region_count, 1) ** 0.25

    def get_bound(name: str, factor: float = 1.0) -> float:
        noise_bound = _MIN_SIGNIFICANCE / np.sqrt(len(predictions[name].test_ranks))
        return float(max(factor * size_factor * _BOUNDS[name], noise_bound))

    kept, excluded = columns.tolist(), list[int]()
    while kept and predictions:
        seed = int(rng.integers(2**31))
        models = {name: task.fit_model(kept, seed) for name, task in predictions.items()}
        values = {name: predictions[name].compute_correlation(models[name]) for name in models}
        checks = [
            Check(
                f"mass_predictability_{name}",
                *window.mass_range,
                value,
                bound,
                bool(value <= bound),
            )
            for name, value, bound in ((name, values[name], get_bound(name)) for name in values)
        ]
        selection = ColumnSelection(excluded, checks)
        factor = _STRICT_FACTOR if excluded else 1.0
        worst = max(values, key=lambda name: values[name] / get_bound(name, factor))
        if values[worst] <= get_bound(worst, factor) or len(excluded) == _MAX_EXCLUSIONS:
            return selection
        column, importance = predictions[worst].find_responsible_column(models[worst], rng)
        if importance < _MIN_IMPORTANCE and len(kept) > _MAX_DIFFUSE_COLUMNS:
            return selection
        kept.remove(column)
        excluded.append(column)
    return ColumnSelection(excluded, [])
