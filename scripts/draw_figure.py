"""Draw one figure from its tables."""

import logging

from kitchensink.io.results import read_results
from kitchensink.plots import limits, outliers, reach, search, weak
from kitchensink.plots.labels import Labels
from kitchensink.plots.style import save_figure, use_style
from kitchensink.runtime.job import run_job

MODULES = {"weak": weak, "outliers": outliers, "search": search, "limits": limits, "reach": reach}

logging.getLogger("fontTools").setLevel(logging.ERROR)  # it warns of the dates in a font file

with run_job(globals()) as snakemake:
    params, tables = snakemake.params, [read_results(path) for path in snakemake.input]
    module, function = params.plot.split(".")
    draw = getattr(MODULES[module], f"plot_{function}")
    with use_style():
        save_figure(draw(*tables, Labels(*params.labels), **params.options), snakemake.output)
