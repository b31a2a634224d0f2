"""Run the inclusive fits, and combine all tests into a search's tables."""

from dataclasses import replace

import numpy as np

from kitchensink.io.results import write_results
from kitchensink.io.stored import load_record
from kitchensink.runtime.history import ResultHistory
from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.search.classifier_test import list_tests
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.inclusive import run_inclusive_test
from kitchensink.search.summary import summarise_scan
from kitchensink.search.testing import HypothesisResult, load_classifier_result, read_model_bytes
from kitchensink.studies.search.events import load_search_events

with run_job(globals()) as snakemake:
    params = snakemake.params
    events = load_search_events(snakemake.input.data, snakemake.input.signal, **params.mixture)
    hypotheses = [Hypothesis(*fields) for fields in params.hypotheses]
    sorted_mass = np.sort(events.mass)
    results = [
        HypothesisResult(
            hypothesis,
            load_classifier_result(path, includes_model=False),
            load_classifier_result(tagger_path),
            run_inclusive_test(sorted_mass, hypothesis),
        )
        for hypothesis, path, tagger_path in zip(
            hypotheses, snakemake.input.windows, snakemake.input.taggers, strict=True
        )
    ]
    features = params.feature_set["columns"]
    tests = list_tests(features, params.taggers)
    result = summarise_scan(events, results, features, tests, params.columns, params.working_points)
    classifiers = {
        hypothesis.center: content
        for hypothesis, path in zip(hypotheses, snakemake.input.windows, strict=True)
        if (content := read_model_bytes(path))
    }
    replace(result, classifiers=classifiers).save(snakemake.output.archive)
    blinding = load_record(snakemake.input.blinding[0]) if snakemake.input.blinding else {}
    tables = {
        "result": result.build_headline().assign(**params.description, **blinding),
        "windows": result.table,
    }
    tables |= {
        name: getattr(result, name) for name in snakemake.output.keys() - {*tables, "archive"}
    }
    kind = snakemake.wildcards.kind
    history = ResultHistory(ProvenanceStore.from_config(snakemake.config), kind)
    counted = history.add_earlier_count({f"{kind}_{name}": table for name, table in tables.items()})
    for name in tables:
        write_results(snakemake.output[name], counted[f"{kind}_{name}"])
