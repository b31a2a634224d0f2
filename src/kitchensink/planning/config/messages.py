"""Error messages for an invalid config, which name the key, the value and the remedy."""

import re
from collections.abc import Iterable

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from kitchensink._schema.fields import PATTERN_REMEDIES
from kitchensink.errors import ConfigError
from kitchensink.planning.config.schema import find_description

# By pydantic's error type. The placeholders are the value and the keys of the error's context.
_CAUSES = {
    "missing": "is required",
    "int_type": "{value} is not an integer",
    "float_type": "{value} is not a number",
    "finite_number": "{value} is not a finite number",
    "bool_type": "{value} is not true or false",
    "string_type": "{value} is not a string",
    "list_type": "{value} is not a list",
    "dict_type": "{value} is not a section of keys and values",
    "model_type": "{value} is not a section of keys and values",
    "literal_error": "{value} is not one of {expected}",
    "less_than_equal": "{value} is greater than the maximum of {le:.20g}",
    "less_than": "{value} must be less than {lt:g}",
    "greater_than_equal": "{value} is less than the minimum of {ge:.20g}",
    "greater_than": "{value} must be greater than {gt:g}",
    "too_long": "has {actual_length} items, and the limit is {max_length}",
    "too_short": "has {actual_length} items, and needs at least {min_length}",
    "string_too_long": "exceeds the limit of {max_length} characters",
    "string_pattern_mismatch": "{value} does not match {pattern}",
    "value_error": "{error}",
}
_MAX_VALUE_LENGTH = 200


def _format_details(details: ErrorDetails) -> str:
    location, context = [part for part in details["loc"] if part != "[key]"], details.get("ctx", {})
    if details["type"] == "unknown_key":
        key = ".".join(map(str, [*location, context["key"]]))
        return f"The config has an unknown key {key}. {details['msg']}"
    cause = details["msg"]
    if template := _CAUSES.get(details["type"]):
        cause = template.format(value=repr(details["input"])[:_MAX_VALUE_LENGTH], **context)
    hint = PATTERN_REMEDIES.get(context.get("pattern", "")) or find_description(location)
    hint = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", hint)  # Markdown links
    return f"The config's {'.'.join(map(str, location))}: {cause}. {hint} See config/README.md."


def format_error(error: ValidationError) -> str:
    """The message for one of the errors. An unknown key comes first, since it can cause others."""
    return _format_details(min(error.errors(), key=lambda entry: entry["type"] != "unknown_key"))


def check_names(key: str, names: Iterable[str], valid_names: Iterable[str], expected: str) -> None:
    """Refuse any of `names`, the value of `key`, that is not in `valid_names`."""
    valid_names = list(valid_names)
    for name in names:
        if name not in valid_names:
            remedy = (
                f"Choose from {', '.join(valid_names)}." if valid_names else "Declare one first."
            )
            raise ConfigError(f"{key} names {name}, which is not {expected}. {remedy}")
