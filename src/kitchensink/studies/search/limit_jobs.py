"""The workflow's limits: one job for each signal, and one for the model-independent limits."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kitchensink.cache.limit_acceptance import compute_events_per_pb
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.limits.model_independent import tabulate_gaussian_limits
from kitchensink.search.limits.results import UpperLimit, combine_channels
from kitchensink.search.limits.setting import Blinding, compute_limit, find_signal_hypothesis
from kitchensink.search.limits.sidebands import find_blind_range
from kitchensink.search.result_files import load_model
from kitchensink.search.trials import check_events
from kitchensink.studies.search.events import compute_searched_luminosity
from kitchensink.studies.search.inputs import load_histogram, load_search_input
from kitchensink.studies.search.job_inputs import load_search
from kitchensink.studies.search.limit_signals import load_signal_model


def _load_blinding(job: Any, hypotheses: list[Hypothesis]) -> Blinding | None:
    if not job.params.is_blind:
        return None
    if paths := job.input.simulation:
        return Blinding(load_search_input(paths, [], **job.params.mixture | {"n_signal": 0}))
    return Blinding(blind_range=find_blind_range(hypotheses))


def compute_job_luminosity(job: Any) -> float:
    """Return the luminosity of the searched events in 1/fb, or NaN if the config has none."""
    if not (luminosity_fb := job.params.luminosity):
        return np.nan
    if load_histogram(job.input.data):
        return float(luminosity_fb)
    return compute_searched_luminosity(
        job.input.data, luminosity_fb, job.params.mixture["mass_range"]
    )


def compute_signal_limit(job: Any) -> tuple[UpperLimit, dict[str, float]]:
    """Return the limit, with the signal's acceptance, median mass and hypothesis."""
    params, (data, settings) = job.params, load_search(job)
    signal, acceptance = load_signal_model(
        **params.signal, features=settings.features, seed=settings.seed
    )
    hypotheses = [Hypothesis(*fields) for fields in params.hypotheses]
    index, cause = find_signal_hypothesis(signal.nominal.mass, hypotheses)
    limit = replace(combine_channels({}, None), cause=cause)
    if not cause:
        if not data.histograms:
            check_events(data.events, hypotheses, settings.features)
        searched = load_model(job.input.windows[index]) if job.input.windows else None
        blinding = _load_blinding(job, hypotheses)
        limit = compute_limit(
            data, signal, hypotheses[index], settings, params.injections, searched, blinding
        )
    return limit, {
        "center": hypotheses[index].center,
        "acceptance": acceptance,
        "median_mass": float(np.median(signal.nominal.mass)),
    }


def build_model_independent_table(job: Any) -> pd.DataFrame:
    """Tabulate the limits in events and, with a luminosity, on sigma times acceptance in pb."""
    params, (data, settings) = job.params, load_search(job)
    hypotheses = [Hypothesis(*fields) for fields in params.hypotheses]
    blinding, luminosity_fb = _load_blinding(job, hypotheses), compute_job_luminosity(job)
    table = tabulate_gaussian_limits(
        data,
        hypotheses,
        params.widths,
        params.luminosity_uncertainty,
        settings.seed,
        blinding,
        settings.options.signal_fractions,
    )
    counts = table.filter(like="_events").rename(columns=lambda n: n.replace("_events", "_pb"))
    return table.join(counts / compute_events_per_pb(luminosity_fb, 1)).assign(
        luminosity_fb=luminosity_fb
    )
