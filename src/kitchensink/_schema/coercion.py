"""Conversions from values as users type them in YAML to the types of the config's fields.

A value that cannot be converted is returned unchanged, for the field's validator to refuse.
"""

import re
from dataclasses import dataclass

_NUMBER = re.compile(r"[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d+)?")
_MAX_DIGITS = 100


@dataclass(frozen=True)
class TypedScalar:
    """A value that YAML converted, such as 1.1, and its source text, such as "1.10"."""

    value: object
    text: str

    def __repr__(self) -> str:
        return self.text


def coerce_scalar(value: object) -> object:
    """Parse a number from its source text, since YAML reads 0100 as octal and 1e5 as a string."""
    if isinstance(value, TypedScalar):
        value = value.text if _NUMBER.fullmatch(value.text) else value.value
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        is_integer = re.fullmatch(r"[+-]?[\d_]+", value) and len(value) < _MAX_DIGITS
        return int(value) if is_integer else float(value)
    return value


def coerce_integer(value: object) -> object:
    value = coerce_scalar(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def coerce_text(value: object) -> object:
    """Keep the source text of a name such as 2018 or 1.10."""
    if isinstance(value, TypedScalar):
        return value.text
    return value if value is None or isinstance(value, bool | dict | list) else str(value)


def coerce_list(value: object) -> object:
    """Read a single item as a list of one."""
    return [value] if isinstance(value, str | int | float | TypedScalar) else value


def coerce_mapping(value: object) -> object:
    """Read an empty section as a mapping without keys, and all keys as strings."""
    if isinstance(value, dict):
        return {str(key): item for key, item in value.items()}
    return {} if value is None else value


def coerce_untyped(value: object) -> object:
    """Convert a hyperparameter, which has no declared type: 1e3 is an integer, and 1.0 is not."""
    if isinstance(value, list):
        return [coerce_untyped(item) for item in value]
    if isinstance(value, dict):
        return {str(key): coerce_untyped(item) for key, item in value.items()}
    text = value.text if isinstance(value, TypedScalar) else value
    is_exponential = isinstance(text, str) and "e" in text.lower()
    return coerce_integer(value) if is_exponential else coerce_scalar(value)
