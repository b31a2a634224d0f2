"""The transported template, against independent events of the signal region's distribution."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import ks_2samp
from threadpoolctl import threadpool_limits

from kitchensink.templates import TEMPLATES, CodedEvents
from kitchensink.templates.transport.slices import MassSlices


def encode_scores(scores):
    return (255 * ndtr(scores)).clip(max=254).astype(np.uint8)


def decode_scores(codes):
    return ndtri((codes + 0.5) / 255)


def generate_codes(rng, mass, copy_count=1):
    """A mean with a threshold at 2900, a width, a correlation and a flag that follow the mass.

    Further copies of the correlated pair differ from it by noise.
    """
    offset, noise = np.log(mass / 3500), rng.normal(size=(3, len(mass)))
    correlation = np.tanh(0.6 + 2 * offset)
    pair = [noise[1], correlation * noise[1] + np.sqrt(1 - correlation**2) * noise[2]]
    shifted = (noise[0] + offset - 1.5 * (mass < 2900)) * np.exp(offset / 2)
    flag = rng.random(len(mass)) < 0.3 + offset / 2
    copies = np.tile(pair, (copy_count, 1))
    copies[2:] += 0.3 * rng.normal(size=copies[2:].shape)
    return np.vstack([encode_scores(shifted), flag.astype(np.uint8), encode_scores(copies)])


def generate_events(event_count, copy_count=1):
    rng = np.random.default_rng(0)
    mass = 2700 + rng.exponential(600, event_count)
    codes, is_data = generate_codes(rng, mass, copy_count), np.abs(mass - 3500) < 200
    data = CodedEvents(codes[:, is_data], mass[is_data])
    spectrum = CodedEvents(codes[:, ~is_data], mass[~is_data])
    return SimpleNamespace(data=data, spectrum=spectrum, test=data)


def build_template_codes(events):
    training, _ = TEMPLATES["transported"]().build_problem(events, np.random.default_rng(1))
    return training.codes[:, : training.template_count]


@pytest.mark.parametrize("copy_count", [1, 50])
def test_template_has_the_marginals_and_correlations_of_the_signal_region(copy_count):
    events = generate_events(80_000, copy_count)
    template, data, original = (
        build_template_codes(events),
        events.data.codes,
        events.spectrum.codes,
    )
    assert template.shape == original.shape
    assert ks_2samp(original[0], data[0]).statistic > 0.15
    assert ks_2samp(template[0], data[0]).statistic < 0.02
    assert set(template[1]) == {0, 1}
    assert template[1].mean() == pytest.approx(data[1].mean(), abs=0.015)

    expected = np.corrcoef(decode_scores(data))
    assert np.abs(np.corrcoef(decode_scores(original)) - expected).max() > 0.12
    # Both ends of the spectrum, since their deviations have opposite signs.
    for part in (template[:, :15_000], template[:, -15_000:]):
        assert np.abs(np.corrcoef(decode_scores(part)) - expected).max() < 0.04


def test_data_and_test_events_are_unchanged_and_not_fitted():
    events = generate_events(5000)
    training, test_codes = TEMPLATES["transported"]().build_problem(
        events, np.random.default_rng(1)
    )
    template, data = np.split(training.codes, [training.template_count], axis=1)
    np.testing.assert_array_equal(data, events.data.codes)
    np.testing.assert_array_equal(test_codes, events.test.codes)
    events.data = CodedEvents(np.zeros_like(data), events.data.mass)
    np.testing.assert_array_equal(build_template_codes(events), template)


def test_a_dependence_without_correlation_is_preserved():
    rng = np.random.default_rng(0)
    mass, angle = rng.uniform(2700, 4500, 20_000), rng.uniform(0, 2 * np.pi, 20_000)
    codes, is_data = encode_scores(np.stack([np.cos(angle), np.sin(angle)])), abs(mass - 3500) < 200
    data = CodedEvents(codes[:, is_data], mass[is_data])
    spectrum = CodedEvents(codes[:, ~is_data], mass[~is_data])
    template = build_template_codes(SimpleNamespace(data=data, spectrum=spectrum, test=data))
    assert np.abs(np.hypot(*decode_scores(template)) - 1).max() < 0.15


@pytest.mark.parametrize(("event_count", "degree"), [(60, 1), (3000, 1), (30_000, 2)])
def test_interpolation_is_exact_for_a_polynomial_in_log_mass(event_count, degree):
    events = generate_events(event_count)
    mass = np.sort(events.spectrum.mass)
    slices, polynomial = MassSlices.from_masses(mass, events.data.mass), [3, -2, 1][: degree + 1]
    means = [np.polyval(polynomial, np.log(mass[rows] / 3000)).mean() for rows in slices.ranges]
    expected = np.polyval(polynomial, np.log(events.data.mass / 3000)).mean()
    assert slices.compute_interpolation_weights(np.array([means])) @ means == pytest.approx(
        expected
    )
    assert all(mass[rows].max() < 3300 or mass[rows].min() > 3700 for rows in slices.ranges)


@pytest.mark.parametrize("event_count", [60, 20_000])
def test_constant_and_duplicated_features_are_preserved(event_count):
    events = generate_events(event_count)
    for name in ("data", "spectrum"):
        codes, mass = getattr(events, name)
        codes = np.stack([codes[0], codes[0], np.full_like(codes[0], 7)])
        setattr(events, name, CodedEvents(codes, mass))
    template = build_template_codes(events)
    assert np.corrcoef(template[:2])[0, 1] > 0.99
    assert set(template[2]) == {7}


def test_1034_features_need_a_few_bytes_each_and_any_thread_count():
    events = generate_events(20_000, copy_count=516)
    with threadpool_limits(2):
        expected = build_template_codes(events)
    tracemalloc.start()
    with threadpool_limits(1):
        actual = build_template_codes(events)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 4 * 1034 * 20_000  # the size of the features as float32
    np.testing.assert_array_equal(actual, expected)
