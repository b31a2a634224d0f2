"""The effect of the difference between the demo's two QCD samples on its IAD.

`python -m validation.demo_background results/demo/cache/codes`, after a run of the demo.
"""

import sys

import numpy as np

from kitchensink.features import sets
from kitchensink.features.names import list_stored_names
from kitchensink.stats.roc import Roc
from kitchensink.stats.sensitivity import sigma_min
from kitchensink.studies.weak.pools import EventPools
from kitchensink.studies.weak.samples import SampleSizes
from kitchensink.studies.weak.sampling import TrialSampler
from kitchensink.templates import TEMPLATES
from kitchensink.weak.classifier import Classifier, predict_mean_probability

SIZES = SampleSizes((3300, 3700), 200, 8000, 8000, 8000, 1000, seed=0)
INJECTIONS = {"lhco_3prong": [0, 100, 170], "wkk_3w": [0, 100, 170], "gkk_4t": [0, 30, 60]}
REPEAT_COUNT = 20
FEATURE_SET = sets.resolve_feature_set(
    "random", sets.BUILT_IN_FEATURE_SETS["random"], list_stored_names()
)
CLASSIFIER = Classifier.from_config(
    {"members": 10, "recipe": "paper", "engine": "fast"}, FEATURE_SET, 1
)
# The template, and the function that gives a repeat's pools.
VARIANTS = {
    "IAD, one draw": ("iad", lambda pools, repeat: pools),
    "IAD, own draws": ("iad", EventPools.redraw_background),
    "IAD, own draws, mixed roles": (
        "iad",
        lambda pools, repeat: pools.redraw_background(repeat).mix_roles(repeat),
    ),
    "CWoLa, one draw": ("cwola", lambda pools, repeat: pools),
    "CWoLa, own draws": ("cwola", EventPools.redraw_background),
}


def compute_roc(pools: EventPools, template: str, injection: int, repeat: int) -> Roc:
    sampler = TrialSampler(pools, FEATURE_SET["columns"])
    training, test = sampler.draw_problem(TEMPLATES[template](), injection, repeat)
    scores = predict_mean_probability(CLASSIFIER.fit(training, repeat), test)
    return Roc.from_scores(*np.split(scores, [SIZES.test_background_events]))


def main() -> None:
    directory = sys.argv[1]
    for signal, injections in INJECTIONS.items():
        paths = (
            [f"{directory}/qcd.npz"],
            [f"{directory}/qcd_extra.npz"],
            f"{directory}/{signal}.npz",
        )
        pools = EventPools.open(*paths, signal, SIZES)
        counts = np.multiply(injections, pools.signal_split.region_fraction)
        for label, (template, draw_pools) in VARIANTS.items():
            rocs = [
                [
                    compute_roc(draw_pools(pools, repeat), template, injection, repeat)
                    for repeat in range(REPEAT_COUNT)
                ]
                for injection in injections
            ]
            significances = [
                np.median(
                    [
                        roc.compute_max_significance(count, SIZES.data_events - count, 25)
                        for roc in repeats
                    ]
                )
                for count, repeats in zip(counts, rocs, strict=True)
            ]
            interval = sigma_min(counts / np.sqrt(SIZES.data_events - counts), significances, 5)
            null_sics = np.quantile([roc.compute_max_sic(25) for roc in rocs[0]], [0.5, 0.16, 0.84])
            print(
                signal,
                label,
                f"sigma_min {interval.value:.2f} ({interval.bound})",
                f"max SIC without signal {null_sics.round(2)}",
                sep=" | ",
            )


if __name__ == "__main__":
    main()
