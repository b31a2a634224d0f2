"""Draw one figure from its tables."""

import gc
import logging

import matplotlib.backends.backend_agg
import matplotlib.backends.backend_pdf  # noqa: F401 (the job server imports both once)
from fontTools import subset

from kitchensink import plots
from kitchensink.io.results import read_results
from kitchensink.plots.labels import Labels
from kitchensink.plots.style import save_figure, use_style
from kitchensink.runtime.job import run_job

logging.getLogger("fontTools").setLevel(logging.ERROR)  # it warns of the dates in a font file
# A PDF stores positioned glyphs, and subsetting these tables would take most of its writing time.
subset.Options._drop_tables_default += ["GDEF", "GPOS", "GSUB", "MATH", "kern"]
gc.disable()  # the figure's artists live until the job ends

with run_job(globals()) as snakemake:
    params, tables = snakemake.params, [read_results(path) for path in snakemake.input]
    draw = getattr(plots, f"plot_{params.plot.rpartition('.')[2]}")
    figure = draw(*tables, Labels(*params.labels), **params.options)
    if params.publication:
        plots.add_experiment_label(figure, **params.publication)
    with use_style():
        save_figure(figure, snakemake.output)
