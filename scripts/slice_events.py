"""Copy one shard's events out of an LHE or HepMC file."""

from kitchensink.io.event_text import write_slice
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    events = snakemake.params.events
    write_slice(events.path, events.start, events.stop, snakemake.output[0])
