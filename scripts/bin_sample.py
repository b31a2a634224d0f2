"""Turn a sample's features into codes."""

import math

from kitchensink.cache.binning import store_codes
from kitchensink.cache.events import load_sample
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    sample = load_sample(
        snakemake.input.shards, snakemake.params.mass_range or (-math.inf, math.inf)
    )
    sample.check_not_empty(snakemake.wildcards.sample)
    store_codes(sample, snakemake.input.edges[0], snakemake.output.events)
