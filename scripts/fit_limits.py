"""Fit the limits of all signals, and write their tables and workspaces."""

import json

import pandas as pd

from kitchensink._utils.atomic import write_text
from kitchensink.io.results import write_results
from kitchensink.io.stored import load_record
from kitchensink.runtime.job import run_job
from kitchensink.search.limits.results import Observation, compute_limits
from kitchensink.search.limits.storage import load_calibration
from kitchensink.search.testing import load_classifier_result
from kitchensink.studies.search import limit_tables
from kitchensink.studies.search.events import load_search_events

with run_job(globals()) as snakemake:
    params, inputs, outputs = snakemake.params, snakemake.input, snakemake.output
    if inputs.windows:  # there are none while the analysis is blind
        mass = load_search_events(inputs.data, inputs.signal, **params.mixture).mass
    blinding = load_record(inputs.blinding[0]) if inputs.blinding else {}
    rows, injections, calibrations = [], {}, {}
    for index, (signal, model, nominal_mass) in enumerate(params.signals):
        calibration, record = load_calibration(inputs.calibrations[index])
        data = None
        if inputs.windows:
            searched = load_classifier_result(inputs.windows[record["hypothesis_index"]])
            data = Observation.from_model(mass, searched.model)
        limit = compute_limits(calibration, data)
        rows.append(
            {"signal": signal, "model": model, "mass": nominal_mass or record["median_mass"]}
            | limit_tables.build_limit_row(
                limit, calibration, record["acceptance"], params.luminosity
            )
            | params.description
            | blinding
        )
        injections[signal], calibrations[signal] = limit.injections, calibration
        for paths, test in (
            (outputs.workspaces, limit.test),
            (outputs.inclusive_workspaces, "inclusive"),
        ):
            write_text(paths[index], json.dumps(limit.workspaces.get(test, {}), indent=1) + "\n")
    write_results(outputs.limits, pd.DataFrame(rows))
    write_results(
        outputs.limit_injections, pd.concat(injections, names=["signal"]).reset_index("signal")
    )
    write_results(outputs.limit_systematics, limit_tables.build_systematics_table(calibrations))
    write_results(outputs.limit_theory, limit_tables.build_theory_table(params.theory))
