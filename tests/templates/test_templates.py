"""The class of each event under each template. An event's only bin code is its identifier."""

from dataclasses import fields, replace
from types import SimpleNamespace

import numpy as np
import pytest

from kitchensink.errors import CalibrationError, ConfigError
from kitchensink.studies.weak.pools import EventPools
from kitchensink.studies.weak.samples import BackgroundSplit, SampleSizes, SignalSplit
from kitchensink.studies.weak.sampling import TrialSampler
from kitchensink.templates import TEMPLATES, CodedEvents, Template, TrainingProblem

SIGNAL_OFFSET = 100  # background row i has code i, and signal row i has code 100 + i
INJECTION = 1000  # exceeds the pools, so every injectable event is drawn


@pytest.fixture
def sampler(monkeypatch):
    background_mass = np.array([3400, 3450, 3500, 3600, 3200, 3200, 3800, *[3500] * 4, 2800], float)
    signal_mass = np.array([3500, 3450, 3550, 3800, 2900, 2000], float)
    background, signal = (
        SimpleNamespace(mass=background_mass, offset=0),
        SimpleNamespace(mass=signal_mass, offset=SIGNAL_OFFSET),
    )

    def read_events(self, source, rows):
        return CodedEvents((source.offset + rows).astype(np.uint8)[None], source.mass[rows])

    monkeypatch.setattr(TrialSampler, "_read_events", read_events)
    sizes = SampleSizes((3300, 3700), 200, 4, 2, 2, 1, seed=0)
    background_split = BackgroundSplit(
        data=np.array([0, 1, 2, 3]),
        sidebands=np.array([4, 5, 6]),
        template=np.array([7, 8]),
        test=np.array([9, 10]),
        outer=np.array([11]),
    )
    signal_split = SignalSplit(
        "signal",
        sizes,
        test=np.array([0]),
        region=np.array([1, 2]),
        sidebands=np.array([3]),
        region_fraction=0.75,
        sideband_fraction=0.15,
        outer=np.array([4, 5]),
        outer_fraction=0.1,
    )
    return TrialSampler(
        EventPools(sizes, background, background_split, signal, signal_split), ["id"]
    )


@pytest.mark.parametrize(
    ("name", "injection", "expected_template", "expected_data"),
    [
        ("iad", 0, [7, 8], [0, 1, 2, 3]),
        ("iad", INJECTION, [7, 8], [0, 1, 101, 102]),
        ("cwola", 0, [4, 5, 6], [0, 1, 2, 3]),
        ("cwola", INJECTION, [4, 5, 6, 103], [0, 1, 101, 102]),
        ("supervised", 0, [7, 8, 0, 1, 2, 3], [101, 102]),
    ],
)
def test_class_assignment(sampler, name, injection, expected_template, expected_data):
    training, test_codes = sampler.draw_problem(TEMPLATES[name](), injection, repeat=0)
    template_count, data_count = len(expected_template), len(expected_data)
    assert training.codes.tolist() == [expected_template + expected_data]
    assert training.template_count == template_count
    expected_weights = [1] * template_count + [template_count / data_count] * data_count
    assert training.weights == pytest.approx(expected_weights)
    assert test_codes.tolist() == [[9, 10, 100]]


@pytest.mark.parametrize(
    ("injection", "expected"), [(0, [4, 5, 6, 11]), (INJECTION, [4, 5, 6, 11, 103, 104])]
)
def test_spectrum_has_the_signal_within_the_background_mass_range(sampler, injection, expected):
    class SpectrumTemplate(Template):
        name, uses_spectrum = "spectrum", True

        def build_problem(self, events, rng):
            return TrainingProblem.from_events(events.spectrum, events.data, events.test)

    training, _ = sampler.draw_problem(SpectrumTemplate(), injection, repeat=0)
    assert training.codes[0, : training.template_count].tolist() == expected


def test_interpolated_template_weights_the_sidebands_to_the_mean_log_mass(sampler):
    training, test_codes = sampler.draw_problem(TEMPLATES["interpolated"](), INJECTION, repeat=0)
    # The template has masses [3200, 3200, 3800, 3800], and the data [3400, 3450, 3450, 3550].
    upper = np.log(np.array([3400, 3450, 3450, 3550]) / 3200).mean() / np.log(3800 / 3200)
    expected_weights = [2 * (1 - upper)] * 2 + [2 * upper] * 2 + [1] * 4
    assert training.template_count == 4
    assert training.weights == pytest.approx(expected_weights)
    assert (training.codes.shape, test_codes.shape) == ((1, 8), (1, 3))


