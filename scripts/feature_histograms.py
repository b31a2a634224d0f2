"""Histogram a few features of each sample."""

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.weak.overview import build_feature_histograms
from kitchensink.studies.weak.samples import SampleSizes

with run_job(globals()) as snakemake:
    params = snakemake.params
    samples = {"(background)": params.background, **params.signals}
    write_results(
        snakemake.output[0], build_feature_histograms(samples, SampleSizes(**params.sizes))
    )
