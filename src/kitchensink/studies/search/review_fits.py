"""The fits that a review adds after unblinding."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from kitchensink.io.results import read_results
from kitchensink.search.limits.storage import load_limit
from kitchensink.search.limits.workspace import Workspace
from kitchensink.search.review import post_fit
from kitchensink.studies.search.job_inputs import load_search


def _iter_workspaces(job: Any) -> Iterator[tuple[str, Workspace, list[float]]]:
    """Yield that of the largest excess or else of the best hypothesis, then each limit's."""
    best, excesses = read_results(job.input.result).iloc[0], read_results(job.input.excesses)
    mass, width = best.center, best.resolution
    if len(accepted := excesses[excesses.status == "accepted"]):
        mass, width = accepted.mass.iloc[0], accepted.width.iloc[0]
    data, settings = load_search(job)
    uncertainty, fractions = job.params.luminosity_uncertainty, settings.options.signal_fractions
    if peak := post_fit.build_peak_workspace(data, mass, width, uncertainty, fractions):
        yield f"Gaussian peak at {mass:.4g}, all events", *peak
    for name, path in zip(job.params.signals, job.input.limits, strict=True):
        if (limit := load_limit(path)[0]).workspace:
            yield name, limit.workspace, limit.bin_centers[limit.test]


def build_fit_tables(job: Any) -> dict[str, pd.DataFrame]:
    fits = {name: post_fit.fit_workspace(*model) for name, *model in _iter_workspaces(job)}  # type: ignore[arg-type]
    all_columns = {"post_fit": post_fit.POST_FIT_COLUMNS, "impacts": post_fit.IMPACT_COLUMNS}
    return {
        key: pd.concat(
            [tables[index].assign(signal=name) for name, tables in fits.items()]
            or [pd.DataFrame(columns=[*columns, "signal"])]
        )
        for index, (key, columns) in enumerate(all_columns.items())
    }
