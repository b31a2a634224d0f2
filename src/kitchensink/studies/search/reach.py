"""The workflow's reach for one signal: its inputs, the choice of background, and its tables."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from kitchensink.cache.events import load_sample
from kitchensink.cache.limit_acceptance import compute_acceptance, compute_events_per_pb
from kitchensink.errors import TooFewEventsError
from kitchensink.events.table import EventTable
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import list_planned_tests
from kitchensink.search.limits.reach import (
    BAND_SUFFIXES,
    INCLUSIVE,
    MAX_PEAK_OFFSET,
    SEARCH,
    ReachProblem,
    compute_reach,
    select_hypotheses,
    tabulate_experiments,
)
from kitchensink.search.limits.reach_backgrounds import ReachBackground
from kitchensink.search.limits.sidebands import Sidebands, find_blind_range
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.trials import has_events_around
from kitchensink.studies.search.events import compute_searched_luminosity, load_search_events

_MIN_SIZE_RATIO = 0.9  # of the simulation to the data; the reach is then at most 5% too low
_ALL_MASSES = (0, np.inf)
_COLUMNS = [
    *("signal", "model", "mass", "method", "target"),
    *(f"events{suffix}{ending}" for suffix in BAND_SUFFIXES for ending in ("", "_bound")),
    *(f"cross_section_pb{suffix}" for suffix in BAND_SUFFIXES),
    *("s_over_sqrt_b", "acceptance", "luminosity_fb", "center", "trials_factor", "repeats"),
    *("background", "cause", "mass_label", "mass_unit"),
]
logger = logging.getLogger(__name__)


class ReachSignal(NamedTuple):
    name: str
    model: str
    mass: float | None  # nominal
    luminosity_fb: float | None  # None if no cross-section is quoted


class BackgroundSources(NamedTuple):
    """Feature shards, of which one list may be empty, and how to use them."""

    data_paths: Sequence[str]
    simulation_paths: Sequence[str]
    mode: str  # reach.background
    mass_range: Sequence[float]  # of load_search_events
    is_blind: bool


def _compute_size_ratio(
    simulation: EventTable, data: EventTable, hypotheses: Sequence[Hypothesis], lowest_mass: float
) -> float:
    """Compare the sizes over all masses that both cover, so that no excess is singled out.

    The result is 0 if the simulation lacks a side of a hypothesis that the data have.
    """
    if not all(has_events_around(np.sort(simulation.mass), h) for h in hypotheses if not h.is_wide):
        return 0.0
    low = max(lowest_mass, simulation.mass.min(), data.mass.min())
    high = min(simulation.mass.max(), data.mass.max())
    counts = [int(((e.mass >= low) & (e.mass <= high)).sum()) for e in (simulation, data)]
    return float(f"{counts[0] / max(counts[1], 1):.2g}")


def _choose_events(
    sources: BackgroundSources,
    hypotheses: Sequence[Hypothesis],
    luminosity_fb: float | None,
    seed: int,
) -> tuple[EventTable, float | None]:
    """Return the simulation and the fraction to keep, or else the source of pseudo-data and None.

    Without data, a luminosity sets the size. The simulation's weights are then in pb.
    """
    data, simulation = (
        load_search_events(paths, [], 0, seed, sources.mass_range) if paths else None
        for paths in (sources.data_paths, sources.simulation_paths)
    )
    if simulation is None:
        assert data is not None
        return data, None
    ratio = 1.0
    if data is not None:
        ratio = _compute_size_ratio(simulation, data, hypotheses, sources.mass_range[0])
    elif luminosity_fb:
        weighted = load_sample(sources.simulation_paths, sources.mass_range).events
        cross_section = len(weighted) if weighted.weights is None else weighted.weights.sum()
        count = (simulation.mass >= sources.mass_range[0]).sum()
        ratio = count / (compute_events_per_pb(luminosity_fb, 1) * cross_section)
    if ratio >= _MIN_SIZE_RATIO:
        return simulation, min(1 / ratio, 1.0)
    if data is not None and sources.mode == "auto":
        logger.info("Using pseudo-data, since the simulation is smaller than the data")
        return data, None
    raise TooFewEventsError(
        f"The reach at {hypotheses[0].center:g} needs a background simulation of at least "
        f"{_MIN_SIZE_RATIO:.0%} of the expected size, and it has {ratio:.0%} after any "
        "unweighting. Add events, or "
        + ("lower limits.luminosity_fb." if data is None else "set reach.background to auto.")
    )


def _measure_signal(
    signal: ReachSignal,
    events: EventTable,
    sources: BackgroundSources,
    hypotheses: Sequence[Hypothesis],
    settings: SearchSettings,
    tested: Sequence[Hypothesis],
    targets: Sequence[float],
    repeats: int,
) -> tuple[pd.DataFrame, pd.DataFrame] | str:
    """Return the tables of `compute_reach`, or the reason why the signal has no reach."""
    if not tested:
        return f"its peak is over {MAX_PEAK_OFFSET:g} resolutions from every hypothesis"
    source, fraction = _choose_events(sources, tested, signal.luminosity_fb, settings.seed)
    is_data = fraction is None
    narrow = [hypothesis for hypothesis in hypotheses if not hypothesis.is_wide]
    blind_range = find_blind_range(narrow) if is_data and sources.is_blind else None
    data = SearchData(source, settings.background)
    sidebands = Sidebands.from_data(data, tested[0], blind_range, fraction or 1.0)
    if not sidebands.expected:
        return "the background has too few events on one side of its peak"
    name, create_background = "simulation", ReachBackground.from_simulation
    if is_data or sources.mode == "pseudo_data":
        name, create_background = "pseudo_data", ReachBackground.from_pseudo_data
    count = len(hypotheses)
    test_counts = {SEARCH: len(list_planned_tests(settings)) * count, INCLUSIVE: count}
    background = create_background(sidebands, events, settings)
    problem = ReachProblem(background, tested, signal.name, test_counts)
    table, experiments = compute_reach(problem, targets, repeats)
    return table.assign(center=tested[0].center, background=name), experiments


def build_reach_tables(
    signal: ReachSignal,
    signal_paths: Sequence[str],
    sources: BackgroundSources,
    hypotheses: Sequence[Hypothesis],
    settings: SearchSettings,
    tested_count: int,
    targets: Sequence[float],
    repeats: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tabulate the reach of each method and target, and the pseudo-experiments behind it."""
    sample = load_sample(signal_paths, _ALL_MASSES)
    sample.check_not_empty(signal.name)
    events = load_search_events(signal_paths, [], 0, settings.seed)
    peak_mass = float(np.median(events.mass))
    tested = select_hypotheses(hypotheses, events.mass, tested_count)
    result = _measure_signal(
        signal, events, sources, hypotheses, settings, tested, targets, repeats
    )
    if isinstance(result, str):
        logger.info(
            "Signal %s, with a peak at %g, has no reach: %s", signal.name, peak_mass, result
        )
        rows = pd.MultiIndex.from_product(
            [[SEARCH, INCLUSIVE], targets], names=["method", "target"]
        )
        result = rows.to_frame().assign(cause=result), tabulate_experiments([])
    table, experiments = result
    table = table.reindex(columns=_COLUMNS).assign(
        signal=signal.name, model=signal.model, mass=signal.mass or float(f"{peak_mass:.4g}")
    )
    if luminosity_fb := signal.luminosity_fb:
        if paths := sources.data_paths:
            luminosity_fb = compute_searched_luminosity(paths, luminosity_fb, sources.mass_range)
        acceptance = compute_acceptance(sample)
        table = table.assign(acceptance=acceptance, luminosity_fb=luminosity_fb)
        events_per_pb = compute_events_per_pb(luminosity_fb, acceptance)
        for suffix in BAND_SUFFIXES:
            table[f"cross_section_pb{suffix}"] = table[f"events{suffix}"] / events_per_pb
    experiments.insert(0, "signal", signal.name)
    return table, experiments.sort_values(["method", "injection", "repeat"])
