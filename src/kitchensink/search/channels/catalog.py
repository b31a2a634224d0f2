"""The channels of `channels: auto`, and their resolutions. No event is read."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, Final, Literal

from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from kitchensink._schema.fields import Name, bound_mapping
from kitchensink.errors import ConfigError, InputError
from kitchensink.events.object_types import JET_TYPES, LARGE_JET, MISSING_MOMENTUM, OBJECT_TYPES
from kitchensink.features.object_settings import ChannelSection

AUTO: Final = "auto"
MAX_CHANNELS = 1000
LEPTON_RESOLUTION, JET_RESOLUTION, TRANSVERSE_RESOLUTION = 0.02, 0.04, 0.07
_FLAVORS = ("electron", "muon")
_NAME_ORDER = ("lepton", *_FLAVORS, "photon", LARGE_JET, "b_jet", "jet", MISSING_MOMENTUM)
_NamedChannels = Annotated[
    dict[Name, ChannelSection], bound_mapping(min_length=1, max_length=MAX_CHANNELS)
]


def _validate_channels(value: object) -> object:
    """Unlike a union, this reports an invalid value once, as an error of the mapping."""
    if isinstance(value, str) and value != AUTO:
        raise ValueError(f"{value!r} is neither `{AUTO}` nor a mapping of names to channels")
    return value if value == AUTO else TypeAdapter(_NamedChannels).validate_python(value)


def _serialize_channels(value: Mapping[str, ChannelSection] | str) -> object:
    return value if isinstance(value, str) else {n: item.to_dict() for n, item in value.items()}


Channels = Annotated[
    dict[str, ChannelSection] | Literal["auto"],
    PlainValidator(_validate_channels, json_schema_input_type=_NamedChannels | Literal["auto"]),
    PlainSerializer(_serialize_channels),
]


def _iter_final_states(types: Collection[str]) -> Iterator[tuple[str, ...]]:
    """Yield all pairs and triplets, and the quadruplets of two like pairs or of a W and two jets.

    Only pairs tell electrons from muons.
    """
    ordered = [name for name in _NAME_ORDER if name in types]
    has_both_flavors = set(_FLAVORS).issubset(types)
    for pair in itertools.combinations_with_replacement(ordered, 2):
        if "lepton" not in pair or (has_both_flavors and pair[1] not in _FLAVORS):
            yield pair
    merged = [name for name in ordered if name not in _FLAVORS]
    yield from itertools.combinations_with_replacement(merged, 3)
    for first, second in itertools.combinations_with_replacement(merged, 2):
        yield first, first, second, second
    if set(semileptonic := ("lepton", "jet", "jet", MISSING_MOMENTUM)).issubset(types):
        yield semileptonic


def list_auto_channels(types: Collection[str], masses: Sequence[str]) -> dict[str, ChannelSection]:
    """List a channel for each final state of the object `types`, or for each of a table's `masses`.

    >>> list(list_auto_channels(["lepton", "muon"], []))
    ['muon_muon', 'lepton_lepton_lepton', 'lepton_lepton_lepton_lepton']
    """
    channels = {}
    for index, mass in enumerate(masses):
        name = re.sub(r"[^A-Za-z0-9]+", "_", mass).strip("_")[:70]
        name = name if name and name not in channels else f"mass{index + 1}_{name}"
        channels[name] = ChannelSection(mass=mass if mass.isidentifier() else f"`{mass}`")
    for objects in _iter_final_states(types):
        if objects.count(MISSING_MOMENTUM) <= 1 and objects.count(LARGE_JET) <= 2:
            channels["_".join(objects)] = ChannelSection.model_validate({"objects": objects})
    return channels


def resolve_channels(
    channels: Mapping[str, ChannelSection] | str, files: Sequence[Mapping[str, Any]]
) -> dict[str, ChannelSection]:
    """Expand `auto`, or check that the ObjectFiles with the fields `files` have the objects."""
    if len({bool(file["objects"]) for file in files}) > 1:
        paths = {bool(file["objects"]): file["path"] for file in files}
        raise InputError(
            f"{paths[True]} has collections of objects, and {paths[False]} is a table. Give files "
            "of one form."
        )
    path, types = (
        files[0]["path"],
        {t for f in files for t in (f["objects"] or {}).get("types", [])},
    )
    if isinstance(channels, str):
        if not (found := list_auto_channels(types, files[0]["layout"]["masses"])):
            raise InputError(
                f"{path}: has no collection of objects with a usual name, and no column that is "
                "named like a mass. Name the collections in `objects`, or give each channel its "
                "`mass`; see docs/channels.md."
            )
        return found
    for name, channel in channels.items():
        if missing := [item for item in Counter(channel.objects) if item not in types]:
            remedy = f"Name its collection or its identification in objects.{missing[0]}."
            if not types:
                remedy = "For a table, give the channel a `mass`, such as `mass(mu1, mu2)`."
            present = ", ".join(item for item in OBJECT_TYPES if item in types) or "no objects"
            raise ConfigError(
                f"channels.{name} needs {missing[0]}, and {path} has {present}. {remedy}"
            )
    return dict(channels)


def get_resolution(channel: ChannelSection, default: float | None) -> float:
    """Return the channel's own resolution, else `default`, else one for its objects."""
    if resolution := channel.resolution or default:
        return resolution
    if MISSING_MOMENTUM in (channel.objects or []):
        return TRANSVERSE_RESOLUTION
    has_jets = not set(JET_TYPES).isdisjoint(channel.objects or [])
    is_jet_column = not channel.objects and re.search("[jb]", channel.mass or "", re.IGNORECASE)
    return JET_RESOLUTION if has_jets or is_jet_column else LEPTON_RESOLUTION
