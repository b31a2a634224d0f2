"""Write one shard of a sample's objects, or of its table, for the search of channels."""

from kitchensink.cache.selection import write_table_shard
from kitchensink.features.object_files import ObjectFile
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    shard = snakemake.params.shard
    write_table_shard(ObjectFile(**shard["inspected"]), shard, snakemake.output[0])
