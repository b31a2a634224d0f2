"""Measure the search of categories and of histograms: `python -m validation.categories STUDY`.

The published spectra are read from the directory KITCHENSINK_REFERENCE_DATA.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from kitchensink.events.histograms import Histogram
from kitchensink.io import read_histogram
from kitchensink.search import compute_model_independent_limits, scan, scan_histogram

PUBLISHED = {"ATLAS": "HEPData-ins1759712-v1-Table_2.yaml", "CMS": "cms_dijet.csv"}
EDGES = np.arange(2000, 9001, 10.0)
CENTER, RESOLUTION = 3500, 0.04


def integrate_peak(low: np.ndarray, high: np.ndarray, center: float = CENTER) -> np.ndarray:
    return np.diff(ndtr((np.array([low, high]) / center - 1) / RESOLUTION), axis=0)[0]


def build_years(event_count: float, signal_count: float) -> np.ndarray:
    """Return the mean counts of two equal years, with trigger turn-ons at 2100 and 2700 GeV."""
    background = -np.diff((EDGES / EDGES[0]) ** -5.0)
    counts = event_count * background + signal_count / 2 * integrate_peak(EDGES[:-1], EDGES[1:])
    return counts * ndtr((EDGES[:-1] - [[2100], [2700]]) / 40)


def measure_nulls(rng: np.random.Generator) -> dict[str, float]:
    """Test one hypothesis in two full years, and in ten sparse categories."""
    sparse = np.tile(build_years(1000, 0)[0], (10, 1))
    return {
        name: scan_histogram(EDGES, rng.poisson(mean), CENTER, wide_peaks=False).global_pvalue
        for name, mean in {"two years": build_years(1e5, 0), "ten categories": sparse}.items()
    }


def measure_years(rng: np.random.Generator) -> dict[str, float]:
    """Give the local significance of one signal, and the tests that background alone loses."""
    counts = rng.poisson(build_years(1e5, 1200))
    inputs = {"both": counts, "first": counts[0], "second": counts[1], "sum": counts.sum(axis=0)}
    row = {
        name: scan_histogram(EDGES, values, CENTER, wide_peaks=False).best.inclusive_significance
        for name, values in inputs.items()
    }
    table = scan_histogram(EDGES, rng.poisson(build_years(1e5, 0)), mass_range=(2900, 4500)).table
    return row | {"lost tests": table.lost_tests.sum(), "tests": table.planned_tests.sum()}


def measure_coverage(rng: np.random.Generator) -> dict[str, float]:
    """Test whether the combined limit excludes a signal of about the size of that limit."""
    histogram = Histogram.from_edges(EDGES, rng.poisson(build_years(1e5, 300)))
    row = compute_model_independent_limits(histogram, CENTER, widths=[1]).iloc[0]
    return {"excluded": row.observed_events < 300, "withheld": np.isnan(row.observed_events)}


def measure_injections(rng: np.random.Generator) -> dict[str, float]:
    """Add a peak of about 8 sigma at a random mass to each published spectrum."""
    row = {}
    for name, file in PUBLISHED.items():
        data = read_histogram(Path(os.environ["KITCHENSINK_REFERENCE_DATA"], "spectra", file))
        fractions = integrate_peak(data.low, data.high, center := rng.uniform(2300, 5000))
        count = 16 / np.sqrt((fractions**2 / data.counts.clip(min=1)).sum())
        counts = data.counts + rng.poisson(count * fractions)
        result = scan_histogram(
            Histogram.from_bins(data.low, data.high, counts),
            mass_range=center * np.array([0.9, 1.1]),
        )
        best = result.excesses.query("status == 'accepted'").reset_index().reindex([0]).iloc[0]
        row[f"{name} mass ratio"] = best.mass / center
        row[f"{name} count ratio"] = best.signal_count / count
        row[f"{name} count pull"] = (best.signal_count - count) / best.signal_count_error
    return row


def measure_binning(rng: np.random.Generator) -> dict[str, float]:
    """Compare the significance of events with that of their histogram, in bins of 10 GeV."""
    mass = np.append(2000 * rng.random(100_000) ** -0.2, rng.normal(CENTER, 140, 500))
    results = (
        scan_histogram(EDGES, np.histogram(mass, EDGES)[0], CENTER, wide_peaks=False),
        scan(mass[mass < EDGES[-1]], None, CENTER, wide_peaks=False),
    )
    binned, unbinned = (result.best.inclusive_significance for result in results)
    return {"difference": binned - unbinned, "one lost": np.isnan(binned) != np.isnan(unbinned)}


STUDIES = {
    "nulls": measure_nulls,
    "years": measure_years,
    "coverage": measure_coverage,
    "injections": measure_injections,
    "binning": measure_binning,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    rows = [STUDIES[arguments.study](np.random.default_rng(s)) for s in seeds]
    table = pd.DataFrame(rows).astype(float)
    print(table.describe().round(3).to_string())
    if arguments.study == "nulls":
        print(pd.DataFrame({f"p < {level}": (table < level).mean() for level in (0.05, 0.01)}))


if __name__ == "__main__":
    main()
