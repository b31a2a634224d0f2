"""One table of both families of methods."""

import pandas as pd

from kitchensink.io.results import read_results, write_results
from kitchensink.io.stored import load_arrays
from kitchensink.runtime.job import run_job
from kitchensink.studies.outliers.families import build_detector_rows, build_family_table
from kitchensink.studies.outliers.summary import build_row_labels

with run_job(globals()) as snakemake:
    params, rows = snakemake.params, []
    for dataset, (directory, scores) in params.studies.items():
        events = load_arrays(f"{directory}/evaluation.npz", "group", "group_names", "weights")
        for name, paths in scores.items():
            for block in map(load_arrays, paths):
                labels = build_row_labels(name, params.detectors[name], block)
                labels["feature_set"] = dataset.removeprefix("dijet-")
                rows.append(build_detector_rows(labels, block["scores"], events, params.metrics))
    weak = read_results(snakemake.input.max_sic), read_results(snakemake.input.sigma_min)
    write_results(snakemake.output[0], build_family_table(pd.concat(rows), *weak))
