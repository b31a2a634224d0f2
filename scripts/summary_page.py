"""Write the one-page summary of the report."""

from pathlib import Path

from kitchensink._utils.atomic import write_text
from kitchensink.io.results import read_results
from kitchensink.plots.labels import Labels
from kitchensink.plots.summary.inputs import SummaryInputs
from kitchensink.plots.summary.page import render_summary
from kitchensink.runtime.job import run_job

with run_job(globals()) as snakemake:
    params = snakemake.params
    inputs = SummaryInputs(
        tables={Path(path).stem: read_results(path) for path in snakemake.input.tables},
        figures={Path(path).stem: Path(path).read_bytes() for path in snakemake.input.figures},
        labels=Labels(*params.labels),
        dilepton_labels=Labels(*params.dilepton_labels),
        **params.description,
    )
    write_text(snakemake.output[0], render_summary(inputs))
