"""The `jets`, `features` and `feature_sets` sections."""

from typing import Annotated

from kitchensink._schema.fields import (
    Count,
    Energy,
    MemberCount,
    NameList,
    PossiblyEmptyNameList,
    Section,
    Text,
    TextList,
    bound_integer,
    bound_list,
    bound_number,
    define_key,
    define_optional_key,
)
from kitchensink._utils.parameters import MAX_EFP_BETA, MAX_RADIUS
from kitchensink.features.efp.plan import MAX_DEGREE


class JetsSection(Section):
    radius: Annotated[float, bound_number(gt=0, le=MAX_RADIUS)] = define_key(
        "The anti-kT radius.", 1
    )
    trigger_pt: Energy = define_key("The minimum pT of the leading jet.", 1200)


class FeaturesSection(Section):
    efp_degree: Annotated[int, bound_integer(1, MAX_DEGREE)] = define_key(
        f"The maximum number of edges of an energy flow polynomial. EFPs go up to degree "
        f"{MAX_DEGREE}.",
        MAX_DEGREE,
    )
    efp_beta: Annotated[float, bound_number(gt=0, le=MAX_EFP_BETA)] = define_key(
        "The angular exponent of the EFPs.", 1
    )
    extra: PossiblyEmptyNameList = define_key(
        "[Optional features](../docs/inputs.md#optional-features) of clustered jets: `pt`, `eta`, "
        "`multiplicity`, `charged_multiplicity`, `btag`, or those of a plugin.",
        [],
    )
    shard_events: Count = define_key("Events that one job reads.", 20_000)


class DrawSection(Section):
    count: Count = define_key("Each member also gets this many random features.")
    patterns: NameList = define_key("Names or patterns of the features to draw from.", alias="from")


class FeatureSetSection(Section):
    columns: TextList = define_key(
        "[Feature names](../docs/inputs.md#feature-names) or patterns that every member uses.", []
    )
    draw: Annotated[list[DrawSection], bound_list(0, 1000)] = define_key(
        "A list of random draws, each with `count` and `from`.", []
    )
    recipe: Text | None = define_optional_key("Replaces the study's `recipe` for this set.")
    members: MemberCount | None = define_optional_key(
        "Replaces the study's `members` for this set."
    )
    label: Text | None = define_key("Its name in figures.", None)
