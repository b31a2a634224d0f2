"""Storing the results of costly experiments, so that a study can resume."""

import json
from collections.abc import Callable
from pathlib import Path


def load_or_compute(path: Path, compute: Callable[[], float]) -> float:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())
