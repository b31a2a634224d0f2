"""Gather the dijet study's test events for the detectors."""

from kitchensink.io.stored import save_arrays
from kitchensink.runtime.job import run_job
from kitchensink.studies.outliers.datasets import build_dijet_evaluation_set
from kitchensink.studies.weak.samples import SampleSizes

with run_job(globals()) as snakemake:
    files, params = snakemake.input, snakemake.params
    sizes = SampleSizes(**params.sizes)
    arrays = build_dijet_evaluation_set(
        files.main, files.extra, params.signals, params.features, sizes
    )
    save_arrays(snakemake.output[0], **arrays)
