"""The whole search on arrays in memory."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from kitchensink._utils import parameters
from kitchensink._utils.parameters import check_integer, check_number, check_numbers
from kitchensink._utils.progress import create_progress_bar
from kitchensink._utils.threads import resolve_thread_count
from kitchensink.events.table import EventTable
from kitchensink.features.column_report import format_columns
from kitchensink.search.classifier_test import SearchSettings, run_classifier_test
from kitchensink.search.feature_input import prepare_features, to_mass_array
from kitchensink.search.hypotheses import (
    DEFAULT_WORKING_POINTS,
    Hypothesis,
    Width,
    build_hypotheses,
)
from kitchensink.search.inclusive import run_inclusive_test
from kitchensink.search.results import ScanResult
from kitchensink.search.summary import summarise_scan
from kitchensink.search.taggers.network import tag_events
from kitchensink.search.taggers.testing import run_tagger_test
from kitchensink.search.testing import HypothesisResult, check_events
from kitchensink.weak.classifier import Classifier
from kitchensink.weak.recipes import Subspace, get_recipe

_logger = logging.getLogger(__name__)


def prepare_search(
    mass: NDArray[np.float64],
    X: ArrayLike | pd.DataFrame | None,
    hypotheses: Sequence[Hypothesis],
    n_folds: int,
    n_members: int,
    recipe: str,
    subspace: Subspace | None,
    non_closure: float,
    n_toys: int,
    n_jobs: int | None,
    random_state: object,
    column_roles: Mapping[str, str] | None,
) -> tuple[EventTable, SearchSettings, dict[str, str | None]]:
    """Check the arguments of `scan`. Returns the events, the settings and the column report."""
    n_folds = check_integer("n_folds", n_folds, 2, parameters.MAX_FOLDS)
    n_members = check_integer("n_members", n_members, 1, parameters.MAX_MEMBERS)
    n_toys = check_integer("n_toys", n_toys, 100, parameters.MAX_TOYS)
    non_closure = check_number("non_closure", non_closure, 0, parameters.MAX_NON_CLOSURE, "[]")
    thread_count, state = resolve_thread_count(n_jobs), parameters.check_random_state(random_state)
    seed = state if isinstance(state, int) else int(np.random.default_rng(state).integers(2**31))

    features, names, subspace, column_report = prepare_features(
        mass, X, subspace, column_roles or {}
    )
    _logger.info("%s", "\n".join(format_columns("X", column_report)))
    events = EventTable(mass, features, {"row": np.arange(len(mass))})
    check_events(events, hypotheses, names)
    classifier = Classifier(n_members, get_recipe(recipe), subspace, "fast", thread_count)
    settings = SearchSettings(names, classifier, n_folds, non_closure, n_toys, seed)
    return events, settings, column_report


def scan(
    mass: ArrayLike,
    X: ArrayLike | pd.DataFrame | None,
    centers: float | Sequence[float] | None = None,
    width: Width | None = None,
    sideband_width: Width | None = None,
    working_points: Sequence[float] = DEFAULT_WORKING_POINTS,
    n_folds: int = 10,
    n_members: int = 20,
    recipe: str = "sensitive",
    subspace: Subspace | None = None,
    non_closure: float = 0.05,
    n_toys: int = 2000,
    n_jobs: int | None = 1,
    random_state: int | np.random.Generator | np.random.RandomState | None = 0,
    column_roles: Mapping[str, str] | None = None,
    *,
    mass_range: Sequence[float] | None = None,
    resolution: float | None = None,
    taggers: bool = True,
) -> ScanResult:
    r"""Search for a resonance in unlabelled events.

    Each hypothesis gets a weakly supervised test, a test with pretrained jet taggers and an
    inclusive fit, all with validity checks.
    The global p-value is :math:`\min(1, n \min_i p_i)` over all :math:`n` planned tests.

    Parameters
    ----------
    mass : array_like
        The resonance variable of each event, in any unit.
    X : DataFrame, array_like or None
        The features, with a row for each event. Columns get their roles as those of a file do.
        Without any, only the inclusive fit runs.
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
        The lowest and the highest mass to test. Hypotheses are placed one resolution apart.
    resolution : float, optional
        The standard deviation of the signal's peak as a fraction of its mass. The default is
        `width` / 2.86 if that is given, and 0.04 otherwise.
    taggers : bool
        Run the tagger test if the features include the jet masses, all N-subjettiness values and
        the EFPs up to degree 5.

    Returns
    -------
    ScanResult
        The global p-value, the tables and the trained classifiers.
    """
    mass = to_mass_array(mass)
    hypotheses = build_hypotheses(centers, mass_range, resolution, width, sideband_width)
    points = check_numbers("working_points", working_points, parameters.MAX_WORKING_POINTS, 1)
    events, settings, column_report = prepare_search(
        mass,
        X,
        hypotheses,
        n_folds,
        n_members,
        recipe,
        subspace,
        non_closure,
        n_toys,
        n_jobs,
        random_state,
        column_roles,
    )
    settings = replace(settings, uses_taggers=bool(taggers))
    tagged = tag_events(events) if "tagger" in settings.tests else events
    results, classifiers, sorted_mass = [], {}, np.sort(mass)
    with create_progress_bar("Scanning", len(hypotheses), "hypotheses") as bar:
        for hypothesis in hypotheses:
            classifier = run_classifier_test(events, hypothesis, settings)
            if classifier.model:  # compressed, since there may be hundreds
                classifiers[hypothesis.center] = classifier.model.to_bytes()
            results.append(
                HypothesisResult(
                    hypothesis,
                    replace(classifier, model=None),
                    run_tagger_test(tagged, hypothesis, settings),
                    run_inclusive_test(sorted_mass, hypothesis),
                )
            )
            bar.update()
    summary = summarise_scan(
        events, results, settings.features, settings.tests, column_report, points
    )
    return replace(summary, classifiers=classifiers)
