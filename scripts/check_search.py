"""Check a search's events before any training."""

from kitchensink.io.stored import save_record
from kitchensink.runtime.job import run_job
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.trials import check_events
from kitchensink.studies.search.inputs import load_search_input

with run_job(globals()) as snakemake:
    params = snakemake.params
    events = load_search_input(snakemake.input.data, snakemake.input.signal, **params.mixture)
    hypotheses = [Hypothesis(*fields) for fields in params.hypotheses]
    check_events(events, hypotheses, params.feature_set["columns"])
    save_record(snakemake.output[0])
