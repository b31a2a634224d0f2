"""Make a small, rounded table of dilepton samples."""

import pandas as pd

from kitchensink.runtime.job import run_job
from kitchensink.simulation.slim import write_slim_dileptons
from kitchensink.studies.outliers.dilepton_samples import read_samples

with run_job(globals()) as snakemake:
    events = pd.concat([sample.events for sample in read_samples(snakemake.params.samples)])
    write_slim_dileptons(events, snakemake.output[0])
