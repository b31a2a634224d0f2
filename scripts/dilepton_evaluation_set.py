"""Gather and check the events that detectors are evaluated on."""

from kitchensink.io.results import write_results
from kitchensink.io.stored import save_arrays
from kitchensink.runtime.job import run_job
from kitchensink.studies.outliers.datasets import build_dilepton_evaluation_set
from kitchensink.studies.outliers.dilepton_samples import build_sample_table, read_samples

with run_job(globals()) as snakemake:
    params, samples = snakemake.params, read_samples(snakemake.params.samples)
    save_arrays(
        snakemake.output.events,
        **build_dilepton_evaluation_set(samples, params.dataset, params.seed),
    )
    write_results(
        snakemake.output.samples, build_sample_table(samples, params.dataset["luminosity"])
    )
