"""A limit as a JSON record, which one job of the workflow passes to the next."""

import json
from typing import Any

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.io.stored import load_record, save_record
from kitchensink.search.limits.results import UpperLimit


def save_limit(path: PathLike, limit: UpperLimit, **description: object) -> None:
    fields = vars(limit) | {"injections": limit.injections.to_dict("list")}
    record = json.loads(json.dumps(fields, default=lambda array: array.tolist()))
    save_record(path, limit=record, description=description)


def load_limit(path: PathLike) -> tuple[UpperLimit, dict[str, Any]]:
    """Return the limit and the `description` that `save_limit` was given."""
    stored = load_record(path)
    record = stored["limit"]
    record |= {key: np.array(record[key]) for key in ("expected", "inclusive_expected")}
    record["injections"] = pd.DataFrame(record["injections"], dtype=float)
    return UpperLimit(**record), stored["description"]
