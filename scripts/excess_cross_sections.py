"""Convert the yield of each excess to a cross-section."""

from kitchensink.io.results import read_results, write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.events import compute_searched_luminosity
from kitchensink.studies.search.excess_tables import build_cross_section_table

with run_job(globals()) as snakemake:
    inputs, params = snakemake.input, snakemake.params
    luminosity_fb = compute_searched_luminosity(inputs.shards, params.luminosity, params.mass_range)
    table = build_cross_section_table(read_results(inputs.excesses), luminosity_fb)
    write_results(snakemake.output[0], table)
