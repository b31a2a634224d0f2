"""Check the events of a search of channels before any training."""

from kitchensink.io.stored import save_record
from kitchensink.runtime.job import run_job
from kitchensink.studies.channels.jobs import load_scanner

with run_job(globals()) as snakemake:
    scanner, channels = load_scanner(snakemake)
    scanner.check_channels(channels)
    save_record(snakemake.output[0], events=len(scanner.table.events))
