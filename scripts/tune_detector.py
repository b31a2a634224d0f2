"""Tune a deep detector for one setting, and train its collection."""

from pathlib import Path

from kitchensink.io.stored import load_arrays, save_arrays
from kitchensink.runtime.job import run_job, skip_keras_import

with skip_keras_import():
    from kitchensink.outliers.deep.collection import tune_and_train
    from kitchensink.outliers.deep.network import set_thread_count

with run_job(globals()) as snakemake:
    set_thread_count(1)  # more would make the sums, and so the results, depend on the core count
    params, output_path = snakemake.params, Path(snakemake.output[0])
    journal_directory = output_path.with_suffix(".trials")  # no output, so it outlives a killed job
    save_arrays(
        output_path,
        **tune_and_train(
            load_arrays(snakemake.input[0]), params.study, journal_directory, params.code
        ),
    )
