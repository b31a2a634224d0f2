"""The masses that a search tests, each with its resolution and its widest window."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kitchensink._utils.parameters import MAX_CENTERS, check_number, check_numbers
from kitchensink.errors import ConfigError
from kitchensink.events.window import MassWindow

DEFAULT_RESOLUTION = 0.04
MIN_RESOLUTION, MAX_RESOLUTION = 1e-6, 0.25
MAX_WIDTH = 10**9
WIDE_FACTOR = 2.5  # the width of a wide peak, in resolutions
# In resolutions. A resolution of 4% at 3500 GeV gives the dijet paper's 400 GeV signal region.
_SIGNAL_REGION_WIDTH = 400 / 140
_SIDEBAND_WIDTH = 5.0
_MIN_SIDEBAND_WIDTH = 1.4
_SIDEBAND_SHRINK_FACTOR = 0.55
# In widths of a wide peak.
_WIDE_SIDEBAND_WIDTH, _WIDE_SPACING = 2.6, 0.7
_INDEX_TOLERANCE = 0.1  # in grid steps; covers the rounding of two centers

type Width = float | str  # in the unit of the mass, or a percentage of the mass such as "10%"


class Hypothesis(NamedTuple):
    """A resonance at `center`. All fields have the unit of the mass."""

    center: float
    resolution: float  # the standard deviation of the peak's core
    width: float  # of the signal region
    sideband_width: float  # at most
    is_wide: bool = False

    def list_windows(self) -> list[MassWindow]:
        """List the windows that the classifier may use, widest first."""
        widths = [self.sideband_width]
        while widths[-1] * _SIDEBAND_SHRINK_FACTOR >= _MIN_SIDEBAND_WIDTH * self.resolution:
            widths.append(widths[-1] * _SIDEBAND_SHRINK_FACTOR)
        return [MassWindow.from_center(self.center, self.width, width) for width in widths]


def _resolve_width(name: str, width: Width, center: float) -> float:
    if isinstance(width, str) and width.strip().endswith("%"):
        try:
            percentage = float(width.strip().removesuffix("%"))
        except ValueError:
            raise ConfigError(f'{name} must be a number or like "10%"; got {width!r}.') from None
        return center * check_number(name, percentage, 0, 200) / 100
    return check_number(name, width, 0, MAX_WIDTH, "(]")


def build_hypotheses(
    centers: float | Sequence[float] | None,
    mass_range: Sequence[float] | None,
    resolution: float | None,
    width: Width | None,
    sideband_width: Width | None,
) -> list[Hypothesis]:
    """Return the narrow hypotheses in the order of `centers`.

    Within `mass_range`, neighbouring hypotheses are at most one resolution apart.

    >>> [round(h.center) for h in build_hypotheses(None, (3000, 3300), 0.04, None, None)]
    [3000, 3043, 3162, 3286, 3300]
    """
    if (centers is None) == (mass_range is None):
        raise ConfigError("Give either centers, or a mass_range in which they are placed.")

    def build_hypothesis(center: float) -> Hypothesis:
        deviation = (resolution or DEFAULT_RESOLUTION) * center
        region_width = _SIGNAL_REGION_WIDTH * deviation
        if width is not None:
            region_width = _resolve_width("width", width, center)
            deviation = deviation if resolution else region_width / _SIGNAL_REGION_WIDTH
        region_low = center - region_width / 2
        sidebands = min(_SIDEBAND_WIDTH * deviation, region_low / 2)
        if sideband_width is not None:
            sidebands = _resolve_width("sideband_width", sideband_width, center)
        if min(region_low, region_low - sidebands) <= 0:
            raise ConfigError(
                f"The lowest sideband starts at {region_low - sidebands:g}, and must start above "
                "0. Lower width or sideband_width, and give them in the unit of centers."
            )
        return Hypothesis(center, deviation, region_width, sidebands)

    if mass_range is not None:
        if mass_range[0] >= mass_range[1]:
            raise ConfigError(f"mass_range must be [lowest, highest]; got {mass_range!r}.")
        centers = _place_centers(*map(build_hypothesis, mass_range))
    return [build_hypothesis(center) for center in check_numbers("centers", centers, MAX_CENTERS)]


def add_wide_hypotheses(
    narrow: Sequence[Hypothesis], is_range: bool = False
) -> list[list[Hypothesis]]:
    """Pair each of `narrow` with a wide hypothesis, unless another one is near.

    `is_range` says that `narrow` fills a mass_range. The wide ones are then at every second point
    of the grid, whatever the range.

    >>> groups = add_wide_hypotheses(build_hypotheses([3500, 3300, 3700], None, None, None, None))
    >>> [[h.resolution for h in group] for group in groups]
    [[140.0], [132.0, 330.0], [148.0, 370.0]]
    """
    chosen = _select_even_points(narrow) if is_range else _select_spaced_points(narrow)
    groups = {hypothesis: [hypothesis] for hypothesis in narrow}
    for hypothesis in chosen:
        center, deviation = hypothesis.center, WIDE_FACTOR * hypothesis.resolution
        if deviation <= MAX_RESOLUTION * center:
            width = _SIGNAL_REGION_WIDTH * deviation
            sidebands = min(_WIDE_SIDEBAND_WIDTH * deviation, (center - width / 2) / 2)
            groups[hypothesis].append(Hypothesis(center, deviation, width, sidebands, True))
    return list(groups.values())


def _select_spaced_points(narrow: Sequence[Hypothesis]) -> Iterator[Hypothesis]:
    next_center = -math.inf
    for hypothesis in sorted(narrow):
        deviation = WIDE_FACTOR * hypothesis.resolution
        if hypothesis.center >= next_center and deviation <= MAX_RESOLUTION * hypothesis.center:
            yield hypothesis
            next_center = hypothesis.center + _WIDE_SPACING * deviation


def _select_even_points(narrow: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Select those at even grid indices, and each end that is over one step from all of them."""
    grid = _Grid.from_ends(narrow[0], narrow[-1])
    indices = {hypothesis: grid.compute_index(hypothesis.center) for hypothesis in narrow}
    chosen = [h for h in narrow if h.center == grid.compute_center(2 * round(indices[h] / 2))]
    for end in (narrow[0], narrow[-1]):
        if all(abs(indices[end] - indices[other]) > 1 + _INDEX_TOLERANCE for other in chosen):
            chosen.append(end)
    return chosen


