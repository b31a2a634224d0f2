"""Run the permutation tests on one block of scores."""

from kitchensink.io.stored import load_arrays, save_arrays
from kitchensink.runtime.job import run_job
from kitchensink.studies.outliers.evaluation import evaluate_scores
from kitchensink.studies.outliers.scenarios import EvaluationEvents

with run_job(globals()) as snakemake:
    params, block = snakemake.params, load_arrays(snakemake.input.scores)
    events = EvaluationEvents(load_arrays(snakemake.input.events, *EvaluationEvents.ARRAY_NAMES))
    save_arrays(snakemake.output[0], **evaluate_scores(block, events, params.test, params.seed))
