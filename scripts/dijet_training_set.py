"""Gather the dijet background that detectors train on."""

from kitchensink.io.stored import save_arrays
from kitchensink.runtime.job import run_job
from kitchensink.studies.outliers.datasets import build_dijet_training_set
from kitchensink.studies.weak.samples import SampleSizes

with run_job(globals()) as snakemake:
    files, params = snakemake.input, snakemake.params
    arrays = build_dijet_training_set(
        files.main, files.extra, params.features, SampleSizes(**params.sizes)
    )
    save_arrays(snakemake.output[0], **arrays)
