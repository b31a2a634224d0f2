"""Run every test of the hypotheses at one mass."""

from kitchensink.runtime.job import run_job
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.result_files import save_trials
from kitchensink.search.trials import iter_trials
from kitchensink.studies.search.job_inputs import load_search

with run_job(globals()) as snakemake:
    data, settings = load_search(snakemake)
    hypotheses = [Hypothesis(*fields) for fields in snakemake.params.hypotheses]
    save_trials(snakemake.output[0], list(iter_trials(data, hypotheses, settings)))
