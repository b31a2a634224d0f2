"""A user's networks in the search, its limits, its reach and the provenance of its features."""

import pandas as pd
import pytest

from tests.helpers.networks import INPUTS, WEIGHTS, write_model
from tests.helpers.workflow import Project, copy_events

FUNCTION = """
import numpy as np

def score(dijets):
    return dijets.constituents.counts * np.loadtxt("factor" + ".txt")
"""


@pytest.mark.slow
def test_networks_reach_all_results_and_rerun_when_their_files_change(tmp_path):
    counts = {"qcd_inclusive": 8000, "gkk_4t": 1500}
    for sample, count in counts.items():
        copy_events(sample, count, tmp_path / f"{sample}.root")
    scores = pd.concat(
        pd.DataFrame({"file": f"{sample}.root", "entry": range(count)})
        for sample, count in counts.items()
    )
    offsets = {"qcd_inclusive.root": 0, "gkk_4t.root": 970}  # a nearly perfect tagger
    scores.assign(score=scores.entry % 997 + scores.file.map(offsets)).to_csv(
        tmp_path / "scores.csv", index=False
    )
    write_model(tmp_path / "my model.onnx")
    (tmp_path / "net.py").write_text(FUNCTION)
    (tmp_path / "factor.txt").write_text("1")
    onnx = {"onnx": "my model.onnx", "inputs": INPUTS, "embedding": "hidden"}
    config = {
        "name": "networks",
        "samples": {
            "qcd": {"role": "background", "files": "qcd_inclusive.root"},
            "signal": {"role": "signal", "files": "gkk_4t.root"},
        },
        "features": {"efp_degree": 1},  # too few for the built-in taggers
        "networks": {
            "model": onnx | {"scores": {"wide": "softmax[0]"}},
            "count": {"function": "net.py:score"},
            "listed": {"table": "scores.csv"},
        },
        "search": {"samples": ["qcd"], "injection": {"signal": "signal", "events": 150}}
        | {"centers": [3500], "wide_peaks": False, "feature_set": "baseline", "members": 2},
        "limits": {"signals": ["signal"], "injections": 8},
        "reach": {"repeats": 2, "hypotheses": 1, "targets": [5]},
    }
    project, targets = Project(tmp_path, config), ["search", "limits", "reach"]
    project.run(*targets, cores=1)
    (window,) = project.read_table("search_windows").itertuples()
    assert window.tagger_significance > 5
    assert "tagger_listed" in window.tagger_selection
    assert "tagger_listed" in project.read_table("limits").selection[0]
    features = pd.read_parquet(project.results / "cache/features/qcd")
    assert features.tagger_listed.equals((features.entry % 997).astype("float32"))
    assert (features.embedding_model_2_j1 == features.tagger_count_j1.clip(upper=128)).all()

    assert not project.count_planned_jobs("search")
    changes = {
        "my model.onnx": lambda path: write_model(path, weights=2 * WEIGHTS),
        "scores.csv": lambda path: scores.assign(score=1).to_csv(path, index=False),
        "net.py": lambda path: path.write_text(FUNCTION.replace("*", "+")),
        "factor.txt": lambda path: path.write_text("2"),
    }
    for name, change_file in changes.items():
        original = (path := tmp_path / name).read_bytes()
        change_file(path)
        planned = project.count_planned_jobs("search")
        assert (planned["compute_features"], planned["select_dijets"]) == (2, 0), name
        path.write_bytes(original)
