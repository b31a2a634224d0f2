"""A network in an ONNX file, which ONNX Runtime evaluates on one CPU thread."""

import importlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.dijets import Dijets
from kitchensink.features.networks.outputs import Outputs
from kitchensink.features.networks.particle_inputs import PaddedJets
from kitchensink.features.networks.settings import NetworkSection

_DEFAULT_LENGTH = 128
_BATCH_JETS = 32  # an attention layer's memory is this times the squared length
# A tensor's protobuf entry "location", followed by the length and the start of its value.
_EXTERNAL_LOCATION = re.compile(rb"\n\x08location\x12(.)(?=(.{1,127}))", re.DOTALL)
_DTYPES = {
    "tensor(float)": "float32",
    "tensor(double)": "float64",
    **{f"tensor({name})": name for name in ("float16", "bool", "int8", "uint8", "int32", "int64")},
}


def list_external_files(path: Path) -> list[Path]:
    """List the files in which the model at `path` stores its weights."""
    matches = _EXTERNAL_LOCATION.finditer(path.read_bytes())
    names = {match[2][: match[1][0]].decode(errors="replace") for match in matches}
    return [file for name in sorted(names) if (file := path.parent / name).is_file()]


def _open_session(path: str, key: str) -> Any:
    # A static import would add the library's version to the key of all stored jet features.
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised as well as logged
    try:
        return runtime.InferenceSession(
            str(Path(path).expanduser()), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # the library's exceptions have no common base class
        raise InputError(
            f"{path}: ONNX Runtime cannot load this model of {key} ({error}). Export it again."
        ) from error


def _get_fixed_size(dimension: object) -> int | None:
    return dimension if isinstance(dimension, int) and dimension > 0 else None


class OnnxModel:
    """Calls the model with the first axis of each input and output running over jets."""

    def __init__(self, settings: NetworkSection, key: str) -> None:
        self._settings, self._key = settings, key
        self._session = _open_session(settings.path, key)
        self._inputs = {node.name: node for node in self._session.get_inputs()}
        self._check_inputs()
        self._feature_axes = {name: self._find_feature_axis(name) for name in settings.inputs}
        lengths = [
            self._inputs[name].shape[2 if axis == 1 else 1]
            for name, axis in self._feature_axes.items()
        ]
        self._length = settings.particles or self._find_fixed_size(lengths) or _DEFAULT_LENGTH
        self._fixed_batch_size = self._find_fixed_size([n.shape[0] for n in self._inputs.values()])

    @staticmethod
    def _find_fixed_size(dimensions: Sequence[object]) -> int | None:
        return next(filter(None, map(_get_fixed_size, dimensions)), None)

    def _format_inputs(self) -> str:
        return ", ".join(f"{name} {node.shape}" for name, node in self._inputs.items())

    def _check_inputs(self) -> None:
        names = [*self._settings.inputs, *self._settings.jet_inputs]
        if sorted(names) != sorted(self._inputs):
            raise ConfigError(
                f"{self._key} defines the inputs [{', '.join(names)}], and {self._settings.path} "
                f"takes {self._format_inputs()}. Define each once, in `inputs` or `jet_inputs`."
            )
        for name, node in self._inputs.items():
            if node.type not in _DTYPES or not node.shape:
                raise ConfigError(
                    f"{self._key}: the input {name} is a {node.type} of the shape {node.shape}. "
                    "Export the model with numeric inputs whose first axis runs over jets."
                )

    def _find_feature_axis(self, name: str) -> int | None:
        """Return the axis of the features, or None for an input [jet, particle]."""
        shape, count = self._inputs[name].shape, len(self._settings.inputs[name])
        if len(shape) == 2 and count == 1:
            return None
        sizes = {axis: _get_fixed_size(shape[axis]) for axis in (1, 2) if len(shape) == 3}
        if chosen := self._settings.feature_axis:
            sizes = {axis: size for axis, size in sizes.items() if axis == chosen}
        axes = [axis for axis, size in sizes.items() if size == count]
        axes = axes or [axis for axis, size in sizes.items() if size is None and chosen]
        if len(axes) != 1:
            raise ConfigError(
                f"{self._key}.inputs.{name} has {count} expressions, and the model's input has the "
                f"shape {shape}. Give one for each feature, or set `feature_axis` if the shape "
                "does not determine it. An input without a particle axis belongs in `jet_inputs`."
            )
        return axes[0]

    def _build_inputs(self, jets: PaddedJets) -> dict[str, np.ndarray]:
        arrays = {}
        for name, axis in self._feature_axes.items():
            values = jets.build_particle_input(self._settings.inputs[name])
            arrays[name] = values[..., 0] if axis is None else np.moveaxis(values, 2, axis)
        for name, expressions in self._settings.jet_inputs.items():
            values = jets.build_jet_input(expressions)
            is_vector = len(self._inputs[name].shape) == len(expressions) == 1
            arrays[name] = values[:, 0] if is_vector else values
        return {n: a.astype(_DTYPES[self._inputs[n].type], order="C") for n, a in arrays.items()}

    def _run_batch(self, arrays: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return each numeric output that has a row for each jet, as [jet, component]."""
        batch_rows = np.resize(rows, self._fixed_batch_size or len(rows))
        try:
            results = self._session.run(None, {n: a[batch_rows] for n, a in arrays.items()})
        except Exception as error:
            raise ConfigError(
                f"{self._key}: {self._settings.path} failed ({error}). Its inputs are "
                f"{self._format_inputs()}; correct `inputs`, `jet_inputs` or `particles`."
            ) from error
        return {
            node.name: result.reshape(len(batch_rows), -1)[: len(rows)]
            for node, result in zip(self._session.get_outputs(), results, strict=True)
            if isinstance(result, np.ndarray)
            and result.dtype.kind in "biuf"
            and result.shape[:1] == batch_rows.shape
        }

    def compute_outputs(self, dijets: Dijets, source: str) -> Outputs:
        jets = PaddedJets(
            dijets.p4.reshape(-1, 4),
            dijets.constituents,
            self._length,
            self._settings.variables,
            f"{source}, {self._key}",
        )
        arrays, rows = self._build_inputs(jets), np.arange(2 * len(dijets))
        size = self._fixed_batch_size or _BATCH_JETS
        batches = [self._run_batch(arrays, rows[start : start + size]) for start in rows[::size]]
        return {
            name: np.concatenate([batch[name] for batch in batches], dtype=np.float64).reshape(
                len(dijets), 2, -1
            )
            for name in batches[0]
        }
