"""The checks of a blind analysis on the searched events, whose outcome no resonance can cause.

One hypothesis's sidebands are another's signal region, and a signal there makes the mass
predictable. So the check is repeated with a gap around each tested mass, and only what every
repeat finds is reported. One of the repeats has not seen the signal, wherever it is. No value,
count or mass of a single repeat is returned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.events.histograms import Histogram
from kitchensink.events.table import EventTable
from kitchensink.events.window import MassWindow
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.predictability import ColumnSelection, select_columns
from kitchensink.search.trials import check_events
from kitchensink.search.window_selection import MIN_REGION_EVENTS
from kitchensink.weak.binning import encode_events, estimate_edges
from kitchensink.weak.decorrelation import Decorrelation

# In resolutions. A signal is within half a resolution of a hypothesis, and three from a gap's edge.
_GAP_MARGIN = 3.5
_MAX_GROUP_SPAN = 1.5  # of the hypotheses that share a gap
_MAX_SIDEBAND_EVENTS = 30_000


class _Repeat(NamedTuple):
    window: MassWindow
    gap: tuple[float, float] | None  # None if the window does not overlap it


def _list_gaps(hypotheses: Sequence[Hypothesis]) -> list[tuple[float, float]]:
    gaps: list[tuple[float, float]] = []
    group_end = -np.inf
    for center, resolution, *_ in sorted(hypotheses):
        low = center - _GAP_MARGIN * resolution
        if center <= group_end:
            low = min(low, gaps.pop()[0])
        else:
            group_end = center + _MAX_GROUP_SPAN * resolution
        gaps.append((low, center + _GAP_MARGIN * resolution))
    return gaps


def _is_outside(mass: NDArray[np.float64], gap: tuple[float, float] | None) -> NDArray[np.bool]:
    return (mass < gap[0]) | (mass > gap[1]) if gap else np.ones(len(mass), dtype=bool)


def _plan_repeats(mass: NDArray[np.float64], hypotheses: Sequence[Hypothesis]) -> list[_Repeat]:
    """Choose the window with the fullest sidebands outside each gap. Empty if a gap leaves none."""
    windows = [hypothesis.list_windows()[0] for hypothesis in hypotheses]
    edge_ranks = np.searchsorted(mass := np.sort(mass), [window.edges for window in windows])
    repeats = []
    for gap in _list_gaps(hypotheses):
        start, stop = np.searchsorted(mass, gap[0]), np.searchsorted(mass, gap[1], "right")
        counts = np.diff(edge_ranks - edge_ranks.clip(start, stop))[:, ::2].min(axis=1)
        if counts.max() < MIN_REGION_EVENTS:
            return []
        window = windows[int(counts.argmax())]
        is_overlapping = gap[0] < window.mass_range[1] and gap[1] >= window.mass_range[0]
        repeats.append(_Repeat(window, gap if is_overlapping else None))
    return list(dict.fromkeys(repeats))


def _select_columns(
    events: EventTable, repeat: _Repeat, names: Sequence[str], seed: int
) -> ColumnSelection:
    window, rng = repeat.window, create_rng(seed, "blind checks")
    is_used = window.is_in_sidebands(events.mass) & _is_outside(events.mass, repeat.gap)
    is_lower = events.mass < window.center
    sidebands = [np.flatnonzero(is_used & is_on_side) for is_on_side in (is_lower, ~is_lower)]
    region_count = float(np.sqrt(len(sidebands[0]) * len(sidebands[1])))  # an estimate
    rows = np.concatenate([rng.permutation(side)[:_MAX_SIDEBAND_EVENTS] for side in sidebands])
    events = events.take(np.sort(rows))
    codes = encode_events(events, names, estimate_edges(events, names, seed))
    codes = Decorrelation.fit(codes, events.mass).apply(codes, events.mass, rng)
    return select_columns(codes, events.mass, window, np.arange(len(names)), rng, region_count)


def _filter_usable(
    selections: Sequence[ColumnSelection], names: Sequence[str]
) -> list[ColumnSelection]:
    return [
        result for result in selections if result.is_valid and len(result.excluded) < len(names)
    ]


def _check_predictability(
    events: EventTable | Histogram,
    hypotheses: Sequence[Hypothesis],
    names: Sequence[str],
    seed: int,
) -> tuple[str, str]:
    """Return the status and its explanation."""
    if isinstance(events, Histogram) or not names:
        return "skipped", "There are no features, so only the inclusive fit will run."
    if not (repeats := _plan_repeats(events.mass, hypotheses)):
        return "skipped", (
            f"It needs two sidebands of {MIN_REGION_EVENTS} events that are over {_GAP_MARGIN} "
            "resolutions from a tested mass. Use simulation or a validation region instead."
        )
    selections = [_select_columns(events, repeat, names, seed) for repeat in repeats]
    if not (usable := _filter_usable(selections, names)):
        return "failed", (
            "The features reveal the mass, so the classifier may give no p-value. Give the "
            "columns that depend on the mass the role `ignored` in column_roles."
        )
    if not all(result.excluded for result in usable):
        return "passed", "No feature was found to reveal the mass."
    columns = sorted(set.intersection(*(set(result.excluded) for result in selections)))
    listed = ", ".join(names[column] for column in columns)
    return "passed", (
        f"The search will leave out features that reveal the mass{f': {listed}' if listed else ''}."
    )


def run_blind_checks(
    events: EventTable | Histogram,
    hypotheses: Sequence[Hypothesis],
    names: Sequence[str],
    seed: int,
) -> pd.DataFrame:
    """Build one row for each check. Events that the search would refuse raise its error."""
    check_events(events, hypotheses, names)
    outcomes = {
        "input_events": ("passed", "No event is repeated, and the masses cover a hypothesis."),
        "mass_predictability": _check_predictability(events, hypotheses, names, seed),
    }
    centers = [hypothesis.center for hypothesis in hypotheses]
    return pd.DataFrame(
        [(check, min(centers), max(centers), *outcome) for check, outcome in outcomes.items()],
        columns=["check", "low", "high", "status", "detail"],
    )
