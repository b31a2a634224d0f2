"""Finding where the smooth part of a spectrum starts and ends, around one hypothesis."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kitchensink.stats.spectra.description import MAX_MISFIT
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.stats.spectra.model import SpectrumModel

MIN_MARGIN = 2.0  # the shortest extent of a range on each side of the hypothesis, in resolutions
_EXTENTS = (50, 32, 20, 12, 9, 7, 5.5, 4.5, 3.5, 3, 2.5, MIN_MARGIN)

type Bounds = tuple[int, int]  # the first bin of a range, and the bin after its last


def _rank_model(model: SpectrumModel) -> tuple[float, float]:
    """Rank by the signal's error. A small misfit only adds its spurious signal.

    Otherwise a fluctuation just beyond a test's limit would cost most of the range.
    """
    misfit = model.description.misfit
    error = model.estimate_statistical_error() * model.error_scale
    return misfit if misfit > MAX_MISFIT else 0.0, error


def find_smooth_range(
    spectrum: Spectrum,
    build_model: Callable[[Spectrum], SpectrumModel | None],
    has_smooth_sidebands: Callable[[Spectrum], bool],
) -> SpectrumModel | None:
    """Return the model of all bins if it fits. Otherwise return the best model of a part.

    Both ends move inwards until the fit is good, and then each moves outwards as far as it can.
    Only neighbouring peaks can make a wider range good, so a few are tried with those.
    """
    centers = spectrum.offsets.mean(axis=0)
    starts = np.searchsorted(centers, np.negative(_EXTENTS)).tolist()
    stops = np.searchsorted(centers, _EXTENTS).tolist()

    edge_positions: list[float] = []

    @functools.cache
    def get_model(bounds: Bounds) -> SpectrumModel | None:
        return build_model(spectrum.take(slice(*bounds)))

    @functools.cache
    def is_good(bounds: Bounds) -> bool:
        bins = spectrum.take(slice(*bounds))
        if not bins or any(
            bins.offsets[0, 0] < offset < bins.offsets[1, -1] for offset in edge_positions
        ):
            return False
        if not (has_smooth_sidebands(bins) and (model := get_model(bounds))):
            return False
        if abs(model.description.edge_position) > MIN_MARGIN:
            edge_positions.append(model.description.edge_position)
        return not model.description.misfit

    def step_inwards(indices: list[int], index: int) -> int:
        """The last range that passes may have passed by luck."""
        distinct = list(dict.fromkeys(indices))
        position = distinct.index(index)
        return distinct[min(position + 1, len(distinct) - 1) if position else 0]

    widest, ranges = (starts[0], stops[0]), [(starts[-1], stops[-1])]
    if (model := get_model(widest)) and not model.description.misfit:
        return model
    if core := next(filter(is_good, zip(starts, stops, strict=True)), None):
        _, stop = next(filter(is_good, ((core[0], stop) for stop in stops)))
        start, _ = next(filter(is_good, ((start, stop) for start in starts)))
        inner = step_inwards(starts, start), step_inwards(stops, stop)
        ranges = [inner if is_good(inner) else (start, stop)]
    ranges += [widest, (ranges[0][0], widest[1]), (widest[0], ranges[0][1])]
    # What ends the smooth part may reach into it, below the sensitivity of the tests.
    models = [
        model if bounds == widest else replace(model, spare_order=2, parent=get_model(widest))
        for bounds in dict.fromkeys(ranges)
        if (model := get_model(bounds))
    ]
    return min(models, key=_rank_model, default=None)
