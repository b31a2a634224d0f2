"""Write the limits and their workspaces as a HEPData submission."""

from kitchensink.io.results import read_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.hepdata import write_submission

with run_job(globals()) as snakemake:
    limits = read_results(snakemake.input.limits)
    workspaces = dict(zip(limits.signal, snakemake.input.workspaces, strict=True))
    write_submission(snakemake.output[0], limits, workspaces)
