"""Make a small, rounded copy of a dijet sample."""

from kitchensink.runtime.job import run_job
from kitchensink.simulation.slim import write_slim_dijets

with run_job(globals()) as snakemake:
    slim = snakemake.params.slim
    selection = {"channel": "dijet", **snakemake.params.jets, "mass_range": slim["mass_range"]}
    write_slim_dijets(list(snakemake.params.stamps), snakemake.output[0], selection, slim["events"])
