"""A signal's limit, and the choice of the test that gives it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kitchensink.search.hypothesis_tests.inclusive import TOO_FEW_EVENTS
from kitchensink.search.limits.channels import Channel, ChannelLimit
from kitchensink.search.limits.measurement import MEDIAN
from kitchensink.search.notebook import import_views
from kitchensink.search.settings import SearchData
from kitchensink.stats.poisson import FloatArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class UpperLimit:
    """The 95% CLs upper limits on the mean number of events like those of the signal sample.

    Parameters
    ----------
    observed : float
        The observed limit. NaN if the analysis is blind, or if no valid limit exists.
    expected : ndarray
        The 2.5%, 16%, 50%, 84% and 97.5% quantiles of `observed` for background alone.
    inclusive_observed, inclusive_expected : float, ndarray
        The same for the fit of the inclusive spectrum, without a selection.
    test : {"classifier", "tagger", "inclusive", "none"}
        The test behind `observed`, or behind `expected` if the analysis is blind.
    cause : str
        Why a limit is withheld, or why the inclusive fit gives it. Otherwise empty.
    calculator : {"asymptotic", "toys", "none"}
        The source of that test's CLs.
    excluded_count : float
        The number of signal events that the test's fit excludes; the expected one if blind.
    working_point : float
        The fraction of the window's events that the test's selection keeps.
    efficiency : float
        The median fraction of the signal that it keeps, at the median expected limit.
    calibration_error : float
        The jackknife error of the median expected limit, due to the finite number of injections.
    injections : DataFrame
        The `injected` and the `selected` signal of each pseudo-experiment near the limit, and the
        16%, 50% and 84% quantiles of the regression.
    workspaces : mapping of str to dict
        The pyhf workspace of each test. Its `mu` is 1 at the count that it excludes.
    selection : str
        The kinds of the two jets, if `test` is "tagger".
    systematics : mapping of str to mapping
        For each test and uncertainty, the relative change of the signal, up and down.
    bin_centers : mapping of str to list
        The mass of each bin of each of `workspaces`, for all its channels in turn.
    """

    observed: float
    expected: FloatArray
    inclusive_observed: float
    inclusive_expected: FloatArray
    test: str
    cause: str
    calculator: str
    excluded_count: float
    working_point: float
    efficiency: float
    calibration_error: float
    injections: pd.DataFrame = field(repr=False)
    workspaces: Mapping[str, dict[str, Any]] = field(repr=False)
    selection: str
    systematics: Mapping[str, Mapping[str, list[float]]] = field(repr=False)
    bin_centers: Mapping[str, list[float]] = field(default_factory=dict, repr=False)

    def __repr__(self) -> str:
        low, median, high = (f"{count:.3g}" for count in self.expected[1:-1])
        lines = [
            f"95% CL upper limit on the signal events: {self.observed:.3g} observed, {median} "
            f"expected (68%: {low} to {high})",
            f"Test: {self.test}" + f", with {self.selection}" * bool(self.selection),
            f"Inclusive fit: {self.inclusive_observed:.3g} observed, "
            f"{self.inclusive_expected[MEDIAN]:.3g} expected",
        ]
        text = re.sub(r"\bnan\b", "none", "\n".join(lines))
        return text + f"\nCause: {self.cause}" * bool(self.cause)

    def _repr_html_(self) -> str:
        return import_views().render_limit(self)

    def plot(self) -> Figure:
        """Draw the observed and the expected limit, beside those of the inclusive fit.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and `savefig` writes it.
        """
        return import_views().plot_limit(self)

    @property
    def workspace(self) -> dict[str, Any] | None:
        """The pyhf workspace of `test`."""
        return self.workspaces.get(self.test)


def build_limit(limits: Mapping[str, ChannelLimit], best: str, test: str, cause: str) -> UpperLimit:
    """Take the expected limits from the test `best`, and the observed one from `test`."""
    expected, result = (limits.get(name, ChannelLimit()) for name in (best, test))
    inclusive, measurement = limits.get("inclusive", ChannelLimit()), result.measurement
    measurements = {name: limit.measurement for name, limit in limits.items() if limit.measurement}
    return UpperLimit(
        result.observed,
        expected.expected,
        inclusive.observed,
        inclusive.expected,
        test,
        cause,
        measurement.curves.calculator if measurement else "none",
        measurement.excluded_count if measurement else np.nan,
        expected.working_point,
        expected.efficiency,
        expected.calibration_error,
        limits.get("classifier", ChannelLimit()).injections,
        {n: m.build_workspace() for n, m in measurements.items() if n in (test, "inclusive")},
        expected.selection,
        {
            name: {
                key: [float(counts.sum() / fit.model.signal.sum() - 1) for counts in pair]
                for key, pair in fit.model.variations.items()
            }
            for name, fit in measurements.items()
        },
        {name: fit.model.list_masses() for name, fit in measurements.items()},
    )


def _format_causes(limits: Mapping[str, ChannelLimit]) -> str:
    return "; ".join(f"{name}: {limit.cause}" for name, limit in limits.items() if limit.cause)


def combine_channels(channels: Mapping[str, Channel], data: SearchData | None) -> UpperLimit:
    """Choose the test by its expected limit alone. Without `data`, nothing is observed.

    If that test has no valid observed limit, the inclusive fit takes over for the signals that
    the test could not be calibrated for. No choice depends on which observed limit is lower.
    """
    limits = {name: channel.limit for name, channel in channels.items()}
    usable = [name for name in limits if limits[name].median < np.inf]
    if not usable:
        return build_limit(limits, "none", "none", _format_causes(limits) or TOO_FEW_EVENTS)
    test = best = min(usable, key=lambda name: limits[name].median)
    if data:
        limits |= {n: channels[n].observe(data) for n in usable if n in (best, "inclusive")}
    if limits[best].cause:
        test = "inclusive" if "inclusive" in usable and not limits["inclusive"].cause else "none"
    cause = ""
    if test in ("inclusive", "none"):
        cause = _format_causes(limits) or (
            "no selection improves the expected limit"
            if len(limits) > 1
            else "no selection is tested"
        )
    limit = build_limit(limits, best, test, cause)
    return replace(limit, observed=float(np.maximum(limit.observed, limits[best].lower_bound)))
