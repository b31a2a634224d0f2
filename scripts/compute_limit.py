"""Compute the upper limit of one signal."""

from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.search.limits.storage import save_limit
from kitchensink.studies.search.limit_jobs import compute_signal_limit

with run_job(globals()) as snakemake:
    store = ProvenanceStore.from_config(snakemake.config)
    input_keys = store.build_job_record(snakemake)["input_keys"]
    training_path = store.directory / f"cache/calibrations/{snakemake.wildcards.signal}.npz"
    limit, description = compute_signal_limit(snakemake, input_keys, training_path)
    save_limit(snakemake.output[0], limit, **description)
