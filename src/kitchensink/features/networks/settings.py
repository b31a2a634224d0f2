"""An entry of `networks`, for the library and the config."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from kitchensink._schema.fields import (
    Boolean,
    NameList,
    Section,
    Text,
    bound_integer,
    bound_list,
    bound_mapping,
    bound_number,
    define_key,
    define_optional_key,
)
from kitchensink.features.networks.names import MAX_SCORES

_SOURCE_KEYS = {
    "onnx": ("inputs", "jet_inputs", "variables", "particles", "feature_axis"),
    "function": (),
    "table": ("jet_order", "default"),
}


def _check_identifier(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} becomes a column name; use letters, digits and underscores")
    return name


def _wrap_scalar(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


Identifier = Annotated[Text, AfterValidator(_check_identifier)]
References = Annotated[NameList, BeforeValidator(_wrap_scalar)]
Expressions = Annotated[list[Text], bound_list(1, 1000), BeforeValidator(_wrap_scalar)]


class NetworkSection(Section):
    onnx: Text | None = define_optional_key("An ONNX file, which is run on each jet.")
    function: Text | None = define_optional_key(
        "A function of the jets and their constituents, as `file.py:name`."
    )
    table: Text | None = define_optional_key(
        "A table of outputs, which is joined on its columns `entry` and `file`."
    )
    scores: Annotated[dict[Identifier, References], bound_mapping(max_length=MAX_SCORES)] | None = (
        define_optional_key(
            "The taggers by name, each the sum of some outputs: `{top: 'softmax[2:4]'}`. Without "
            "this and `embedding`, every output is a tagger."
        )
    )
    background: References | None = define_optional_key(
        "The outputs of the background's classes. A score is then log(its sum / their sum)."
    )
    logits: Boolean = define_key(
        "The outputs of `scores` and `background` are logits, so their exponentials are summed.",
        False,
    )
    embedding: References | None = define_optional_key("The outputs that are features only.")
    inputs: Annotated[dict[str, Expressions], bound_mapping()] = define_key(
        "ONNX: for each padded input of the model, an expression for each feature of a particle.",
        {},
    )
    jet_inputs: Annotated[dict[str, Expressions], bound_mapping()] = define_key(
        "ONNX: the same for each input of the shape [jet, feature].", {}
    )
    variables: Annotated[dict[Identifier, Text], bound_mapping()] = define_key(
        "ONNX: further variables for `inputs`, each defined by an expression.", {}
    )
    particles: Annotated[int, bound_integer(1, 10_000)] | None = define_optional_key(
        "ONNX: the padded length. By default the model's fixed length, or else 128."
    )
    feature_axis: Annotated[int, bound_integer(1, 2)] | None = define_optional_key(
        "ONNX: 1 for [jet, feature, particle], 2 for [jet, particle, feature]. By default it "
        "follows from the model's shapes."
    )
    jet_order: Literal["mass", "pt"] | None = define_optional_key(
        "Tables: whether the suffix `_j1` is the lighter jet (`mass`) or the leading one (`pt`)."
    )
    default: Annotated[float, bound_number(ge=-1e30, le=1e30)] | None = define_optional_key(
        "Tables: the outputs of an event without a row. By default that is an error."
    )

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        sources = [key for key in _SOURCE_KEYS if getattr(self, key)]
        if len(sources) != 1:
            raise ValueError("needs exactly one of onnx, function and table")
        for source, keys in _SOURCE_KEYS.items():
            for key in keys if source != sources[0] else ():
                if getattr(self, key) not in (None, {}):
                    raise ValueError(f"has {key}, which applies only to `{source}`; remove it")
        if (self.background or self.logits) and not self.scores:
            raise ValueError("has background or logits, which apply to `scores`; add that key")
        if self.function and not self.function.rpartition(":")[0]:
            raise ValueError(f"has the function {self.function!r}; write it as file.py:name")
        return self

    @property
    def path(self) -> str:
        """The file of the model, the function or the table."""
        return self.onnx or self.table or str(self.function).rpartition(":")[0]
