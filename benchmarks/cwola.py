"""The whole search against a k-fold CWoLa scan on LightGBM with pyBumpHunter.

The peer scores each fold with an ensemble that the other folds train to separate the signal region
from its reweighted sidebands, with the dijet paper's tree settings. It gets the best of three cuts
with no trials factor, and no uncertainty of its background, so its significance is optimistic.

Both test 3500 GeV in the demo's QCD with the 56 jet masses and N-subjettiness features, which
leaves our pretrained taggers out. Each row is one injection, with each side's local significance.
"""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Row, Stopwatch, build_rows, measure_case, measure_peers

CENTER, HALF_WIDTH, SIDEBAND_WIDTH = 3500, 200, 200
FOLD_COUNT, MEMBER_COUNT, EFFICIENCIES = 5, 5, (0.1, 0.01, 0.003)
EDGES = np.arange(2800, 4501, 100)
SIGNALS, STRENGTHS = ("lhco_2prong", "gkk_4t"), (0.5, 1, 1.5, 2, 3)  # S / sqrt(B)


def write_tables(_: Stopwatch, directory: str) -> None:
    from kitchensink.features import dijet_features
    from kitchensink.features.names import MASSES, TAUS
    from tests.helpers.events import DEMO

    for name in ("qcd_inclusive", *SIGNALS):
        table = dijet_features(DEMO / f"dijet/{name}.root", degree=1)
        table[["mjj", *MASSES, *TAUS]].to_parquet(f"{directory}/{name}.parquet")


def load_mixture(directory: str, signal_name: str, strength: float) -> pd.DataFrame:
    qcd, signal = (
        pd.read_parquet(f"{directory}/{n}.parquet") for n in ("qcd_inclusive", signal_name)
    )
    count = strength * (abs(qcd.mjj - CENTER) < HALF_WIDTH).sum() ** 0.5
    count /= (abs(signal.mjj - CENTER) < HALF_WIDTH).mean()
    return pd.concat([qcd, signal.sample(round(count), random_state=0)], ignore_index=True)


def run_kitchensink(stopwatch: Stopwatch, *mixture: Any) -> None:
    from kitchensink.search import scan

    table = load_mixture(*mixture)
    with stopwatch.time_block():
        result = scan(table.mjj, table, CENTER)
    stopwatch.note = f"ours {result.best.significance:.1f} sigma"


def compute_cwola_quantiles(table: pd.DataFrame) -> np.ndarray:
    """Return the fraction of each event's fold that has at least its score."""
    import lightgbm

    rng, offsets = np.random.default_rng(0), table.mjj.to_numpy() - CENTER
    features, quantiles = table.drop(columns="mjj").to_numpy(), np.empty(len(table))
    regions = np.digitize(offsets, [-HALF_WIDTH, HALF_WIDTH])
    is_used, folds = (
        abs(offsets) < HALF_WIDTH + SIDEBAND_WIDTH,
        rng.integers(FOLD_COUNT, size=len(table)),
    )
    counts = np.bincount(regions[is_used])
    weights = (counts[1] * np.array([0.5, 1, 0.5]) / counts)[regions]
    options = {"objective": "binary", "num_threads": 1, "verbose": -1, "force_col_wise": True}
    dataset = lightgbm.Dataset(features, regions == 1, weight=weights, params=options)
    for fold in range(FOLD_COUNT):
        scores, is_tested = 0.0, folds == fold
        for _ in range(MEMBER_COUNT):
            halves = np.array_split(rng.permutation(np.flatnonzero(is_used & ~is_tested)), 2)
            train, validation = (dataset.subset(sorted(rows)) for rows in halves)
            callbacks = [lightgbm.early_stopping(10, verbose=False)]
            model = lightgbm.train(
                options, train, 200, [validation], callbacks=callbacks, keep_training_booster=True
            )
            scores += model.predict(features[is_tested], num_iteration=-1)
        quantiles[is_tested] = pd.Series(scores).rank(ascending=False, pct=True)
    return quantiles


def compute_bump_significance(mass: np.ndarray, is_selected: np.ndarray) -> float:
    """Fit a power law to the efficiency outside the signal region, and scan for a bump within."""
    from pyBumpHunter import BumpHunter1D
    from scipy.special import ndtri
    from sklearn.linear_model import PoissonRegressor

    totals, counts = (np.histogram(values, EDGES)[0] for values in (mass, mass[is_selected]))
    centers = (EDGES[1:] + EDGES[:-1]) / 2
    design, is_inside = np.log(centers / CENTER)[:, None], abs(centers - CENTER) < HALF_WIDTH
    efficiency = PoissonRegressor(alpha=0, tol=1e-10).fit(
        design[~is_inside], (counts / totals)[~is_inside], totals[~is_inside]
    )
    edges = EDGES[abs(EDGES - CENTER) <= HALF_WIDTH]
    hunter = BumpHunter1D(bins=edges, width_min=2, width_max=4, nworker=1)
    with contextlib.redirect_stdout(io.StringIO()):
        background = totals * efficiency.predict(design)
        hunter.bump_scan(counts[is_inside], background[is_inside], is_hist=True, do_pseudo=False)
    return -ndtri(np.ravel(hunter.min_Pval_ar)[0])


def run_peer(stopwatch: Stopwatch, *mixture: Any) -> None:
    import lightgbm  # noqa: F401  (excludes the imports from the timed block)
    import pyBumpHunter  # noqa: F401

    table = load_mixture(*mixture)
    with stopwatch.time_block():
        quantiles, mass = compute_cwola_quantiles(table), table.mjj.to_numpy()
        significance = max(compute_bump_significance(mass, quantiles <= e) for e in EFFICIENCIES)
    stopwatch.note = f"peer {significance:.1f} sigma"


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    measure_case(write_tables, directory)
    measure_case(run_kitchensink, directory, SIGNALS[0], 0)  # compiles the kernels
    injections = [(SIGNALS[0], 0), *((name, s) for name in SIGNALS for s in STRENGTHS)]
    for name, strength in injections:
        arguments = directory, name, strength
        peers = measure_peers(with_peers, {"LightGBM, pyBumpHunter": run_peer}, *arguments)
        timing = measure_case(run_kitchensink, *arguments)
        yield from build_rows(f"{name}, S/sqrt(B) = {strength}", timing, peers)
