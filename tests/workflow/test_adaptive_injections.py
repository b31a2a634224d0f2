"""`weak.injections: adaptive`, against a fixed grid of the same injections."""

import pandas as pd
import pytest

from tests.helpers.workflow import create_table_project

TABLES = ["results/toys/tables/sigma_min.csv"]


@pytest.mark.slow
def test_adaptive_tables_equal_those_of_a_fixed_grid(tmp_path):
    project = create_table_project(tmp_path)
    project.config["weak"] |= {"injections": "adaptive", "targets": [3]}
    project.run(*TABLES, cores=1)
    adaptive = project.read_tables()
    assert adaptive["sigma_min"].filter(regex="sigma_min.*_bound").eq("exact").all(axis=None)

    project.config["weak"]["injections"] = adaptive["max_sic"].injection.tolist()
    project.run(*TABLES, cores=1)
    for name in ("runs", "sigma_min", "roc_curves"):
        pd.testing.assert_frame_equal(project.read_table(name), adaptive[name], check_exact=True)
