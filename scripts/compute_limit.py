"""Compute the upper limit of one signal."""

from kitchensink.runtime.job import run_job
from kitchensink.search.limits.storage import save_limit
from kitchensink.studies.search.limit_jobs import compute_signal_limit

with run_job(globals()) as snakemake:
    limit, description = compute_signal_limit(snakemake)
    save_limit(snakemake.output[0], limit, **description)
