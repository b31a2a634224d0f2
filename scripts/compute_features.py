"""Apply the selection to one shard, and compute the features that it lacks."""

from kitchensink.cache.features import update_features
from kitchensink.cache.shared import SharedCache
from kitchensink.features.networks.network import load_networks
from kitchensink.features.table_settings import TableSettings
from kitchensink.runtime.job import logger, run_job

with run_job(globals()) as snakemake:
    params = snakemake.params
    count = update_features(
        snakemake.input[0],
        snakemake.output[0],
        params.mass_range,
        params.efp,
        params.code,
        snakemake.threads,
        settings=TableSettings(**params.settings),
        extra=[*params.extra, *load_networks(params.networks)],
        normalisation=params.normalisation,
        cache=SharedCache.from_directory(params.cache.directory),
    )
    logger.info("Computed the features of %d events", count)
