"""Freeze an unblinded search's settings and input files, or list how they have changed since."""

from kitchensink.io.stored import save_record
from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.unblinding import AnalysisState, UnblindingRecord

with run_job(globals()) as snakemake:
    store = ProvenanceStore.from_config(snakemake.config)
    samples = store.read_record(snakemake.input[0])["inputs"]
    state = AnalysisState(
        settings=snakemake.params.settings,
        files={file["file"]: file["sha256"] for sample in samples for file in sample["files"]},
        software=snakemake.params.software,
    )
    save_record(snakemake.output[0], **UnblindingRecord(store).compare_state(state))
