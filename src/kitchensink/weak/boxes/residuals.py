"""A member's features: input columns, and residuals of one column regressed on another.

Substructure features are strongly correlated, and their ratios carry much of the information.
The residual of normal scores generalises a ratio to any two features, whatever their units.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from kitchensink._numba.decorators import kernel
from kitchensink.weak.binning import N_BINS

# Integer-valued, so that sums over rows are exact and independent of the thread count.
_NORMAL_SCORES = np.rint(256 * ndtri((np.arange(N_BINS) + 0.5) / N_BINS)).astype(np.float32)
_MAX_SAMPLE_ROWS = 2000
_MAX_SLOPE = 20  # keeps residuals within 16 bits
_MAX_CORRELATION = 0.98  # above this, a residual is mostly quantisation error
_NO_COLUMNS, _NO_PAIRS = np.empty(0, np.intp), np.empty((0, 2), np.intp)


@kernel
def _encode_residual(
    response: NDArray[np.uint8],
    regressor: NDArray[np.uint8],
    terms: NDArray[np.uint16],
    lookup_table: NDArray[np.uint8],
    out: NDArray[np.uint8],
) -> None:
    response_terms, regressor_terms = terms[0], terms[1]
    for row in range(len(out)):
        residual = np.uint16(response_terms[response[row]] + regressor_terms[regressor[row]])
        out[row] = lookup_table[residual]


@dataclass(frozen=True)
class DerivedFeatures:
    """Input columns followed by residuals. A residual is the sum of two tabulated integer terms."""

    columns: NDArray[np.intp]
    pairs: NDArray[np.intp]  # [residual, (response, regressor)]
    terms: NDArray[np.uint16]  # [residual, (response, regressor), code]
    lookup_tables: NDArray[np.uint8]  # [residual, value]: the quantile code of that value

    def __len__(self) -> int:
        return len(self.columns) + len(self.pairs)

    @classmethod
    def fit(
        cls,
        columns: NDArray[np.intp],
        pairs: NDArray[np.intp],
        slopes: NDArray[np.float64],
        sample_codes: NDArray[np.uint8],
    ) -> DerivedFeatures:
        """Tabulate response - slope * regressor, and its quantiles in `sample_codes`."""
        coefficients = np.stack([np.ones_like(slopes), -slopes], axis=1)[..., None]
        terms = np.rint(coefficients * _NORMAL_SCORES).astype(int)
        terms -= terms.min(axis=2, keepdims=True)
        residuals = np.take_along_axis(terms, sample_codes[pairs], axis=2).sum(axis=1)
        table_size = terms.max(axis=2).sum(axis=1).max() + 1
        counts = np.stack([np.bincount(values, minlength=table_size) for values in residuals])
        # Mid-ranks, so that ties do not bias the quantile.
        quantiles = (counts.cumsum(axis=1) - counts / 2) / sample_codes.shape[1]
        lookup_tables = np.minimum(N_BINS * quantiles, N_BINS - 1).astype(np.uint8)
        return cls(columns, pairs, terms.astype(np.uint16), lookup_tables)

    def transform_codes(self, codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Compute the codes [feature, row] of these features from `codes[column, row]`."""
        out = np.empty((len(self), codes.shape[1]), dtype=np.uint8)
        column_codes, residual_codes = np.split(out, [len(self.columns)])
        column_codes[:] = codes[self.columns]
        for (response, regressor), terms, lookup_table, target in zip(
            self.pairs, self.terms, self.lookup_tables, residual_codes, strict=True
        ):
            _encode_residual(codes[response], codes[regressor], terms, lookup_table, target)
        return out


class FeatureSampler:
    """Draws members' features, using the correlations of `columns` in a subsample of the rows."""

    def __init__(self, codes: NDArray[np.uint8], columns: NDArray[np.intp]) -> None:
        self.columns = columns
        self.sample_codes = codes[:, :: 1 + codes.shape[1] // _MAX_SAMPLE_ROWS].copy()
        scores = _NORMAL_SCORES[self.sample_codes[columns]].astype(np.float64)
        totals = scores.sum(axis=1)
        self.covariance = scores @ scores.T - np.outer(totals, totals) / scores.shape[1]
        self.variance = self.covariance.diagonal().clip(min=1)
        similarity = self.covariance**2 / self.variance / self.variance[:, None]
        np.square(np.square(similarity, out=similarity), out=similarity)  # correlation^8
        np.fill_diagonal(similarity, 1)
        self.similarity, self.redundancy = similarity, similarity.sum(axis=0)

    @property
    def is_sample_full(self) -> bool:
        """Whether more rows would give no larger subsample."""
        return self.sample_codes.shape[1] >= _MAX_SAMPLE_ROWS // 2

    def draw_features(
        self,
        required: NDArray[np.intp],
        pool: NDArray[np.intp],
        max_count: int,
        rng: np.random.Generator,
        kept_columns: NDArray[np.intp] = _NO_COLUMNS,
        kept_pairs: NDArray[np.intp] = _NO_PAIRS,
    ) -> DerivedFeatures:
        """Draw up to `max_count` features: `required`, then equally many columns and residuals.

        The columns include `kept_columns`, and the residuals start with those of `kept_pairs`.

        A column of `pool` is drawn in inverse proportion to its summed similarity to the pool, so
        that a large correlated group, such as 978 EFPs, does not dominate.
        """
        pool = np.searchsorted(self.columns, pool)
        weights = 1 / self.similarity[np.ix_(pool, pool)].sum(axis=0)
        probabilities = weights / weights.sum()
        count = min((max_count - len(required)) // 2, len(pool))
        direct = self.columns[rng.choice(pool, count, replace=False, p=probabilities)]
        kept_columns = np.setdiff1d(kept_columns, required)
        direct = np.append(kept_columns, direct[~np.isin(direct, kept_columns)])[:count]
        responses = rng.choice(pool, count, replace=False, p=probabilities)
        similarity = self.similarity[responses]
        is_distinct = similarity < _MAX_CORRELATION**8
        affinity = np.sqrt(similarity) * is_distinct / self.redundancy + 1e-12
        regressors = np.array([rng.choice(len(row), p=row / row.sum()) for row in affinity])
        drawn_pairs = np.stack([responses, regressors], axis=1)
        pairs = np.concatenate([np.searchsorted(self.columns, kept_pairs), drawn_pairs])[:count]
        responses, regressors = pairs.T
        slopes = self.covariance[responses, regressors] / self.variance[regressors]
        slopes = np.where(responses == regressors, 0, slopes.clip(-_MAX_SLOPE, _MAX_SLOPE))
        columns = np.union1d(required, direct).astype(int)
        return DerivedFeatures.fit(columns, self.columns[pairs], slopes, self.sample_codes)
