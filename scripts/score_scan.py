"""Fit one shallow or pyod model, and score the evaluation events for each setting."""

from kitchensink._utils.seeds import derive_seed
from kitchensink.io.stored import load_arrays, save_arrays
from kitchensink.outliers.scans import score_hyperparameter_scan
from kitchensink.outliers.subsamples import draw_subsamples
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    detector, collection = snakemake.params.detector, snakemake.params.collection
    model, seed = int(snakemake.wildcards.model), collection["seed"]
    x, weights = load_arrays(snakemake.input.training, "train", "train_weights").values()
    rows = draw_subsamples(len(x), collection["models"], seed)[model]
    events = load_arrays(snakemake.input.events, "x")["x"]
    scores = score_hyperparameter_scan(
        detector, x[rows], weights[rows], events, derive_seed(seed, "model", model)
    )
    settings = [str(value) for value in detector["values"]]
    save_arrays(snakemake.output[0], scores=scores, setting=settings, model=[model] * len(scores))
