"""sigma_min of each template, and the fraction of the gap from CWoLa to the IAD that it closes.

`python -m validation.templates QCD_DIRECTORY CASE`, for one of CASES. QCD_DIRECTORY has the files
qcd_1.root to qcd_6.root: the target `slim` of samples with these names, each 130,000 events from
qcd.cmnd, with mJJ above 2.7 TeV. Significances are stored in results/validation/templates, so an
interrupted run resumes. The errors are from resampling the repeats, jointly for all templates.
"""

import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from kitchensink._utils.seeds import derive_seed
from kitchensink.features import sets
from kitchensink.stats.roc import Roc
from kitchensink.stats.sensitivity import sigma_min
from kitchensink.studies.weak.sampling import TrialSampler
from kitchensink.templates import TEMPLATES, Template
from kitchensink.weak.classifier import Classifier, predict_mean_probability
from validation.template_samples import DEVELOPMENT, FEATURES, HELD_OUT, SampleGroup, draw_pools

TARGET, MIN_BACKGROUND, RESAMPLE_COUNT = 5, 10, 1000
STRENGTH_FACTOR = 1.3  # between adjacent values of S / sqrt(B)
MAX_STEP = 8


class Case(NamedTuple):
    group: SampleGroup
    feature_set: str
    recipe: str
    member_count: int
    repeat_count: int
    templates: tuple[str, ...]


CASES = {
    "development": Case(DEVELOPMENT, "random", "sensitive", 40, 8, ("cwola", "transported")),
    "sensitive": Case(HELD_OUT, "random", "sensitive", 40, 12, ("iad", "cwola", "transported")),
    "paper": Case(HELD_OUT, "random", "paper", 20, 10, ("iad", "cwola", "transported")),
    "flow": Case(HELD_OUT, "baseline", "paper", 10, 10, ("iad", "cwola", "transported", "flow")),
}


@functools.cache
def create_flow_template(case: Case, qcd_directory: Path, repeat: int) -> Template:
    """Fit one flow for all of a repeat's injections, so no signal contaminates it."""
    from validation.conditional_flow import FlowTemplate

    sampler, _ = create_sampler(case, qcd_directory, case.group.signals[0], repeat)
    return FlowTemplate(sampler.spectrum_background, sampler.data_background.mass, repeat)


def create_sampler(
    case: Case, qcd_directory: Path, signal: str, repeat: int
) -> tuple[TrialSampler, Classifier]:
    definition = sets.BUILT_IN_FEATURE_SETS[case.feature_set]
    feature_set = sets.resolve_feature_set(case.feature_set, definition, FEATURES)
    settings = {"members": case.member_count, "recipe": case.recipe, "engine": "fast"}
    sampler = TrialSampler(
        draw_pools(case.group, qcd_directory, signal, repeat), feature_set["columns"]
    )
    return sampler, Classifier.from_config(settings, feature_set, n_threads=1)


def compute_significances(
    case: Case, qcd_directory: Path, signal: str, name: str, strength: float
) -> list[float]:
    """Train and test each repeat of the template `name` at S / sqrt(B) = `strength`."""
    sizes, significances = case.group.sizes, []
    signal_count = strength * np.sqrt(sizes.data_events)
    for repeat in range(case.repeat_count):
        sampler, classifier = create_sampler(case, qcd_directory, signal, repeat)
        injection = round(signal_count / sampler.pools.signal_split.region_fraction)
        is_flow = name == "flow"
        template = (
            create_flow_template(case, qcd_directory, repeat) if is_flow else TEMPLATES[name]()
        )
        training, test = sampler.draw_problem(template, injection, repeat)
        members = classifier.fit(training, derive_seed(injection, repeat))
        scores = predict_mean_probability(members, test)
        roc = Roc.from_scores(*np.split(scores, [len(sampler.pools.background_split.test)]))
        counts = signal_count, sizes.data_events - signal_count
        significances.append(roc.compute_max_significance(*counts, MIN_BACKGROUND))
    return significances


def scan_strengths(
    load_significances: Callable[[int], list[float]], first_step: int
) -> dict[int, list[float]]:
    """Extend the steps until two thirds of the repeats are below TARGET, and then above it."""
    curve = {first_step: load_significances(first_step)}
    while np.quantile(curve[min(curve)], 2 / 3) > TARGET:
        curve[step] = load_significances(step := min(curve) - 1)
    while np.quantile(curve[max(curve)], 1 / 3) < TARGET and max(curve) < MAX_STEP:
        curve[step] = load_significances(step := max(curve) + 1)
    return curve


def measure_sigma_mins(case_name: str, qcd_directory: Path) -> dict[str, np.ndarray]:
    """Return each template's sigma_min as [signal, resample]. Resample 0 is the original."""
    case = CASES[case_name]
    path = Path(f"results/validation/templates/{case_name}.json")
    stored = json.loads(path.read_text()) if path.exists() else {}
    resamples = np.random.default_rng(0).choice(
        case.repeat_count, (RESAMPLE_COUNT, case.repeat_count)
    )
    resamples[0] = np.arange(case.repeat_count)

    def load_significances(signal: str, name: str, step: int) -> list[float]:
        if (key := f"{signal} {name} {step}") not in stored:
            strength = STRENGTH_FACTOR**step
            stored[key] = compute_significances(case, qcd_directory, signal, name, strength)
            path.write_text(json.dumps(stored))
        return stored[key]

    sigma_mins = {name: [] for name in case.templates}
    for signal in case.group.signals:
        first_step = -2 if case.recipe == "sensitive" else 0
        for name in case.templates:
            curve = scan_strengths(functools.partial(load_significances, signal, name), first_step)
            strengths = STRENGTH_FACTOR ** np.array([*curve])
            medians = np.median(np.array([*curve.values()])[:, resamples], axis=2).T
            values = [sigma_min(strengths, row, TARGET).value for row in medians]
            sigma_mins[name].append(values)
            first_step = round(np.log(values[0]) / np.log(STRENGTH_FACTOR))
    return {name: np.array(values) for name, values in sigma_mins.items()}


def format_estimate(resampled: np.ndarray) -> str:
    low, high = np.quantile(resampled, [0.16, 0.84])
    return f"{resampled[0]:.2f} +- {(high - low) / 2:.2f}"


def main() -> None:
    qcd_directory, case_name = sys.argv[1:]
    sigma_mins = measure_sigma_mins(case_name, Path(qcd_directory))
    averages = {name: values.mean(axis=0) for name, values in sigma_mins.items()}
    table = pd.DataFrame(
        {name: map(format_estimate, [*sigma_mins[name], averages[name]]) for name in sigma_mins},
        index=[*CASES[case_name].group.signals, "average"],
    )
    if "iad" in averages:
        gap = averages["cwola"] - averages["iad"]
        table.loc["gap closed"] = [
            format_estimate((averages["cwola"] - values) / gap) for values in averages.values()
        ]
    print(table.to_string())


if __name__ == "__main__":
    main()
