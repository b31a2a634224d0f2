"""One upper limit on arrays in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kitchensink._utils.parameters import check_integer, check_number, check_numbers, to_float_array
from kitchensink._utils.seeds import create_rng
from kitchensink.errors import ConfigError, InputError, KitchensinkError
from kitchensink.events.histograms import Histogram
from kitchensink.events.table import ArrayFeatures
from kitchensink.search.feature_input import read_trained_features
from kitchensink.search.hypotheses import Hypothesis, Width, build_hypotheses
from kitchensink.search.hypothesis_tests import list_planned_tests
from kitchensink.search.limits import constants
from kitchensink.search.limits.model_independent import tabulate_gaussian_limits
from kitchensink.search.limits.results import UpperLimit
from kitchensink.search.limits.setting import Blinding, compute_limit, find_signal_hypothesis
from kitchensink.search.limits.sidebands import find_blind_range
from kitchensink.search.limits.systematics import (
    MAX_SIGNAL_EVENTS,
    UNCERTAINTY_NAMES,
    SignalModel,
    SignalSample,
)
from kitchensink.search.model import WindowModel
from kitchensink.search.options import SearchOptions, get_default
from kitchensink.search.results import ScanResult
from kitchensink.search.scanning import prepare_search
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.stats.poisson import FloatArray
from kitchensink.weak.recipes import Subspace

_MIN_TOY_COUNT = 100  # a limit does not use the search's p-value


def _check_signal_mass(values: ArrayLike, subject: str = "signal_mass") -> FloatArray:
    mass = to_float_array(subject, values)
    if mass.ndim != 1 or len(mass) == 0 or not (np.isfinite(mass) & (mass > 0)).all():
        raise InputError(
            f"{subject} must hold one finite, positive value for each of at least one event."
        )
    return mass


def _read_sample(
    subject: str, X: Any, settings: SearchSettings, mass: Any, signal_X: Any, rate: object = 1.0
) -> SignalSample:
    try:
        mass, names = _check_signal_mass(mass, "mass"), settings.features
        values = np.empty((len(mass), 0), dtype=np.float32)
        if names and signal_X is None:
            raise InputError("X is None, but the data have features. Give the same columns.")
        if names:
            values = read_trained_features(signal_X, names, len(mass))
            if not isinstance(X, pd.DataFrame) and np.shape(signal_X)[1] != np.shape(X)[1]:
                raise InputError(
                    f"X has {np.shape(signal_X)[1]} columns, and the data have {np.shape(X)[1]}. "
                    "Give the same columns in the same order."
                )
        sample = SignalSample(mass, values, check_number("rate", rate, 0.1, 10, "[]"))
    except KitchensinkError as error:
        raise type(error)(f"In {subject}: {error}") from None
    if len(mass) > MAX_SIGNAL_EVENTS:
        return sample.draw_subset(MAX_SIGNAL_EVENTS, create_rng(settings.seed, "limit signal"))
    return sample


def _check_uncertainties(uncertainties: object) -> dict[str, float]:
    if not isinstance(uncertainties, Mapping) or not set(uncertainties) <= set(UNCERTAINTY_NAMES):
        raise ConfigError(
            f"uncertainties must map some of {', '.join(UNCERTAINTY_NAMES)} to fractions; got "
            f"{uncertainties!r}."
        )
    values = {
        name: check_number(f"uncertainties[{name!r}]", value, 0, constants.MAX_UNCERTAINTY, "[]")
        for name, value in uncertainties.items()
    }
    return {name: value for name, value in values.items() if value}


def _read_varied_samples(
    varied_samples: Any, X: Any, settings: SearchSettings
) -> dict[str, tuple[SignalSample, SignalSample]]:
    def has_length(value: object, *lengths: int) -> bool:
        return isinstance(value, tuple | list) and len(value) in lengths

    if not isinstance(varied_samples, Mapping) or not all(
        isinstance(name, str) and has_length(pair, 2) and all(has_length(s, 2, 3) for s in pair)
        for name, pair in varied_samples.items()
    ):
        raise ConfigError(
            "varied_samples must map each name to (up, down), each of which is (mass, X) or "
            "(mass, X, rate)."
        )
    return {
        name: (
            _read_sample(f"varied_samples[{name!r}][0]", X, settings, *up),
            _read_sample(f"varied_samples[{name!r}][1]", X, settings, *down),
        )
        for name, (up, down) in varied_samples.items()
    }


def _list_searched_hypotheses(result: object, center: float | None) -> list[Hypothesis]:
    if not isinstance(result, ScanResult):
        raise ConfigError(f"result must come from scan or load_result; got {type(result)}.")
    rows = result.table
    if center is not None and (rows := rows[np.isclose(rows.center, center, 1e-7, 0)]).empty:
        raise ConfigError(f"center must be one of result.table.center; got {center:g}.")
    return [
        build_hypotheses(center, None, resolution / center, None, None)[0]
        for center, resolution in zip(rows.center, rows.resolution, strict=True)
    ]


def _restore_search(
    content: bytes, data: SearchData, X: Any, settings: SearchSettings
) -> tuple[WindowModel, SearchData, SearchSettings]:
    """Load a stored classifier, and give `data` and `settings` the features that it had."""
    model, events = WindowModel.from_bytes(content, "The classifier in result"), data.events
    # A table that was read again may have another precision.
    if not np.isin(model.tested_mass.astype(np.float32), events.mass.astype(np.float32)).all():
        raise InputError("result comes from a search of other events. Give the same mass and X.")
    features = ArrayFeatures(model.features, read_trained_features(X, model.features, len(events)))
    options = {"folds": model.fold_count, "non_closure": model.non_closure}
    settings = replace(
        settings,
        features=model.features,
        classifier=replace(model.classifier, n_threads=settings.classifier.n_threads),
        options=settings.options.model_copy(update=options),
    )
    return model, SearchData(replace(events, features=features), data.background), settings


def _train_classifier(
    data: SearchData, hypothesis: Hypothesis, settings: SearchSettings
) -> WindowModel | None:
    for test in list_planned_tests(settings):
        if test.name == "classifier" and (content := test.run(data, hypothesis, settings).model):
            return WindowModel.from_bytes(content, "The classifier")
    return None


def compute_upper_limit(
    mass: ArrayLike | Histogram,
    X: ArrayLike | pd.DataFrame | None,
    signal_mass: ArrayLike,
    signal_X: ArrayLike | pd.DataFrame | None,
    center: float | None = None,
    *,
    blind: bool = False,
    result: ScanResult | None = None,
    n_injections: int = constants.DEFAULT_INJECTION_COUNT,
    uncertainties: Mapping[str, float] | None = None,
    varied_samples: Mapping[str, Sequence[Sequence[Any]]] | None = None,
    resolution: float | None = None,
    width: Width | None = None,
    sideband_width: Width | None = None,
    n_folds: int = get_default("folds"),
    n_members: int = get_default("members"),
    recipe: str = get_default("recipe"),
    subspace: Subspace | None = None,
    non_closure: float = get_default("non_closure"),
    n_jobs: int | None = 1,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
    column_roles: Mapping[str, str] | None = None,
    fit_range: Sequence[float] | None = None,
    masked_ranges: Sequence[Sequence[float]] = (),
    background_shape: Mapping[str, ArrayLike] | None = None,
    disabled_tests: Sequence[str] = (),
    categories: ArrayLike | None = None,
    signal_fractions: Mapping[Any, float] | None = None,
) -> UpperLimit:
    """Compute the 95% CLs upper limit on a signal, from the search's best test for it.

    The test is the one with the lowest expected limit: a selection by the jet taggers, the
    classifier after injections and retraining, or the inclusive fit. If no valid limit exists,
    the result's `observed` is NaN and its `cause` says why.

    Parameters
    ----------
    mass : array_like or histogram
        The resonance variable of each searched event, or a histogram as for `scan_histogram`.
    X : DataFrame, array_like or None
        Their features, as for `scan`. Without any, the limit is the inclusive one.
    signal_mass : array_like
        The resonance variable of unweighted signal events. The limit counts events like these.
    signal_X : DataFrame, array_like or None
        Their features, with the columns of `X`.
    center : float, optional
        The mass that the search tests. By default the median of `signal_mass`, or the hypothesis
        of `result` whose signal region holds most of the signal.
    blind : bool
        Compute only the expected limits, without the events near `center`.
    result : ScanResult, optional
        A search of the same events, which is then not repeated. Its hypothesis, features and
        classifier settings replace the arguments from `resolution` to `non_closure`.
    n_injections : int
        The number of trainings with an injected signal.
    uncertainties : mapping of str to float, optional
        The relative uncertainties `luminosity`, `jet_energy_scale`, `jet_energy_resolution`,
        `jet_mass_scale` and `jet_mass_resolution`.
    varied_samples : mapping of str to (tuple, tuple), optional
        For each further uncertainty, the signal at plus and at minus one standard deviation. Each
        is (mass, X), or (mass, X, rate) with its acceptance over the nominal one.
    resolution, width, sideband_width : float or str, optional
        The hypothesis, as for `scan`.
    n_folds, n_members : int
        As for `scan`.
    recipe : {"sensitive", "paper"}
        As for `scan`.
    subspace : Subspace, optional
        As for `scan`.
    non_closure : float
        The relative uncertainty of the selected background at the peak.
    n_jobs : int, optional
        The number of threads; -1 uses all cores. No result depends on it.
    random_state : int, Generator, RandomState or None
        The seed of the search, the pseudo-data and the toys.
    column_roles : mapping of str to str, optional
        As for `scan`.
    fit_range, masked_ranges, background_shape, disabled_tests : optional
        As for `scan`, also with a `result`.
    categories, signal_fractions : optional
        Likewise. The limit counts the signal events of all categories.

    Returns
    -------
    UpperLimit
        The observed and the expected limits, those of the inclusive search, and the workspace.
    """
    arguments = locals()
    bounds = constants.MIN_INJECTION_COUNT, constants.MAX_INJECTION_COUNT
    injection_count = check_integer("n_injections", n_injections, *bounds)
    uncertainties = _check_uncertainties({} if uncertainties is None else uncertainties)
    signal_mass = _check_signal_mass(signal_mass)
    center = None if center is None else check_number("center", center)
    centers = center or float(np.median(signal_mass))
    options = SearchOptions.from_arguments(
        arguments | {"centers": centers, "n_toys": _MIN_TOY_COUNT}
    )
    hypotheses = [group[0] for group in options.build_hypotheses()]
    if result is not None:
        hypotheses = _list_searched_hypotheses(result, center)
    index, cause = find_signal_hypothesis(signal_mass, hypotheses)
    if cause:
        raise InputError(f"No limit is possible: {cause}. Correct center, or the unit of the mass.")
    hypothesis, searched = hypotheses[index], None
    content = result.classifiers.get(hypothesis.center) if result else None
    data, settings, _ = prepare_search(
        mass, X, [hypothesis], options, arguments, allows_weights=False
    )
    if content:
        searched, data, settings = _restore_search(content, data, X, settings)
        hypothesis = searched.hypothesis
    signal = SignalModel(
        _read_sample("signal_X", X, settings, signal_mass, signal_X),
        settings.features,
        uncertainties,
        _read_varied_samples({} if varied_samples is None else varied_samples, X, settings),
    )
    if result is None and not blind:
        searched = _train_classifier(data, hypothesis, settings)
    blinding = Blinding() if blind else None
    return compute_limit(data, signal, hypothesis, settings, injection_count, searched, blinding)


def compute_model_independent_limits(
    mass: ArrayLike | Histogram,
    centers: float | Sequence[float] | None = None,
    *,
    mass_range: Sequence[float] | None = None,
    resolution: float | None = None,
    widths: Sequence[float] = constants.DEFAULT_WIDTHS,
    blind: bool = False,
    fit_range: Sequence[float] | None = None,
    masked_ranges: Sequence[Sequence[float]] = (),
    background_shape: Mapping[str, ArrayLike] | None = None,
    random_state: int = 0,
    categories: ArrayLike | None = None,
    signal_fractions: Mapping[Any, float] | None = None,
) -> pd.DataFrame:
    """Compute 95% CLs upper limits on the events in a Gaussian peak, against its mass and width.

    A count over the integrated luminosity is the limit on the cross-section times the acceptance.

    Parameters
    ----------
    mass : array_like or histogram
        The resonance variable of each searched event, or a histogram as for `scan_histogram`.
    centers, mass_range, resolution : optional
        The masses to test, as for `scan`.
    widths : sequence of float
        The standard deviations of the peaks, in resolutions.
    blind : bool
        Compute only the expected limits. Of the events near any tested mass, only their total
        number is read.
    fit_range, masked_ranges, background_shape : optional
        As for `scan`.
    random_state : int
        The seed of the toys.
    categories, signal_fractions : optional
        As for `scan`.

    Returns
    -------
    DataFrame
        For each `mass` and `width`, `observed_events`, the expected limits, and the `cause` of
        any that are NaN.
    """
    options = SearchOptions.from_arguments(arguments := locals())
    bounds = constants.MIN_WIDTH, constants.MAX_WIDTH
    widths = [check_number("widths", w, *bounds, "[]") for w in check_numbers("widths", widths, 20)]
    hypotheses = [group[0] for group in options.build_hypotheses()]
    data, settings, _ = prepare_search(mass, None, hypotheses, options, arguments)
    blinding = Blinding(blind_range=find_blind_range(hypotheses)) if blind else None
    return tabulate_gaussian_limits(
        data, hypotheses, widths, 0, settings.seed, blinding, options.signal_fractions
    )
