"""The S / sqrt(B) at which a search of 3 to 4.5 TeV reaches a median global 5 sigma.

Usage: python -m validation.search_reach METHOD... --qcd FILE... [--signals NAME...]

First run `snakemake features --configfile config/search_signals.yaml`. Only the narrow hypothesis
that suits the signal best is tested, with the trials factor of the whole scan. Finished experiments
are stored and not repeated.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold

from kitchensink._utils.seeds import create_rng, derive_seed
from kitchensink.events.joined import concatenate_events
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.events.window import MassWindow
from kitchensink.features.names import list_stored_names
from kitchensink.features.sets import resolve_search_default
from kitchensink.search.hypotheses import Hypothesis
from kitchensink.search.hypothesis_tests import HYPOTHESIS_TESTS
from kitchensink.search.limits.setting import find_signal_hypothesis
from kitchensink.search.options import SearchOptions
from kitchensink.search.ranking import RankingTest, compute_quantiles
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.taggers.centrality import rank_centrality
from kitchensink.search.taggers.network import tag_events
from kitchensink.search.trials import correct_for_trials
from kitchensink.stats.adaptive import find_crossings, list_injections
from kitchensink.weak.classifier import Classifier
from kitchensink.weak.recipes import Subspace, get_recipe
from validation.experiments import load_or_compute
from validation.search_cases import DEMO, SIGNALS, load_features

DEVELOPMENT_SIGNALS = [*SIGNALS, "quark_w", "quark_gluon", "top_pair", "dark_shower"]
HELD_OUT_SIGNALS = [
    *("higgs_pair", "top_bottom", "four_b_light"),
    *("quark_three_gluons", "dark_shower_heavy_flavour"),
]
# The centers seed the folds, so fixed ones keep the experiments of two commits paired.
OPTIONS = SearchOptions(centers=np.geomspace(3000, 4500, 12).round().tolist())
HYPOTHESES = [group[0] for group in OPTIONS.build_hypotheses()]
HYPOTHESIS_COUNT = sum(map(len, OPTIONS.build_hypotheses()))  # with the wide ones
NAMES = list_stored_names()
# The tests of each method, and the S / sqrt(B) of its first experiment.
METHODS = {
    "search": (["classifier", "tagger", "inclusive"], 0.7),
    "no_taggers": (["classifier", "inclusive"], 1.5),
    "paper_recipe": (["paper_classifier", "inclusive"], 3.0),
    "inclusive": (["inclusive"], 12.0),
    "supervised": (["supervised"], 0.4),
}


def load_events(tables: list[pd.DataFrame]) -> EventTable:
    mass = np.concatenate([table.mjj for table in tables]).astype(float)
    values = np.concatenate([table[NAMES].to_numpy(np.float32) for table in tables])
    return EventTable(mass, ArrayFeatures(NAMES, values))


def load_signal(name: str) -> EventTable:
    if name in SIGNALS:
        return load_events([load_features(DEMO / f"{name}.root")])
    return load_events([pd.read_parquet(f"results/search_signals/cache/features/{name}")])


def build_settings(recipe: str, seed: int) -> SearchSettings:
    feature_set = resolve_search_default(NAMES)
    subspace = Subspace(feature_set["always"], feature_set["draws"]).add_mass_prior(NAMES)
    classifier = Classifier(OPTIONS.members, get_recipe(recipe), subspace)
    return SearchSettings(NAMES, classifier, OPTIONS, seed)


def score_with_labels(
    background: EventTable, signal: EventTable, window: MassWindow
) -> list[EventTable]:
    """Give each event one feature: the score of a supervised classifier that has not seen it.

    It is trained in the signal region only, so that it has no reason to learn the dijet mass.
    """
    parts = [tag_events(part) for part in (background, signal)]
    values = np.concatenate([part.features.values for part in parts])
    values[:, -1] = np.concatenate([rank_centrality(p, parts[0], create_rng(0)) for p in parts])
    labels, scores = np.arange(len(values)) >= len(background), np.empty(len(values))
    is_in_region = window.is_in_signal_region(np.append(background.mass, signal.mass))
    model = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=300, l2_regularization=10, random_state=0
    )
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(values, labels):
        rows = train[is_in_region[train]]
        scores[test] = model.fit(values[rows], labels[rows]).decision_function(values[test])
    return [
        EventTable(part.mass, ArrayFeatures(["score"], scores[rows, None]))
        for part, rows in ((background, ~labels), (signal, labels))
    ]


def run_supervised_test(events: EventTable, hypothesis: Hypothesis, seed: int) -> float:
    window, rng = hypothesis.list_windows()[0], create_rng(seed)
    events = events.take(np.flatnonzero(window.contains_mass(events.mass)))
    folds, settings = np.zeros(len(events), int), build_settings("sensitive", seed)
    test = RankingTest(hypothesis, window, events.mass, folds, range(1), settings)
    quantiles = compute_quantiles(events.read_features(["score"])[:, 0], rng)
    return test.test_quantiles(quantiles).significance


def run_test(test: str, events: EventTable, hypothesis: Hypothesis, seed: int) -> float:
    """Return the local significance."""
    if test == "supervised":
        return run_supervised_test(events, hypothesis, seed)
    settings = build_settings("paper" if test == "paper_classifier" else "sensitive", seed)
    data = SearchData(events, settings.background)
    instance = HYPOTHESIS_TESTS[test.removeprefix("paper_")]()
    return instance.run(data, hypothesis, settings).significance


def measure_reach(
    background: EventTable, name: str, method: str, repeats: int, directory: Path
) -> dict[str, object]:
    signal, (tests, start) = load_signal(name), METHODS[method]
    hypothesis = HYPOTHESES[find_signal_hypothesis(signal.mass, HYPOTHESES)[0]]
    window = hypothesis.list_windows()[0]
    # The generator cut leaves no background below it.
    signal = signal.take(np.flatnonzero(signal.mass > background.mass.min()))
    if method == "supervised":
        background, signal = score_with_labels(background, signal, window)
    root_count = np.sqrt(window.is_in_signal_region(background.mass).sum())
    unit = root_count / window.is_in_signal_region(signal.mass).mean()

    def compute_significance(injection: int, repeat: int) -> float:
        # Only the inclusive fit gets more events than there are, and it reads only their masses.
        rows = np.resize(create_rng(name, repeat).permutation(len(signal)), injection)
        events = concatenate_events(background, signal.take(np.sort(rows)))
        significances = [
            load_or_compute(
                directory / test / f"{name}-{injection}-{repeat}.json",
                partial(run_test, test, events, hypothesis, derive_seed(name, repeat)),
            )
            for test in tests
        ]
        return correct_for_trials(np.fmax.reduce(significances), len(tests) * HYPOTHESIS_COUNT)[1]

    injections = list_injections(8, 40 * unit if method == "inclusive" else len(signal))
    result = find_crossings(
        compute_significance, injections, [5], repeats, start * unit, (0.5, 0.5), 1
    )
    crossing = result.crossings[5].median
    row = {"signal": name, "method": method, "s_over_sqrt_b": f"{crossing.value / unit:.3g}"}
    return row | {"bound": crossing.bound, "experiments": result.evaluation_count}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.search_reach")
    parser.add_argument("methods", nargs="+", choices=METHODS)
    parser.add_argument("--qcd", nargs="+", required=True, help="files of inclusive QCD")
    parser.add_argument("--signals", nargs="+", default=DEVELOPMENT_SIGNALS + HELD_OUT_SIGNALS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--output", type=Path, default=Path("results/validation/search_reach"))
    arguments = parser.parse_args()
    background = load_events([load_features.__wrapped__(path) for path in arguments.qcd])
    for method in arguments.methods:
        for name in arguments.signals:
            row = measure_reach(background, name, method, arguments.repeats, arguments.output)
            print(row, flush=True)


if __name__ == "__main__":
    main()
