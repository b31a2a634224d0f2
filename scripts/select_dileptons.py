"""Select one shard of a dilepton sample."""

from kitchensink.cache.dileptons import write_dilepton_shard
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    params = snakemake.params
    write_dilepton_shard(params.shard["path"], params.shard, params.min_ht, snakemake.output[0])
