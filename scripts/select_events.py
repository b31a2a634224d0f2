"""Select the events of one shard of a sample, in the layout of its study."""

from kitchensink.cache.selection import write_selected_shard
from kitchensink.cache.shared import SharedCache
from kitchensink.runtime.job import logger, run_job

with run_job(globals()) as snakemake:
    params, target = snakemake.params, snakemake.output[0]
    cache = SharedCache.from_directory(params.cache.directory)
    if write_selected_shard(
        params.shard["path"], params.shard, params.jets, target, cache, params.code
    ):
        logger.info("Took the jets from the shared cache")
