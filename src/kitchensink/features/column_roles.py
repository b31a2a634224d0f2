"""The role of each column of a dijet table. Only a column of role `feature` is trained on.

The library and the workflow both call `infer_layout`. A column's role comes from `column_roles` if
it is listed there, then from its name, then from its values.
"""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import ConfigError, InputError
from kitchensink.events.column_scope import ColumnNames
from kitchensink.features.dijet_tables import (
    check_mass_unit,
    find_mass_columns,
    format_missing_mass,
    get_standard_names,
    standardize_table,
)
from kitchensink.features.names import MASSES
from kitchensink.features.role_names import (
    METADATA_ROLES,
    ROLE_REASONS,
    check_column_roles,
    find_explicit_role,
    infer_role,
    is_auxiliary_weight,
    list_metadata_derivatives,
)
from kitchensink.io.lhco import JET_COLUMNS, find_label_column
from kitchensink.io.numeric import to_finite_numbers, to_numbers

_LABEL_LIKE_NAMES = ("y",)  # a label if it has at most two values, and otherwise a rapidity
_COUNTER_REASON = "row counter"
_SAMPLE_ROWS = 2000
_MIN_SAMPLE_ROWS = 50
_MIN_DISTINCT_VALUES = 10


@dataclass(frozen=True)
class TableLayout:
    """The column roles of a table. `features` and `constants` use the package's feature names."""

    row_count: int
    inputs: list[str]  # the columns that give the mass and the features
    label: str | None
    features: list[str]
    excluded: dict[str, str]  # the reason for each column that is not a feature
    constants: list[str]  # features with one value in all rows
    mass: str | None  # the column of role `mass`; None if the names imply the mass
    weight: str | None  # None unless there is exactly one of `weight_candidates`
    weight_candidates: list[str]
    category: str | None = None
    is_histogram: bool = False  # the rows are bins


def list_particle_columns(names: Iterable[str]) -> list[str]:
    """Drop identifier and weight columns, which would misalign the (pT, eta, phi) triplets."""
    return [name for name in names if infer_role(name) not in ("identifier", "weight")]


