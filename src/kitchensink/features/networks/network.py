"""A user's network as a source of columns of dijet events."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from kitchensink.errors import ConfigError
from kitchensink.events.dijets import Dijets
from kitchensink.events.particles import ParticleLists
from kitchensink.features.networks.onnx_model import OnnxModel
from kitchensink.features.networks.outputs import build_columns
from kitchensink.features.networks.python_function import PythonFunction
from kitchensink.features.networks.score_table import ScoreTable
from kitchensink.features.networks.settings import Identifier, NetworkSection
from kitchensink.features.role_names import infer_role

_CHUNK_EVENTS = 500
_EXAMPLE_SOURCE = "example jets"


def _create_example_dijets(event_count: int = 3, particle_count: int = 30) -> Dijets:
    """Create events of two opposite jets, which show the shapes of a network's outputs."""
    rng, shape = np.random.default_rng(0), (2 * event_count, particle_count)
    particles = np.stack([rng.exponential(50, shape), *rng.normal(0, 0.15, (2, *shape))], axis=2)
    particles[..., 2] += np.resize([-np.pi / 2, np.pi / 2], shape[0])[:, None]
    constituents = ParticleLists.from_padded(particles)
    p4 = constituents.compute_four_momenta().T.reshape(event_count, 2, particle_count, 4).sum(2)
    return Dijets(np.arange(event_count), None, p4, constituents)


class Network:
    """The constructor loads the network and runs it once, so it reports most errors."""

    def __init__(self, name: str, settings: NetworkSection) -> None:
        self.name, self.settings, key = name, settings, f"networks.{name}"
        if not Path(settings.path).expanduser().is_file():
            raise ConfigError(
                f"{key} names {settings.path}, which is not a file. Give its path from "
                f"{Path.cwd()}."
            )
        self.backend: ScoreTable | OnnxModel | PythonFunction
        if settings.table:
            self.backend = ScoreTable(settings, key)
            outputs = self.backend.create_empty_outputs()
        else:
            self.backend = (OnnxModel if settings.onnx else PythonFunction)(settings, key)
            outputs = self.backend.compute_outputs(_create_example_dijets(), _EXAMPLE_SOURCE)
        self.columns = list(build_columns(name, settings, outputs))
        if not self.columns:
            raise ConfigError(f"{key} has no score and no embedding. Add one, or remove the entry.")
        for column in self.columns:
            if (role := infer_role(column)) != "feature":
                raise ConfigError(
                    f"{key} gives the column {column}, whose name implies the role {role}. Rename "
                    "the network or the score."
                )

    def compute_columns(self, dijets: Dijets, source: str) -> dict[str, np.ndarray]:
        """Run the network on copies of `dijets` without truth labels and weights."""
        values = np.empty((len(self.columns), len(dijets)), dtype=np.float32)
        size = max(len(dijets), 1) if self.settings.table else _CHUNK_EVENTS
        for start in range(0, len(dijets), size):
            rows = np.arange(start, min(start + size, len(dijets)))
            chunk = replace(dijets.take(rows), label=None, weights=None)
            outputs = self.backend.compute_outputs(chunk, source)
            columns = build_columns(self.name, self.settings, outputs)
            if list(columns) != self.columns:
                raise ConfigError(
                    f"networks.{self.name} gives {len(columns)} columns for {source}, and other "
                    f"ones for {_EXAMPLE_SOURCE}. Return the same outputs for any jets."
                )
            with np.errstate(over="ignore"):  # DijetColumns reports values that are not finite
                values[:, rows] = list(columns.values())
        return dict(zip(self.columns, values, strict=True))


def check_table_columns(networks: Sequence[Network], path: str, layout: Mapping[str, Any]) -> None:
    """Raise ConfigError unless the table of features at `path` has the columns of `networks`."""
    for network in networks if layout else ():
        if missing := [name for name in network.columns if name not in layout["features"]]:
            raise ConfigError(
                f"networks.{network.name} applies to files of particles, and {path} is a table of "
                f"features without {missing[0]}. Add the network's columns to that table, or "
                "define them in `columns`."
            )


def load_networks(entries: Mapping[str, Any]) -> list[Network]:
    """Validate and load the `entries` of `networks`."""
    try:
        sections = TypeAdapter(dict[Identifier, NetworkSection]).validate_python(entries)
    except ValidationError as error:
        details = error.errors()[0]
        key = ".".join(map(str, ("networks", *details["loc"])))
        message = details["msg"].removeprefix("Value error, ")
        raise ConfigError(f"{key} is invalid: {message.removesuffix('.')}.") from None
    networks, owners = [Network(*item) for item in sections.items()], dict[str, str]()
    for network in networks:
        for column in network.columns:
            if (owner := owners.setdefault(column, network.name)) != network.name:
                raise ConfigError(
                    f"The networks {owner} and {network.name} both give the column {column}. "
                    "Rename one."
                )
    return networks
