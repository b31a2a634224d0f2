"""From the argument X of `scan` to the features that the workflow would read from such a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kitchensink._utils.parameters import to_float_array
from kitchensink.errors import InputError
from kitchensink.events.table import ArrayFeatures, FeatureSource
from kitchensink.features.column_report import check_listed_columns
from kitchensink.features.column_roles import TableLayout, infer_layout
from kitchensink.features.dijet_tables import convert_columns, get_standard_names
from kitchensink.features.input_files import count_chunk_rows
from kitchensink.features.names import MASSES, RATIOS, compute_ratio
from kitchensink.features.sets import resolve_search_default
from kitchensink.io.lhco import JET_COLUMNS
from kitchensink.io.numeric import to_finite_numbers
from kitchensink.io.tables import check_distinct_columns, normalise_column_names
from kitchensink.weak.recipes import Subspace, check_subspace

# The indices of a subspace count the columns of a DataFrame without these.
_UNINDEXED_COLUMNS = ("mjj", "entry", "file", "label")
_MAX_LISTED_NAMES = 10
_MAX_COPIED_CELLS = 250_000_000  # 1 GB


class FeatureInput(NamedTuple):
    features: FeatureSource
    names: list[str]
    subspace: Subspace
    column_report: dict[str, str | None]
    weights: NDArray[np.float64] | None = None


def to_mass_array(mass: Any) -> np.ndarray:
    """Convert the argument `mass` to float64, or raise InputError."""
    array = to_float_array("mass", mass)
    if array.ndim != 1 or not np.isfinite(array).all():
        raise InputError(
            "mass must hold one finite value for each event. Remove or repair the others."
        )
    return array


def _to_frame(X: Any, event_count: int) -> pd.DataFrame:
    """An array's columns are named x0, x1 and so on."""
    if isinstance(X, pd.DataFrame):
        frame = X.set_axis(normalise_column_names(X.columns.tolist()), axis=1).reset_index(
            drop=True
        )
        check_distinct_columns(frame, "X")
    else:
        is_float32 = type(X) is np.ndarray and X.dtype == np.float32
        array = X if is_float32 else to_float_array("X", X)
        if array.ndim != 2:
            raise InputError(f"X has shape {array.shape}. Give a row of features for each mass.")
        frame = pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)
    if len(frame) != event_count:
        raise InputError(
            f"X has shape {frame.shape}. Give a row of features for each of {event_count} masses."
        )
    return frame


