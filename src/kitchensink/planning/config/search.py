"""The `search` section."""

from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from kitchensink._schema.coercion import coerce_scalar
from kitchensink._schema.fields import (
    EMPTY_IS_ENABLED,
    MAX_INJECTION,
    Boolean,
    MemberCount,
    PositiveNumber,
    PossiblyEmptyNameList,
    Section,
    Text,
    define_key,
    define_optional_key,
    limit_integer,
    limit_list,
    limit_number,
)
from kitchensink._utils.parameters import (
    MAX_CENTERS,
    MAX_FOLDS,
    MAX_NON_CLOSURE,
    MAX_TOYS,
    MAX_WORKING_POINTS,
)
from kitchensink.planning.config.columns import Selection
from kitchensink.search.hypotheses import DEFAULT_WORKING_POINTS, MAX_RESOLUTION, MAX_WIDTH


def _coerce_width(value: object) -> float | str:
    """Keep a number as a float, and anything else as text for build_hypotheses to parse."""
    value = coerce_scalar(value)
    return float(value) if type(value) in (int, float) else str(value)  # type: ignore[arg-type]


Width = Annotated[
    float | str,
    BeforeValidator(_coerce_width),
    WithJsonSchema({"type": ["number", "string"], "exclusiveMinimum": 0, "maximum": MAX_WIDTH}),
]
WorkingPoint = Annotated[float, limit_number(gt=0, lt=1)]


class InjectionSection(Section):
    signal: Text = define_key("A sample of role `signal`.")
    events: Annotated[int, limit_integer(1, MAX_INJECTION)] = define_key(
        "The number of its events to inject."
    )


class ValidationSection(Section):
    selection: Selection = define_key(
        "Replaces the top-level `selection` for this region, which must share no event with it."
    )


class SearchSection(Section):
    centers: Annotated[list[PositiveNumber], limit_list(1, MAX_CENTERS, is_unique=True)] | None = (
        define_optional_key("The masses to test. Give either this or `mass_range`.")
    )
    mass_range: Annotated[list[PositiveNumber], limit_list(2, 2)] | None = define_optional_key(
        "The lowest and the highest mass to test. Hypotheses are placed one resolution apart."
    )
    resolution: Annotated[float, limit_number(gt=0, le=MAX_RESOLUTION)] | None = (
        define_optional_key(
            "The standard deviation of a peak, as a fraction of its mass. By default 0.04, "
            "or `width` / 2.86 if that is given."
        )
    )
    width: Width | None = define_optional_key(
        "The width of the signal region, as a mass or a percentage such as `10%`. "
        "By default 2.86 resolutions."
    )
    sideband_width: Width | None = define_optional_key(
        "The largest width of each of the classifier's sidebands, likewise. By default 5 "
        "resolutions."
    )
    mass_label: Text = define_key("The resonance variable's name in figures.", "$m_{JJ}$")
    mass_unit: Text = define_key("Its unit in figures.", "GeV")
    blind: Boolean = define_key(
        "Withhold the search's results until [`kitchensink unblind`](../docs/blinding.md).", False
    )
    validation: Annotated[ValidationSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Also search a [validation region](../docs/blinding.md#validation-region) of the "
        "searched samples."
    )
    samples: PossiblyEmptyNameList | None = define_optional_key(
        "The samples to search. By default those of role `unlabelled`."
    )
    closure_samples: PossiblyEmptyNameList | None = define_optional_key(
        "The samples that the `closure` target searches. By default those of role `background`."
    )
    injection: Annotated[InjectionSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Mix a signal into the searched samples, as a test."
    )
    scored_signals: PossiblyEmptyNameList = define_key(
        "Samples of role `signal` whose [efficiencies](../docs/reinterpretation.md) under the "
        "trained classifiers are tabulated. Adding one retrains nothing.",
        [],
    )
    working_points: Annotated[
        list[WorkingPoint], limit_list(1, MAX_WORKING_POINTS, is_unique=True)
    ] = define_key(
        "The efficiencies among which tables and figures choose a cut to show. No p-value depends "
        "on them.",
        list(DEFAULT_WORKING_POINTS),
    )
    feature_set: Text | None = define_optional_key(
        "By default `random` and a table's additional columns, or all features of a table that "
        "lacks those of `random`."
    )
    taggers: Boolean = define_key(
        "Also run the [tagger test](../docs/search_statistics.md#the-tagger-test), if its inputs "
        "are features.",
        True,
    )
    recipe: Text = define_key("The classifier's recipe.", "sensitive")
    members: MemberCount = define_key("Members of each ensemble.", 20)
    folds: Annotated[int, limit_integer(2, MAX_FOLDS)] = define_key(
        "Each fold is scored by a classifier that was trained on the earlier ones.", 10
    )
    non_closure: Annotated[float, limit_number(ge=0, le=MAX_NON_CLOSURE)] = define_key(
        "The excess of selected background that is no signal, as a fraction: 0.05 means 5%.", 0.05
    )
    toys: Annotated[int, limit_integer(100, MAX_TOYS)] = define_key(
        "Importance-sampled toys that calibrate each hypothesis's e-value.", 2000
    )
