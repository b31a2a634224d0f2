"""Check that a sample has none of a blind analysis's searched events."""

from kitchensink.io.stored import save_record
from kitchensink.runtime.gates import check_sample_is_not_searched
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    inputs = snakemake.input
    check_sample_is_not_searched(snakemake.wildcards.sample, inputs.sample, inputs.searched)
    save_record(snakemake.output[0])
