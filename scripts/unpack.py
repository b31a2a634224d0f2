"""Take the events out of a public archive."""

from pathlib import Path

from kitchensink.io.download import unpack_member
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    output_path = Path(snakemake.output[0])
    unpack_member(snakemake.params.archive.path, output_path.name, output_path)
