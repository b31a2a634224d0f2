"""One point of the study: a template, a signal, a feature set and an injection, repeated."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kitchensink._utils.progress import create_progress_bar
from kitchensink._utils.seeds import derive_seed
from kitchensink.io.stored import save_arrays
from kitchensink.stats.adaptive import find_crossings, list_injections
from kitchensink.stats.roc import Roc
from kitchensink.studies.weak.mass_leaks import exclude_mass_leaks
from kitchensink.studies.weak.sampling import TrialSampler
from kitchensink.templates import TEMPLATES, Template
from kitchensink.weak.classifier import Classifier, predict_mean_probability
from kitchensink.weak.recipes import Subspace
from kitchensink.weak.training_set import TrainingSet

_START_SIGNIFICANCE = 0.8  # S / sqrt(B) of an adaptive job's first injection
logger = logging.getLogger(__name__)


class _Repeat(NamedTuple):
    curve: Roc
    training_seconds: float


def _load_kernels(classifier: Classifier) -> None:
    """Fit a minimal ensemble, so that the measured CPU times exclude kernel loading."""
    codes = (np.arange(200, dtype=np.uint8) % 7)[None]
    minimal_classifier = replace(classifier, n_members=1, subspace=Subspace([0]))
    minimal_classifier.fit(TrainingSet.from_codes(codes, 100), 0)


def _run_repeat(
    sampler: TrialSampler,
    template: Template,
    classifier: Classifier,
    injection: int,
    repeat: int,
    redraws_background: bool,
) -> _Repeat:
    if redraws_background:
        sampler = sampler.redraw_background(template, repeat)
    pools = sampler.pools
    training, test_codes = sampler.draw_problem(template, injection, repeat)
    start = time.process_time()
    members = classifier.fit(training, derive_seed(pools.sizes.seed, injection, repeat))
    seconds = time.process_time() - start
    del training
    scores = predict_mean_probability(members, test_codes, classifier.n_threads)
    background_count = len(pools.background_split.test)
    class_scores = scores[:background_count], scores[background_count:]
    return _Repeat(Roc.from_scores(*class_scores, *pools.test_weights), seconds)


def _save_repeats(
    output_path: str,
    repeats: Sequence[_Repeat],
    region_fraction: float,
    excluded: Sequence[str],
    **arrays: Sequence[int],
) -> None:
    curves = [repeat.curve for repeat in repeats]
    effective = [roc.effective_background for roc in curves if roc.effective_background is not None]
    save_arrays(
        output_path,
        background=np.concatenate([curve.background for curve in curves]),
        signal=np.concatenate([curve.signal for curve in curves]),
        sizes=[len(curve.signal) for curve in curves],
        auc=[curve.auc for curve in curves],
        seconds=[repeat.training_seconds for repeat in repeats],
        region_share=region_fraction,
        **({"effective_background": np.concatenate(effective)} if effective else {}),
        **({"excluded_features": excluded} if excluded else {}),
        **arrays,
    )


def run_repeats(
    sampler: TrialSampler,
    template_name: str,
    injection: int,
    repeats: int,
    classifier: Classifier,
    output_path: str,
    redraws_background: bool = True,
) -> None:
    """Train and test an ensemble for each repeat, and store the ROC curves and the CPU times."""
    template, results = TEMPLATES[template_name](), []
    sampler.pools.check_sizes(injection, template.uses_sidebands)
    classifier, excluded = exclude_mass_leaks(sampler.pools, sampler.features, classifier)
    _load_kernels(classifier)
    with create_progress_bar(f"Training {output_path}", repeats, "repeats") as progress_bar:
        for repeat in range(repeats):
            results.append(
                _run_repeat(sampler, template, classifier, injection, repeat, redraws_background)
            )
            progress_bar.update()
    _save_repeats(output_path, results, sampler.pools.signal_split.region_fraction, excluded)


def run_adaptive_repeats(
    sampler: TrialSampler,
    template_name: str,
    targets: Sequence[float],
    min_background: int,
    repeats: int,
    classifier: Classifier,
    output_path: str,
    redraws_background: bool = True,
) -> None:
    """Run the repeats of the injections that determine sigma_min and its band for `targets`.

    Each repeat equals that of `run_repeats`. The file also holds the injection of each curve.
    """
    template, pools = TEMPLATES[template_name](), sampler.pools
    signal, data_count = pools.signal_split, pools.sizes.data_events
    pools.check_sizes(1, template.uses_sidebands)
    classifier, excluded = exclude_mass_leaks(pools, sampler.features, classifier)
    _load_kernels(classifier)
    results: dict[tuple[int, int], _Repeat] = {}

    def compute_significance(injection: int, repeat: int) -> float:
        result = _run_repeat(sampler, template, classifier, injection, repeat, redraws_background)
        results[injection, repeat], signal_count = result, injection * signal.region_fraction
        significance = result.curve.compute_max_significance(
            signal_count, data_count - signal_count, min_background
        )
        logger.info("Injection %d, repeat %d: significance %.2f", injection, repeat, significance)
        return significance

    candidates = list_injections(1, signal.compute_max_injection())
    start = _START_SIGNIFICANCE * np.sqrt(data_count) / signal.region_fraction
    search = find_crossings(compute_significance, candidates, targets, repeats, start)
    logger.info("Trained %d ensembles", search.evaluation_count)
    keys = [(injection, repeat) for injection in search.responses for repeat in range(repeats)]
    injections = [injection for injection, _ in keys]
    _save_repeats(
        output_path,
        [results[key] for key in keys],
        signal.region_fraction,
        excluded,
        injections=injections,
    )
