"""The dicts that rules pass to the jobs of the semi-supervised study."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

import numpy as np

# The arrays of an .npz file by name. Their dtypes differ.
type StoredArrays = Mapping[str, np.ndarray]


class SampleSettings(TypedDict):
    """The shards of a dilepton sample, and how its events are weighted."""

    shards: list[str]
    role: str
    process: str | None
    gen_xsec: str | None
    cross_section_pb: float | None
    luminosity: NotRequired[float]  # in 1/fb, at which event weights are expected counts
    expected_pb: NotRequired[float]
    background_gen_xsec: NotRequired[str | None]  # the convention, if the backgrounds have one


class DatasetSettings(TypedDict):
    """The features of the dilepton data set, and its luminosity in 1/fb."""

    features: list[str]
    luminosity: float


class PermutationSettings(TypedDict):
    """The config section `dilepton.test`."""

    permutations: int
    s_over_sqrt_b: list[float]
    reference: float
    pseudo_s_over_sqrt_b: list[float]
    pseudo_experiments: int


class SensitivitySettings(TypedDict):
    """The keys of the config section `weak` that define max SIC and sigma_min."""

    data_events: int
    min_background_events: int
    targets: list[float]
