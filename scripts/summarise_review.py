"""Join the tables of a review's jobs, and pass or fail each check."""

import pandas as pd

from kitchensink.io.results import read_results, write_results
from kitchensink.io.stored import load_record
from kitchensink.runtime.job import run_job
from kitchensink.search.review.criteria import build_review_table

with run_job(globals()) as snakemake:
    inputs, params, tables = snakemake.input, snakemake.params, {}
    for name in params.tables:
        parts = list(map(read_results, inputs[name]))
        tables[name] = pd.concat([p for p in parts if len(p)] or parts[:1], ignore_index=True)
        write_results(snakemake.output[name], tables[name])
    blinding = load_record(inputs.blinding[0]) if inputs.blinding else {}
    table = build_review_table(tables, params.source).assign(**params.description, **blinding)
    write_results(snakemake.output.review, table)
