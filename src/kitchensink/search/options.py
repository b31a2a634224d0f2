"""The settings of a search: their defaults, bounds and meanings, for the library and the config."""

from collections.abc import Hashable, Mapping
from itertools import islice
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from kitchensink._schema.coercion import coerce_scalar
from kitchensink._schema.fields import (
    MAX_LIST_LENGTH,
    Boolean,
    MemberCount,
    PossiblyEmptyNameList,
    Section,
    Text,
    bound_integer,
    bound_list,
    bound_mapping,
    bound_number,
    define_key,
    define_optional_key,
)
from kitchensink._utils.parameters import (
    MAX_CENTERS,
    MAX_FOLDS,
    MAX_NON_CLOSURE,
    MAX_TOYS,
    MAX_WORKING_POINTS,
)
from kitchensink.errors import ConfigError
from kitchensink.events.categories import MAX_CATEGORIES, format_label
from kitchensink.search import hypotheses
from kitchensink.search.hypotheses import MAX_RESOLUTION, MAX_WIDTH, MIN_RESOLUTION, Hypothesis

_MAX_MASKS = 100
_ARGUMENT_NAMES = {"folds": "n_folds", "members": "n_members", "toys": "n_toys"}


def _coerce_width(value: object) -> float | str:
    """Keep a number as a float, and anything else as text for build_hypotheses to parse."""
    value = coerce_scalar(value)
    return float(value) if type(value) in (int, float) else str(value)  # type: ignore[arg-type]


def _format_labels(value: object) -> object:
    if isinstance(value, Mapping):
        return {format_label(key): item for key, item in value.items()}
    return {} if value is None else value


def _check_increasing(values: list[float]) -> list[float]:
    if (np.diff(values) <= 0).any():
        raise ValueError("must be increasing")
    return values


Width = Annotated[
    float | str,
    BeforeValidator(_coerce_width),
    WithJsonSchema({"type": ["number", "string"], "exclusiveMinimum": 0, "maximum": MAX_WIDTH}),
]
Mass = Annotated[float, bound_number(gt=0, le=MAX_WIDTH)]
MassInterval = Annotated[
    list[Annotated[float, bound_number(ge=0, le=MAX_WIDTH)]],
    bound_list(2, 2),
    AfterValidator(_check_increasing),
]
Density = Annotated[float, bound_number(gt=0, le=1e30)]
WorkingPoint = Annotated[float, bound_number(gt=0, lt=1)]
SignalFractions = Annotated[
    dict[str, Annotated[float, bound_number(ge=0, le=1e15)]],
    bound_mapping(max_length=MAX_CATEGORIES),
    BeforeValidator(_format_labels),
]


class BackgroundShape(Section):
    masses: Annotated[list[Mass], bound_list(2), AfterValidator(_check_increasing)] = define_key(
        "Increasing masses. The fit stays within them."
    )
    densities: Annotated[list[Density], bound_list(2)] = define_key(
        "The background's density at each, in any unit. Its log is interpolated linearly."
    )

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        self._check_value_per_mass(self.masses, "densities")
        return self


class HypothesisOptions(Section):
    """The settings on which the tests of one hypothesis depend."""

    fit_range: MassInterval | None = define_optional_key(
        "The lowest and the highest mass that any test reads. Within it, each fit still finds "
        "where the spectrum is smooth."
    )
    masked_ranges: Annotated[list[MassInterval], bound_list(0, _MAX_MASKS)] = define_key(
        "Ranges of masses that no test reads, such as `[[86, 96]]` around a known peak.", []
    )
    background_shape: BackgroundShape | None = define_optional_key(
        "A known shape of the spectrum, which the inclusive fit multiplies by a smooth function."
    )
    signal_fractions: SignalFractions = define_key(
        "Each [category](../docs/search.md#categories)'s share of a signal, such as "
        "`{barrel: 0.7, endcap: 0.3}`. By default its share of the background at the tested mass.",
        {},
    )
    disabled_tests: PossiblyEmptyNameList = define_key(
        "Tests that do not run and are no trials: `classifier`, `tagger`, `inclusive` or a "
        "plugin's.",
        [],
    )
    taggers: Boolean = define_key(
        "Also run the [tagger test](../docs/statistics.md#the-tagger-test), if its inputs "
        "are features.",
        True,
    )
    recipe: Text = define_key("The classifier's recipe.", "sensitive")
    members: MemberCount = define_key("Members of each ensemble.", 20)
    folds: Annotated[int, bound_integer(2, MAX_FOLDS)] = define_key(
        "Each fold is scored by a classifier that was trained on the earlier ones.", 10
    )
    non_closure: Annotated[float, bound_number(ge=0, le=MAX_NON_CLOSURE)] = define_key(
        "The excess of selected background that is no signal, as a fraction: 0.05 means 5%.", 0.05
    )
    wide_non_closure: Annotated[float, bound_number(ge=0, le=MAX_NON_CLOSURE)] = define_key(
        "The uncertainty of the inclusive background under a wide peak, as a fraction. Lower it "
        "only if you know that the mass scale and the efficiency are smoother than that.",
        0.02,
    )
    toys: Annotated[int, bound_integer(100, MAX_TOYS)] = define_key(
        "Importance-sampled toys that calibrate each hypothesis's e-value.", 500
    )


