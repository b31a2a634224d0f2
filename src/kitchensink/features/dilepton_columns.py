"""The roles of the columns of a file of the semi-supervised study."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kitchensink.errors import ConfigError, InputError
from kitchensink.events.column_scope import ColumnNames
from kitchensink.features.dilepton import FLAVOUR_COLUMNS, PAPER_FEATURES, POLAR_COLUMNS
from kitchensink.features.role_names import (
    METADATA_ROLES,
    ROLE_REASONS,
    find_explicit_role,
    infer_role,
    is_auxiliary_weight,
    list_metadata_derivatives,
)
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.lhco import find_label_column
from kitchensink.io.readers import TableReader

_FEATURE_PREFIX = "feature:"


def get_stored_name(feature: str) -> str:
    """Return the name in a shard of a user's feature, which may be `weight` or `file`."""
    return f"{_FEATURE_PREFIX}{feature}"


def _infer_weight_candidates(names: Sequence[str], columns: ColumnNames) -> list[str]:
    """List the defined ones of the weight columns `names`, or else the stored ones.

    A table with gen_xsec is weighted by that, and the public tables repeat it in other columns.
    """
    if defined := [name for name in names if name in columns.definitions]:
        factors = {factor for name in defined for factor in columns.list_inputs(name)}
        return [name for name in defined if name not in factors]
    return [] if "gen_xsec" in names else [n for n in names if not is_auxiliary_weight(n, names)]


@dataclass(frozen=True)
class StudyColumns:
    """The stored and the defined columns of one file."""

    # The reason why each column is not a feature; None for a feature.
    reasons: dict[str, str | None]
    constants: list[str] = field(default_factory=list)  # features with one value in all rows
    label: str | None = None
    weight_candidates: list[str] = field(default_factory=list)

    @classmethod
    def from_names(cls, extra_names: Iterable[str], settings: TableSettings, path: str) -> Self:
        """Assign roles in the paper's layout, from `settings` and the names."""
        stored = dict.fromkeys([*POLAR_COLUMNS, "BJet_Multi", *extra_names])
        columns = cls.from_scope(ColumnNames(stored, settings.definitions, path), settings)
        return replace(columns, reasons=dict.fromkeys(PAPER_FEATURES) | columns.reasons)

    @classmethod
    def from_scope(cls, columns: ColumnNames, settings: TableSettings) -> Self:
        """Assign roles from `settings` and the names."""
        for cut in settings.selection:
            columns.list_direct_inputs(cut)  # raises for an unknown name
        explicit = {name: find_explicit_role(name, settings.roles) for name in columns.names}
        roles = {name: role or infer_role(name) for name, role in explicit.items()}
        metadata = {
            name: ROLE_REASONS[role]
            for name in roles
            for role in (infer_role(name), roles[name])
            if role in METADATA_ROLES and roles[name] != "feature"
        }
        derived = list_metadata_derivatives(columns, metadata)
        reasons = {
            name: ROLE_REASONS.get(role) or (None if explicit[name] else derived.get(name))
            for name, role in roles.items()
        }
        labels = [name for name, role in roles.items() if role == "label"]
        weights = [name for name, role in roles.items() if role == "weight"]
        return cls(
            reasons,
            label=next(filter(explicit.get, labels), find_label_column(labels)),
            weight_candidates=[name for name in weights if explicit[name]]
            or _infer_weight_candidates(weights, columns),
        )

    @classmethod
    def from_objects(cls, settings: TableSettings, path: str) -> Self:
        """Assign roles for a file of reconstructed objects, such as Delphes output."""
        return cls.from_names(FLAVOUR_COLUMNS, settings, path)

    @classmethod
    def from_table(
        cls, reader: TableReader, stored: Sequence[str], row_count: int, settings: TableSettings
    ) -> Self:
        """Infer the roles in any other table as in a dijet table, from all of its rows."""
        from kitchensink.features.column_roles import infer_layout
        from kitchensink.features.dijet_tables import find_mass_columns, get_standard_names
        from kitchensink.features.input_files import count_chunk_rows

        columns = ColumnNames(stored, settings.definitions, reader.path)
        chunks = reader.iter_all_frames(count_chunk_rows(len(columns.names)))
        layout = infer_layout(
            (settings.prepare_frame(chunk, reader.path)[0] for chunk in chunks),
            reader.path,
            settings.roles,
            mass=np.broadcast_to(0.0, row_count),  # this study has no resonance variable
            columns=columns,
        )
        reasons = {name: layout.excluded.get(name) for name in columns.names}
        if not layout.mass:
            for names in find_mass_columns(list(columns.names)):
                reasons |= dict.fromkeys(names)
        standard_names = get_standard_names(list(reasons), reader.path)
        constants = [name for name in reasons if standard_names.get(name) in layout.constants]
        return cls(reasons, constants, layout.label, layout.weight_candidates)

    def resolve_feature(self, name: str, path: str) -> str:
        """Return the column of the feature `name`, which can differ in letter case."""
        matches = [column for column in self.reasons if column.lower() == name.lower()]
        if not matches:
            features = [column for column, reason in self.reasons.items() if reason is None]
            raise InputError(
                f"{path}: has no column {name}, which is a feature of the semi-supervised study. "
                f"Add the column, or list dilepton.features from {', '.join(features[:100])}."
            )
        column = name if name in matches else matches[0]
        if reason := self.reasons[column]:
            raise ConfigError(
                f"{path}: column {column} cannot be a feature of the semi-supervised study: "
                f"{reason}. Omit it from dilepton.features, or if that role is wrong, set "
                f"`dilepton.column_roles: {{{column}: feature}}`."
            )
        return column
