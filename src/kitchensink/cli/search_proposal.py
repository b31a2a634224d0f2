"""Proposing a search's trigger, resolution and mass range, from the files of one sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kitchensink.cli.file_summary import FileSummary
from kitchensink.cli.table_proposal import TableProposal
from kitchensink.planning.config.features import JetsSection

DIJET_RESOLUTION, LEPTON_RESOLUTION = 0.04, 0.02
MIN_SIDE_EVENTS = 15  # on each side of a tested mass, within MARGIN; the inclusive fit needs 30
MARGIN = 2.5  # resolutions
_MIN_RESOLUTION = 1e-4
# A spectrum that spans fewer resolutions than the first count was selected for a finer one.
_MIN_SPANNED_RESOLUTIONS, _TYPICAL_SPANNED_RESOLUTIONS = 20, 50
_SPAN_QUANTILES = (0.001, 0.999)
_MIN_TRIGGER_EFFICIENCY = 0.05
_TRIGGER_QUANTILE = 0.1
_TURN_ON_RATIO = 2.25  # below this multiple of its threshold, the trigger shapes the mass spectrum


def find_mass_range(
    masses: NDArray[np.float64], counts: NDArray[np.float64], resolution: float
) -> tuple[float, float] | None:
    """Find the lowest and the highest mass with enough events on both sides, or None.

    Each of `masses` represents `counts` events. The limits have at least three significant
    digits, and enough to resolve `resolution`.

    >>> find_mass_range(np.linspace(50, 150, 10_000), np.ones(10_000), 0.02)
    (52.7, 142.0)
    """
    order = np.argsort(masses)
    order = order[masses[order] > 0]
    if not len(order):
        return None
    masses, cumulative = masses[order], np.cumulative_sum(counts[order], include_initial=True)
    decades = range(math.floor(math.log10(masses[0])), math.floor(math.log10(masses[-1])) + 1)
    digit_count = max(3, 1 - math.floor(math.log10(resolution)))
    mantissas = np.arange(10 ** (digit_count - 1), 10**digit_count)
    centers = np.concatenate([mantissas * 10.0 ** (decade + 1 - digit_count) for decade in decades])
    edges = centers * (1 + MARGIN * resolution * np.array([[-1], [0], [1]]))
    side_counts = np.diff(cumulative[np.searchsorted(masses, edges)], axis=0)
    is_testable = (side_counts >= MIN_SIDE_EVENTS).all(axis=0)
    is_testable &= (edges[0] >= masses[0]) & (edges[2] <= masses[-1])
    if not len(centers := centers[is_testable]):
        return None
    return float(f"{centers[0]:.{digit_count}g}"), float(f"{centers[-1]:.{digit_count}g}")


def _propose_resolution(proposal: TableProposal, masses: NDArray[np.float64]) -> float:
    """Use the mass's uncertainty or the spectrum's span. A peak's width would reveal the peak."""
    if proposal.is_dijet:
        return DIJET_RESOLUTION
    resolution = proposal.resolution
    if resolution is None:
        if not len(masses := masses[masses > 0]):
            return LEPTON_RESOLUTION
        span = np.ptp(np.log(np.quantile(masses, _SPAN_QUANTILES)))
        is_wide = span >= _MIN_SPANNED_RESOLUTIONS * LEPTON_RESOLUTION
        resolution = LEPTON_RESOLUTION if is_wide else span / _TYPICAL_SPANNED_RESOLUTIONS
    return max(float(f"{resolution:.1g}"), _MIN_RESOLUTION)


def _propose_trigger_pt(leading_pt: NDArray[np.float64]) -> float:
    """Keep the default threshold, unless it would reject nearly all events."""
    default = JetsSection().trigger_pt
    if not len(leading_pt) or (leading_pt > default).mean() >= _MIN_TRIGGER_EFFICIENCY:
        return default
    return math.floor(np.quantile(leading_pt, _TRIGGER_QUANTILE))


@dataclass(frozen=True)
class SearchProposal:
    resolution: float
    trigger_pt: float | None  # None for tables
    masses: NDArray[np.float64]  # of the sampled events that pass the trigger
    mass_range: tuple[float, float] | None  # None if no mass has enough events

    @classmethod
    def from_files(cls, files: Sequence[FileSummary]) -> Self:
        """`files` are either all tables or all files of particles."""
        masses = np.concatenate([file.masses for file in files])
        resolution = _propose_resolution(files[0].proposal, masses)
        resolution = max(resolution, float(f"{files[0].bin_width:.1g}"))
        counts = np.concatenate([file.list_mass_counts() for file in files])
        trigger_pt, min_mass = None, 0.0
        if pt_arrays := [file.leading_pt for file in files if file.leading_pt is not None]:
            trigger_pt = _propose_trigger_pt(leading_pt := np.concatenate(pt_arrays))
            masses, counts = masses[leading_pt > trigger_pt], counts[leading_pt > trigger_pt]
            min_mass = _TURN_ON_RATIO * trigger_pt
        is_used = masses > min_mass
        while True:  # with few events, only a coarser resolution leaves enough in each window
            mass_range = find_mass_range(masses[is_used], counts[is_used], resolution)
            if mass_range or resolution >= LEPTON_RESOLUTION:
                return cls(resolution, trigger_pt, masses, mass_range)
            resolution = min(2 * resolution, LEPTON_RESOLUTION)

    def format_missing_range(self) -> str:
        percent = 100 * MARGIN * self.resolution
        text = (
            f"no mass has {MIN_SIDE_EVENTS} events within {percent:g}% on each side, which a "
            "search needs"
        )
        if self.trigger_pt:
            text += f", above the trigger's turn-on at {_TURN_ON_RATIO * self.trigger_pt:g} GeV"
        return text
