"""`kitchensink init`: a commented config for a search of the given files."""

import math
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import yaml

from kitchensink.cli.channel_proposal import ChannelProposal
from kitchensink.cli.file_summary import HISTOGRAM, FileSummary, summarise_file
from kitchensink.cli.inspection import MAX_CLUSTERED_EVENTS, format_missing_mass
from kitchensink.cli.search_proposal import SearchProposal
from kitchensink.cli.table_proposal import quote_column
from kitchensink.errors import ConfigError, InputError
from kitchensink.planning.config.features import JetsSection
from kitchensink.planning.run import Run
from kitchensink.search.taggers.inputs import EFP_DEGREE

_MIN_CLUSTERED_EVENTS = 500  # of each file
_MAX_NAME_LENGTH = 80
_MAX_INLINE_FILES = 3
_MAX_MASS_JOBS = 250  # a table with more masses to test becomes one channel, which is one job
_BLIND_SEARCH_LINES = (
    "search:",
    "  blind: true  # no result until `kitchensink unblind`, which freezes these settings",
)


def _format_value(value: object) -> str:
    """Format as YAML on one line, with quotes wherever text needs them."""
    text = yaml.safe_dump([value], default_flow_style=True, width=math.inf, allow_unicode=True)
    return text.strip()[1:-1]


def _derive_name(path: Path) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", path.name.partition(".")[0]).strip("_-")
    return stem[:_MAX_NAME_LENGTH] or "search"


