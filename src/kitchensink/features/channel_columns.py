"""The columns of a table for channels: which are stored, and which are masses or features."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from kitchensink.events.categories import CATEGORY
from kitchensink.events.column_scope import ColumnNames
from kitchensink.features.dilepton_columns import StudyColumns
from kitchensink.features.object_settings import ObjectSettings
from kitchensink.features.role_names import ROLE_REASONS, find_explicit_role

_RESERVED_NAMES, _PREFIX = ("file", "entry", "mjj"), "column:"  # those of every shard
_SYSTEM = r"((j|b|e|m|mu|l|g|y|tau){2,4}|aa|4l|[1-4]{2,4}|di[a-z]+)"
_SYSTEM_MASS = re.compile(rf"(m|mass|mt)_?{_SYSTEM}|{_SYSTEM}_(m|mass)", re.IGNORECASE)


def get_stored_name(column: str) -> str:
    return _PREFIX + column if column in _RESERVED_NAMES else column


def get_column_name(stored_name: str) -> str:
    return stored_name.removeprefix(_PREFIX)


def list_mass_columns(names: Iterable[str], roles: Mapping[str, str]) -> list[str]:
    """List the columns of the role `mass`, or else those that are named like a system's mass.

    >>> list_mass_columns(["m_jj", "mj1", "met", "Mee", "dimuon_mass", "m_bb"], {"m_bb": "ignored"})
    ['m_jj', 'Mee', 'dimuon_mass']
    """
    explicit = {name: find_explicit_role(name, roles) for name in names}
    return [name for name in explicit if explicit[name] == "mass"] or [
        name for name in explicit if _SYSTEM_MASS.fullmatch(name) and not explicit[name]
    ]


def build_layout(
    names: ColumnNames, columns: StudyColumns, settings: ObjectSettings, is_table: bool
) -> dict[str, Any]:
    """Return the fields of a TableLayout, whose `features` are all stored columns.

    `shared_features` are those that each channel gets, and `masses` are a table's mass columns.
    Raise InputError if an expression uses an unknown column.
    """
    used = [
        name for text in settings.channel_expressions for name in names.list_direct_inputs(text)
    ]
    masses = list_mass_columns(names.names, settings.roles) if is_table else []
    reasons = {name: columns.reasons.get(name) for name in names.names}
    for text in settings.channel_masses:
        inputs = names.list_direct_inputs(text)
        inputs += [source for name in inputs for source in names.list_inputs(name)]
        reasons |= dict.fromkeys(inputs, "determines a channel's mass")
    reasons |= dict.fromkeys(masses, ROLE_REASONS["mass"])
    candidates = names.names if is_table else settings.definitions
    shared = [name for name in candidates if reasons[name] in (None, "empty")]
    inputs = list(dict.fromkeys([*masses, *shared, *used]))
    weights, roles = columns.weight_candidates, settings.roles
    return {
        "inputs": inputs,
        "features": list(map(get_stored_name, inputs)),
        "shared_features": shared,
        "masses": masses,
        "excluded": {n: reason for n, reason in reasons.items() if reason and n not in shared},
        "constants": [],
        "label": columns.label,
        "category": next(
            (n for n in names.names if find_explicit_role(n, roles) == CATEGORY), None
        ),
        "weight": weights[0] if len(weights) == 1 else None,
        "weight_candidates": weights,
    }
