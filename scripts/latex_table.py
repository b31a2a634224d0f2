"""Typeset Table 1 or Table 3 of the dijet paper."""

from kitchensink._utils.atomic import write_text
from kitchensink.io.results import read_results
from kitchensink.plots import latex
from kitchensink.plots.labels import Labels
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    format_table = getattr(latex, f"format_{snakemake.wildcards.table}")
    table, labels = read_results(snakemake.input[0]), Labels(*snakemake.params.labels)
    write_text(snakemake.output[0], format_table(table, labels))
