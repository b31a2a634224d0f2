"""The whole search on arrays in memory."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from kitchensink._utils.parameters import check_random_state
from kitchensink._utils.progress import create_progress_bar
from kitchensink._utils.seeds import create_rng
from kitchensink._utils.threads import resolve_thread_count
from kitchensink.errors import InputError
from kitchensink.events.categories import CATEGORY, format_labels
from kitchensink.events.histograms import convert_histogram, is_histogram
from kitchensink.events.table import EventTable
from kitchensink.features.column_report import format_columns
from kitchensink.search.categories import normalise_fractions
from kitchensink.search.feature_input import prepare_features, to_mass_array
from kitchensink.search.hypotheses import Hypothesis, Width
from kitchensink.search.options import SearchOptions, get_default
from kitchensink.search.results import ScanResult
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.summary import summarise_scan
from kitchensink.search.trials import check_events, iter_trials
from kitchensink.stats.unweighting import cap_weights, unweight_sample
from kitchensink.weak.classifier import Classifier
from kitchensink.weak.recipes import Subspace, get_recipe

_WEIGHT_REMEDY = (
    "Give unweighted events or, if the column is no event weight, the role `ignored` in "
    "column_roles."
)
_logger = logging.getLogger(__name__)


def _unweight_events(
    events: EventTable,
    weights: NDArray[np.float64] | None,
    hypotheses: Sequence[Hypothesis],
    seed: int,
    allows_weights: bool,
) -> EventTable:
    mass = events.mass
    lowest_mass = min(hypothesis.list_windows()[0].mass_range[0] for hypothesis in hypotheses)
    if (weights := cap_weights(weights, mass >= lowest_mass, True, "X")) is not None:
        rng = create_rng(seed, "search unweighting", "data")
        events = events.take(unweight_sample(weights, rng, "X", _WEIGHT_REMEDY))
        _logger.info("Unweighting X keeps %d of %d events", len(events), len(mass))
        if len(events) < len(mass) and not allows_weights:
            raise InputError(
                f"X has weights, so only {len(events)} of its {len(mass)} events would be searched "
                f"and a limit would refer to that part. {_WEIGHT_REMEDY}"
            )
    return events


def prepare_search(
    mass: Any,
    X: ArrayLike | pd.DataFrame | None,
    hypotheses: Sequence[Hypothesis],
    options: SearchOptions,
    arguments: Mapping[str, Any],
    allows_weights: bool = True,
) -> tuple[SearchData, SearchSettings, dict[str, str | None]]:
    """Check the `arguments` of `scan` that are no options. The last result is the column report.

    `mass` may be a histogram.
    """
    thread_count = resolve_thread_count(arguments.get("n_jobs", 1))
    state = check_random_state(arguments.get("random_state", 0))
    seed = state if isinstance(state, int) else int(np.random.default_rng(state).integers(2**31))
    histogram = convert_histogram(mass) if is_histogram(mass) else None
    categories = arguments.get("categories")
    if histogram and not (X is None and categories is None):
        raise InputError(
            "A histogram has no events to which X or categories could refer. Give None."
        )
    mass = np.empty(0) if histogram else to_mass_array(mass)
    features, names, subspace, column_report, weights = prepare_features(
        mass, X, arguments.get("subspace"), arguments.get("column_roles") or {}
    )
    _logger.info("%s", "\n".join(format_columns("X", column_report)))
    identifiers: dict[str, np.ndarray] = {"row": np.arange(len(mass))}
    if categories is not None:
        identifiers[CATEGORY] = format_labels(categories, "The searched events", len(mass))
    events = EventTable(mass, features, identifiers)
    source = histogram or _unweight_events(events, weights, hypotheses, seed, allows_weights)
    check_events(source, hypotheses, names)
    recipe = get_recipe(options.recipe)
    classifier = Classifier(options.members, recipe, subspace, "fast", thread_count)
    settings = SearchSettings(names, classifier, options, seed)
    data = SearchData.from_input(source, settings.background)
    if options.signal_fractions:
        normalise_fractions(data, options.signal_fractions)
    return data, settings, column_report


def run_scan(
    mass: Any,
    X: ArrayLike | pd.DataFrame | None,
    options: SearchOptions,
    arguments: Mapping[str, Any],
) -> ScanResult:
    """Test every hypothesis of `options`. The arguments are those of `prepare_search`."""
    groups, results = options.build_hypotheses(), []
    data, settings, column_report = prepare_search(
        mass, X, [group[0] for group in groups], options, arguments
    )
    with create_progress_bar("Scanning", len(groups), "hypotheses") as bar:
        for hypotheses in groups:
            results.append(list(iter_trials(data, hypotheses, settings)))
            bar.update()
    summary = summarise_scan(
        data, results, settings.features, column_report, options.working_points
    )
    classifiers = {h.center: o.model for trials in results for h, _, o in trials if o.model}
    return replace(summary, classifiers=classifiers)


def scan(
    mass: ArrayLike,
    X: ArrayLike | pd.DataFrame | None,
    centers: float | Sequence[float] | None = None,
    width: Width | None = None,
    sideband_width: Width | None = None,
    working_points: Sequence[float] = tuple(get_default("working_points")),
    n_folds: int = get_default("folds"),
    n_members: int = get_default("members"),
    recipe: str = get_default("recipe"),
    subspace: Subspace | None = None,
    non_closure: float = get_default("non_closure"),
    n_toys: int = get_default("toys"),
    n_jobs: int | None = 1,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
    column_roles: Mapping[str, str] | None = None,
    *,
    mass_range: Sequence[float] | None = None,
    resolution: float | None = None,
    taggers: bool = get_default("taggers"),
    wide_peaks: bool = get_default("wide_peaks"),
    fit_range: Sequence[float] | None = None,
    masked_ranges: Sequence[Sequence[float]] = (),
    background_shape: Mapping[str, ArrayLike] | None = None,
    disabled_tests: Sequence[str] = (),
    categories: ArrayLike | None = None,
    signal_fractions: Mapping[Any, float] | None = None,
    wide_non_closure: float = get_default("wide_non_closure"),
) -> ScanResult:
    r"""Search for a resonance in unlabelled events.

    Each narrow and each wide hypothesis gets a weakly supervised test, a test with pretrained jet
    taggers and an inclusive fit, all with validity checks.
    The global p-value is :math:`\min(1, n \min_i p_i)` over all :math:`n` planned tests.

    Parameters
    ----------
    mass : array_like
        The resonance variable of each event, in any unit.
    X : DataFrame, array_like or None
        The features, with a row for each event. Columns get their roles as those of a file do.
        Without any, only the inclusive fit runs. Events with a weight column are unweighted.
    centers : float or sequence of float, optional
        The masses to test. Give either this or `mass_range`.
    width : float or str, optional
        The full width of the classifier's signal region, in the unit of `mass` or as a percentage
        of the center such as "10%". The default is 2.86 resolutions.
    sideband_width : float or str, optional
        The largest width of each of the classifier's sidebands. The default is 5 resolutions.
    working_points : sequence of float
        The efficiencies among which the tables choose a cut to show. No p-value depends on them.
    n_folds : int
        The number of folds. Each is scored by a classifier that was trained on the earlier ones.
    n_members : int
        The number of members of each classifier.
    recipe : {"sensitive", "paper"}
        The kind of classifier.
    subspace : Subspace, optional
        The columns of each member.
    non_closure : float
        The relative excess of selected background at the peak that does not count as a signal.
    n_toys : int
        The number of importance-sampled toys that calibrate each e-value.
    n_jobs : int, optional
        The number of threads; -1 uses all cores. No result depends on it.
    random_state : int, Generator, RandomState or None
        The seed of the folds, the classifiers and the toys.
    column_roles : mapping of str to str, optional
        The role of each column whose inferred role is wrong.
    mass_range : (float, float), optional
        The lowest and the highest mass to test. Hypotheses are at most one resolution apart.
    resolution : float, optional
        The standard deviation of a narrow peak as a fraction of its mass. The default is
        `width` / 2.86 if that is given, and 0.04 otherwise.
    taggers : bool
        Run the tagger test if the features include the jet masses, all N-subjettiness values and
        the EFPs up to degree 5, or your own scores as columns tagger_<name>_j1 and _j2.
    wide_peaks : bool
        Also test for peaks 2.5 resolutions wide.
    fit_range : (float, float), optional
        The lowest and the highest mass that any test reads.
    masked_ranges : sequence of (float, float)
        Ranges of masses that no test reads.
    background_shape : mapping, optional
        A known shape of the spectrum as increasing `masses` and their `densities`. The inclusive
        fit multiplies it by a smooth function.
    disabled_tests : sequence of str
        Tests that do not run and are no trials: "classifier", "tagger" or "inclusive".
    categories : array_like, optional
        A label for each event, such as its year or trigger. The categories are fitted together,
        each with its own background and range.
    signal_fractions : mapping, optional
        Each category's share of a signal. By default its share of the background.
    wide_non_closure : float
        The relative uncertainty of the inclusive background under a wide peak.

    Returns
    -------
    ScanResult
        The global p-value, the excesses, the tables and the trained classifiers.
    """
    options = SearchOptions.from_arguments(arguments := locals())
    return run_scan(mass, X, options, arguments)
