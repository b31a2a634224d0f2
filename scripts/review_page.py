"""Write the review's checks and figures as one page."""

from pathlib import Path

from kitchensink._utils.atomic import write_text
from kitchensink.io.results import read_results
from kitchensink.plots.summary.page import render_review
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    figures = {Path(path).stem: Path(path).read_bytes() for path in snakemake.input.figures}
    page = render_review(snakemake.params.name, read_results(snakemake.input.table), figures)
    write_text(snakemake.output[0], page)
