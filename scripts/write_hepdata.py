"""Write the limits and their workspaces as a HEPData submission."""

from kitchensink.io.results import read_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.hepdata import write_submission

with run_job(globals()) as snakemake:
    inputs = snakemake.input
    limits = read_results(inputs.limits[0]) if inputs.limits else None
    workspaces = {} if limits is None else dict(zip(limits.signal, inputs.workspaces, strict=True))
    write_submission(
        snakemake.output[0], read_results(inputs.model_independent), limits, workspaces
    )
