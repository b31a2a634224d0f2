"""Turn scores and tests into the semi-supervised study's tables."""

import pandas as pd

from kitchensink.io.results import write_results
from kitchensink.io.stored import load_arrays
from kitchensink.outliers.scaling import Standardiser
from kitchensink.runtime.history import ResultHistory
from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.studies.outliers import summary
from kitchensink.studies.outliers.scenarios import EvaluationEvents

with run_job(globals()) as snakemake:
    params, arrays = snakemake.params, load_arrays(snakemake.input.events)
    detectors, events = params.detectors, EvaluationEvents(arrays)
    tests = {name: [load_arrays(path) for path in paths] for name, paths in params.tests.items()}
    standardiser = Standardiser.fit(
        *load_arrays(snakemake.input.training, "train", "train_weights").values()
    )
    luminosity = params.dataset["luminosity"]
    pvalues = summary.build_pvalue_table(tests, detectors, events, luminosity)
    histograms = [
        summary.build_score_histograms(
            name,
            detectors[name],
            load_arrays(paths[summary.get_example_block_index(tests[name])]),
            events,
        )
        for name, paths in params.scores.items()
    ]
    tables = {
        "auc": summary.build_auc_table(tests, detectors, arrays),
        "r2": summary.build_r2_table(params.scores, detectors, arrays, standardiser),
        "pvalues": pvalues,
        "power": summary.build_power_table(pvalues),
        "trials": summary.build_trial_table(params.collections, detectors),
        "score_histograms": pd.concat(histograms),
        "null_distributions": summary.build_null_table(tests, params.reference, luminosity),
    }
    history = ResultHistory(ProvenanceStore.from_config(snakemake.config), "dilepton")
    if (pvalues["mode"] == "recorded").any():
        tables = history.add_earlier_count(tables)
    for name, table in tables.items():
        write_results(snakemake.output[name], table)
