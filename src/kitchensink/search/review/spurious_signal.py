"""The signal that the search's fit finds in backgrounds that have none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kitchensink._utils.seeds import create_rng
from kitchensink.search.excess_check import MIN_EXCESS_SIGNIFICANCE
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.review.constants import SCRAMBLED, SIMULATION
from kitchensink.search.review.source import ReviewSource
from kitchensink.stats.poisson import FloatArray
from kitchensink.stats.spectra.building import ModelBuilder
from kitchensink.stats.spectra.description import fit_best_family
from kitchensink.stats.spectra.families import Family, list_families
from kitchensink.stats.spectra.model import SpectrumModel

SPURIOUS_COLUMNS = ["center", "background", "signal_count", "significance", "sampling_error"]
_TOY_COUNT = 100


def _estimate_error(model: SpectrumModel, family: Family) -> float:
    start = model.best_fit[1]
    fit = model.fitter.fit(family, start.peaks, model.template, start=start)
    return float(model.fitter.estimate_errors(fit)[family.order])


def _iter_family_counts(model: SpectrumModel) -> Iterator[tuple[str, FloatArray, float]]:
    """Yield each family's background at the order that it needs, without any peak.

    A family that is more flexible than the search's follows the spectrum's fluctuations further.
    The last value is the standard deviation that this adds to a significance.
    """
    families, start = list_families(*model.description.orders), model.best_fit[1]
    has_excess = model.compute_significance() >= MIN_EXCESS_SIGNIFICANCE
    for name in dict.fromkeys(family.name for family in families):
        orders = [family for family in families if family.name == name]
        fit = fit_best_family(model.fitter, orders, start, model.template if has_excess else None)
        ratio = _estimate_error(model, fit.family) / _estimate_error(
            model, model.description.fit.family
        )
        yield name, fit.background, float(np.sqrt(np.fmax(ratio**2 - 1, 0)))


def _iter_family_rows(source: ReviewSource, model: SpectrumModel) -> Iterator[tuple]:
    builder, center = source.data.background.adapt_builder(ModelBuilder()), model.spectrum.center
    for name, mean, deviation in _iter_family_counts(model):
        rng = create_rng(source.settings.seed, "spurious signal", center, name)
        toys = rng.poisson(source.scale * mean, (_TOY_COUNT, len(mean))).astype(float)
        fits = filter(None, (builder.build_whole(replace(model.spectrum, counts=t)) for t in toys))
        results = np.array([[m.best_fit[1].signal_count, m.compute_significance()] for m in fits])
        if len(results) > 1:
            variance = results[:, 1].var() / len(results) + source.scale * deviation**2
            yield center, name, *results.mean(axis=0), np.sqrt(variance)


def _iter_rows(
    source: ReviewSource, hypotheses: Sequence[Hypothesis], toy_centers: Sequence[float]
) -> Iterator[tuple]:
    for hypothesis in hypotheses:
        center, root = hypothesis.center, np.sqrt(source.scale)
        is_excluded = any(a <= center < b for a, b in source.data.background.excluded_ranges)
        if is_excluded or not (model := source.data.get_model(hypothesis)):
            continue
        if source.name == SIMULATION:
            count = source.scale * model.best_fit[1].signal_count
            yield center, SIMULATION, count, root * model.compute_significance(), root
        if center in toy_centers:
            yield from _iter_family_rows(source, model)


def tabulate_spurious_signal(
    source: ReviewSource, hypotheses: Sequence[Hypothesis], toy_centers: Sequence[float]
) -> pd.DataFrame:
    """Fit any simulation itself, and at `toy_centers` toys of each family, at the data's size.

    `significance` is the mean local one, and `sampling_error` is its error from the finite number
    of toys and of the source's events. Each category has its own rows.
    """
    rows = list[tuple]()
    if "inclusive" not in source.settings.options.disabled_tests and source.name != SCRAMBLED:
        for label, data in (source.data.categories or {"": source.data}).items():
            for center, name, *values in _iter_rows(
                replace(source, data=data), hypotheses, toy_centers
            ):
                rows.append((center, f"{name} ({label})" if label else name, *values))
    return pd.DataFrame(rows, columns=SPURIOUS_COLUMNS)
