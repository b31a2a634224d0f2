"""Measure how much of one signal the classifier selects, by injection and retraining."""

import numpy as np

from kitchensink.runtime.job import run_job
from kitchensink.search.classifier_test import SearchSettings
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.limits.calibration import (
    Calibration,
    calibrate_limit,
    find_signal_hypothesis,
)
from kitchensink.search.limits.storage import save_calibration
from kitchensink.search.testing import check_events, load_classifier_result
from kitchensink.studies.search.events import load_search_events
from kitchensink.studies.search.limit_signals import load_signal_model

with run_job(globals()) as snakemake:
    params, seed = snakemake.params, snakemake.params.mixture["seed"]
    features = params.feature_set["columns"]
    signal, acceptance = load_signal_model(**params.signal, features=features, seed=seed)
    hypotheses = [Hypothesis(*fields) for fields in params.hypotheses]
    index, cause = find_signal_hypothesis(signal.nominal.mass, hypotheses)
    calibration = Calibration(hypotheses[index], seed, None, cause)
    if not cause:
        events = load_search_events(snakemake.input.data, snakemake.input.signal, **params.mixture)
        check_events(events, [hypotheses[index]], features)
        settings = SearchSettings.from_config(
            params.settings, params.feature_set, seed, snakemake.threads
        )
        simulation = None
        if paths := snakemake.input.simulation:
            simulation = load_search_events(paths, [], **params.mixture | {"n_signal": 0})
        windows = snakemake.input.windows
        searched = load_classifier_result(windows[index]) if windows else None
        calibration = calibrate_limit(
            events, signal, hypotheses[index], settings, params.injections, searched, simulation
        )
    save_calibration(
        snakemake.output[0],
        calibration,
        hypothesis_index=index,
        acceptance=acceptance,
        median_mass=float(np.median(signal.nominal.mass)),
    )
