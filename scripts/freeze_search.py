"""List how an unblinded search's settings and input files differ from the frozen ones."""

from kitchensink.io.stored import save_record
from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.unblinding import UnblindingLog, build_state, record_searched_events

with run_job(globals()) as snakemake:
    params, store = snakemake.params, ProvenanceStore.from_config(snakemake.config)
    record = store.read_record(snakemake.input.checked)
    record_searched_events(store, snakemake, record)  # no other job runs if the search is fresh
    state = build_state(record, params.settings, params.software)
    save_record(snakemake.output[0], **UnblindingLog(store).compare_state(params.time, state))
