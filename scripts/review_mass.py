"""Run a review's background-only pseudo-experiments at one mass, and measure its efficiencies."""

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.review_jobs import build_mass_tables

with run_job(globals()) as snakemake:
    for name, table in build_mass_tables(snakemake).items():
        write_results(snakemake.output[name], table)
