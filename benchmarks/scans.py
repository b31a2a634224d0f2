"""One model of HBOS or the isolation forest, for every setting of the paper's scan."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import dileptons
from benchmarks.harness import (
    Row,
    Stopwatch,
    build_rows,
    measure_case,
    measure_peers,
    measure_workflow,
)

# pyod refuses 1 and 2 bins.
SCANS = {"hbos": ("n_bins", range(3, 32)), "iforest": ("n_estimators", range(25, 201, 25))}


def run_kitchensink(stopwatch: Stopwatch, directory: str, algorithm: str, copy_count: int) -> None:
    import sklearn.ensemble  # noqa: F401  (excludes the import from the timed block)

    from kitchensink.outliers.scans import score_hyperparameter_scan
    from kitchensink.outliers.types import DetectorSpec

    data, (parameter, values) = dileptons.load_datasets(directory, copy_count), SCANS[algorithm]
    detector = DetectorSpec(
        algorithm=algorithm, options={}, pca=True, parameter=parameter, values=list(values)
    )
    arrays = data["train"], data["train_weights"], data["test"]
    with stopwatch.time_block():
        score_hyperparameter_scan(detector, *arrays, seed=0)


def run_peer(stopwatch: Stopwatch, directory: str, algorithm: str, copy_count: int) -> None:
    """Fit without weights, which can only make the peer faster."""
    from sklearn.decomposition import PCA
    from sklearn.ensemble import IsolationForest
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    data = dileptons.load_datasets(directory, copy_count)
    if algorithm == "hbos":  # the forest's cold start must not include this import
        from pyod.models.hbos import HBOS

        HBOS().fit(data["train"][:100])
    with stopwatch.time_block():
        pipeline = make_pipeline(StandardScaler(), PCA()).fit(data["train"])
        train, test = pipeline.transform(data["train"]), pipeline.transform(data["test"])
        for value in SCANS[algorithm][1]:
            model = (
                HBOS(n_bins=value) if algorithm == "hbos" else IsolationForest(n_estimators=value)
            )
            model.fit(train).decision_function(test)


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    detectors = {
        algorithm: {"scan": {name: list(values)}} for algorithm, (name, values) in SCANS.items()
    }
    config = dileptons.prepare_datasets(directory, detectors, model_count=1)
    for algorithm, peer_name in (("hbos", "pyod"), ("iforest", "scikit-learn")):
        for copy_count in (10, 1):
            timing = measure_case(run_kitchensink, directory, algorithm, copy_count)
            peers = measure_peers(
                with_peers, {peer_name: run_peer}, directory, algorithm, copy_count
            )
            yield from build_rows(
                f"library, {algorithm}, {copy_count * 20_500} events", timing, peers
            )
        target = f"{dileptons.STUDY_DIRECTORY}/scores/{algorithm}/model-0.npz"
        timing = measure_workflow(directory, config, target)
        yield from build_rows(f"workflow, {algorithm}, 20500 events", timing, peers)
