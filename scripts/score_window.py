"""Run the classifier test and the tagger test of one hypothesis."""

from kitchensink.runtime.job import run_job
from kitchensink.search.classifier_test import SearchSettings, run_classifier_test
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.taggers.testing import run_tagger_test
from kitchensink.search.testing import save_classifier_result
from kitchensink.studies.search.events import load_search_events

with run_job(globals()) as snakemake:
    params = snakemake.params
    events = load_search_events(snakemake.input.data, snakemake.input.signal, **params.mixture)
    settings = SearchSettings.from_config(
        params.settings, params.feature_set, params.mixture["seed"], snakemake.threads
    )
    hypothesis = Hypothesis(*params.hypothesis)
    for test, run_test in (("classifier", run_classifier_test), ("tagger", run_tagger_test)):
        save_classifier_result(snakemake.output[test], run_test(events, hypothesis, settings))
