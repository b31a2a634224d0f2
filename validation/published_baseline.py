"""Baseline on the dijet paper's own events, beside the max SIC that Finke et al. published.

`python -m validation.published_baseline DIRECTORY`, where DIRECTORY has `lhco_baseline/`, the
innerdata_{train,val,test}.npy of the CATHODE repository, and `lhco_rd/`, the other events of the
signal region as signal.parquet and extra_qcd.parquet. Finished runs are stored and not repeated.

The published runs share one choice of signal events. The cases separate that from the method:

- `redrawn`: each repeat draws its own signal events, as in the dijet paper.
- `published_pool`: each draws from the published sample at N_sig = 1000, of which the published
  smaller samples are unknown subsets.
- `best_draw`, `worst_draw`: the repeats share one draw of `redrawn`, and have new seeds.
- `member_edges`: the draws of `redrawn`, with bin edges for each member, as in the authors' code.
"""

import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from kitchensink.stats.roc import Roc
from kitchensink.weak import BoostedEnsemble
from validation.experiments import load_or_compute

OUTPUT_DIRECTORY = Path("results/validation/published_baseline")
# Read from the figures of "Back to the roots", to about 0.5.
PUBLISHED = {300: 2.5, 400: 9.5, 500: 14.8, 750: 16.1, 1000: 16.0}
DISPUTED_INJECTIONS = (400, 500)
REGION_FRACTION, TEMPLATE_COUNT, MEMBER_COUNT = 0.753, 272_858, 50
REPEAT_COUNT, REFIT_COUNT = 10, 3


@dataclass(frozen=True)
class Events:
    """Arrays [event, feature] of the four Baseline features, with masses in TeV."""

    background: np.ndarray
    template: np.ndarray
    test_background: np.ndarray
    test_signal: np.ndarray
    published_signal: np.ndarray
    other_signal: np.ndarray

    @classmethod
    def from_directory(cls, directory: Path) -> Events:
        *data, test = (
            np.load(directory / f"lhco_baseline/innerdata_{name}.npy")
            for name in ("train", "val", "test")
        )
        (background, published), (test_background, test_signal) = (
            (rows[rows[:, 5] == 0, 1:5], rows[rows[:, 5] == 1, 1:5])
            for rows in (np.concatenate(data), test)
        )
        extra, signal = (
            pd.read_parquet(directory / f"lhco_rd/{name}.parquet").to_numpy()[:, 1:]
            / [1000, 1000, 1, 1]
            for name in ("extra_qcd", "signal")
        )
        test_background = np.concatenate([test_background, extra[TEMPLATE_COUNT:]])
        return cls(
            background, extra[:TEMPLATE_COUNT], test_background, test_signal, published, signal
        )

    def draw_signal(self, injection: int, draw: int, is_published: bool) -> np.ndarray:
        rng = np.random.default_rng([injection, draw])
        if is_published:
            count = rng.hypergeometric(
                len(self.published_signal), 1000 - len(self.published_signal), injection
            )
            return rng.choice(self.published_signal, count, replace=False)
        count = rng.poisson(REGION_FRACTION * injection)
        return rng.choice(self.other_signal, count, replace=False)


def predict_with_member_edges(
    x: np.ndarray, is_data: np.ndarray, test: np.ndarray, seed: int
) -> np.ndarray:
    members = (
        BoostedEnsemble(1, random_state=MEMBER_COUNT * seed + i) for i in range(MEMBER_COUNT)
    )
    return sum(member.fit(x, is_data).predict_proba(test)[:, 1] for member in members)


def measure_max_sic(events: Events, case: str, injection: int, draw: int, seed: int) -> dict:
    signal = events.draw_signal(injection, draw, case == "published_pool")

    def compute_max_sic() -> float:
        x = np.concatenate([events.template, events.background, signal])
        is_data = np.arange(len(x)) >= len(events.template)
        test = np.concatenate([events.test_background, events.test_signal])
        if case == "member_edges":
            scores = predict_with_member_edges(x, is_data, test, seed)
        else:
            model = BoostedEnsemble(MEMBER_COUNT, random_state=seed).fit(x, is_data)
            scores = model.predict_proba(test)[:, 1]
        return Roc.from_scores(*np.split(scores, [len(events.test_background)])).compute_max_sic(25)

    path = OUTPUT_DIRECTORY / f"{case}-{injection}-{draw}-{seed}.json"
    row = {"case": case, "injection": injection, "draw": draw, "seed": seed}
    return row | {"signal_count": len(signal), "max_sic": load_or_compute(path, compute_max_sic)}


def main() -> None:
    events = Events.from_directory(Path(sys.argv[1]))
    points = [("redrawn", injection) for injection in PUBLISHED]
    points += product(("published_pool", "member_edges"), DISPUTED_INJECTIONS)
    rows = [
        measure_max_sic(events, case, injection, draw, draw)
        for case, injection in points
        for draw in range(REPEAT_COUNT)
    ]
    redrawn = pd.DataFrame(rows).query("case == 'redrawn'").set_index(["injection", "draw"]).max_sic
    for injection in DISPUTED_INJECTIONS:
        best, worst = redrawn[injection].idxmax(), redrawn[injection].idxmin()
        rows += [
            measure_max_sic(events, case, injection, draw, REPEAT_COUNT + refit)
            for case, draw in (("best_draw", best), ("worst_draw", worst))
            for refit in range(REFIT_COUNT)
        ]
    (table := pd.DataFrame(rows).round(2)).to_csv(OUTPUT_DIRECTORY / "runs.csv", index=False)
    summary = table.groupby(["case", "injection"], sort=False).max_sic.describe([0.16, 0.84, 0.5])
    print(summary.assign(published=summary.index.get_level_values(1).map(PUBLISHED)).round(1))


if __name__ == "__main__":
    main()
