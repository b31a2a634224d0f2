"""Train the search's jet taggers on the run's background and signals."""

import numpy as np

from kitchensink.cache.events import load_sample
from kitchensink.errors import ConfigError
from kitchensink.runtime.job import run_job
from kitchensink.search.taggers.inputs import EFP_DEGREE, has_inputs, list_input_names
from kitchensink.search.taggers.training import train_network


def read_inputs(paths: list[str]) -> np.ndarray:
    events = load_sample(paths, (0, np.inf)).events
    if not has_inputs(events.features.names):
        raise ConfigError(
            f"{paths[0]} lacks inputs of the jet taggers. Give particles, and a "
            f"features.efp_degree of {EFP_DEGREE} or more."
        )
    return events.read_features(list_input_names())


with run_job(globals()) as snakemake:
    params = snakemake.params
    if not params.background or not params.classes:
        raise ConfigError(
            "The jet taggers need samples of the roles background and signal. Run with "
            "--configfile config/jet_taggers.yaml."
        )
    classes = {label: read_inputs(paths) for label, paths in params.classes.items()}
    train_network(read_inputs(params.background), classes, params.seed).save(snakemake.output[0])
