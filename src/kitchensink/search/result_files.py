"""The outcomes at one center, as one job of the workflow passes them to the next."""

import json
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from kitchensink._utils.atomic import PathLike
from kitchensink.io.stored import load_arrays, save_arrays
from kitchensink.search.checks import Check
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests.base import Outcome, ScoredEvents
from kitchensink.search.model import WindowModel, build_window
from kitchensink.search.trials import Trial
from kitchensink.stats.spectra.model import PeakEstimate


def _convert_to_json(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else vars(value)


def save_trials(path: PathLike, trials: Sequence[Trial]) -> None:
    records, arrays = [], dict[str, np.ndarray]()
    for index, (hypothesis, test, outcome) in enumerate(trials):
        record = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
        events = record.pop("events") or ()
        arrays |= {
            f"{name}_{index}": a for name, a in zip(ScoredEvents._fields, events, strict=False)
        }
        records.append([hypothesis, test, record | {"model": None}])
    content = next((trial.outcome.model for trial in trials if trial.outcome.model), b"")
    text = json.dumps(records, default=_convert_to_json)
    save_arrays(path, trials=text, model=np.frombuffer(content, np.uint8), **arrays)


def read_model_bytes(path: PathLike) -> bytes:
    """Read the serialized classifiers. They are empty if none was trained."""
    return load_arrays(path, "model")["model"].tobytes()


def load_model(path: PathLike) -> WindowModel | None:
    content = read_model_bytes(path)
    return WindowModel.from_bytes(content, str(path)) if content else None


def load_trials(path: PathLike) -> list[Trial]:
    """Invert `save_trials`, except for the classifiers."""
    arrays, trials = load_arrays(path), []
    for index, (hypothesis, test, record) in enumerate(json.loads(str(arrays["trials"]))):
        if f"rows_{index}" in arrays:
            record["events"] = ScoredEvents(*(arrays[f"{n}_{index}"] for n in ScoredEvents._fields))
        record |= {
            "window": record["window"] and build_window(record["window"]),
            "peak": record["peak"] and PeakEstimate(*record["peak"]),
            "checks": [Check(*check) for check in record["checks"]],
            "model": b"",
        }
        trials.append(Trial(Hypothesis(*hypothesis), test, Outcome(**record)))
    return trials
