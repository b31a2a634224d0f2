"""The weights of the family's members, updated with the masses of one fold after another.

A member is a selection for each jet, in either order, and a purity: the signal's share of the
events that pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logsumexp

from kitchensink._numba.decorators import non_allocating_kernel
from kitchensink._numba.simd import load, store
from kitchensink.search.taggers.prior import compute_member_prior
from kitchensink.search.taggers.selections import RankedJets

type Matrix = NDArray[np.float32]

PURITIES = np.array([0.12, 0.35, 0.65, 0.9], dtype=np.float32)
_PURITY_COUNT = len(PURITIES)
_MIN_MEMBER_EVENTS = 6
_CORRELATION_ERROR = 0.15  # relative, of a count that is predicted from independent jets
_MAX_LOG_PAIR_EVIDENCE = 20.0
_RANKING_MEMBERS = 100
_MAX_OVERLAP_JETS = 30_000


@non_allocating_kernel
def _add_products(
    left: tuple[np.ndarray, np.ndarray],
    right: tuple[np.ndarray, np.ndarray],
    rows: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add left.T @ diag(weights[:, k]) @ right to totals[..., k], for `rows` of 0/1 matrices.

    `weights` has one column, or one for each purity.
    """
    (left_starts, left_columns), (right_starts, right_columns) = left, right
    for index, row in enumerate(rows):
        columns = right_columns[right_starts[row] : right_starts[row + 1]]
        for left_column in left_columns[left_starts[row] : left_starts[row + 1]]:
            target = totals[left_column]
            if weights.shape[1] == 1:
                weight = weights[index, 0]
                for right_column in columns:
                    target[np.uint64(right_column), 0] += weight
            else:
                addend = load(weights, index * _PURITY_COUNT, _PURITY_COUNT)
                for right_column in columns:
                    offset = right_column * _PURITY_COUNT
                    store(target, offset, load(target, offset, _PURITY_COUNT) + addend)


def _sum_products(
    terms: Sequence[tuple[sparse.csr_array, sparse.csr_array, float]],
    rows: NDArray[np.intp],
    weights: NDArray[np.floating],
) -> Matrix:
    """Sum the products of the `terms` (left, right, factor), as [selection, selection, weight]."""
    size = terms[0][0].shape[1]
    totals = np.zeros((size, size, weights.shape[1]), dtype=np.float32)
    for left, right, factor in terms:
        matrices = ((m.indptr.astype(np.int64), m.indices) for m in (left, right))
        _add_products(*matrices, rows, (factor * weights).astype(np.float32, "C"), totals)
    return totals


def _list_terms(passes: sparse.csr_array) -> list[tuple[sparse.csr_array, sparse.csr_array, float]]:
    """With its transpose, their sum counts an event once if it passes in either order."""
    first, second = passes[::2], passes[1::2]
    both = first * second
    return [(first, second, 1.0), (both, both, -0.5)]


