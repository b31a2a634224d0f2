"""Check the closure test and the validation region before an unblinding."""

from kitchensink.io.stored import save_record
from kitchensink.runtime.gates import check_control_results
from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore

with run_job(globals()) as snakemake:
    check_control_results(ProvenanceStore.from_config(snakemake.config))
    save_record(snakemake.output[0])
