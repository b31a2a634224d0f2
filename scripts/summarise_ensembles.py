"""Turn the ROC curves into the dijet study's tables."""

import pandas as pd

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.weak import summary

with run_job(globals()) as snakemake:
    params, metrics = snakemake.params, snakemake.params.metrics
    stored, targets = (params.points, snakemake.input.curves), metrics["targets"]
    sizes = metrics["data_events"], metrics["min_background_events"]
    runs, curves = summary.build_run_tables(*stored, *sizes)
    bands = summary.compute_bands(runs)
    sigma_min, regret = summary.build_sensitivity_tables(
        bands, params.signals, params.feature_sets, targets
    )
    tables = {
        "runs": runs.drop(columns="cpu_seconds"),  # so that only training_cost varies between runs
        "max_sic": bands,
        "sigma_min": pd.concat(
            [sigma_min, summary.build_supervised_limits(*stored, *sizes, targets)]
        ),
        "regret": regret,
        "training_cost": summary.build_training_cost(runs),
        "roc_curves": curves,
    }
    for name, table in tables.items():
        write_results(snakemake.output[name], table)
