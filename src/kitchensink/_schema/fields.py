"""The base class of the config's sections, and the field types that several sections use."""

import difflib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Final, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    PlainValidator,
    TypeAdapter,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from kitchensink._schema import coercion
from kitchensink._utils.parameters import MAX_MEMBERS

ADAPTIVE: Final = "adaptive"
MAX_EVENTS = 10_000_000_000
MAX_INJECTION = 10_000_000
MAX_ENERGY = 1_000_000
MAX_LIST_LENGTH = 100_000
_MAX_TEXT_LENGTH = 4096
_MAX_SEED = 2**64 - 1
_NAME_PATTERN = "^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$"
_DIRECTORY_PATTERN = "^[^{}'\"$`\\\\]+$"
PATTERN_REMEDIES = {
    _NAME_PATTERN: "Use up to 80 letters, digits, dots, dashes and underscores, starting with a "
    "letter or digit.",
    _DIRECTORY_PATTERN: "Snakemake cannot write to a path with braces, quotes, dollar signs or "
    "backslashes. Use a symbolic link to it.",
}


class Section(BaseModel):
    """An immutable section of the config. An unknown key is an error that suggests a valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, defer_build=True)

    @classmethod
    def list_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: object) -> object:
        value, valid_keys = coercion.coerce_mapping(value), cls.list_keys()
        for key in value if isinstance(value, dict) else ():
            if key not in valid_keys:
                remedy = f"Use one of {', '.join(valid_keys)}."
                if matches := difflib.get_close_matches(key.lower(), valid_keys, n=1):
                    remedy = f"Did you mean {matches[0]}?"
                raise PydanticCustomError("unknown_key", remedy, {"key": key})
        return value

    def _check_value_per_mass(self, masses: list[float], key: str) -> None:
        if len(masses) != (count := len(getattr(self, key))):
            raise ValueError(f"has {len(masses)} masses and {count} {key}; give one for each mass")

    def to_dict(self) -> dict[str, Any]:
        """The section as JSON values, with its defaults. Validating it gives an equal section."""
        return self.model_dump(by_alias=True)


def define_key(description: str, default: object = ..., alias: str | None = None) -> Any:
    """A field. Without a `default`, the key is required."""
    return Field(default, description=description, alias=alias)


def define_optional_key(description: str, alias: str | None = None) -> Any:
    """A field that is None, and is omitted by `to_dict`, unless the config has the key."""
    return Field(
        None,
        description=description,
        alias=alias,
        validate_default=False,
        exclude_if=lambda value: value is None,
    )


def _check_unique(items: list[Hashable]) -> list[Hashable]:
    for item, count in Counter(items).items():
        if count > 1:
            raise ValueError(f"lists {item!r} {count} times; remove the duplicates")
    return items


@dataclass(frozen=True, eq=False)
class Constraint:
    """Metadata for `Annotated`: apply `coerce`, then validate with the core schema's `bounds`."""

    coerce: Callable[[object], object]
    bounds: Mapping[str, object]
    is_unique: bool = False

    def __get_pydantic_core_schema__(
        self, source: type, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        schema = core_schema.no_info_before_validator_function(
            self.coerce, {**handler(source), **self.bounds}
        )
        if self.is_unique:
            return core_schema.no_info_after_validator_function(_check_unique, schema)
        return schema

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return handler(schema) | ({"uniqueItems": True} if self.is_unique else {})


def bound_integer(minimum: int, maximum: int) -> Constraint:
    return Constraint(coercion.coerce_integer, {"strict": True, "ge": minimum, "le": maximum})


def bound_number(**bounds: float) -> Constraint:
    """A finite float within `bounds`, whose keywords are gt, ge, lt and le."""
    return Constraint(coercion.coerce_scalar, {"strict": True, "allow_inf_nan": False, **bounds})


def bound_list(
    min_length: int = 0, max_length: int = MAX_LIST_LENGTH, is_unique: bool = False
) -> Constraint:
    bounds = {"min_length": min_length, "max_length": max_length}
    return Constraint(coercion.coerce_list, bounds, is_unique)


def bound_mapping(**lengths: int) -> Constraint:
    """A mapping by name. The keywords are min_length and max_length."""
    return Constraint(coercion.coerce_mapping, lengths)


def _bound_text(**bounds: object) -> Constraint:
    return Constraint(coercion.coerce_text, {"strict": True, **bounds})


# For `Annotated[SomeSection | None, ...]`: a key without a value enables the section's defaults.
EMPTY_IS_ENABLED = BeforeValidator(coercion.coerce_mapping)

Text = Annotated[str, _bound_text(max_length=_MAX_TEXT_LENGTH)]
Name = Annotated[str, _bound_text(pattern=_NAME_PATTERN)]
Directory = Annotated[str, _bound_text(pattern=_DIRECTORY_PATTERN)]
TextList = Annotated[list[Text], bound_list()]
NameList = Annotated[list[Text], bound_list(1, is_unique=True)]
PossiblyEmptyNameList = Annotated[list[Text], bound_list(is_unique=True)]
Boolean = Annotated[bool, Constraint(coercion.coerce_scalar, {"strict": True})]
Count = Annotated[int, bound_integer(1, MAX_EVENTS)]
MemberCount = Annotated[int, bound_integer(1, MAX_MEMBERS)]
Seed = Annotated[int, bound_integer(-_MAX_SEED, _MAX_SEED)]
Energy = Annotated[float, bound_number(ge=0, le=MAX_ENERGY)]
PositiveNumber = Annotated[float, bound_number(gt=0, le=MAX_ENERGY)]
Significance = Annotated[float, bound_number(gt=0, le=1000)]
MassRange = Annotated[list[Energy], bound_list(2, 2)]
Injections = Annotated[
    list[Annotated[int, bound_integer(0, MAX_INJECTION)]], bound_list(1, 1000, is_unique=True)
]


def _validate_injections(value: object) -> object:
    """Unlike a union, this reports an invalid value once, as an error of the list."""
    return value if value == ADAPTIVE else TypeAdapter(Injections).validate_python(value)


class _AlsoString:
    """Metadata for `Annotated`: the JSON schema of a list that a keyword can replace."""

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return handler(schema) | {"type": ["array", "string"], "pattern": f"^{ADAPTIVE}$"}


AdaptiveOrInjections = Annotated[
    list[int] | Literal["adaptive"],
    PlainValidator(_validate_injections, json_schema_input_type=Injections),
    _AlsoString(),
]
