"""The signal samples as points of models, each of which is one curve against mass."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kitchensink.errors import ConfigError
from kitchensink.planning.config.messages import check_names
from kitchensink.planning.config.samples import DijetSampleSection


class SignalPoint(NamedTuple):
    model: str
    mass: float | None  # nominal, if the config gives it


def select_signals(
    samples: Mapping[str, DijetSampleSection], config_key: str, names: Sequence[str] | None
) -> dict[str, SignalPoint]:
    """Select by sample the signals that `names` lists as samples or as models; None selects all."""
    points = {
        name: SignalPoint(sample.model or name, sample.mass)
        for name, sample in samples.items()
        if sample.role == "signal"
    }
    sample_by_point: dict[SignalPoint, str] = {}
    for name, point in points.items():
        if point.mass and sample_by_point.setdefault(point, name) != name:
            raise ConfigError(
                f"The samples {sample_by_point[point]} and {name} both have model {point.model} "
                f"and mass {point.mass:g}. Merge their files, or change one's `model`."
            )
    if names is None:
        return points
    valid_names = dict.fromkeys([*(point.model for point in points.values()), *points])
    check_names(config_key, names, valid_names, "a sample of role signal or a model")
    return {name: point for name, point in points.items() if name in names or point.model in names}


def list_nearest_signals(samples: Mapping[str, DijetSampleSection], center: float) -> list[str]:
    """List each model's sample with the mass nearest to `center`, and all without a mass."""
    points = select_signals(samples, "samples", None)
    distances = {name: abs(point.mass - center) for name, point in points.items() if point.mass}
    nearest: dict[str, str] = {}
    for name in sorted(distances, key=lambda name: (distances[name], name)):
        nearest.setdefault(points[name].model, name)
    return [
        name for name, point in points.items() if not point.mass or nearest[point.model] == name
    ]
