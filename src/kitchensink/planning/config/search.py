"""The `search` section."""

from typing import Annotated

from kitchensink._schema.fields import (
    EMPTY_IS_ENABLED,
    MAX_INJECTION,
    Boolean,
    PossiblyEmptyNameList,
    Section,
    Text,
    bound_integer,
    define_key,
    define_optional_key,
)
from kitchensink.events.categories import CATEGORY
from kitchensink.planning.config.columns import Selection
from kitchensink.search.options import SearchOptions

SAMPLE_CATEGORIES = "samples"


class InjectionSection(Section):
    signal: Text = define_key("A sample of role `signal`.")
    events: Annotated[int, bound_integer(1, MAX_INJECTION)] = define_key(
        "The number of its events to inject."
    )


class ValidationSection(Section):
    selection: Selection = define_key(
        "Replaces the top-level `selection` for this region, which must share no event with it."
    )


class SearchSection(SearchOptions):
    mass_label: Text = define_key("The resonance variable's name in figures.", "$m_{JJ}$")
    mass_unit: Text = define_key("Its unit in figures.", "GeV")
    categories: Text | None = define_optional_key(
        "A column whose values are [categories](../docs/search.md#categories), such as `year`, or "
        "`samples` for one category for each searched sample."
    )
    blind: Boolean = define_key(
        "Withhold the search's results until [`kitchensink unblind`](../docs/search.md#blinding).",
        False,
    )
    validation: Annotated[ValidationSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Also search a [validation region](../docs/search.md#validation-region) of the "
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
        "Signal samples whose [efficiencies](../docs/search.md#score-new-signals) under the "
        "trained classifiers are tabulated. Adding one retrains nothing.",
        [],
    )
    feature_set: Text | None = define_optional_key(
        "By default `random` and a table's additional columns, or all features of a table that "
        "lacks those of `random`."
    )

    @property
    def category_roles(self) -> dict[str, str]:
        """The entry that `categories` adds to the column roles."""
        return {name: CATEGORY} if (name := self.categories) and name != SAMPLE_CATEGORIES else {}
