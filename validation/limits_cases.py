"""The cases of each study in validation/limits.py, as labels and a function of a generator."""

import functools
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from kitchensink.search import compute_upper_limit
from kitchensink.search.limits import UpperLimit
from tests.helpers import masses, spectra
from validation.search_cases import DEMO, SIGNALS, Cases, Inputs, Row, load_features

TOY_SETTINGS = {"center": 3500, "n_members": 2, "n_folds": 4}
TOY_BACKGROUND_COUNT, TOY_SIGNAL_COUNT = 8000, 1500


def build_limit_row(limit: UpperLimit) -> Row:
    names = "observed", "inclusive_observed", "test", "cause", "efficiency", "selection"
    row = {name: getattr(limit, name) for name in names}
    return row | {
        name: getattr(limit, name).tolist() for name in ("expected", "inclusive_expected")
    }


def run_toy(rng: np.random.Generator, strength: float, other_count: int) -> Row:
    """Set a limit with features. Another resonance of `other_count` events is at 3900 GeV."""
    background = spectra.generate_background(rng, TOY_BACKGROUND_COUNT, spectra.WIDE_RANGE)
    other = spectra.generate_signal(rng, other_count, 3900).eval("mj1 = mj1 + 150")
    data = pd.concat([background, spectra.generate_signal(rng, rng.poisson(strength)), other])
    signal = spectra.generate_signal(rng, TOY_SIGNAL_COUNT)
    settings = TOY_SETTINGS | {"random_state": int(rng.integers(2**31))}
    return build_limit_row(compute_upper_limit(data.mjj, data, signal.mjj, signal, **settings))


def run_inclusive_toy(rng: np.random.Generator, strength: float, shape: str, count: int) -> Row:
    mass = getattr(masses, f"generate_{shape}")(rng, count)
    mass = np.append(mass, rng.normal(3500, 140, rng.poisson(strength)))
    return build_limit_row(
        compute_upper_limit(mass, None, rng.normal(3500, 140, 20_000), None, 3500)
    )


def list_toy_cases(inputs: Inputs) -> Cases:
    for draw in range(50):
        for strength, other_count in ((0, 0), (40, 0), (150, 0), (50, 200)):
            labels = {"kind": "neighbour" if other_count else "clean", "strength": strength}
            run_case = functools.partial(run_toy, strength=strength, other_count=other_count)
            yield labels | {"draw": draw}, run_case


def list_inclusive_cases(inputs: Inputs) -> Cases:
    kinds = [("smooth", 50_000, 0), ("smooth", 50_000, 250), ("smooth", 100, 8)]
    kinds += [
        (shape, 300_000, 1500) for shape in ("stray_events", "turn_on", "threshold", "endpoint")
    ]
    for shape, count, strength in kinds:
        run_case = functools.partial(run_inclusive_toy, strength=strength, shape=shape, count=count)
        for draw in range(100 if shape == "smooth" else 50):
            yield {"kind": shape, "strength": strength, "draw": draw}, run_case


def list_qcd_cases(inputs: Inputs) -> Cases:
    def run_case(rng: np.random.Generator, name: str) -> Row:
        data, signal = inputs.qcd, load_features(DEMO / f"{name}.root")
        start = time.process_time()
        limit = compute_upper_limit(
            data.mjj, data, signal.mjj, signal, 3500, disabled_tests=["classifier"]
        )
        fraction = signal.mjj.between(3300, 3700).mean()
        strength = limit.expected[2] * fraction / np.sqrt(data.mjj.between(3300, 3700).sum())
        cpu_seconds = time.process_time() - start
        return build_limit_row(limit) | {"s_over_sqrt_b": strength, "cpu_seconds": cpu_seconds}

    return (({"signal": name}, functools.partial(run_case, name=name)) for name in SIGNALS)


STUDIES: dict[str, Callable[[Inputs], Cases]] = {
    "coverage": list_toy_cases,
    "inclusive_coverage": list_inclusive_cases,
    "qcd": list_qcd_cases,
}
