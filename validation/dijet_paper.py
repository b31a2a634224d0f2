"""Checks of whether a bug, the simulation or the sample size explains differences from the paper.

`python -m validation.dijet_paper CHECK`, for one of CHECKS.
Run `snakemake weak --configfile config/reproduction.yaml` first.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import bootstrap

from kitchensink.features import sets
from kitchensink.features.names import add_ratio_names, list_stored_names
from kitchensink.io.results import read_results
from kitchensink.stats.roc import Roc
from kitchensink.stats.sensitivity import sigma_min
from kitchensink.studies.weak.pools import EventPools
from kitchensink.studies.weak.samples import SampleSizes
from kitchensink.studies.weak.sampling import TrialSampler
from kitchensink.templates import TEMPLATES
from kitchensink.weak.classifier import Classifier, predict_mean_probability

CODES_DIRECTORY = "results/reproduction/cache/codes"
SAMPLE_SIZES = SampleSizes((3300, 3700), 200, 50_000, 112_000, 100_000, 2000, seed=0)
PUBLISHED_EFFICIENCY = 25 / 340_000  # the papers count cuts that keep more background than this


def iter_roc_curves(
    point: tuple[str, str, str],
    strength: float,
    sample_sizes: SampleSizes,
    repeat_count: int,
    **settings: object,
) -> Iterator[Roc]:
    """Yield each repeat's ROC curve for a (template, signal, feature set)."""
    template, signal, name = point
    pools = EventPools.open(
        [f"{CODES_DIRECTORY}/qcd_window.npz"],
        [],
        f"{CODES_DIRECTORY}/{signal}.npz",
        signal,
        sample_sizes,
    )
    feature_set = sets.resolve_feature_set(
        name, sets.BUILT_IN_FEATURE_SETS[name], add_ratio_names(list_stored_names())
    )
    sampler = TrialSampler(pools, feature_set["columns"])
    settings = {"members": 50, "recipe": "paper", "engine": "fast"} | settings
    classifier = Classifier.from_config(settings, feature_set, n_threads=1)
    injection = round(
        strength * np.sqrt(sample_sizes.data_events) / pools.signal_split.region_fraction
    )
    for repeat in range(repeat_count):
        training, test = sampler.draw_problem(TEMPLATES[template](), injection, repeat)
        scores = predict_mean_probability(classifier.fit(training, repeat), test)
        yield Roc.from_scores(*np.split(scores, [sample_sizes.test_background_events]))


def format_band(values: list[float]) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(*np.quantile(values, [0.5, 0.16, 0.84]))


def estimate_crossing_error(runs: pd.DataFrame) -> float:
    """Return the error of sigma_min: that of the median significance, divided by its slope."""
    table = runs.pivot(index="s_over_sqrt_b", columns="repeat", values="significance")
    last_index = np.flatnonzero(table.median(axis=1) < 5)[-1]
    bracket = table.iloc[last_index : last_index + 2]
    below, above = bracket.median(axis=1)
    median_errors = bootstrap(
        [bracket.to_numpy()], np.median, axis=1, method="basic", rng=0
    ).standard_error
    error = np.hypot((above - 5) * median_errors[0], (5 - below) * median_errors[1]) / (
        above - below
    )
    return error * (bracket.index[1] - bracket.index[0]) / (above - below)


def print_sigma_min_errors() -> None:
    """Print the error of Table 3's average sigma_min due to the finite number of repeats."""
    runs = read_results("results/reproduction/tables/runs.csv")
    is_compared = runs.signal.isin(runs.signal[runs.feature_set == "baseline"])
    runs = runs[is_compared & runs.feature_set.isin(sets.BUILT_IN_FEATURE_SETS)]
    for name, set_runs in runs.groupby(["template", "feature_set"], sort=False):
        signal_errors = [estimate_crossing_error(curve) for _, curve in set_runs.groupby("signal")]
        print(*name, f"{np.linalg.norm(signal_errors) / len(signal_errors):.3f}")


