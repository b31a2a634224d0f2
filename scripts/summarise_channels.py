"""Combine all channels into a search's tables."""

from kitchensink.runtime.job import run_job
from kitchensink.runtime.search_tables import write_search_tables
from kitchensink.studies.channels.jobs import build_tables, merge_results

with run_job(globals()) as snakemake:
    result = merge_results(snakemake.input.groups, snakemake.params.names)
    result.save(snakemake.output.archive)
    names = snakemake.output.keys() - {"archive"}
    write_search_tables(snakemake, build_tables(result, names, snakemake.params.description))
