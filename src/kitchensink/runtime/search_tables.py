"""Writing the tables of a finished search, with its blinding status and its history."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from kitchensink.io.results import write_results
from kitchensink.io.stored import load_record
from kitchensink.runtime.history import ResultHistory
from kitchensink.runtime.provenance import Job, ProvenanceStore

if TYPE_CHECKING:
    import pandas as pd


def write_search_tables(job: Job, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each of `tables` to the output of its name. `job` has the input `blinding`."""
    blinding = load_record(job.input.blinding[0]) if job.input.blinding else {}
    stage, tables = job.wildcards.stage, {**tables, "result": tables["result"].assign(**blinding)}
    history = ResultHistory(ProvenanceStore.from_config(job.config), stage)
    counted = history.add_earlier_count(
        {f"{stage}_{name}": table for name, table in tables.items()}
    )
    for name in tables:
        write_results(job.output[name], counted[f"{stage}_{name}"])