def test_interpolated_template_decorrelates_training_and_test_codes():
    rng = np.random.default_rng(0)
    mass = rng.uniform(3100, 3900, 20_000)
    codes = (128 + 30 * rng.normal((mass - 3500) / 400)).clip(0, 254).astype(np.uint8)[None]
    is_data = np.abs(mass - 3500) < 200
    events = SimpleNamespace(
        sidebands=CodedEvents(codes[:, ~is_data], mass[~is_data]),
        data=CodedEvents(codes[:, is_data], mass[is_data]),
        test=CodedEvents(codes, mass),
    )
    training, test_codes = TEMPLATES["interpolated"]().build_problem(events, rng)
    assert np.corrcoef(codes[0], mass)[0, 1] > 0.4
    assert abs(np.corrcoef(training.codes[0], np.r_[mass[~is_data], mass[is_data]])[0, 1]) < 0.02
    assert abs(np.corrcoef(test_codes[0], mass)[0, 1]) < 0.02


def test_truth_labels_require_is_supervised(sampler):
    class UndeclaredTemplate(TEMPLATES["supervised"]):
        is_supervised = False

    with pytest.raises(ConfigError, match="`is_supervised = True` in UndeclaredTemplate"):
        sampler.draw_problem(UndeclaredTemplate(), INJECTION, repeat=0)


@pytest.mark.parametrize(
    ("name", "flag"),
    [("cwola", "uses_sidebands"), ("iad", "uses_simulation"), ("transported", "uses_spectrum")],
)
def test_undeclared_event_sets_raise(sampler, name, flag):
    template = TEMPLATES[name]()
    setattr(template, flag, False)
    with pytest.raises(ConfigError, match=f"`{flag} = True`"):
        sampler.draw_problem(template, INJECTION, repeat=0)


def test_trial_events_expose_only_the_protocol(sampler):
    public_names = set()

    class RecordingTemplate(Template):
        name = "recording"

        def build_problem(self, events, rng):
            public_names.update(name for name in dir(events) if not name.startswith("_"))
            return TrainingProblem.from_events(events.data, events.data, events.test)

    sampler.draw_problem(RecordingTemplate(), INJECTION, repeat=0)
    event_sets = {"data", "sidebands", "spectrum", "simulation", "test"}
    assert public_names == {*event_sets, "get_labelled_events"}
    assert [field.name for field in fields(CodedEvents)] == ["codes", "mass", "weights"]


def add_weights(sampler, template_weights):
    """Give rows 7 and 8 `template_weights`, and every other row a weight that must not be seen."""
    pools, weights = sampler.pools, np.arange(1.0, 12)
    weights[7:9] = template_weights
    background_split = replace(pools.background_split, weights=weights)
    signal_split = replace(pools.signal_split, weights=np.array([5.0, 1, 3, 7]))
    pools = replace(pools, background_split=background_split, signal_split=signal_split)
    return replace(sampler, pools=pools)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("iad", [3, -1, 0.5, 0.5, 0.5, 0.5]),
        ("cwola", [1, 1, 1, 0.75, 0.75, 0.75, 0.75]),
        ("supervised", [3, -1, 1, 1, 1, 1, 1.5, 4.5]),
    ],
)
def test_only_simulated_events_carry_weights(sampler, name, expected):
    training, _ = add_weights(sampler, [3, -1]).draw_problem(TEMPLATES[name](), 0, repeat=0)
    assert training.weights == pytest.approx(expected)


def test_template_without_weight_support_gets_unweighted_events(sampler):
    class UnpackingTemplate(Template):
        name, uses_simulation = "unpacking", True

        def build_problem(self, events, rng):
            codes, mass = events.simulation
            return TrainingProblem.from_events(CodedEvents(codes, mass), events.data, events.test)

    training, _ = add_weights(sampler, [1e-9, 1]).draw_problem(UnpackingTemplate(), 0, repeat=0)
    assert training.codes.tolist() == [[8, 0, 1, 2, 3]]
    with pytest.raises(CalibrationError, match=r"1 of 2 events .* `supports_weights = True`"):
        add_weights(sampler, [3, -1]).draw_problem(UnpackingTemplate(), 0, repeat=0)
