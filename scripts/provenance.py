"""Record what all of the run's results were made from."""

import json

from kitchensink._utils.atomic import write_text
from kitchensink.io.stored import save_record
from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore, build_run_record, merge_input_files

with run_job(globals()) as snakemake:
    config, store = snakemake.params.config, ProvenanceStore.from_config(snakemake.config)
    records = {path: store.read_record(path) for path in snakemake.input}
    write_text(snakemake.output.config, json.dumps(config, indent=1))
    save_record(
        snakemake.output.record,
        **build_run_record(config),
        code=snakemake.params.code,
        inputs=merge_input_files(
            entry for record in records.values() for entry in record.get("inputs", [])
        ),
        results={path: record.get("key") for path, record in records.items()},
    )
