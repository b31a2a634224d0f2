"""`kitchensink inspect`: what a file contains, and how a search would read it."""

import textwrap
from collections.abc import Iterator

from kitchensink.cli.channel_proposal import ChannelProposal
from kitchensink.cli.file_summary import HISTOGRAM, FileSummary, summarise_file
from kitchensink.cli.search_proposal import SearchProposal

MAX_CLUSTERED_EVENTS = 6000
_MAX_LISTED_COLUMNS = 60  # of each role
_MAX_LISTED_KEYS = 20
_LINE_WIDTH = 100


def format_missing_mass(file: FileSummary) -> str:
    if file.collections:
        return (
            "no column with one value per event is a mass. Choose a collection with `--key`, to "
            f"read its two leading objects: {', '.join(file.collections[:_MAX_LISTED_KEYS])}"
        )
    if file.content == "a table":
        return (
            "no column is named like a mass, and no two objects have momenta. Name it in a config "
            "with `column_roles: {NAME: mass}`; see docs/inputs.md"
        )
    return "the file has no particles to cluster. For its objects, see docs/channels.md"


def _iter_mass_fields(file: FileSummary) -> Iterator[tuple[str, str]]:
    if not file.proposal.basis:
        yield "Mass", f"none: {format_missing_mass(file)}"
        return
    name = "the axis" if file.content == HISTOGRAM else file.proposal.mass or "mjj"
    yield "Mass", f"{name} ({file.proposal.basis})"
    search, unit = SearchProposal.from_files([file]), f" {file.mass_unit}".rstrip()
    if search.trigger_pt is not None:
        sampled_count = round(file.event_count / file.sampling_factor)
        yield (
            "Trigger",
            f"{len(search.masses)} of {'the first ' * (file.sampling_factor > 1)}{sampled_count} "
            f"events have two jets, one above {search.trigger_pt:g} GeV",
        )
    if len(search.masses):
        text = f"{search.masses.min():.5g} to {search.masses.max():.5g}{unit}"
        yield "Mass range", text + " in the sampled events" * (file.sampling_factor > 1)
    if search.mass_range:
        yield "Searchable", "{:.12g} to {:.12g}".format(*search.mass_range) + unit
    else:
        yield "Searchable", search.format_missing_range()


def format_summary(file: FileSummary, channels: ChannelProposal | None = None) -> str:
    groups: dict[str, list[str]] = {}
    for name, role in file.roles.items():
        groups.setdefault(role, []).append(name)
    fields = [("Format", f"{file.format_name}, with {file.content}")]
    fields += [("Events", str(file.event_count)), *_iter_mass_fields(file)]
    if channels:
        text = f"`init` proposes {channels.channel_count}, from {channels.format_inputs()}"
        fields.append(("Channels", text))
    for index, (role, names) in enumerate(groups.items()):
        text = f"{role}: {', '.join(names[:_MAX_LISTED_COLUMNS])}"
        if len(names) > _MAX_LISTED_COLUMNS:
            text += f" and {len(names) - _MAX_LISTED_COLUMNS} more"
        fields.append(("" if index else "Columns", text))
    lines = [file.path]
    for title, text in fields:
        lines += textwrap.wrap(
            text, _LINE_WIDTH, initial_indent=f"  {title:12}", subsequent_indent=" " * 16
        )
    return "\n".join(lines)


def inspect_file(path: str, key: str | None = None) -> str:
    file = summarise_file(path, key, MAX_CLUSTERED_EVENTS)
    return format_summary(file, ChannelProposal.from_paths([path], key))