def count_pairs(passes: sparse.csr_array) -> Matrix:
    """Count the events of `passes[jet, selection]` that pass each pair of selections."""
    events = np.arange(passes.shape[0] // 2)
    counts = _sum_products(_list_terms(passes), events, np.ones((len(events), 1)))[..., 0]
    return counts + counts.T


def predict_pairs(
    passes: sparse.csr_array, left: NDArray[np.intp], right: NDArray[np.intp]
) -> NDArray[np.floating]:
    """Return those counts for the pairs (left, right) if the two jets are independent."""
    jet_count = passes.shape[0]
    rates = passes.sum(axis=0) / jet_count
    # The overlap is a correction, for which a sample of the events is enough.
    jets = np.flatnonzero(np.arange(jet_count) // 2 % (1 + jet_count // _MAX_OVERLAP_JETS) == 0)
    totals = _sum_products([(passes, passes, 1.0)], jets, np.ones((len(jets), 1)))[..., 0]
    # It is taken relative to the rarer selection, which makes it exact for nested ones.
    rarer = np.where(rates[left] < rates[right], left, right)
    overlaps = rates[rarer] * totals[left, right] / totals.diagonal()[rarer].clip(min=1)
    return jet_count // 2 * (2 * rates[left] * rates[right] - overlaps**2)


@dataclass
class Posterior:
    """`log_weights` is [purity, member], and `members` is [member, jet] of selections."""

    jets: RankedJets
    terms: list[tuple[sparse.csr_array, sparse.csr_array, float]]
    members: NDArray[np.intp]
    log_weights: Matrix

    @classmethod
    def from_jets(cls, jets: RankedJets, classes: Sequence[str]) -> Self:
        """Weight the members from the features alone.

        The two jets of QCD are nearly independent. So a member whose events exceed the product of
        its selections' rates is likelier to contain a signal. That uses no dijet mass.
        """
        jet_passes = jets.build_pass_matrix()
        pair_counts = count_pairs(jet_passes)
        left, right = np.nonzero(np.triu(pair_counts >= _MIN_MEMBER_EVENTS))
        counts, expected = pair_counts[left, right], predict_pairs(jet_passes, left, right)
        factors = 1 / (1 - PURITIES[:, None])
        evidence = counts * np.log(factors) - expected * (factors - 1)
        evidence /= 1 + expected * _CORRELATION_ERROR**2

        prior = compute_member_prior(jets.list_selection_types(), classes, left, right)
        # Half of the weight ignores that evidence, which other correlations could attract.
        log_weights = np.log(prior) + evidence.clip(max=_MAX_LOG_PAIR_EVIDENCE)
        log_weights -= max(logsumexp(log_weights) - np.log(len(PURITIES)), 0)
        log_weights = np.logaddexp(np.log(prior), log_weights)
        members = np.column_stack([left, right])
        return cls(jets, _list_terms(jet_passes), members, log_weights.astype(np.float32))

    def update(self, rows: NDArray[np.intp], contrast: NDArray[np.float64]) -> None:
        """Multiply each weight by its e-value in the events `rows`, whose g is `contrast`."""
        totals = _sum_products(self.terms, rows, np.log1p(contrast[:, None] * PURITIES))
        size, (left, right) = len(totals), self.members.T
        for indices in (left * size + right, right * size + left):
            self.log_weights += totals.reshape(size * size, -1).take(indices, axis=0).T

    @cached_property
    def _type_pairs(self) -> tuple[int, NDArray[np.intp]]:
        """The number of jet types, and the index of each member's pair of them."""
        jet_types = self.jets.list_selection_types()
        type_count = jet_types[-1] + 1
        return type_count, jet_types[self.members] @ [type_count, 1]

    def find_best_types(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the likeliest pairs of jet types as [pair, jet], and their weights."""
        weights = (PURITIES[:, None] * np.exp(self.log_weights - self.log_weights.max())).sum(0)
        type_count, pair_indices = self._type_pairs
        totals = np.bincount(pair_indices, weights)
        best = np.argsort(-totals, kind="stable")[:_RANKING_MEMBERS]
        return np.column_stack(np.divmod(best, type_count)), totals[best]

    def score_events(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the posterior mean of the signal's density over the background's."""
        pairs, weights = self.find_best_types()
        jet_rows = np.column_stack([2 * rows, 2 * rows + 1]).ravel()
        jets = RankedJets(self.jets.log_mass[jet_rows], self.jets.quantiles[..., jet_rows])
        ratios = {jet_type: jets.compute_density_ratio(jet_type) for jet_type in np.unique(pairs)}
        scores = np.zeros(len(rows))
        for (left, right), weight in zip(pairs, weights / weights.sum(), strict=True):
            scores += weight * (ratios[left][::2] * ratios[right][1::2])
            scores += weight * (ratios[left][1::2] * ratios[right][::2])
        return scores / 2
