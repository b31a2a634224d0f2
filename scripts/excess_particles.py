"""Tabulate the particles of the most signal-like events."""

from kitchensink.io.results import read_results, write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.excess_tables import build_particle_table

with run_job(globals()) as snakemake:
    table = build_particle_table(read_results(snakemake.input.events), snakemake.input.jets)
    write_results(snakemake.output[0], table)
