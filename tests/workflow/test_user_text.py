"""Snakemake expands braces in a param that is a string or a list, unless a function returns it."""

import numpy as np
import pytest

from tests.helpers import spectra
from tests.helpers.workflow import create_search_project, list_started_rules

COLUMN = "p_{T}"


@pytest.mark.parametrize("is_blind", [True, False])
def test_braces_in_user_text_are_not_wildcards(tmp_path, is_blind):
    rng = np.random.default_rng(0)
    data = spectra.generate_background(rng, 3000, spectra.WIDE_RANGE)
    data[COLUMN] = rng.normal(size=len(data))
    data.query("3400 < mjj < 3600").assign(mjj=lambda rows: rows.mjj + 1).to_parquet(
        tmp_path / "x_{1}.parquet"
    )
    project = create_search_project(tmp_path, data, blind=is_blind, mass_label="$m_{jj}$")
    signal = {"role": "signal", "files": "x_{1}.parquet", "label": "$X_{1}$"}
    signal["generated_events"] = 3000
    project.config["samples"]["x"] = signal
    project.config |= {
        "columns": {"q_{T}": f"2 * `{COLUMN}`"},
        "selection": [f"`{COLUMN}` > -9"],
        "limits": {"luminosity_fb": 2},
        "reach": {"repeats": 2},
    }
    rules = set(list_started_rules(project.run("all", "limits", "reach", "-n", cores=1)))
    assert {"check_blind_events" if is_blind else "score_window", "measure_reach"} <= rules
