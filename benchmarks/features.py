"""EFPs, and a file to all 1034 features.

energyflow's cost grows steeply with a jet's size, so both sides process the same few events: the
peer once, with its time extrapolated, and kitchensink repeatedly.
"""

import time
from collections.abc import Iterator
from pathlib import Path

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

FIRST_ENTRY = 2000
EVENT_COUNTS = {"qcd_window": 12, "zp_tztz": 4}  # distinct events of each sample


def _read_particles(sample: str) -> np.ndarray:
    from tests.helpers.events import read_demo_particles

    return read_demo_particles(sample, FIRST_ENTRY, FIRST_ENTRY + EVENT_COUNTS[sample])


def _cluster_jets(sample: str) -> list[np.ndarray]:
    from tests.helpers.events import cluster_with_fastjet

    return [jet for event in _read_particles(sample) for jet in cluster_with_fastjet(event)[2]]


def _measure_peak_flops() -> float:
    """Return the FLOP/s of BLAS on a large matrix product."""
    matrix, seconds = np.ones((1500, 1500)), []
    for _ in range(5):
        start = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - start)
    return 2 * len(matrix) ** 3 / min(seconds)


def run_kitchensink_efps(stopwatch: Stopwatch, sample: str, copy_count: int) -> None:
    from kitchensink.features import energy_flow_polynomials
    from kitchensink.features.efp.plan import Op, build_plan

    jets = _cluster_jets(sample) * copy_count
    energy_flow_polynomials(jets[:1])
    with stopwatch.time_block():
        energy_flow_polynomials(jets)
    particle_counts = np.array([len(jet) for jet in jets], dtype=float)
    op, _, a, b, _ = build_plan(7).steps.T
    chain_count = np.where(a == b, 0.5, 1)[op == Op.CHAIN].sum()  # half of a symmetric product
    product_count = np.isin(op, [Op.APPLY, Op.APPLY_HADAMARD]).sum()
    multiply_add_counts = (
        particle_counts**4 / 8
        + chain_count * particle_counts**3
        + product_count * particle_counts**2
    )
    efficiency = 2 * multiply_add_counts.sum() / stopwatch.work_seconds / _measure_peak_flops()
    stopwatch.note = (
        f"{particle_counts.mean():.0f} particles a jet, {efficiency:.0%} of BLAS's peak"
    )


def run_peer_efps(stopwatch: Stopwatch, sample: str, copy_count: int) -> None:
    from tests.helpers.events import create_efp_set

    jets, polynomials = _cluster_jets(sample), create_efp_set()
    with stopwatch.time_block(copy_count):
        for jet in jets:
            polynomials.compute(jet)


def write_file(_: Stopwatch, sample: str, event_count: int, path: str) -> None:
    from kitchensink.io import delphes
    from tests.helpers.events import DEMO, create_lhco_frame

    size = EVENT_COUNTS[sample]
    row_indices = np.arange(event_count) % size
    if path.endswith(".h5"):
        frame = create_lhco_frame(_read_particles(sample)[row_indices])
        frame.to_hdf(path, key="df", complib="blosc", complevel=9)
        return
    source, branches = DEMO / f"dijet/{sample}.root", delphes.PARTICLE_FLOW
    ((_entries, objects),) = delphes.iter_collections(
        source, branches, FIRST_ENTRY, FIRST_ENTRY + size, size
    )
    header = delphes.inspect_file(source, branches)[1] | {"mass_range": None}
    delphes.write_skim(
        path, {name: collection[row_indices] for name, collection in objects.items()}, header
    )


def run_kitchensink_file(stopwatch: Stopwatch, path: str, n_jobs: int) -> None:
    from kitchensink.features import energy_flow_polynomials, iter_dijet_features
    from kitchensink.features.nsubjettiness import n_subjettiness

    for kernel in (energy_flow_polynomials, n_subjettiness):
        kernel([[[1.0, 0.0, 0.0]]])
    with stopwatch.time_block():
        for _ in iter_dijet_features(path, n_jobs=n_jobs):
            pass


def _read_events(path: str, event_count: int) -> np.ndarray | list[np.ndarray]:
    import pandas as pd
    import uproot

    from kitchensink.io.delphes import PARTICLE_FLOW

    if path.endswith(".h5"):
        return pd.read_hdf(path, stop=event_count).to_numpy().reshape(event_count, -1, 3)
    tree = uproot.open(path)["Delphes"]
    parts = [
        [tree[f"{name}.{leaf}"].array(entry_stop=event_count, library="np") for leaf in leaves]
        for name, leaves in PARTICLE_FLOW.items()
    ]
    return [np.hstack([[leaf[i] for leaf in part] for part in parts]).T for i in range(event_count)]


def run_peer_file(stopwatch: Stopwatch, sample: str, event_count: int, path: str) -> None:
    from tests.helpers.events import cluster_with_fastjet, compute_fastjet_taus, create_efp_set

    polynomials = create_efp_set()
    with stopwatch.time_block(event_count / 2000):
        events = _read_events(path, 2000)
    with stopwatch.time_block(event_count / EVENT_COUNTS[sample]):
        jets = [
            jet
            for event in events[: EVENT_COUNTS[sample]]
            for jet in cluster_with_fastjet(event)[2]
        ]
        compute_fastjet_taus(jets)
        for jet in jets:
            polynomials.compute(jet)


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    measure_case(run_kitchensink_efps, "zp_tztz", 1)  # compiles the kernels
    for sample in EVENT_COUNTS:
        timing = measure_case(run_kitchensink_efps, sample, 100)
        peers = measure_peers(with_peers, {"energyflow": run_peer_efps}, sample, 100)
        yield from build_rows(f"EFPs, {sample}", timing, peers)
    peer_cases = {"fastjet and energyflow": run_peer_file}
    for sample, suffix, event_count in (("zp_tztz", "h5", 2400), ("qcd_window", "root", 24_000)):
        path, case = directory / f"{sample}.{suffix}", f"{event_count} events, {sample}.{suffix}"
        measure_case(write_file, sample, event_count, path)
        one_core = measure_case(run_kitchensink_file, path, 1)
        peers = measure_peers(with_peers, peer_cases, sample, event_count, path)
        yield from build_rows(f"library, {case}", one_core, peers)
    two_cores = measure_case(run_kitchensink_file, path, 2, cores=2)
    yield build_row(f"library, {case}", two_cores, "one core", one_core)
    config = {
        "cache": {"directory": None},  # or the second run would reuse the first one's features
        "features": {"shard_events": 12_000},
        "samples": {"s": {"role": "background", "files": str(path)}},
    }
    one_core = measure_workflow(directory, config | {"name": "one"}, "features")
    yield from build_rows(f"workflow, {case}", one_core, peers)
    two_cores = measure_workflow(directory, config | {"name": "two"}, "features", cores=2)
    yield build_row(f"workflow, {case}", two_cores, "one core", one_core)
