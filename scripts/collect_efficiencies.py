"""Concatenate the signals' efficiency tables."""

import pandas as pd

from kitchensink.errors import ConfigError
from kitchensink.io.results import read_results, write_results
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    if not snakemake.input:
        raise ConfigError("search.scored_signals is empty. List samples of role `signal` in it.")
    write_results(snakemake.output[0], pd.concat(map(read_results, snakemake.input)))
