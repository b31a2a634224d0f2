"""Write a search's tables and its limits' workspaces as a HEPData submission."""

import re
from pathlib import Path

from kitchensink.io.results import read_results
from kitchensink.runtime.job import run_job
from kitchensink.studies.search.hepdata import write_submission

with run_job(globals()) as snakemake:
    inputs = snakemake.input
    tables = {
        re.sub("^(search|closure)_", "", Path(path).stem): read_results(path)
        for path in inputs.tables
    }
    workspaces = {Path(path).stem: path for path in inputs.workspaces}
    write_submission(snakemake.output[0], tables, workspaces, snakemake.params.energy_tev)
