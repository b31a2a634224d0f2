"""Fitting 50 members and scoring the test events. Peers are extrapolated from three members."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from benchmarks.harness import (
    Row,
    Stopwatch,
    build_row,
    build_rows,
    measure_case,
    measure_peers,
    measure_workflow,
)
from benchmarks.synthetic import Copula

MEMBER_COUNT, PEER_MEMBER_COUNT = 50, 3
TEMPLATE_COUNT, DATA_COUNT, TEST_COUNT, INJECTED_COUNT = 270_000, 120_000, 360_000, 400
COLUMN_COUNTS = {"baseline": 4, "random": 1034, "subjettiness": 56, "combined": 1034}
DRAWS = [(10, range(2, 56)), (10, range(56, 1034))]


def write_tables(_: Stopwatch, directory: str) -> None:
    """Write the rows in random order, so that any prefix is a smaller study."""
    copula = Copula()
    y = copula.rng.permutation(TEMPLATE_COUNT + DATA_COUNT) < DATA_COUNT
    x = np.concatenate([copula.draw(10_000) for _ in range((len(y) + TEST_COUNT) // 10_000)])
    x[np.flatnonzero(y)[:: DATA_COUNT // INJECTED_COUNT]] = copula.draw(INJECTED_COUNT, signal=True)
    np.save(f"{directory}/y.npy", y)
    for column_count in set(COLUMN_COUNTS.values()):
        np.save(f"{directory}/x{column_count}.npy", x[:, :column_count])
    for name, event_count in (("background", 730_000), ("signal", 22_000)):
        mjj = copula.rng.uniform(3301, 3699, event_count)
        copula.write(Path(directory) / f"{name}.parquet", mjj, name == "signal")


def _load_tables(
    directory: str, features: str, row_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = np.asarray(np.load(f"{directory}/x{COLUMN_COUNTS[features]}.npy", mmap_mode="r"))
    y = np.load(f"{directory}/y.npy")
    return x[:row_count], y[:row_count], x[len(y) : len(y) + row_count]


def run_kitchensink(
    stopwatch: Stopwatch, directory: str, features: str, row_count: int, n_jobs: int
) -> None:
    from kitchensink.weak import BoostedEnsemble, Subspace

    x, y, test = _load_tables(directory, features, row_count)
    subspace = Subspace([0, 1], DRAWS) if features == "random" else None
    BoostedEnsemble(1).fit(x[:200], y[:200]).predict_proba(test[:200])
    start_cpu_seconds = time.process_time()
    with stopwatch.time_block():
        model = BoostedEnsemble(MEMBER_COUNT, n_jobs=n_jobs, subspace=subspace).fit(x, y)
        model.predict_proba(test)
    busy_cores = (time.process_time() - start_cpu_seconds) / stopwatch.work_seconds
    tree_count = np.mean([len(member.split_counts) for member in model.members_])
    stopwatch.note = f"{tree_count:.0f} trees a member, {busy_cores:.2f} cores busy"


def _iter_peer_members(
    features: str, y: np.ndarray
) -> Iterator[tuple[list[int] | slice, np.ndarray]]:
    """Yield each peer member's columns and the class-balancing weights."""
    rng, weights = np.random.default_rng(0), np.where(y, (~y).sum() / y.sum(), 1.0)
    for _ in range(PEER_MEMBER_COUNT):
        drawn_columns = [
            0,
            1,
            *(column for count, pool in DRAWS for column in rng.choice(pool, count, False)),
        ]
        yield drawn_columns if features == "random" else slice(None), weights