def _iter_chunks(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    size = count_chunk_rows(frame.shape[1])
    return (frame.iloc[first : first + size] for first in range(0, len(frame), size))


@dataclass(frozen=True)
class _FrameFeatures:
    """The features `names`, which are converted from the columns of `frame` when they are read."""

    frame: pd.DataFrame
    names: Sequence[str]

    def iter_chunks(self, names: Sequence[str], rows: NDArray[np.intp]) -> Iterator[np.ndarray]:
        size = count_chunk_rows(self.frame.shape[1])
        for start in range(0, max(len(rows), 1), size):
            chunk = self.frame.iloc[rows[start : start + size]]
            converted = convert_columns(chunk, "X").astype(np.float32)
            ratios = {
                name: compute_ratio(*(converted[part].to_numpy() for part in RATIOS[name]))
                for name in names
                if name not in converted
            }
            yield converted.assign(**ratios)[list(names)].to_numpy()


def _gather_features(frame: pd.DataFrame, inputs: list[str], names: list[str]) -> np.ndarray:
    if inputs == names and (frame.dtypes[names] == np.float32).all():
        view = frame[names].to_numpy()  # a large table needs no second copy
        if np.isfinite([view.min(), view.max()]).all():
            return view
    table, start = np.empty((len(frame), len(names)), dtype=np.float32), 0
    for chunk in _FrameFeatures(frame[inputs], names).iter_chunks(names, np.arange(len(frame))):
        table[start : (start := start + len(chunk))] = chunk
    return table


def _open_features(frame: pd.DataFrame, inputs: list[str], names: list[str]) -> FeatureSource:
    """Validate the features. Those of a large table are not copied, but converted at each read."""
    if len(frame) * len(names) <= _MAX_COPIED_CELLS:
        return ArrayFeatures(names, _gather_features(frame, inputs, names))
    for chunk in _iter_chunks(frame):
        convert_columns(chunk[inputs], "X")
    return _FrameFeatures(frame[inputs], names)


def read_trained_features(X: Any, names: Sequence[str], event_count: int) -> np.ndarray:
    """Read the features `names` of an existing classifier from X, as float32 [event, feature].

    No role is inferred, since a column may well be constant or follow the mass in a signal.
    """
    frame = _to_frame(X, event_count)
    standard_names = get_standard_names(frame.columns.tolist(), "X")
    jet_columns = [name for name in standard_names if name.lower() in JET_COLUMNS]
    has_jets = len(jet_columns) == len(JET_COLUMNS)
    available = {*standard_names.values(), *(MASSES if has_jets else ())}
    required = {
        source: name
        for name in names
        for source in ([name] if name in available else RATIOS.get(name, [name]))
    }
    if missing := list(dict.fromkeys(required[key] for key in required if key not in available)):
        listed = ", ".join(missing[:_MAX_LISTED_NAMES]) + ", ..." * (
            len(missing) > _MAX_LISTED_NAMES
        )
        raise InputError(
            f"X lacks {len(missing)} of the classifier's {len(names)} features: {listed}. Give "
            "the columns that the search had."
        )
    if frame.empty:
        return np.empty((0, len(names)), dtype=np.float32)
    inputs = [
        name
        for name, standard in standard_names.items()
        if standard in required or (has_jets and name in jet_columns)
    ]
    return _gather_features(frame, inputs, list(names))


def _restrict_subspace(
    subspace: Subspace, frame: pd.DataFrame, layout: TableLayout, features: list[str]
) -> tuple[list[str], Subspace]:
    """The features in the order of X, and `subspace` without the other columns."""
    indexed = [name for name in frame if name not in _UNINDEXED_COLUMNS]
    check_subspace(subspace, len(indexed))
    standard_names, usable = get_standard_names(layout.inputs, "X"), set(features)
    kept = [i for i, name in enumerate(indexed) if standard_names.get(name) in usable]
    new_indices = {old: new for new, old in enumerate(kept)}

    def remap(indices: Any) -> list[int]:
        return [new_indices[index] for index in indices if index in new_indices]

    pools = [(count, remap(pool)) for count, pool in subspace.draws]
    draws = [(min(count, len(pool)), pool) for count, pool in pools if pool]
    restricted = Subspace(remap(subspace.always), draws, remap(subspace.favoured))
    return [standard_names[indexed[index]] for index in kept], restricted


def _read_weights(frame: pd.DataFrame, layout: TableLayout) -> NDArray[np.float64] | None:
    weights = to_finite_numbers(frame[layout.weight_candidates], "X").to_numpy(np.float64)
    if (weights != weights[:, :1]).any():
        raise InputError(
            f"X: its event weight is ambiguous, since it has the columns "
            f"{', '.join(layout.weight_candidates)}. Give the others the role `ignored` in "
            "column_roles."
        )
    return weights[:, 0] if layout.weight_candidates else None


def prepare_features(
    mass: np.ndarray, X: Any, subspace: Subspace | None, column_roles: Mapping[str, str]
) -> FeatureInput:
    no_features = ArrayFeatures([], np.empty((len(mass), 0), dtype=np.float32))
    frame = _to_frame(no_features.values if X is None else X, len(mass))
    if frame.empty:
        return FeatureInput(no_features, [], Subspace(), {})
    layout = infer_layout(_iter_chunks(frame), "X", column_roles, mass)
    check_listed_columns(column_roles, frame.columns, "X")
    weights = _read_weights(frame, layout)
    excluded = layout.excluded | dict.fromkeys(layout.constants, "constant")
    names = [name for name in layout.features if name not in excluded]
    if names and subspace is None:
        feature_set = resolve_search_default(names)
        names = feature_set["columns"]
        subspace = Subspace(feature_set["always"], feature_set["draws"])
    elif subspace is not None:
        names, subspace = _restrict_subspace(subspace, frame, layout, names)
    if subspace is None or len(subspace.columns) == 0:
        return FeatureInput(no_features, [], Subspace(), dict(excluded), weights)
    used = {names[index] for index in subspace.columns}
    report = {name: None if name in used else "not in the subspace" for name in names} | excluded
    # Without the LHCO's jet columns, a mass column of X is not needed.
    inputs = [name for name in layout.inputs if name not in excluded or name.lower() in JET_COLUMNS]
    features = _open_features(frame, inputs, names)
    return FeatureInput(features, names, subspace.add_mass_prior(names), report, weights)
