"""The `limits` section."""

from typing import Annotated, Self

from pydantic import model_validator

from kitchensink._schema.fields import (
    EMPTY_IS_ENABLED,
    Name,
    NameList,
    PositiveNumber,
    Section,
    Text,
    bound_integer,
    bound_list,
    bound_mapping,
    bound_number,
    define_key,
    define_optional_key,
)
from kitchensink.search.limits.constants import (
    DEFAULT_INJECTION_COUNT,
    DEFAULT_WIDTHS,
    MAX_INJECTION_COUNT,
    MAX_UNCERTAINTY,
    MAX_WIDTH,
    MIN_INJECTION_COUNT,
    MIN_WIDTH,
)

Uncertainty = Annotated[float, bound_number(ge=0, le=MAX_UNCERTAINTY)]
PeakWidth = Annotated[float, bound_number(ge=MIN_WIDTH, le=MAX_WIDTH)]


class UncertaintiesSection(Section):
    luminosity: Uncertainty = define_key("Of the number of signal events.", 0)
    jet_energy_scale: Uncertainty = define_key(
        "Scales the resonance variable, the jet masses and the N-subjettiness.", 0
    )
    jet_energy_resolution: Uncertainty = define_key("Of the width of the resonance's peak.", 0)
    jet_mass_scale: Uncertainty = define_key("Scales both jet masses.", 0)
    jet_mass_resolution: Uncertainty = define_key("Of the width of each jet mass's peak.", 0)


class VariedSamplesSection(Section):
    up: Text = define_key("A sample of role `signal`, at plus one standard deviation.")
    down: Text | None = define_optional_key(
        "The sample at minus one standard deviation. By default the nominal one."
    )


class TheorySection(Section):
    masses: Annotated[list[PositiveNumber], bound_list(1, is_unique=True)] = define_key(
        "The masses of the curve."
    )
    cross_sections_pb: Annotated[list[PositiveNumber], bound_list(1)] = define_key(
        "The cross-section times the branching ratio at each."
    )

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        self._check_value_per_mass(self.masses, "cross_sections_pb")
        return self


Variations = Annotated[dict[Name, VariedSamplesSection], bound_mapping(min_length=1)]


class LimitsSection(Section):
    signals: NameList | None = define_optional_key(
        "Samples or models. By default all samples of role `signal`, except varied ones."
    )
    luminosity_fb: PositiveNumber | None = define_optional_key(
        "The integrated luminosity of the searched samples in 1/fb. With it, limits are also on "
        "the cross-section times the branching ratio."
    )
    injections: Annotated[int, bound_integer(MIN_INJECTION_COUNT, MAX_INJECTION_COUNT)] = (
        define_key(
            "The number of trainings for each signal. More give a tighter, steadier limit.",
            DEFAULT_INJECTION_COUNT,
        )
    )
    widths: Annotated[list[PeakWidth], bound_list(1, 20, is_unique=True)] = define_key(
        "The standard deviations of the model-independent limits' peaks, in resolutions.",
        list(DEFAULT_WIDTHS),
    )
    uncertainties: Annotated[UncertaintiesSection, EMPTY_IS_ENABLED] = define_key(
        "Relative uncertainties of every signal: 0.02 means 2%.", {}
    )
    varied_samples: Annotated[dict[Name, Variations], bound_mapping()] = define_key(
        "For a signal, the samples of each further uncertainty by name.", {}
    )
    theory: Annotated[dict[Name, TheorySection], bound_mapping()] = define_key(
        "For a model, a curve to draw. It needs `luminosity_fb`.", {}
    )
