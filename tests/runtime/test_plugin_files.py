"""An edit of any module or file that a plugin reads reruns the jobs that use the plugin."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers.events import generate_table
from tests.helpers.workflow import Project

# No import statement and no single string names either file.
READER = """
import importlib
from pathlib import Path

import pandas as pd

from kitchensink.io.readers import READERS, TableReader

units = importlib.import_module("helpers.units")


@READERS.register
class CalibratedReader(TableReader):
    name = "calibrated"

    @classmethod
    def matches_file(cls, path, head):
        return path.suffix == ".events"

    def read_frames(self, start, stop, size):
        factor = float((Path(__file__).parent / "calibration" / "factor").read_text())
        table = pd.read_parquet(self.path).iloc[start:stop]
        yield table.assign(a=table.a * factor, b=table.b * units.FACTOR)
"""


@pytest.mark.slow
def test_edits_of_plugin_files_are_detected(tmp_path):
    table = generate_table(np.random.default_rng(0), 200)
    table.to_parquet(tmp_path / "data.events")
    for name, text in {
        "reader.py": READER,
        "helpers/units.py": "FACTOR = 1",
        "calibration/factor": "2",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    samples = {"data": {"role": "unlabelled", "files": "data.events"}}
    project = Project(tmp_path, {"name": "a", "plugins": "reader.py", "samples": samples})
    target = "results/a/tables/cut_flow.csv"
    project.run(target)
    (tmp_path / "helpers/units.py").write_text("FACTOR = 1  # a comment is no edit")
    assert not project.count_planned_jobs(target)
    (tmp_path / "calibration/factor").write_text("3")
    project.run(target)
    stored = pd.read_parquet(project.results / "cache/selected/data")
    np.testing.assert_allclose(stored.a, 3 * table.a, rtol=1e-6)
    (tmp_path / "helpers/units.py").write_text("FACTOR = 1000")
    assert "select_dijets" in project.count_planned_jobs(target)