def compare_published_sic() -> None:
    """Print max SIC with the published minimum background efficiency, and with 25 events."""
    sample_sizes = replace(SAMPLE_SIZES, template_events=50_000, test_background_events=162_000)
    min_background_count = int(PUBLISHED_EFFICIENCY * sample_sizes.test_background_events)
    names, other_signals = ("baseline", "subjettiness"), ("wkk_3w", "x_yy_4q", "zp_tztz", "gkk_4t")
    cases = [
        (("iad", "lhco_2prong", name), strength)
        for name in names
        for strength in (0.5, 0.75, 1, 1.5, 2)
    ]
    # The strengths that 1000 events have at the papers' size.
    cases += [(("iad", "lhco_3prong", name), 2.3) for name in names]
    cases += [
        (("cwola", signal, "subjettiness"), 2.2) for signal in ("lhco_2prong", *other_signals)
    ]
    for point, strength in cases:
        rocs = list(iter_roc_curves(point, strength, sample_sizes, 5 if strength < 1.5 else 3))
        print(
            *point,
            strength,
            *(
                format_band([roc.compute_max_sic(count) for roc in rocs])
                for count in (min_background_count, 25)
            ),
        )


def compare_engines() -> None:
    """Compare max SIC of the fast engine and of scikit-learn on identical draws."""
    sample_sizes = replace(SAMPLE_SIZES, data_events=25_000, template_events=25_000)
    point, repeat_count, max_sics = ("iad", "lhco_3prong", "subjettiness"), 20, []
    for engine in ("fast", "sklearn"):
        rocs = iter_roc_curves(point, 1.2, sample_sizes, repeat_count, engine=engine, members=10)
        max_sics.append([roc.compute_max_sic(25) for roc in rocs])
        print(engine, format_band(max_sics[-1]))
    differences = np.subtract(max_sics[0], max_sics[1])
    standard_error = differences.std(ddof=1) / np.sqrt(repeat_count)
    print(f"difference {differences.mean():.1f} +- {standard_error:.1f}")


def find_sigma_min(
    point: tuple[str, str, str], sample_sizes: SampleSizes, initial_strength: float
) -> float:
    """Return sigma_min for 5 sigma, raising the injection in steps of 30%."""
    strengths, significances, background_count = [0.0], [0.0], sample_sizes.data_events
    while significances[-1] < 5:
        strengths.append(initial_strength * 1.3 ** (len(strengths) - 1))
        rocs = iter_roc_curves(point, strengths[-1], sample_sizes, 5)
        signal_count = strengths[-1] * np.sqrt(background_count)
        repeats = [roc.compute_max_significance(signal_count, background_count, 25) for roc in rocs]
        significances.append(float(np.median(repeats)))
    return sigma_min(strengths, significances, 5).value


def scan_sample_sizes() -> None:
    """Print sigma_min at increasing sizes, in the paper's data:template:test proportions."""
    for background_count in (5000, 15_000, 42_000):
        sample_sizes = replace(
            SAMPLE_SIZES,
            data_events=background_count,
            template_events=background_count * 9 // 4,
            test_background_events=background_count * 17 // 6,
        )
        initial_strengths = {"baseline": 0.9, "random": 0.4}
        sigma_mins = {
            name: find_sigma_min(("iad", "lhco_3prong", name), sample_sizes, strength)
            for name, strength in initial_strengths.items()
        }
        print(background_count, {name: round(value, 2) for name, value in sigma_mins.items()})


def compare_templates() -> None:
    """Print sigma_min of the IAD and CWoLa for other draws of the background."""
    for seed in range(1, 5):
        sample_sizes = replace(SAMPLE_SIZES, seed=seed)
        iad, cwola = (
            find_sigma_min((template, "lhco_3prong", "random"), sample_sizes, 0.42)
            for template in ("iad", "cwola")
        )
        print(seed, f"{iad:.2f} {cwola:.2f}")


CHECKS = {
    "errors": print_sigma_min_errors,
    "published": compare_published_sic,
    "engines": compare_engines,
    "sizes": scan_sample_sizes,
    "templates": compare_templates,
}
CHECKS[sys.argv[1]]()
