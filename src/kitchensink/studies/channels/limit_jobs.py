"""The model-independent limits of channels."""

from typing import Any

import pandas as pd

from kitchensink.search.channels.results import load_channel_result
from kitchensink.search.limits.model_independent import tabulate_gaussian_limits
from kitchensink.studies.channels.jobs import load_scanner
from kitchensink.studies.search.limit_jobs import add_cross_sections, compute_job_luminosity


def build_limit_tables(job: Any) -> dict[str, pd.DataFrame]:
    """Tabulate the limits of the best excess's channel, and of all if the config names them."""
    params, (scanner, _) = job.params, load_scanner(job)
    result, tables = load_channel_result(job.input.archive), {}
    for name in result.results if params.has_named_channels else [result.final_state]:
        tables[name] = tabulate_gaussian_limits(
            *scanner.restore_spectrum(name, result.outcomes[name]),
            params.widths,
            params.luminosity_uncertainty,
            scanner.seed,
            None,
            scanner.options.signal_fractions,
        )
    table = pd.concat(tables, names=["channel"]).reset_index("channel").reset_index(drop=True)
    table = add_cross_sections(table, compute_job_luminosity(job))
    table = table.assign(**params.description, is_blind=False)
    best = table[table.channel == result.final_state]
    return {"channel_limits": table, "model_independent_limits": best}
