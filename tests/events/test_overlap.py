"""Shared events are found in any copy, and coincidences are not taken for them."""

import numpy as np
import pytest

from kitchensink.events.overlap import EventFingerprints, has_shared_events


def generate_events(seed, count, decimals=8, scale=400):
    rng = np.random.default_rng(seed)
    mass = (2500 + rng.exponential(scale, count)).round(decimals)
    return np.stack([mass, rng.normal(size=count), rng.uniform(size=count), rng.poisson(2, count)])


def is_shared(first, second, names="abc"):
    fingerprints = [
        EventFingerprints(mass, dict(zip(names, features, strict=False)))
        for mass, *features in (first.astype(np.float32), second.astype(np.float32))
    ]
    return has_shared_events(*fingerprints)


@pytest.mark.parametrize("names", ["abc", "c", ""])
@pytest.mark.parametrize("decimals", [8, 0, -2])
def test_independent_samples_share_no_events(names, decimals):
    sizes = [(20_000, 20_000), (30, 50_000), (2, 2), (0, 10), (300, 3000)]
    for seed in range(20):
        first_count, second_count = sizes[seed % len(sizes)]
        first = generate_events(seed, first_count, decimals)
        second = generate_events(100 + seed, second_count, decimals, scale=400 + 100 * (seed % 2))
        rows = [0, *(1 + "abc".index(name) for name in names)]
        assert not is_shared(first[rows], second[rows], names)


@pytest.mark.parametrize("names", ["abc", ""])
@pytest.mark.parametrize("decimals", [8, 0])
def test_a_shuffled_copy_among_other_events_is_found(names, decimals):
    data = generate_events(0, 20_000, decimals)
    mixture = np.hstack([generate_events(1, 20_000, decimals), data])
    assert is_shared(data, np.random.default_rng(0).permutation(mixture, axis=1), names)


def test_a_small_subset_and_a_copy_with_five_digits_are_found():
    data = generate_events(0, 20_000)
    assert is_shared(data, np.hstack([generate_events(1, 20_000), data[:, :30]]))
    assert is_shared(data, np.char.mod("%.5g", data[:, :2000]).astype(float))


@pytest.mark.parametrize("factor", [1e-3, 1.013])
@pytest.mark.parametrize("names", ["abc", ""])
def test_a_rescaled_copy_is_found(names, factor):
    data = generate_events(0, 20_000)
    assert is_shared(data, data * factor, names)


def test_a_subset_with_recalibrated_masses_is_found():
    data = generate_events(0, 20_000)
    copy = data[:, :300].copy()
    copy[0] = copy[0] ** 1.001 + 3
    assert is_shared(data, np.hstack([generate_events(1, 20_000), copy]))
