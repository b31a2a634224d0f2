"""The signals of the workflow's limits, from their feature shards."""

from collections.abc import Mapping, Sequence

import numpy as np

from kitchensink._utils.seeds import create_rng
from kitchensink.cache.events import load_sample
from kitchensink.cache.limit_acceptance import compute_acceptance
from kitchensink.search.limits.systematics import MAX_SIGNAL_EVENTS, SignalModel, SignalSample
from kitchensink.stats.unweighting import drop_uniform_weights, unweight_sample

_REMEDY = "A limit injects single events, so use a signal sample with positive weights."


def _load_sample(
    name: str, paths: Sequence[str], features: Sequence[str], seed: int
) -> SignalSample:
    """The result's `rate` is the acceptance."""
    sample = load_sample(paths, (0, np.inf))
    sample.check_not_empty(name)
    rng, rows = create_rng(seed, "limit signal"), np.arange(len(sample.events))
    if (weights := drop_uniform_weights(sample.events.weights)) is not None:
        rows = unweight_sample(weights, rng, f"sample {name} ({sample.files[0]})", _REMEDY)
    events = sample.events.take(np.sort(rng.permutation(rows)[:MAX_SIGNAL_EVENTS]))
    values = events.read_features(features) if features else np.empty((len(events), 0), np.float32)
    acceptance = compute_acceptance(sample)
    return SignalSample(events.mass, np.ascontiguousarray(values), acceptance)


def load_signal_model(
    name: str,
    samples: Mapping[str, Sequence[str]],
    varied_pairs: Mapping[str, Sequence[str]],
    uncertainties: Mapping[str, float],
    features: Sequence[str],
    seed: int,
) -> tuple[SignalModel, float]:
    """Load the sample `name` with its variations, and return it with its acceptance."""
    loaded = {key: _load_sample(key, paths, features, seed) for key, paths in samples.items()}
    acceptance = loaded[name].rate
    loaded = {key: sample._replace(rate=sample.rate / acceptance) for key, sample in loaded.items()}
    pairs = {key: (loaded[up], loaded[down]) for key, (up, down) in varied_pairs.items()}
    return SignalModel(loaded[name], features, uncertainties, pairs), acceptance
