"""The `reach` section."""

from typing import Annotated, Literal

from kitchensink._schema.fields import (
    NameList,
    Section,
    bound_integer,
    bound_list,
    bound_number,
    define_key,
    define_optional_key,
)

Target = Annotated[float, bound_number(gt=0, le=20)]


class ReachSection(Section):
    signals: NameList | None = define_optional_key(
        "Samples or models. By default those of `limits`, or else all samples of role `signal`."
    )
    targets: Annotated[list[Target], bound_list(1, 10, is_unique=True)] = define_key(
        "The global significances to reach.", [3, 5]
    )
    repeats: Annotated[int, bound_integer(2, 1000)] = define_key(
        "Pseudo-experiments for each injection. The inclusive fit alone gets at least 9.", 5
    )
    hypotheses: Annotated[int, bound_integer(1, 10)] = define_key(
        "How many hypotheses are tested for a signal, nearest to its peak first. All of the "
        "search's count as trials.",
        2,
    )
    background: Literal["auto", "simulation", "pseudo_data"] = define_key(
        "`auto` takes the simulation if it is as large as the data, and else "
        "[pseudo-data](../docs/limits.md#the-background).",
        "auto",
    )
