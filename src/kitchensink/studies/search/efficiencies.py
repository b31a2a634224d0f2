"""The selection efficiency of a signal under the classifiers of a finished search."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kitchensink.cache.events import CachedSample
from kitchensink.search.model import WindowModel
from kitchensink.search.trials import Trial


def build_efficiency_table(
    name: str,
    sample: CachedSample,
    trials: Sequence[Trial],
    model: WindowModel | None,
    working_points: Sequence[float],
    thread_count: int = 1,
) -> pd.DataFrame:
    """Build one row for each working point. All fractions are weighted.

    `acceptance` is the fraction of the generated events that are selected and in the signal region.
    `efficiency` is the fraction of those that pass the cut, and is NaN without a classifier.
    """
    hypothesis = trials[0].hypothesis
    window = hypothesis.list_windows()[0]
    events = sample.events.take(np.flatnonzero(window.is_in_signal_region(sample.events.mass)))
    weights = np.ones(len(events)) if events.weights is None else events.weights
    total = weights.sum()
    acceptance = total / sample.weight_flow["generated"]
    efficiency, error = np.full((2, len(working_points)), np.nan)
    causes = (trial.outcome.cause for trial in trials if trial.test == "classifier")
    cause = next(causes, "the search has no classifier test")
    if model and total > 0:
        passed = model.compute_pass_probabilities(events, working_points, thread_count)
        efficiency = passed @ weights / total
        error = np.linalg.norm((passed - efficiency[:, None]) * weights, axis=1) / total
    elif model:
        cause = "the signal has no events in the signal region"
    return pd.DataFrame(
        {
            "signal": name,
            "center": hypothesis.center,
            "working_point": working_points,
            "region_events": len(events),
            "acceptance": acceptance,
            "efficiency": efficiency,
            "efficiency_error": error,
            "acceptance_times_efficiency": acceptance * efficiency,
            "cause": cause,
        }
    )
