"""Score one signal with the stored classifiers of every hypothesis."""

import numpy as np
import pandas as pd

from kitchensink.cache.events import load_sample
from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.search.result_files import load_model, load_trials
from kitchensink.studies.search.efficiencies import build_efficiency_table

with run_job(globals()) as snakemake:
    params, name = snakemake.params, snakemake.wildcards.signal
    sample = load_sample(snakemake.input.signal, (0, np.inf))
    sample.check_not_empty(name)
    tables = [
        build_efficiency_table(
            name,
            sample,
            load_trials(path),
            load_model(path),
            params.working_points,
            snakemake.threads,
        )
        for path in snakemake.input.windows
    ]
    write_results(snakemake.output[0], pd.concat(tables))
