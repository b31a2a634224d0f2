"""Fit a signal to backgrounds of each family, and to any simulation."""

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.search.review.spurious_signal import tabulate_spurious_signal
from kitchensink.studies.search.review_jobs import list_hypotheses, load_review_source

with run_job(globals()) as snakemake:
    narrow = [hypothesis for hypothesis in list_hypotheses(snakemake) if not hypothesis.is_wide]
    table = tabulate_spurious_signal(
        load_review_source(snakemake), narrow, snakemake.params.centers
    )
    write_results(snakemake.output[0], table)
