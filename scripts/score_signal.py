"""Score one signal with the stored classifiers of every hypothesis."""

import numpy as np
import pandas as pd

from kitchensink.cache.events import load_sample
from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.testing import load_classifier_result
from kitchensink.studies.search.efficiencies import build_efficiency_table

with run_job(globals()) as snakemake:
    params, name = snakemake.params, snakemake.wildcards.signal
    sample = load_sample(snakemake.input.signal, (0, np.inf))
    sample.check_not_empty(name)
    tables = [
        build_efficiency_table(
            name,
            sample,
            Hypothesis(*fields),
            load_classifier_result(path),
            params.working_points,
            snakemake.threads,
        )
        for fields, path in zip(params.hypotheses, snakemake.input.windows, strict=True)
    ]
    write_results(snakemake.output[0], pd.concat(tables))
