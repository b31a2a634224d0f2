"""Download a public file."""

from kitchensink.io.download import fetch_file
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    source = snakemake.params.source
    fetch_file(source.site, snakemake.wildcards.name, source.entry, snakemake.output[0])