class _Grid(NamedTuple):
    """Masses at most one resolution apart, which depend on no range: a wider one only adds some."""

    is_relative: bool  # whether the resolution grows with the mass
    step: float  # of the mass's log10 if `is_relative`, and otherwise of the mass

    @classmethod
    def from_ends(cls, first: Hypothesis, last: Hypothesis) -> _Grid:
        if math.isclose(first.resolution, last.resolution):
            return cls(False, first.resolution)
        # With an even number of steps in a decade, GeV and TeV give the same hypotheses.
        return cls(True, 0.5 / math.ceil(0.5 / math.log10(1 + first.resolution / first.center)))

    def compute_index(self, mass: float) -> float:
        return (math.log10(mass) if self.is_relative else mass) / self.step

    def compute_center(self, index: int) -> float:
        return self.round_mass(10 ** (index * self.step) if self.is_relative else index * self.step)

    def round_mass(self, mass: float) -> float:
        """Round `mass` by at most a fortieth of a step."""
        spacing = mass * (10**self.step - 1) if self.is_relative else self.step
        return round(mass, 1 - math.floor(math.log10(spacing / 2)))


def _place_centers(first: Hypothesis, last: Hypothesis) -> list[float]:
    """Return the two ends, and the grid's masses between them."""
    grid = _Grid.from_ends(first, last)
    low, high = grid.compute_index(first.center), grid.compute_index(last.center)
    indices = range(math.floor(low), math.ceil(high) + 1)
    if len(indices) > MAX_CENTERS:
        raise ConfigError(
            f"mass_range needs {len(indices)} hypotheses at this resolution, and the "
            f"limit is {MAX_CENTERS}. Narrow the range."
        )
    ends = grid.round_mass(first.center), grid.round_mass(last.center)
    inner = [mass for mass in map(grid.compute_center, indices) if ends[0] < mass < ends[1]]
    return sorted({*ends, *inner})