class SearchOptions(HypothesisOptions):
    """All settings of a scan."""

    centers: Annotated[list[Mass], bound_list(1, MAX_CENTERS, is_unique=True)] | None = (
        define_optional_key("The masses to test. Give either this or `mass_range`.")
    )
    mass_range: Annotated[list[Mass], bound_list(2, 2)] | None = define_optional_key(
        "The lowest and the highest mass to test. Hypotheses are at both ends, and on a fixed "
        "grid between them, at most one resolution apart."
    )
    resolution: Annotated[float, bound_number(ge=MIN_RESOLUTION, le=MAX_RESOLUTION)] | None = (
        define_optional_key(
            "The standard deviation of a narrow peak, as a fraction of its mass. By default 0.04, "
            "or `width` / 2.86 if that is given."
        )
    )
    wide_peaks: Boolean = define_key("Also test for peaks 2.5 resolutions wide.", True)
    width: Width | None = define_optional_key(
        "The width of the signal region, as a mass or a percentage such as `10%`. "
        "By default 2.86 resolutions."
    )
    sideband_width: Width | None = define_optional_key(
        "The largest width of each of the classifier's sidebands, likewise. By default 5 "
        "resolutions."
    )
    working_points: Annotated[
        list[WorkingPoint], bound_list(1, MAX_WORKING_POINTS, is_unique=True)
    ] = define_key(
        "The efficiencies among which tables and figures choose a cut to show. No p-value depends "
        "on them.",
        [0.1, 0.03, 0.01, 0.003, 0.001, 0.0003],
    )

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Validate those of a library function's `arguments` that are settings."""
        names = {key: _ARGUMENT_NAMES.get(key, key) for key in cls.model_fields}
        values = {
            key: _convert(arguments[name]) for key, name in names.items() if name in arguments
        }
        for key in ("centers", "working_points"):  # a repeated value is harmless in a call
            items = values.get(key)
            if isinstance(items, list) and all(isinstance(item, Hashable) for item in items):
                values[key] = list(dict.fromkeys(items))
        try:
            return cls(**values)
        except ValidationError as error:
            details = error.errors()[0]
            name = names[str(details["loc"][0])]
            raise ConfigError(
                f"{name} is invalid: {details['msg'].removeprefix('Value error, ')}; got "
                f"{arguments[name]!r:.200}."
            ) from None

    def build_hypotheses(self) -> list[list[Hypothesis]]:
        """Return the narrow hypothesis of each center, followed by any wide one."""
        narrow = hypotheses.build_hypotheses(
            self.centers, self.mass_range, self.resolution, self.width, self.sideband_width
        )
        if not self.wide_peaks:
            return [[hypothesis] for hypothesis in narrow]
        return hypotheses.add_wide_hypotheses(narrow, self.mass_range is not None)


def _convert(value: Any) -> Any:
    """Convert NumPy's values and any sequence to Python's numbers and lists."""
    if isinstance(value, Mapping):
        return {key: _convert(item) for key, item in value.items()}
    if not isinstance(value, str) and np.iterable(value):
        return list(map(_convert, islice(value, MAX_LIST_LENGTH + 1)))  # it may be unbounded
    return value.item() if isinstance(value, np.generic | np.ndarray) else value


def get_default(key: str) -> Any:
    return SearchOptions.model_fields[key].default
