"""Inject one signal into a review's pseudo-data, and repeat one search with other seeds."""

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.review_jobs import build_signal_tables

with run_job(globals()) as snakemake:
    for name, table in build_signal_tables(snakemake).items():
        write_results(snakemake.output[name], table)
