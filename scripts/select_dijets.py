"""Cluster and select one shard of a dijet sample."""

from kitchensink.cache.selection import write_dijet_shard
from kitchensink.cache.shared import SharedCache
from kitchensink.runtime.job import logger, run_job

with run_job(globals()) as snakemake:
    params, target = snakemake.params, snakemake.output[0]
    cache = SharedCache.from_directory(params.cache.directory)
    if write_dijet_shard(
        params.shard["path"], params.shard, params.jets, target, cache, params.code
    ):
        logger.info("Took the jets from the shared cache")
