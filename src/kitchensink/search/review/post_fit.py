"""A fit of a limit's workspace with cabinetry: the spectrum, and the pulls and impacts."""

from collections.abc import Mapping, Sequence
from functools import partial

import cabinetry
import numpy as np
import pandas as pd
import pyhf

from kitchensink.search.hypotheses import build_hypotheses
from kitchensink.search.limits.categories import build_inclusive_channel
from kitchensink.search.limits.model_independent import bin_gaussian
from kitchensink.search.limits.sidebands import Sidebands
from kitchensink.search.limits.workspace import Workspace
from kitchensink.search.settings import SearchData
from kitchensink.stats.poisson import compute_poisson_interval, compute_pulls

POST_FIT_COLUMNS = [
    *("category", "mass", "observed", "observed_low", "observed_high", "background"),
    *("fitted_signal", "error", "pull", "fit_pvalue"),
]
IMPACT_COLUMNS = [
    *("parameter", "is_constrained", "value", "error", "impact_up", "impact_down"),
    *("prefit_impact_up", "prefit_impact_down", "signal_count", "signal_count_error"),
]
_MAX_DEFICIT = 0.5  # of a bin's background, which a negative signal may remove


def build_peak_workspace(
    data: SearchData,
    mass: float,
    width: float,
    luminosity_uncertainty: float,
    signal_fractions: Mapping[str, float] | None = None,
) -> tuple[Workspace, list[float]] | None:
    """Return the inclusive workspace of a Gaussian peak and its bins' masses, if it has a fit."""
    bin_signal = partial(bin_gaussian, mass, width, luminosity_uncertainty)
    (hypothesis,) = build_hypotheses(mass, None, width / mass, None, None)
    sidebands = Sidebands.from_data(data, hypothesis)
    channel = build_inclusive_channel(sidebands, bin_signal, width, 0, signal_fractions or {})
    if channel.limit.cause or not (measurement := channel.observe(data).measurement):
        return None
    model = measurement.model
    return model.build_workspace(measurement.counts, model.estimate_error()), model.list_masses()


def fit_workspace(
    workspace: Workspace, bin_centers: Sequence[float]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate the post-fit spectrum, and each nuisance parameter. Signals are in fitted events.

    The signal may be negative here, since a fit at its bound has neither errors nor impacts.
    """
    model, data = cabinetry.model_utils.model_and_data(workspace)
    channels = workspace["channels"]
    signal = np.concatenate([channel["samples"][0]["data"] for channel in channels])
    background = np.concatenate(
        [np.sum([s["data"] for s in channel["samples"][1:]], axis=0) for channel in channels]
    )
    index, bounds = model.config.poi_index, model.config.suggested_bounds()
    bounds[index] = (-_MAX_DEFICIT / np.max(signal / background), bounds[index][1])
    options = {"par_bounds": bounds, "custom_fit": True}
    try:
        fit = cabinetry.fit.fit(model, data, goodness_of_fit=True, **options)
        prediction = cabinetry.model_utils.prediction(model, fit_results=fit)
    finally:
        pyhf.set_backend("numpy", "scipy")
    order = [
        model.config.channels.index(channel["name"]) for channel in channels
    ]  # pyhf sorts them
    yields = np.hstack([prediction.model_yields[position] for position in order])
    errors = np.concatenate([prediction.total_stdev_model_bins[position][-1] for position in order])
    counts = np.concatenate([observation["data"] for observation in workspace["observations"]])
    total, fitted_signal = yields.sum(axis=0), yields[model.config.samples.index("signal")]
    names = [c["name"] * (len(channels) > 1) for c in channels for _ in c["samples"][0]["data"]]
    spectrum = [
        *(names, bin_centers, counts, *compute_poisson_interval(counts), total - fitted_signal),
        *(fitted_signal, errors, compute_pulls(counts, total), fit.goodness_of_fit),
    ]
    # Refitting with each parameter fixed would take hours for ten categories.
    rows, unit = np.delete(np.arange(len(fit.labels)), index), signal.sum()
    labels, uncertainties = [fit.labels[row] for row in rows], fit.uncertainty[rows]
    shifts = unit * fit.uncertainty[index] * fit.corr_mat[index, rows]
    prefit_shifts = shifts * cabinetry.model_utils.prefit_uncertainties(model)[rows] / uncertainties
    impacts = [
        labels,
        [model.config.param_set(name).constrained for name in labels],
        *(fit.bestfit[rows], uncertainties, shifts, -shifts, prefit_shifts, -prefit_shifts),
        *(unit * fit.bestfit[index], unit * fit.uncertainty[index]),
    ]
    return (
        pd.DataFrame(dict(zip(POST_FIT_COLUMNS, spectrum, strict=True))),
        pd.DataFrame(dict(zip(IMPACT_COLUMNS, impacts, strict=True))),
    )
