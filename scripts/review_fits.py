"""Fit the workspaces of an unblinded search, and rank their nuisance parameters."""

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.review_fits import build_fit_tables

with run_job(globals()) as snakemake:
    for name, table in build_fit_tables(snakemake).items():
        write_results(snakemake.output[name], table)
