"""The field types of the keys that say how to read, select and weight events."""

from typing import Annotated, Literal

from pydantic import AfterValidator, PlainValidator, WithJsonSchema

from kitchensink._schema import coercion
from kitchensink._schema.fields import bound_mapping
from kitchensink.events import expression_fields
from kitchensink.events.expression_fields import MAX_EXPRESSIONS, ExpressionText

_MAX_CROSS_SECTION_PB = 1e15


def _check_column_name(name: str) -> str:
    if not name or name != name.strip():
        raise ValueError(f"the column name {name!r} is empty, or starts or ends with a space")
    return name


def _validate_cross_section(value: object) -> object:
    value = coercion.coerce_scalar(value)
    if value == "simulated":
        return value
    if isinstance(value, int | float) and value is not True and 0 < value <= _MAX_CROSS_SECTION_PB:
        return float(value)
    raise ValueError(
        f"{value!r} is neither `simulated` nor a number in (0, {_MAX_CROSS_SECTION_PB:g}]"
    )


ColumnRole = Literal["feature", "mass", "label", "weight", "identifier", "ignored"]
Unit = Literal["eV", "keV", "MeV", "GeV", "TeV"]
Definitions = Annotated[
    dict[Annotated[str, AfterValidator(_check_column_name)], ExpressionText],
    bound_mapping(max_length=MAX_EXPRESSIONS),
]
Selection = expression_fields.Selection
CrossSection = Annotated[
    float | Literal["simulated"],
    PlainValidator(_validate_cross_section),
    WithJsonSchema(
        {
            "type": ["number", "string"],
            "pattern": "^simulated$",
            "exclusiveMinimum": 0,
            "maximum": _MAX_CROSS_SECTION_PB,
        }
    ),
]
