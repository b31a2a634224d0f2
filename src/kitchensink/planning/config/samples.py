"""The `samples` section, and the keys that dijet and dilepton samples have in common."""

from typing import Annotated, Literal

from pydantic import WithJsonSchema

from kitchensink._schema.fields import (
    EMPTY_IS_ENABLED,
    MAX_ENERGY,
    AdaptiveOrInjections,
    Count,
    MassRange,
    Name,
    NameList,
    PositiveNumber,
    Section,
    Text,
    define_key,
    define_optional_key,
)
from kitchensink.planning.config.columns import CrossSection
from kitchensink.planning.config.grids import MAX_GRID_MASSES
from kitchensink.planning.config.simulate import DijetSimulateSection, SimulateSection

_SIMULATE_DESCRIPTION = "Generate the events with Pythia and Delphes."
_GRID_SCHEMA = {
    "type": ["array", "object", "null"],
    "items": {"type": "number", "exclusiveMinimum": 0, "maximum": MAX_ENERGY},
    "maxItems": MAX_GRID_MASSES,
}


class SlimSection(Section):
    events: Count | None = define_key(
        "The `slim` target writes a rounded copy of this many events. By default all.", None
    )
    mass_range: MassRange | None = define_key("The range of mJJ that the copy keeps.", None)


class SampleSection(Section):
    files: NameList | None = define_optional_key(
        "Paths or globs, in any of the [formats](../docs/inputs.md)."
    )
    public: Text | None = define_optional_key("A name from `public_files.yaml`.")
    simulate: Annotated[SimulateSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        _SIMULATE_DESCRIPTION
    )
    key: Text | None = define_key("The table to read, if a file holds several.", None)
    label: Text | None = define_key("Its name in figures. Maths goes between dollar signs.", None)


class DijetSampleSection(SampleSection):
    role: Literal["background", "extra_background", "signal", "unlabelled"] = define_key(
        "`background` covers the signal region and its sidebands. `extra_background` supplies "
        "template and test events in the signal region, and data only for the IAD. `signal` is "
        "injected. `unlabelled` is searched. From a labelled file, a role takes only its events, "
        "and `unlabelled` takes all."
    )
    simulate: Annotated[DijetSimulateSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        _SIMULATE_DESCRIPTION
    )
    cross_section_pb: CrossSection | None = define_optional_key(
        "The [cross-section](../docs/inputs.md#cross-sections) of all its events before any cut, "
        "or `simulated` for the one that its files record. Slices of a background need it."
    )
    generated_events: Count | None = define_optional_key(
        "The number of its events before any cut, to which its acceptance and `cross_section_pb` "
        "refer. By default the number that its files record or hold."
    )
    labels: Text | None = define_key("The master key (truth labels) of a black box.", None)
    mass: PositiveNumber | None = define_optional_key(
        "A signal's nominal mass, for limits and reach. By default the median of its events."
    )
    model: Name | None = define_optional_key(
        "Signals of one model form one curve against mass. By default the entry's name."
    )
    # expand_grids consumes this key before validation.
    grid: Annotated[None, WithJsonSchema(_GRID_SCHEMA)] = define_optional_key(
        "Masses. The entry becomes [one signal for each](#signal-grids)."
    )
    injections: AdaptiveOrInjections | None = define_optional_key(
        "Replaces `weak.injections` for this signal."
    )
    prongs: Text | None = define_key("Text for the table of signals, such as `2+4`.", None)
    masses: Text | None = define_key("Text for the table of signals.", None)
    slim: Annotated[SlimSection | None, EMPTY_IS_ENABLED] = define_optional_key(
        "Include the sample in the `slim` target."
    )
