"""Store the role of each column of the users' tables."""

import pandas as pd

from kitchensink.features.column_report import list_column_rows
from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    samples = snakemake.params.columns.items()
    rows = [{"sample": name} | row for name, report in samples for row in list_column_rows(report)]
    write_results(snakemake.output[0], pd.DataFrame(rows))
