"""Compute the limits on Gaussian peaks in channels."""

from kitchensink.io.results import write_results
from kitchensink.io.stored import load_record
from kitchensink.runtime.job import run_job
from kitchensink.studies.channels.limit_jobs import build_limit_tables

with run_job(globals()) as snakemake:
    blinding = load_record(snakemake.input.blinding[0]) if snakemake.input.blinding else {}
    for name, table in build_limit_tables(snakemake).items():
        write_results(snakemake.output[name], table.assign(**blinding))
