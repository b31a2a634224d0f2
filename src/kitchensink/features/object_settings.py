"""How objects are identified, and how channels are made of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from kitchensink._schema.fields import (
    Section,
    Text,
    bound_list,
    bound_number,
    define_key,
    define_optional_key,
)
from kitchensink.events.expression_fields import ExpressionText, Selection
from kitchensink.events.expressions import parse_expression
from kitchensink.events.object_types import LARGE_JET, MISSING_MOMENTUM, ObjectType
from kitchensink.features.efp.plan import MAX_DEGREE
from kitchensink.features.table_settings import TableSettings

MAX_CHANNEL_OBJECTS = 4
DEFAULT_SELECTIONS = {
    "electron": ["pt > 10", "abs(eta) < 2.5"],
    "muon": ["pt > 3", "abs(eta) < 2.5"],
    "photon": ["pt > 20", "abs(eta) < 2.5"],
    "jet": ["pt > 30", "abs(eta) < 2.5"],
    "b_jet": [],
    LARGE_JET: ["pt > 200", "abs(eta) < 2.5"],
    MISSING_MOMENTUM: ["pt > 30"],
}
# The fields of a stored large jet that become features.
LARGE_JET_FIELDS = re.compile(
    r"m_?soft_?drop|soft_?drop_?mass|(nsubjettiness)?tau\d+(_wta)?|n[23]b1|[cd]2", re.IGNORECASE
)


class ObjectSection(Section):
    collection: Text | None = define_optional_key(
        "The prefix of its columns in the file, such as `Muons`. By default one with a usual name."
    )
    selection: Selection | None = define_optional_key(
        "Expressions of `pt`, `eta`, `phi`, `mass` and the collection's own fields, which replace "
        "the [default kinematic cuts](../docs/channels.md#objects)."
    )
    identification: Selection | None = define_optional_key(
        "Expressions that replace the default identification. For `b_jet` they select among `jet`."
    )


class ObjectsSection(Section):
    unit: Literal["MeV", "GeV", "TeV"] | None = define_optional_key(
        "The unit of the collections' momenta. By default MeV if their median pT exceeds 3000."
    )
    electron: ObjectSection = define_key("Electrons.", {})
    muon: ObjectSection = define_key("Muons.", {})
    photon: ObjectSection = define_key("Photons.", {})
    jet: ObjectSection = define_key("Small jets.", {})
    b_jet: ObjectSection = define_key("The b-tagged ones among the small jets.", {})
    large_jet: ObjectSection = define_key(
        "Large jets. They are clustered with `jets.radius` if the file has particles and this has "
        "no `collection`.",
        {},
    )
    missing_momentum: ObjectSection = define_key("The missing transverse momentum.", {})


Mass = Annotated[float, bound_number(gt=0, le=1e9)]


class ChannelSection(Section):
    objects: Annotated[list[ObjectType], bound_list(2, MAX_CHANNEL_OBJECTS)] | None = (
        define_optional_key(
            "Two to four object types. The channel searches their invariant mass, or their "
            "transverse mass if one is `missing_momentum`."
        )
    )
    mass: ExpressionText | None = define_optional_key(
        "A table's column, or any expression, to search instead."
    )
    selection: Selection = define_key(
        'Expressions that its events must satisfy: `["photon.pt > 200", "b_jet_count == 0"]`.', []
    )
    mass_range: Annotated[list[Mass], bound_list(2, 2)] | None = define_optional_key(
        "The lowest and the highest mass to test. By default the "
        "[populated masses](../docs/channels.md#automatic-channels)."
    )
    resolution: Annotated[float, bound_number(ge=1e-4, le=0.25)] | None = define_optional_key(
        "The standard deviation of a narrow peak, as a fraction of its mass. By default "
        "`search.resolution`, or else a value for its objects."
    )

    @model_validator(mode="after")
    def _check_mass(self) -> Self:
        if not (self.objects or self.mass):
            raise ValueError("needs `objects`, or the `mass` of a table")
        if (self.objects or []).count(MISSING_MOMENTUM) > 1:
            raise ValueError(f"lists {MISSING_MOMENTUM} twice; an event has one")
        if self.mass_range and self.mass_range[0] >= self.mass_range[1]:
            raise ValueError("needs an increasing mass_range")
        return self

    def list_expressions(self) -> list[str]:
        return [*filter(None, [self.mass]), *self.selection]


@dataclass(frozen=True)
class ObjectSettings(TableSettings):
    """The settings of a table, and those that make a table of a file's objects. All are JSON."""

    objects: Mapping[str, Any] = field(default_factory=dict)  # an ObjectsSection
    radius: float = 1.0
    efp: Sequence[Any] | None = (MAX_DEGREE, 1.0)  # degree and beta; None for no substructure
    large_jet_count: int = 2
    channel_expressions: Sequence[str] = ()
    channel_masses: Sequence[str] = ()  # those of `channel_expressions` that give a mass

    @classmethod
    def from_channels(cls, channels: Sequence[ChannelSection], **fields: Any) -> Self:
        """Return settings under which the table has all that `channels` use."""
        counts = [(channel.objects or []).count(LARGE_JET) for channel in channels]
        texts = sorted({text for channel in channels for text in channel.list_expressions()})
        masses = sorted({channel.mass for channel in channels if channel.mass})
        fields |= {"channel_expressions": texts, "channel_masses": masses}
        return cls(large_jet_count=max([2, *counts]), **fields)

    def list_used_names(self) -> list[str]:
        """List the column names in all expressions."""
        texts = *self.definitions.values(), *self.selection, *self.channel_expressions
        return sorted({name for text in texts for name in parse_expression(text).columns.values()})
