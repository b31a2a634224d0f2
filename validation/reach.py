"""Compare the reach on simulation with that on pseudo-data, blind and unblinded.

Usage: python -m validation.reach BACKGROUND SIGNAL, for two Parquet tables of mjj and features.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.search import scan
from kitchensink.search.hypotheses import build_hypotheses
from kitchensink.search.limits.reach import INCLUSIVE, SEARCH, ReachProblem, compute_reach
from kitchensink.search.limits.reach_backgrounds import ReachBackground
from kitchensink.search.limits.sidebands import Sidebands, find_blind_range
from kitchensink.search.options import SearchOptions
from kitchensink.search.settings import SearchData, SearchSettings
from kitchensink.search.trials import correct_for_trials
from kitchensink.weak.classifier import Classifier
from kitchensink.weak.recipes import Subspace, get_recipe

EVENT_COUNT, MEMBERS, REPEATS, TARGET, CENTER = 30_000, 5, 9, 5, 3500
HYPOTHESES = build_hypotheses(None, (3000, 4000), None, None, None)
TESTED = build_hypotheses([CENTER], None, None, None, None)
TEST_COUNTS = {SEARCH: 2 * len(HYPOTHESES), INCLUSIVE: len(HYPOTHESES)}


def build_events(table: pd.DataFrame) -> EventTable:
    features = table.drop(columns="mjj")
    return EventTable(table.mjj.to_numpy(), ArrayFeatures(list(features), features.to_numpy()))


def measure_reach(name: str, background: ReachBackground) -> float:
    table, _ = compute_reach(
        ReachProblem(background, TESTED, "signal", TEST_COUNTS), [TARGET], REPEATS
    )
    columns = ["method", "events", "events_low", "events_high", "trials_factor"]
    print(name, table[columns].round().to_string(), sep="\n", flush=True)
    return table.events.iloc[0]


def main() -> None:
    qcd, signal = (pd.read_parquet(path) for path in sys.argv[1:3])
    signal, names = signal[signal.mjj >= qcd.mjj.min()], list(qcd.columns.drop("mjj"))
    subspace = Subspace(list(range(len(names)))).add_mass_prior(names)
    classifier = Classifier(MEMBERS, get_recipe("sensitive"), subspace)
    settings = SearchSettings(names, classifier, SearchOptions(), 0)

    def create_sidebands(table: pd.DataFrame, **options: Any) -> Sidebands:
        data = SearchData(build_events(table), settings.background)
        return Sidebands.from_data(data, TESTED[0], **options)

    arguments = build_events(signal), settings
    sidebands = create_sidebands(qcd, scale=EVENT_COUNT / len(qcd))
    count = round(
        measure_reach("Simulation", ReachBackground.from_simulation(sidebands, *arguments))
    )
    for name, blind_range in (("unblinded", None), ("blind", find_blind_range(HYPOTHESES))):
        sidebands = create_sidebands(qcd[:EVENT_COUNT], blind_range=blind_range)
        measure_reach(
            f"Pseudo-data, {name}", ReachBackground.from_pseudo_data(sidebands, *arguments)
        )
    significances = []
    for seed in range(1, 16):
        data = pd.concat(
            [qcd.sample(EVENT_COUNT, random_state=seed), signal.sample(count, random_state=seed)]
        )
        result = scan(
            data.mjj, data[names], [CENTER], n_members=MEMBERS, wide_peaks=False, random_state=seed
        ).best
        best = np.fmax(result.classifier_significance, result.inclusive_significance)
        significances.append(correct_for_trials(best, TEST_COUNTS[SEARCH])[1])
    quantiles = np.quantile(np.nan_to_num(significances), [0.16, 0.5, 0.84]).round(1)
    print(f"`scan` with {count} events: global significance {quantiles}")


if __name__ == "__main__":
    main()
