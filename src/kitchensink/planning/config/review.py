"""The `review` section."""

from typing import Annotated

from kitchensink._schema.fields import (
    PossiblyEmptyNameList,
    Section,
    bound_integer,
    bound_list,
    define_key,
    define_optional_key,
)
from kitchensink.search.options import Mass


class ReviewSection(Section):
    masses: Annotated[list[Mass], bound_list(1, 100, is_unique=True)] | None = define_optional_key(
        "The checks that train use the hypothesis nearest to each of these. By default three, "
        "spread over the search's range."
    )
    experiments: Annotated[int, bound_integer(2, 10_000)] = define_key(
        "Background-only pseudo-experiments at each of `masses`. The inclusive fit gets ten times "
        "as many.",
        10,
    )
    signals: PossiblyEmptyNameList | None = define_optional_key(
        "Samples or models to inject. By default one sample of each model of `limits`. Without "
        "any, a [generic signal](../docs/review.md#signal-recovery) is injected."
    )
    seeds: Annotated[int, bound_integer(3, 1000)] = define_key(
        "The number of seeds with which one pseudo-data set of each signal is searched.", 5
    )