def run_lightgbm(stopwatch: Stopwatch, directory: str, features: str, row_count: int) -> None:
    """Bin once, except for the Random set: a LightGBM Dataset cannot select columns."""
    import lightgbm as lgb

    x, y, test = _load_tables(directory, features, row_count)
    settings: dict[str, object] = {
        "objective": "binary",
        "num_leaves": 31,
        "verbose": -1,
        "num_threads": 1,
    }
    settings |= {"force_col_wise": True, "use_quantized_grad": features == "combined"}
    settings |= {"bin_construct_sample_cnt": 100_000, "feature_pre_filter": False}
    dataset, tree_counts = None, []
    for seed, (columns, weights) in enumerate(_iter_peer_members(features, y)):
        if dataset is None or features == "random":
            with stopwatch.time_block(
                MEMBER_COUNT / PEER_MEMBER_COUNT if features == "random" else 1
            ):
                dataset = lgb.Dataset(x[:, columns], y, weight=weights, params=settings).construct()
        with stopwatch.time_block(MEMBER_COUNT / PEER_MEMBER_COUNT):
            halves = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
            # LightGBM accepts an array, and converting it to a list would slow it down.
            train, validation = (dataset.subset(cast(list[int], np.sort(half))) for half in halves)
            early_stopping = lgb.early_stopping(10, verbose=False, min_delta=1e-7)
            model = lgb.train(
                settings,
                train,
                200,
                [validation],
                callbacks=[early_stopping],
                keep_training_booster=True,
            )
            model.predict(test[:, columns], num_iteration=-1, num_threads=1)
        tree_counts.append(model.num_trees())
    stopwatch.note = f"peer {np.mean(tree_counts):.0f}"


def run_scikit_learn(stopwatch: Stopwatch, directory: str, features: str, row_count: int) -> None:
    from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper

    from kitchensink.weak.engines import create_reference_classifier
    from kitchensink.weak.recipes import Recipe

    # Release 1.9.1 bins weighted rows 15 times slower, which would inflate the ratio.
    weighted_fit = _BinMapper.fit
    _BinMapper.fit = lambda self, x, *_, **__: weighted_fit(self, x)
    (x, y, test), tree_counts = _load_tables(directory, features, row_count), []
    for seed, (columns, weights) in enumerate(_iter_peer_members(features, y)):
        with stopwatch.time_block(MEMBER_COUNT / PEER_MEMBER_COUNT):
            model = create_reference_classifier(Recipe(), seed).fit(x[:, columns], y, weights)
            model.predict_proba(test[:, columns])
        tree_counts.append(model.n_iter_)
    stopwatch.note = f"peer {np.mean(tree_counts):.0f}"


PEERS = {"lightgbm": run_lightgbm, "scikit_learn": run_scikit_learn}


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    measure_case(write_tables, directory, cores=2)
    measure_case(run_kitchensink, directory, "baseline", 1000, 1)  # compiles the kernels
    for row_count in (10_000, TEMPLATE_COUNT + DATA_COUNT):
        for features in COLUMN_COUNTS:
            case = f"{features}, {row_count} rows"
            one_core = measure_case(run_kitchensink, directory, features, row_count, 1)
            peers = measure_peers(with_peers, PEERS, directory, features, row_count)
            yield from build_rows(f"library, {case}", one_core, peers)
            if row_count > 10_000:
                two_cores = measure_case(
                    run_kitchensink, directory, features, row_count, 2, cores=2
                )
                yield build_row(f"library, {case}", two_cores, "one core", one_core)

    roles = ("background", "signal")
    sizes = {"template_events": TEMPLATE_COUNT, "repeats": 1, "injections": [INJECTED_COUNT]}
    config = {
        "name": "run",
        "samples": {role: {"role": role, "files": f"{role}.parquet"} for role in roles},
        "weak": sizes | {"templates": ["iad"], "feature_sets": ["combined", "random"]},
    }
    binning = measure_workflow(directory, config, "results/run/tables/event_counts.csv", cores=2)
    yield build_row("workflow, reading and binning 752000 rows once", binning)
    training = measure_workflow(
        directory, config, f"results/run/weak/roc/iad/signal/combined/{INJECTED_COUNT}.npz"
    )
    yield from build_rows(f"workflow, {case}", training, peers)
