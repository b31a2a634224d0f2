"""Estimate every feature's bin edges."""

from kitchensink.cache.events import load_sample
from kitchensink.io.stored import save_arrays
from kitchensink.runtime.job import run_job
from kitchensink.weak.binning import estimate_edges

with run_job(globals()) as snakemake:
    sample = load_sample(snakemake.input, snakemake.params.window)
    sample.check_not_empty(", ".join(snakemake.params.samples))
    features = sample.events.features.names
    edges = estimate_edges(sample.events, features, snakemake.params.seed)
    save_arrays(snakemake.output[0], features=features, edges=edges)
