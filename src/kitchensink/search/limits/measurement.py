"""From the model of a spectrum to the CLs curves and the workspace of a signal in it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kitchensink.search.hypothesis_tests.inclusive import POOR_FIT, TOO_FEW_EVENTS
from kitchensink.search.limits.cls import BAND_DEVIATIONS, ClsCurves, compute_cls_curves
from kitchensink.search.limits.sidebands import SmoothCounts
from kitchensink.search.limits.workspace import LinearModel, Model, Workspace
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.building import ModelBuilder
from kitchensink.stats.spectra.histogram import Spectrum
from kitchensink.stats.spectra.model import MAX_ERROR_SCALE, SpectrumModel

MEDIAN = len(BAND_DEVIATIONS) // 2
_MIN_WEIGHT = 0.5  # of a bin; the shape of another peak is too uncertain in one with less
_MIN_COUNT = 1e-6

# A signal's counts for N = 1 in the bins of a spectrum, and their variations.
type Templates = tuple[FloatArray, Mapping[str, tuple[FloatArray, FloatArray]]]
type SignalBinner = Callable[[Spectrum], Templates]


@dataclass(frozen=True)
class Measurement:
    """One fit of N. Without `counts` it is the expectation for background alone."""

    model: Model
    counts: FloatArray | None
    seed: int

    @cached_property
    def curves(self) -> ClsCurves:
        return compute_cls_curves(self.model, self.counts, self.seed)

    @property
    def excluded_count(self) -> float:
        return float(self.curves.find_excluded_counts()[MEDIAN if self.counts is None else 0])

    def build_workspace(self) -> Workspace:
        count = self.excluded_count
        return self.model.build_workspace(self.counts, count if np.isfinite(count) else 1.0)


def measure_observed(
    model: SpectrumModel | None, bin_signal: SignalBinner, seed: int, non_closure: float = 0.0
) -> Measurement | str:
    """Linearise `model`, or return why it gives no limit.

    The linear model has the flexibility of the most flexible family. What the choice of family,
    the shapes of other peaks and any misfit add to the error becomes its spurious signal, together
    with the `non_closure`.
    """
    if not model or not model.template.any():
        return TOO_FEW_EVENTS
    if model.error_scale > MAX_ERROR_SCALE:
        return POOR_FIT
    is_used, fit = model.fitter.weights > _MIN_WEIGHT, model.best_fit[1]
    spectrum, background = model.spectrum.take(is_used), fit.background[is_used]
    signal, variations = bin_signal(spectrum)
    if signal.sum() < model.template.sum() / 2:
        return "the signal overlaps another peak"
    peaks = (fit.mean - fit.background - fit.signal_count * model.template)[is_used].clip(min=0)
    linear = LinearModel(
        spectrum.bin_centers,
        background.clip(min=_MIN_COUNT),
        signal,
        model.families[-1].order - 1,
        variations=variations,
        peaks=[peaks] if fit.peaks else [],
    )
    variance = linear.estimate_error() ** 2 * max(model.compute_error_ratio() ** 2 - 1, 0)
    variance += (non_closure * linear.peak_background / signal.sum()) ** 2
    return Measurement(replace(linear, spurious_count=np.sqrt(variance)), spectrum.counts, seed)


def measure_expected(
    expected: SmoothCounts, bin_signal: SignalBinner, seed: int, non_closure: float = 0.0
) -> Measurement | str:
    """Apply `measure_observed` to expected counts, with the flexibility of their own fit."""
    builder = ModelBuilder(expected.order, expected.order, lambda bins: bin_signal(bins)[0])
    if model := builder.build_whole(expected.spectrum.take(expected.is_smooth), is_asimov=True):
        model = replace(model, spare_order=expected.spare_order)
        model = model.replace_error_scale(expected.error_scale)
    result = measure_observed(model, bin_signal, seed, non_closure)
    return result if isinstance(result, str) else replace(result, counts=None)
