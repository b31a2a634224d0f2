"""The criterion of each check of a review, applied to its table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, chdtrc, ndtr

from kitchensink.search.review.constants import SCRAMBLED
from kitchensink.stats.poisson import FloatArray

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
MIN_PVALUE = 1e-4  # of one comparison; a check makes tens of them
MAX_CHECKED_PVALUE = 0.2  # a larger local p-value cannot make a discovery
MAX_RECOVERY_BIAS = 0.3
MAX_SPURIOUS_SIGNAL = 0.5  # in sigma
MAX_SEED_SPREAD, MAX_RELATIVE_SEED_SPREAD = 1.5, 0.25  # in sigma; of the mean
MAX_DEVIATION = 3.0  # in standard deviations, of a pull or of a sampling error
MIN_FIT_PVALUE = 1e-3
_MIN_RECOVERED_SIGNIFICANCE = 3.0  # a selection with a smaller excess reports no yield
_TREND_ORDER = 2
_NO_BACKGROUND = "The source has too few events around the reviewed masses."


class Verdict(NamedTuple):
    status: str
    detail: str


def _decide(is_passed: object, detail: str) -> Verdict:
    return Verdict(PASSED if is_passed else FAILED, detail)


def compute_pvalue_bounds(count: int) -> FloatArray:
    """Return what each of `count` sorted uniform p-values is below with probability MIN_PVALUE."""
    ranks = np.arange(1, count + 1)
    return betaincinv(ranks, count + 1 - ranks, MIN_PVALUE).clip(max=MAX_CHECKED_PVALUE)


def compute_sorted_pvalues(significance: pd.Series) -> FloatArray:
    """A lost test claims nothing, so its p-value is 1."""
    return np.sort(ndtr(-significance.astype(float).fillna(-np.inf).to_numpy()))


def check_null(table: pd.DataFrame) -> Verdict:
    if table.empty:
        return Verdict(SKIPPED, _NO_BACKGROUND)
    if table.significance.isna().all():
        return Verdict(FAILED, "No pseudo-experiment gives a p-value.")
    failed, counts = [], []
    for test, rows in table.groupby("test", sort=False):
        pvalues = compute_sorted_pvalues(rows.significance)
        counts.append(f"{test} {(pvalues < 0.05).sum()} of {len(pvalues)}")
        failed += [str(test)] * bool((pvalues < compute_pvalue_bounds(len(pvalues))).any())
    cause = f"Too many small p-values from: {', '.join(failed)}. " * bool(failed)
    return _decide(not failed, f"{cause}Background-only p-values below 0.05: {', '.join(counts)}.")


def select_recovered(table: pd.DataFrame) -> pd.DataFrame:
    """Select the experiments whose yield counts. The inclusive fit must find all of its signals."""
    is_reported = table.significance >= _MIN_RECOVERED_SIGNIFICANCE
    return table[(is_reported | (table.test == "inclusive")) & table.recovered.notna()]


def check_recovery(table: pd.DataFrame) -> Verdict:
    if (table := select_recovered(table)).empty:
        return Verdict(SKIPPED, "No signal lies at a testable mass.")
    rows = []
    for (signal, test), points in table.groupby(["signal", "test"], sort=False):
        injected = max(points.injected.sum(), 1)
        ratio = points.recovered.sum() / injected
        scatter = np.linalg.norm(points.recovered - ratio * points.injected)
        # A selection's few experiments cannot measure their own scatter.
        error = max(scatter if test == "inclusive" else 0, np.sqrt(injected)) / injected
        rows.append((abs(ratio - 1) - 2 * error, ratio, error, signal, test))
    bias, ratio, error, signal, test = max(rows)
    return _decide(
        bias <= MAX_RECOVERY_BIAS,
        f"Recovered over injected is {ratio:.2f} +- {error:.2f} at worst ({test}, {signal}); "
        f"it must be within {MAX_RECOVERY_BIAS:.0%} of 1.",
    )


def check_spurious_signal(table: pd.DataFrame) -> Verdict:
    if table.empty:
        return Verdict(SKIPPED, "No hypothesis has an inclusive fit.")
    biases = table.significance.abs() - MAX_DEVIATION * table.sampling_error
    worst = table.loc[biases.idxmax()]
    return _decide(
        biases.max() <= MAX_SPURIOUS_SIGNAL,
        f"The worst is {worst.significance:.2f} +- {worst.sampling_error:.2f} sigma, at "
        f"{worst.center:g} ({worst.background}); the limit is {MAX_SPURIOUS_SIGNAL} plus "
        f"{MAX_DEVIATION:g} errors.",
    )


def compute_trend_pvalue(pulls: pd.Series) -> float:
    return float(chdtrc(len(pulls) - _TREND_ORDER, (pulls**2).sum()))


def check_efficiency(table: pd.DataFrame) -> Verdict:
    if table.empty:
        return Verdict(SKIPPED, "No test selects enough events outside an excess.")
    if len(lost := table.dropna(subset="cause")):
        row = lost.iloc[0]
        return Verdict(FAILED, f"The {row.test} test is lost at {row.center:g}: {row.cause}.")
    pvalues = table.groupby(["center", "test", "working_point"]).pull.agg(compute_trend_pvalue)
    center, test, point = pvalues.idxmin()
    return _decide(
        pvalues.min() >= MIN_PVALUE,
        f"The worst fit of a trend has p = {pvalues.min():.2g} ({test}, best {point:.0%}, at "
        f"{center:g}); the limit is {MIN_PVALUE:g}.",
    )


def compute_seed_limit(mean: float) -> float:
    return max(MAX_SEED_SPREAD, MAX_RELATIVE_SEED_SPREAD * mean)


def check_seeds(table: pd.DataFrame) -> Verdict:
    if table.empty:
        return Verdict(SKIPPED, "No test that uses the seed ran.")
    spreads = table.groupby("signal").significance.agg(["mean", "std"])
    limits = spreads["mean"].map(compute_seed_limit)
    signal = (spreads["std"] / limits).idxmax()
    mean, spread = spreads.loc[signal]
    return _decide(
        spread <= limits[signal],
        f"The local significance is {mean:.1f} sigma with a standard deviation of {spread:.1f} at "
        f"worst ({signal}); the limit is {limits[signal]:.1f}.",
    )


def check_post_fit(table: pd.DataFrame) -> Verdict:
    if table.empty:
        return Verdict(FAILED, "No spectrum has a valid fit.")
    worst = table.loc[table.fit_pvalue.fillna(0).idxmin()]
    return _decide(
        worst.fit_pvalue >= MIN_FIT_PVALUE,
        f"The worst goodness of fit is p = {worst.fit_pvalue:.2g} ({worst.signal}); the limit is "
        f"{MIN_FIT_PVALUE:g}.",
    )


def check_pulls(table: pd.DataFrame) -> Verdict:
    if (table := table[table.is_constrained.astype(bool)]).empty:
        return Verdict(SKIPPED, "No fit has a constrained nuisance parameter.")
    worst = table.loc[table.value.abs().idxmax()]
    return _decide(
        abs(worst.value) <= MAX_DEVIATION,
        f"The largest pull is {worst.value:z.2f} ({worst.parameter}, {worst.signal}); the limit is "
        f"{MAX_DEVIATION:g}.",
    )


# By the name of the table: the check's name and its criterion.
_CHECKS: dict[str, tuple[str, Callable[[pd.DataFrame], Verdict]]] = {
    "null": ("background_pvalues", check_null),
    "injections": ("signal_recovery", check_recovery),
    "spurious_signal": ("spurious_signal", check_spurious_signal),
    "efficiency": ("efficiency_against_mass", check_efficiency),
    "seeds": ("seed_stability", check_seeds),
    "post_fit": ("goodness_of_fit", check_post_fit),
    "impacts": ("nuisance_pulls", check_pulls),
}


def build_review_table(tables: Mapping[str, pd.DataFrame], source: str) -> pd.DataFrame:
    """Apply the criterion of each of `tables`, whose background is from `source`."""
    rows = []
    for name in filter(tables.__contains__, _CHECKS):
        check, apply_criterion = _CHECKS[name]
        verdict = apply_criterion(tables[name])
        if source == SCRAMBLED and name in ("spurious_signal", "efficiency"):
            verdict = Verdict(SKIPPED, "It needs a sample of role background, or an unblinding.")
        rows.append((check, *verdict, f"review_{name}"))
    return pd.DataFrame(rows, columns=["check", "status", "detail", "figure"]).assign(source=source)