def _summarise_files(paths: Sequence[str], key: str | None) -> list[FileSummary]:
    """Summarise the files of one sample. The last summary's proposal holds for all of them."""
    event_count = max(_MIN_CLUSTERED_EVENTS, MAX_CLUSTERED_EVENTS // len(paths))
    files: list[FileSummary] = []
    for path in paths:
        file = summarise_file(path, key, event_count, files[-1].proposal if files else None)
        if files and file.content != files[0].content:
            raise InputError(
                f"{path}: has {file.content}, and {paths[0]} has {files[0].content}. `init` makes "
                "one sample of all files, so give files of one kind."
            )
        if not file.proposal.basis:
            raise InputError(f"{path}: has no mass to search: {format_missing_mass(file)}.")
        if file.has_negative_weights:
            raise InputError(
                f"{path}: has negative event weights, and a search needs recorded or positively "
                "weighted events. For the studies that take them, see docs/inputs.md."
            )
        files.append(file)
    return files


def _iter_sample_lines(paths: Sequence[str], key: str | None) -> Iterator[str]:
    yield from ("samples:", "  data:", "    role: unlabelled  # all of its events are searched")
    if len(paths) <= _MAX_INLINE_FILES:
        yield f"    files: {_format_value(list(paths))}"
    else:
        yield from ("    files:", *(f"      - {_format_value(path)}" for path in paths))
    if key:
        yield f"    key: {_format_value(key)}"


def _iter_imputation_lines(files: Sequence[FileSummary]) -> Iterator[str]:
    """Redefine each feature that has missing values, so that neither it nor its rows are lost."""
    event_count = sum(file.event_count for file in files)
    for name in dict.fromkeys(name for file in files for name in file.features):
        values = [file.features[name] for file in files if name in file.features]
        missing_count = sum(item.missing_count for item in values)
        minimum = min(item.minimum for item in values)
        if missing_count and math.isfinite(minimum) and name not in files[-1].proposal.ignored:
            column = quote_column(name)
            expression = f"where(isfinite({column}), {column}, {math.floor(minimum) - 1})"
            yield (
                f"  {_format_value(name)}: {_format_value(expression)}"
                f"  # missing in {missing_count} of {event_count} rows"
            )


def _iter_reading_lines(files: Sequence[FileSummary], search: SearchProposal) -> Iterator[str]:
    proposal = files[-1].proposal
    if files[-1].content == HISTOGRAM:
        return
    if search.trigger_pt is not None:
        is_default = search.trigger_pt == JetsSection().trigger_pt
        note = "" if is_default else "; lowered, since few events pass the default"
        yield "jets:  # the mass is that of the two leading anti-kT jets"
        yield f"  trigger_pt: {search.trigger_pt:g}  # GeV, for the leading jet{note}"
        return
    imputation_lines = list(_iter_imputation_lines(files))
    if proposal.definitions or imputation_lines:
        yield "columns:  # computed from the file's own"
        for name, expression in proposal.definitions.items():
            yield f"  {name}: {_format_value(expression)}"
        yield from imputation_lines
    if proposal.mass:
        yield "column_roles:  # others are features, except labels, weights and identifiers"
        yield f"  {_format_value(proposal.mass)}: mass  # {proposal.basis}"
    elif proposal.ignored:
        yield "column_roles:"
    for name, reason in proposal.ignored.items():
        yield f"  {_format_value(name)}: ignored  # {reason}"
    yield f'selection: {_format_value(proposal.selection)}  # cuts, such as ["abs(eta1) < 2.1"]'


def _iter_search_lines(
    file: FileSummary, search: SearchProposal, is_channel: bool
) -> Iterator[str]:
    assert search.mass_range is not None
    low, high = (f"{bound:.12g}" for bound in search.mass_range)
    yield from _BLIND_SEARCH_LINES
    if is_channel:
        yield f"  # For limits or a review, replace `channels` by mass_range: [{low}, {high}]"
    else:
        yield f"  mass_range: [{low}, {high}]  # one job per step of one resolution"
    yield f"  resolution: {search.resolution}  # a peak's standard deviation over its mass"
    if not file.proposal.is_dijet:
        yield "  mass_label: $m$"
    if file.mass_unit != "GeV":
        yield f"  mass_unit: {file.mass_unit or 'file units'}  # a guess; only figures use it"


def format_config(name: str, files: Sequence[FileSummary], key: str | None) -> str:
    search, paths = SearchProposal.from_files(files), [file.path for file in files]
    if search.mass_range is None:
        event_count = sum(file.event_count for file in files)
        raise InputError(
            f"{', '.join(paths)}: too few events ({event_count}) or too narrow a mass range: "
            f"{search.format_missing_range()}. Add files; `kitchensink inspect` shows the masses."
        )
    mass_count = math.log(search.mass_range[1] / search.mass_range[0], 1 + search.resolution)
    is_channel = mass_count > _MAX_MASS_JOBS and bool(files[-1].proposal.mass)
    last_line = (
        "limits:  # on Gaussian peaks; add luminosity_fb for cross-sections, and signal samples"
    )
    if is_channel:
        last_line = f"channels: auto  # one job screens all of the about {mass_count:.0f} masses"
    sections = [
        _iter_reading_lines(files, search),
        _iter_search_lines(files[-1], search, is_channel),
        [last_line],
    ]
    return _join_sections(name, paths, key, sections)


def _iter_channel_sections(proposal: ChannelProposal) -> Iterator[Iterable[str]]:
    yield [
        f"# From {proposal.format_inputs()}.",
        "channels: auto  # each populated one; docs/channels.md shows how to name your own",
        'selection: []  # cuts for all channels, such as ["jet_count >= 2"]',
    ]
    if proposal.weight:
        yield ["column_roles:", f"  {_format_value(proposal.weight)}: weight  # from its name"]
    if (objects := proposal.file.objects) and objects["unit"] != "GeV":
        yield ["objects:", f"  unit: {objects['unit']}  # of the momenta, from their median"]
    if objects and objects["has_particles"]:
        yield ["features:", f"  efp_degree: {EFP_DEGREE}  # all that the jet taggers read"]
    yield _BLIND_SEARCH_LINES


def _join_sections(
    name: str, paths: Sequence[str], key: str | None, sections: Iterable[Iterable[str]]
) -> str:
    header = [
        "# A search for a resonance. config/README.md in kitchensink describes every key.",
        f"name: {_format_value(name)}  # outputs go to results/{name}",
    ]
    texts = map("\n".join, [header, _iter_sample_lines(paths, key), *sections])
    return "\n\n".join(filter(None, texts)) + "\n"


def _format_scope(run: Run) -> str:
    if run.channels and len(run.channels.channels) == 1:
        return f"searches the populated masses of {next(iter(run.channels.channels))}"
    if run.channels:
        return f"searches the populated ones of {len(run.channels.channels)} channels"
    assert run.search is not None
    centers = list(run.search.hypotheses)
    return f"tests {len(centers)} masses from {centers[0]} to {centers[-1]}"


def _format_review_hint(option: str) -> str:
    return (
        f"To make the evidence for a review, also while blind:\n\n  kitchensink review {option}\n\n"
    )


def write_initial_config(
    paths: Sequence[str], key: str | None, output: Path | None, root: Path
) -> str:
    """Write the config to `output`, by default named after the first file, and return a message."""
    name = _derive_name(output or Path(paths[0]))
    output = output or Path(f"{name}.yaml")
    if output.exists():
        raise ConfigError(f"{output}: exists already. Remove it, or name another with --output.")
    if proposal := ChannelProposal.from_paths(paths, key):
        text = _join_sections(name, paths, key, _iter_channel_sections(proposal))
    else:
        text = format_config(name, _summarise_files(paths, key), key)
    run = Run(yaml.safe_load(text), root)  # raises what a run would raise at its start
    assert run.searched is not None
    if not run.searched.is_blind:
        raise ConfigError(
            f"results/{name} holds an unblinded analysis, so a new one of that name would not be "
            "blind. Name another with --output."
        )
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(
            f"{output}: cannot be written ({error.strerror}). Name another with --output."
        ) from error
    argument = f"./{output}" if str(output).startswith("-") else str(output)
    option = f"--configfile {shlex.quote(argument)}"
    return (
        f"Wrote {output}, which {_format_scope(run)}. "
        "The analysis is blind.\nTo run only the checks that cannot reveal an excess:\n\n"
        f"  kitchensink {option}\n\n"
        f"{_format_review_hint(option) if run.search else ''}"
        "Once the config is final, to freeze it and get the result:\n\n"
        f"  kitchensink unblind {option}"
    )