def split_particle_columns(
    frame: pd.DataFrame, path: PathLike
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """Return the particle and label columns, and the event weights if there are any."""
    names = frame.columns.tolist()
    weight_columns = [name for name in names if infer_role(name) == "weight"]
    weights = to_finite_numbers(frame[weight_columns], path).to_numpy()
    if (weights != weights[:, :1]).any():
        raise InputError(
            f"{path}: its event weight is ambiguous, since it has the columns "
            f"{', '.join(weight_columns)}. Keep one of them, or store their product."
        )
    particle_columns = list_particle_columns(names)
    particles = frame if len(particle_columns) == len(names) else frame[particle_columns]
    return particles, weights[:, 0] if weight_columns else None


def _detect_counters_and_masses(values: np.ndarray, mass: np.ndarray) -> list[str | None]:
    """Return an exclusion reason, or None, for each column of the first rows `values`."""
    if len(values) < _MIN_SAMPLE_ROWS:
        return [None] * values.shape[1]
    row_steps = np.diff(values, axis=0)
    is_counter = ((row_steps > 0) & (row_steps == np.rint(row_steps))).all(axis=0)
    order = np.argsort(mass, kind="stable")
    mass_steps = np.diff(values[order], axis=0)[np.diff(mass[order]) > 0]
    is_mass = (mass_steps >= 0).all(axis=0) | (mass_steps <= 0).all(axis=0)
    is_mass &= (np.abs(mass_steps) > 0).sum(axis=0) >= _MIN_DISTINCT_VALUES
    return [
        _COUNTER_REASON if counter else "monotonic function of the mass" if monotonic else None
        for counter, monotonic in zip(is_counter, is_mass, strict=True)
    ]


class _ColumnProfile:
    """Statistics of the candidate features and the weights, accumulated over a table's chunks."""

    def __init__(self, names: list[str], weights: list[str], label: str | None) -> None:
        self.names, self.label = names, label
        self.minimum, self.maximum = np.full((2, len(names)), np.nan)
        self.has_text = np.zeros(len(names), dtype=bool)
        self.binary_indices = set(range(len(names)))  # the columns with only 0 and 1 so far
        self.label_like_values = {
            i: np.empty(0) for i, name in enumerate(names) if name.lower() in _LABEL_LIKE_NAMES
        }
        self.label_matches = np.zeros(len(names), dtype=np.int64)
        # Equal hashes mark copies of one weight.
        self.weight_hashes = {name: hashlib.sha256() for name in weights}
        self.numeric_weights: set[str] = set()
        self.nontrivial_weights: set[str] = set()
        self.sample_reasons: list[str | None] = []
        self.row_count = 0

    def add_chunk(self, frame: pd.DataFrame, mass: np.ndarray) -> None:
        columns = frame[self.names]
        text = columns.select_dtypes(exclude=["number", "bool"])
        if len(text.columns):
            self.has_text |= text.notna().any().reindex(self.names, fill_value=False).to_numpy()
        values = to_numbers(columns, ignore_commas=True)
        if not self.row_count:
            with np.errstate(invalid="ignore"):
                self.sample_reasons = _detect_counters_and_masses(
                    values[:_SAMPLE_ROWS], mass[:_SAMPLE_ROWS]
                )
        self.minimum = np.fmin(self.minimum, np.fmin.reduce(values))
        self.maximum = np.fmax(self.maximum, np.fmax.reduce(values))
        in_range = (self.minimum >= 0) & (self.maximum <= 1)
        self.binary_indices = {
            i for i in self.binary_indices if in_range[i] and np.isin(values[:, i], (0, 1)).all()
        }
        for index, seen in self.label_like_values.items():
            self.label_like_values[index] = np.union1d(seen, values[:, index])[:3]
        if self.label:
            is_signal = to_numbers(frame[[self.label]])[:, 0] != 0
            for index in self.binary_indices:
                self.label_matches[index] += (values[:, index] == is_signal).sum()
        for name, weight_hash in self.weight_hashes.items():
            weights = to_numbers(frame[[name]])
            weight_hash.update(weights.tobytes())
            if (np.abs(weights) > 0).any():  # recorded data can have a placeholder of zeros
                self.numeric_weights.add(name)
            if (weights != 1).any():
                self.nontrivial_weights.add(name)
        self.row_count += len(frame)

    def list_distinct_weights(self, names: list[str]) -> list[str]:
        """Drop the columns with only zeros or NaN, copies, and columns of ones unless all are."""
        names = [name for name in names if name in self.numeric_weights]
        by_values: dict[bytes, str] = {}
        for name in [name for name in names if name in self.nontrivial_weights] or names:
            by_values.setdefault(self.weight_hashes[name].digest(), name)
        return list(by_values.values())

    def get_exclusion_reason(self, index: int) -> str | None:
        """Return the reason why the values of column `index` exclude it as a feature, or None."""
        if np.isnan(self.minimum[index]):
            return "text" if self.has_text[index] else "empty"
        if index in self.label_like_values and len(self.label_like_values[index]) <= 2:
            return ROLE_REASONS["label"]
        is_compared = (
            self.label and self.row_count >= _MIN_SAMPLE_ROWS and index in self.binary_indices
        )
        is_varying = self.minimum[index] < self.maximum[index]
        if is_compared and is_varying and self.label_matches[index] in (0, self.row_count):
            return f"copy of the truth label {self.label}"
        return self.sample_reasons[index]


class _ColumnRoles:
    """The roles from `column_roles` and from the column names, before any value is read."""

    def __init__(self, columns: ColumnNames, column_roles: Mapping[str, str]) -> None:
        check_column_roles(column_roles)
        self.columns, all_names = columns, list(columns.names)
        explicit_roles = {
            name: role for name in all_names if (role := find_explicit_role(name, column_roles))
        }
        self.mass = self._find_explicit_column(explicit_roles, "mass", "Keep one.")
        self.mass_columns, self.mass_copies = find_mass_columns(all_names)
        self.has_jets = len(self.mass_columns) == len(JET_COLUMNS)
        if self.mass and not self.has_jets:
            self.mass_columns, self.mass_copies = [], [*self.mass_columns, *self.mass_copies]
        if conflicts := [n for n in self.mass_columns if explicit_roles.get(n, "mass") != "mass"]:
            raise ConfigError(
                f"column_roles.{conflicts[0]} cannot be set, since that column gives mjj. "
                "Remove the entry, and choose among the derived features with a feature set."
            )
        names = [name for name in all_names if name not in (*self.mass_columns, *self.mass_copies)]
        self.explicit_roles = {n: explicit_roles[n] for n in names if n in explicit_roles}
        self.roles = {name: self.explicit_roles.get(name) or infer_role(name) for name in names}
        labels = self.list_columns("label")
        self.label = next(
            (name for name in labels if name in self.explicit_roles), find_label_column(labels)
        )

    def _find_explicit_column(self, roles: Mapping[str, str], role: str, remedy: str) -> str | None:
        if len(names := [name for name in roles if roles[name] == role]) > 1:
            raise ConfigError(
                f"column_roles gives the role {role} to {' and '.join(names)}, which are both "
                f"columns of {self.columns.source}. {remedy}"
            )
        return next(iter(names), None)

    def list_columns(self, role: str) -> list[str]:
        return [name for name, column_role in self.roles.items() if column_role == role]

    def list_weight_candidates(self, profile: _ColumnProfile) -> list[str]:
        """List the columns that can be the weight: explicit ones, else defined, else stored."""
        names = self.list_columns("weight")
        if explicit := [name for name in names if name in self.explicit_roles]:
            names = explicit
        elif defined := [name for name in names if name in self.columns.definitions]:
            names = defined
        else:
            names = [name for name in names if not is_auxiliary_weight(name, names)]
        factors = {factor for name in names for factor in self.columns.list_inputs(name)}
        names = [name for name in names if name not in factors]
        return names if explicit and len(names) == 1 else profile.list_distinct_weights(names)

    def list_exclusions(self) -> dict[str, str]:
        """Map each column whose role is not `feature` to its exclusion reason."""
        excluded = dict.fromkeys([*self.mass_columns, *self.mass_copies], ROLE_REASONS["mass"])
        if self.mass:
            excluded |= dict.fromkeys(self.mass_copies, f"replaced by {self.mass} as the mass")
        if self.has_jets:
            excluded |= dict.fromkeys(self.mass_columns, "replaced by mjj, mj1 and delta_mj")
        for name, role in self.roles.items():
            if role != "feature":
                basis = "column_roles" if name in self.explicit_roles else "its name"
                basis = "search.categories" if role == "category" else basis
                excluded[name] = f"{ROLE_REASONS[role]} (from {basis})"
        if self.mass:
            excluded[self.mass] = f"{ROLE_REASONS['mass']} (from column_roles)"
        return excluded

    def list_derived_exclusions(self, metadata: Mapping[str, str]) -> dict[str, str]:
        """Exclude the inputs of a defined mass, and the columns defined from `metadata`."""
        excluded: dict[str, str] = {}
        for mass in [self.mass] if self.mass else self.mass_columns:
            inputs = [*self.columns.list_inputs(mass), *self.columns.list_object_columns(mass)]
            excluded |= dict.fromkeys(inputs, f"determines the mass {mass}")
        return excluded | list_metadata_derivatives(self.columns, metadata)


def _find_metadata_columns(roles: _ColumnRoles, profile: _ColumnProfile) -> dict[str, str]:
    """Describe each label, weight and identifier, whether its role or its values reveal it."""
    metadata = {n: ROLE_REASONS[role] for n, role in roles.roles.items() if role in METADATA_ROLES}
    for name in roles.list_columns("ignored"):  # an ignored label is still a label
        if (role := infer_role(name)) in METADATA_ROLES:
            metadata[name] = ROLE_REASONS[role]
    for index, name in enumerate(profile.names):
        reason = None if name in roles.explicit_roles else profile.get_exclusion_reason(index)
        if reason and (reason == _COUNTER_REASON or ROLE_REASONS["label"] in reason):
            metadata[name] = reason
    return metadata


def _get_weight_reasons(roles: _ColumnRoles, candidates: Sequence[str]) -> dict[str, str]:
    """Return the exclusion reasons of the weight columns that are not applied."""
    if len(candidates) > 1:
        reason = f"event weight, not applied since it is ambiguous among {', '.join(candidates)}"
        return dict.fromkeys(roles.list_columns("weight"), reason)
    unused = [name for name in roles.list_columns("weight") if name not in candidates]
    return dict.fromkeys(unused, "event weight, not applied by itself")


def _build_layout(roles: _ColumnRoles, profile: _ColumnProfile, source: PathLike) -> TableLayout:
    weights, constants = roles.list_weight_candidates(profile), []
    excluded = roles.list_exclusions() | _get_weight_reasons(roles, weights)
    derived = roles.list_derived_exclusions(_find_metadata_columns(roles, profile))
    for index, name in enumerate(profile.names):
        if name in roles.explicit_roles:
            continue
        if reason := derived.get(name) or profile.get_exclusion_reason(index):
            excluded[name] = reason
        elif profile.minimum[index] == profile.maximum[index]:
            constants.append(name)
    candidates = [name for name in profile.names if name not in excluded]
    standard_names = get_standard_names(candidates, source)
    excluded |= {
        name: "repeats another column" for name in candidates if name not in standard_names
    }
    features = dict.fromkeys([*standard_names.values(), *(MASSES if roles.has_jets else [])])
    return TableLayout(
        row_count=profile.row_count,
        inputs=[*roles.mass_columns, *standard_names],
        label=roles.label,
        features=list(features),
        excluded={name: reason for name, reason in excluded.items() if name not in features},
        constants=[standard_names[name] for name in constants if name in standard_names],
        mass=roles.mass,
        weight=weights[0] if len(weights) == 1 else None,
        weight_candidates=weights,
        category=next(iter(roles.list_columns("category")), None),
    )


def _merge_first_chunks(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Yield the nonempty `frames`, the first with enough rows to judge the values if possible."""
    chunks, first_chunks = (frame for frame in frames if len(frame)), []
    for chunk in chunks:
        first_chunks.append(chunk)
        if sum(map(len, first_chunks)) >= _SAMPLE_ROWS:
            break
    yield first_chunks[0] if len(first_chunks) == 1 else pd.concat(first_chunks)
    yield from chunks


def infer_layout(
    frames: Iterable[pd.DataFrame],
    source: PathLike,
    column_roles: Mapping[str, str],
    mass: np.ndarray | None = None,
    columns: ColumnNames | None = None,
    find_unit: Callable[[str], str | None] = lambda name: None,
) -> TableLayout:
    """Infer a table's layout from all of its chunks, which must contain at least one row.

    `mass` gives the masses of a table in memory. A file must have them among its columns.
    `columns` tells which of the chunks' columns are defined by expressions. `find_unit` returns
    the unit that the config states for a column; small masses then do not suggest TeV.
    """
    chunks = _merge_first_chunks(frames)
    first_chunk, largest_mass = next(chunks), -np.inf
    roles = _ColumnRoles(columns or ColumnNames(first_chunk.columns, {}, str(source)), column_roles)
    if mass is None and not roles.mass and not roles.mass_columns:
        raise InputError(format_missing_mass(first_chunk.columns.tolist(), column_roles, source))
    profile = _ColumnProfile(
        roles.list_columns("feature"), roles.list_columns("weight"), roles.label
    )
    for chunk in itertools.chain([first_chunk], chunks):
        if mass is None:
            table = standardize_table(chunk, roles.mass_columns, roles.mass, source)
            chunk_mass = table["mjj"].to_numpy()
            largest_mass = max(largest_mass, chunk_mass.max())
        else:
            chunk_mass = mass[profile.row_count : profile.row_count + len(chunk)]
        profile.add_chunk(chunk, chunk_mass)
    mass_inputs = [
        other for n in roles.mass_columns for other in [n, *roles.columns.list_inputs(n)]
    ]
    if mass is None and not roles.mass and not any(map(find_unit, mass_inputs)):
        check_mass_unit(largest_mass, source)
    return _build_layout(roles, profile, source)
