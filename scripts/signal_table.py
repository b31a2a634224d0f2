"""The dijet paper's Table 1."""

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.weak.overview import build_signal_table
from kitchensink.studies.weak.samples import SampleSizes

with run_job(globals()) as snakemake:
    params = snakemake.params
    write_results(
        snakemake.output[0], build_signal_table(params.signals, SampleSizes(**params.sizes))
    )
