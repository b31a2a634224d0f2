"""Keep the selected events of a Delphes run."""

from pathlib import Path

from kitchensink.runtime.job import run_job
from kitchensink.runtime.shared_outputs import write_shared_record
from kitchensink.simulation.skim import write_skim_file

with run_job(globals()) as snakemake:
    statistics = Path(snakemake.input.statistics).read_text(encoding="utf-8", errors="replace")
    write_skim_file(
        snakemake.input.events, snakemake.output[0], snakemake.params.selection, statistics
    )
    write_shared_record(snakemake.output[0], snakemake.params.code)
