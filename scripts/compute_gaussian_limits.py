"""Compute the limits on Gaussian peaks of each mass and width."""

from kitchensink.io.results import write_results
from kitchensink.io.stored import load_record
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.limit_jobs import build_model_independent_table

with run_job(globals()) as snakemake:
    blinding = load_record(snakemake.input.blinding[0]) if snakemake.input.blinding else {}
    table = build_model_independent_table(snakemake)
    write_results(snakemake.output[0], table.assign(**snakemake.params.description, **blinding))
