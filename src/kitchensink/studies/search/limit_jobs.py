"""The workflow's limits: one job for each signal, and one for the model-independent limits."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from kitchensink._utils.seeds import compute_digest
from kitchensink.cache.limit_acceptance import compute_events_per_pb
from kitchensink.io.stored import check_archive, load_arrays, save_arrays
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.limits.injections import Trainings
from kitchensink.search.limits.model_independent import tabulate_gaussian_limits
from kitchensink.search.limits.results import UpperLimit, combine_channels
from kitchensink.search.limits.setting import Blinding, compute_limit, find_signal_hypothesis
from kitchensink.search.limits.sidebands import find_blind_range
from kitchensink.search.limits.systematics import LUMINOSITY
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
        job.input.data, luminosity_fb, job.params.mixture.get("mass_range")
    )


def _compute_training_key(
    job: Any, input_keys: Mapping[str, object], hypotheses: list[Hypothesis], index: int
) -> str:
    """Hash what the calibration at `hypotheses[index]` depends on."""
    params = dict(job.params.items())
    del params["injections"]
    params["hypotheses"] = hypotheses[index], job.params.is_blind and find_blind_range(hypotheses)
    uncertainties = {**job.params.signal["uncertainties"], LUMINOSITY: None}
    params["signal"] = job.params.signal | {"uncertainties": uncertainties}
    other_windows = {path for i, path in enumerate(job.input.windows) if i != index}
    return compute_digest(params, {p: k for p, k in input_keys.items() if p not in other_windows})


@contextmanager
def _use_stored_trainings(path: Path, key: str) -> Iterator[Trainings]:
    """Yield the trainings at `path`, if it is intact and has `key`, and then store them again."""
    stored: dict[str, Any] = {}
    with suppress(OSError, BadZipFile), path.open("rb") as file:
        check_archive(file)
        stored = load_arrays(path)
    yield (trainings := stored if stored.pop("key", None) == key else {})
    save_arrays(path, key=key, **trainings)


def compute_signal_limit(
    job: Any, input_keys: Mapping[str, object], training_path: Path
) -> tuple[UpperLimit, dict[str, float]]:
    """Return the limit, with the signal's acceptance, median mass and hypothesis.

    `training_path` keeps the calibration's trainings, for a rerun that cannot change them.
    """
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
        key = _compute_training_key(job, input_keys, hypotheses, index)
        with _use_stored_trainings(training_path, key) as trainings:
            arguments = data, signal, hypotheses[index], settings, params.injections
            limit = compute_limit(*arguments, searched, blinding, trainings)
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
    return add_cross_sections(table, luminosity_fb)


def add_cross_sections(table: pd.DataFrame, luminosity_fb: float) -> pd.DataFrame:
    """Repeat each limit in events as one on sigma times acceptance in pb."""
    counts = table.filter(like="_events").rename(columns=lambda n: n.replace("_events", "_pb"))
    return table.join(counts / compute_events_per_pb(luminosity_fb, 1)).assign(
        luminosity_fb=luminosity_fb
    )
