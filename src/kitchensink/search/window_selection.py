"""The window and the columns of a test that ranks events, before anything is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kitchensink._utils.seeds import create_rng
from kitchensink.events.table import EventTable
from kitchensink.events.window import MassWindow
from kitchensink.search.checks import Check
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.predictability import select_columns
from kitchensink.search.sequential import FoldedWindow
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.spectra.histogram import is_in_intervals
from kitchensink.weak.binning import WINDOW_EDGE_ROWS, encode_events, estimate_edges
from kitchensink.weak.recipes import Subspace

MIN_REGION_EVENTS = 100  # in each sideband and in the signal region


class EncodedWindow(NamedTuple):
    """The input of the training."""

    rows: NDArray[np.intp]  # of the widest window's events, in the searched table
    bin_edges: NDArray[np.float64]
    raw_codes: NDArray[np.uint8]  # of those events, before the decorrelation
    folded: FoldedWindow
    rng: np.random.Generator  # the stream that the test continues


@dataclass(frozen=True)
class WindowSelection:
    """The outcome of the checks before training. With a `cause`, the last three are None."""

    cause: str  # why the hypothesis is not testable
    excluded: list[str] = field(default_factory=list)  # features that reveal the mass
    checks: list[Check] = field(default_factory=list)
    window: MassWindow | None = None
    subspace: Subspace | None = None  # without the excluded features
    encoded: EncodedWindow | None = None


def count_region_events(window: MassWindow, mass: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.bincount(window.assign_regions(mass[window.contains_mass(mass)]), minlength=3)


def exclude_columns(subspace: Subspace, excluded: Sequence[int]) -> Subspace:
    def keep_columns(columns: Sequence[int]) -> list[int]:
        return [column for column in columns if column not in excluded]

    pools = [(count, keep_columns(pool)) for count, pool in subspace.draws]
    draws = [(min(count, len(pool)), pool) for count, pool in pools if pool]
    return Subspace(keep_columns(subspace.always), draws, keep_columns(subspace.favoured))


def select_window(
    data: SearchData, events: EventTable, hypothesis: Hypothesis, settings: SearchSettings
) -> WindowSelection:
    """Find the widest window, and the columns, that pass the checks. Nothing is trained.

    `events` are those of `data`, with any features. A resonance's own features reveal the mass,
    so the checks do not read the events under a peak of the spectrum.
    """
    names, classifier = settings.features, settings.classifier
    usable_mass = events.mass[data.usable_rows]
    windows = [
        window
        for window in hypothesis.list_windows()
        if count_region_events(window, usable_mass).min() >= MIN_REGION_EVENTS
    ]
    if not windows:
        return WindowSelection(
            f"a sideband or the signal region has under {MIN_REGION_EVENTS} events"
        )
    rows = data.select_rows(*windows[0].mass_range)
    events = events.take(rows)
    edges = estimate_edges(events, names, settings.seed, classifier.n_threads, WINDOW_EDGE_ROWS)
    codes = encode_events(events, names, edges, classifier.n_threads)

    checks: list[Check] = []
    for window in windows:
        rng = create_rng(settings.seed, "window", hypothesis.center)
        folded = FoldedWindow.from_codes(codes, events.mass, window, settings.options.folds, rng)
        is_in_peak = is_in_intervals(folded.mass, data.list_peak_ranges(hypothesis))
        mass = np.where(is_in_peak, window.center, folded.mass)
        selection = select_columns(folded.codes, mass, window, classifier.subspace.columns, rng)
        checks += selection.checks
        subspace = exclude_columns(classifier.subspace, selection.excluded)
        excluded = [names[column] for column in selection.excluded]
        if len(subspace.columns) == 0:
            return WindowSelection("every feature reveals the mass", excluded, checks)
        if selection.is_valid:
            encoded = EncodedWindow(rows, edges, codes, folded, rng)
            return WindowSelection("", excluded, checks, window, subspace, encoded)
        del folded
    return WindowSelection("the features jointly reveal the mass", checks=checks)
