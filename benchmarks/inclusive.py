"""An inclusive scan of 3 to 4.5 TeV, from the events' masses to a global p-value.

pyBumpHunter needs a background, and gets a fit of the four-parameter dijet function. Its global
p-value comes from pseudo-experiments, and PSEUDO_EXPERIMENT_COUNT of them reach 3.7 sigma.
"""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, Stopwatch, build_rows, measure_case, measure_peers

COLLISION_ENERGY, EDGES = 13_000, np.arange(2700, 7001, 50)
PSEUDO_EXPERIMENT_COUNT = 10_000


def build_dijet_design(mass: np.ndarray) -> np.ndarray:
    x = mass / COLLISION_ENERGY
    return np.column_stack([np.ones_like(x), np.log(1 - x), np.log(x), np.log(x) ** 2])


def generate_masses(rng: np.random.Generator, region_count: int, strength: float) -> np.ndarray:
    """Draw `region_count` events within 3.3 to 3.7 TeV, and a peak of S / sqrt(B) = `strength`."""
    grid = np.arange(EDGES[0], EDGES[-1])
    density = np.exp(build_dijet_design(grid) @ [0, 10, -5, -0.2])
    density *= region_count / density[abs(grid - 3500) < 200].sum()
    center = rng.uniform(3200, 4200)
    signal_count = strength * np.sqrt(density[abs(grid - center) < 200].sum()) / 0.85
    background = np.repeat(grid, rng.poisson(density))
    signal = rng.normal(center, 0.04 * center, rng.poisson(signal_count))
    return np.append(background + rng.random(len(background)), signal[signal > EDGES[0]])


def fit_background(counts: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Fit a log-linear Poisson mean by iteratively reweighted least squares."""
    mean = counts + 0.5
    for _ in range(8):
        root, target = np.sqrt(mean), np.log(mean) + counts / mean - 1
        mean = np.exp(design @ np.linalg.lstsq(design * root[:, None], target * root)[0])
    return mean


def run_bump_hunter(mass: np.ndarray, toy_count: int) -> float:
    """Return the test statistic of `mass`, after that of `toy_count` pseudo-experiments."""
    from pyBumpHunter import BumpHunter1D

    counts, centers = np.histogram(mass, EDGES)[0], (EDGES[1:] + EDGES[:-1]) / 2
    background = fit_background(counts, build_dijet_design(centers))
    is_scanned = (centers > 2800) & (centers < 4750)
    edges = np.append(EDGES[:-1][is_scanned], EDGES[1:][is_scanned][-1])
    hunter = BumpHunter1D(
        bins=edges, width_min=4, width_max=10, npe=max(toy_count, 1), nworker=1, seed=0
    )
    with contextlib.redirect_stdout(io.StringIO()):
        spectra = counts[is_scanned], background[is_scanned]
        hunter.bump_scan(*spectra, is_hist=True, do_pseudo=toy_count > 0)
    return float(np.ravel(hunter.t_ar)[0])


def run_inclusive_scan(mass: np.ndarray) -> float:
    """Return the largest local significance."""
    from kitchensink.search import scan

    table = scan(mass, None, mass_range=(3000, 4500), wide_peaks=False).table
    return float(table.inclusive_significance.fillna(0).max())


def run_kitchensink(stopwatch: Stopwatch, region_count: int) -> None:
    import kitchensink.search.scanning  # noqa: F401  (excludes the import from the timed block)

    mass = generate_masses(np.random.default_rng(0), region_count, 4)
    with stopwatch.time_block():
        run_inclusive_scan(mass)
    stopwatch.note = f"{len(mass)} events"


def run_peer(stopwatch: Stopwatch, region_count: int) -> None:
    import pyBumpHunter  # noqa: F401

    mass = generate_masses(np.random.default_rng(0), region_count, 4)
    with stopwatch.time_block():
        run_bump_hunter(mass, PSEUDO_EXPERIMENT_COUNT)


def iter_rows(directory: Path, with_peers: bool) -> Iterator[Row]:
    for region_count in (10_000, 1_000_000):
        peers = measure_peers(with_peers, {"pyBumpHunter": run_peer}, region_count)
        timing = measure_case(run_kitchensink, region_count)
        yield from build_rows(f"library, B = {region_count}", timing, peers)
