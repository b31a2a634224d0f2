"""Score the evaluation events with a deep detector's models."""

from kitchensink.io.stored import load_arrays, save_arrays
from kitchensink.runtime.job import run_job, skip_keras_import

with skip_keras_import():
    from kitchensink.outliers.deep.collection import score_collection
    from kitchensink.outliers.deep.network import set_thread_count

with run_job(globals()) as snakemake:
    set_thread_count(1)
    events = load_arrays(snakemake.input.events, "x")["x"]
    scores = score_collection(load_arrays(snakemake.input.collection[0]), events)
    settings = [snakemake.wildcards.setting] * len(scores)
    save_arrays(snakemake.output[0], scores=scores, setting=settings, model=range(len(scores)))
