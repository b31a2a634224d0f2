"""Gather the background that detectors train and are validated on."""

from kitchensink.io.stored import save_arrays
from kitchensink.runtime.job import run_job
from kitchensink.studies.outliers.datasets import build_dilepton_training_set
from kitchensink.studies.outliers.dilepton_samples import read_samples

with run_job(globals()) as snakemake:
    params = snakemake.params
    arrays = build_dilepton_training_set(read_samples(params.samples), params.dataset, params.seed)
    save_arrays(snakemake.output[0], **arrays)
