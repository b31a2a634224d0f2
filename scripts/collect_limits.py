"""Write the tables and the workspaces of all signals' limits."""

import json

from kitchensink._utils.atomic import write_text
from kitchensink.io.results import write_results
from kitchensink.io.stored import load_record
from kitchensink.runtime.job import run_job
from kitchensink.search.limits.storage import load_limit
from kitchensink.studies.search.limit_jobs import compute_job_luminosity
from kitchensink.studies.search.limit_tables import build_limit_tables

with run_job(globals()) as snakemake:
    params, inputs, outputs = snakemake.params, snakemake.input, snakemake.output
    limits = list(map(load_limit, inputs.limits))
    description = params.description | (load_record(inputs.blinding[0]) if inputs.blinding else {})
    luminosity_fb = compute_job_luminosity(snakemake)
    tables = build_limit_tables(params.signals, limits, luminosity_fb, params.theory, description)
    for name, table in tables.items():
        write_results(outputs[name], table)
    for index, (limit, _) in enumerate(limits):
        for name, test in (("workspaces", limit.test), ("inclusive_workspaces", "inclusive")):
            text = json.dumps(limit.workspaces.get(test, {}), indent=1)
            write_text(outputs[name][index], text + "\n")
