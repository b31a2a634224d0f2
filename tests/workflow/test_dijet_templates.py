"""The transported template and the repeats' background draws, in the workflow."""

import pandas as pd

from tests.helpers.workflow import create_table_project

TARGET = "results/toys/tables/runs.csv"


def test_transported_template_changes_no_other_result(tmp_path):
    project = create_table_project(tmp_path)
    project.config["weak"] |= {"templates": ["cwola"], "injections": [100]}
    project.run(TARGET, cores=1)
    expected = project.read_table("runs")

    project.config["weak"]["templates"] = ["cwola", "transported"]
    project.run(TARGET, cores=1)
    runs = project.read_table("runs")
    pd.testing.assert_frame_equal(runs[runs.template == "cwola"], expected, check_exact=True)
    assert runs[runs.template == "transported"].auc.min() > 0.9
    counts = project.read_table("event_counts").set_index("set").events
    assert counts["spectrum"] > 2 * counts["sidebands"]

    project.config["weak"] |= {"templates": ["cwola"], "redraw_background": False}
    project.run(TARGET, cores=1)
    assert (project.read_table("runs").auc == expected.auc).tolist() == [True, False]
