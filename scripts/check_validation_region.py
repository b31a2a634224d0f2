"""Check that the validation region has none of the searched events."""

from kitchensink.io.stored import save_record
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.events import check_disjoint_events

with run_job(globals()) as snakemake:
    check_disjoint_events(snakemake.input.region, snakemake.input.searched)
    save_record(snakemake.output[0])
