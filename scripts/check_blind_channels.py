"""Check the searched events of a blind analysis, without revealing any channel's masses."""

import pandas as pd

from kitchensink.io.results import write_results
from kitchensink.runtime.job import run_job
from kitchensink.runtime.provenance import ProvenanceStore
from kitchensink.runtime.unblinding import list_earlier_result_checks
from kitchensink.studies.channels.jobs import load_scanner

with run_job(globals()) as snakemake:
    scanner, channels = load_scanner(snakemake)
    scanner.check_channels(channels)
    detail = f"No event is repeated, and at least one of {len(channels)} channels is populated."
    store, seen_paths = ProvenanceStore.from_config(snakemake.config), snakemake.params.seen.paths
    rows = [{"check": "input_events", "status": "passed", "detail": detail}]
    rows += list_earlier_result_checks(store, seen_paths, snakemake.input.data)
    write_results(snakemake.output[0], pd.DataFrame(rows))
