"""Join the reach tables of all signals."""

import pandas as pd

from kitchensink.io.results import read_results, write_results
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    table, experiments = (
        pd.concat(map(read_results, snakemake.input[name]))
        for name in ("reach", "reach_experiments")
    )
    table = table.sort_values(["model", "mass"], kind="stable").assign(**snakemake.params.axis)
    write_results(snakemake.output.reach, table)
    write_results(snakemake.output.reach_experiments, experiments)
