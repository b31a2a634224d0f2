"""A scan over the channels of files, without the workflow."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from kitchensink._schema.fields import Section, Seed
from kitchensink._utils.progress import create_progress_bar
from kitchensink._utils.seeds import create_rng
from kitchensink._utils.threads import resolve_thread_count
from kitchensink.errors import ConfigError, InputError
from kitchensink.events.expression_fields import Selection
from kitchensink.events.table import ArrayFeatures, EventTable
from kitchensink.features.channel_events import ObjectTable
from kitchensink.features.object_files import ObjectFile
from kitchensink.features.object_settings import ObjectSettings, ObjectsSection
from kitchensink.io.branch_choices import choose_branches
from kitchensink.search.channels.catalog import AUTO, Channels, resolve_channels
from kitchensink.search.channels.results import ChannelScanResult
from kitchensink.search.channels.scanning import ChannelScanner
from kitchensink.search.options import SearchOptions
from kitchensink.search.taggers.inputs import EFP_DEGREE
from kitchensink.stats.unweighting import cap_weights, unweight_sample

type Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_WEIGHT_REMEDY = "Give unweighted events, or the role `ignored` to the weight in column_roles."
_OPTION_ARGUMENTS = {"n_folds", "n_members", "n_toys", *SearchOptions.model_fields} - {
    "folds",
    "members",
    "toys",
}


class _Arguments(Section):
    channels: Channels
    objects: ObjectsSection
    selection: Selection
    random_state: Seed


def read_object_table(files: Sequence[ObjectFile], seed: int) -> ObjectTable:
    """Read the events of the nonempty `files` into memory, and unweight them."""
    branches = choose_branches({file.path: file.branch_counts for file in files})
    layouts = [file.layout or {} for file in files]
    for file, layout in zip(files, layouts, strict=True):
        if len(candidates := layout["weight_candidates"]) > 1:
            raise InputError(
                f"{file.path}: its event weight is ambiguous, since it has the columns "
                f"{', '.join(candidates)}. Give one of them the role `weight` in column_roles."
            )
    names = [n for n in layouts[0]["features"] if all(n in other["features"] for other in layouts)]
    chunks = [
        (file.path, replace(chunk, features=ArrayFeatures(names, chunk.read_features(names))))
        for file in files
        for chunk in replace(file, branches=branches).iter_tables(0, file.n_events)
    ]
    paths, tables = zip(*chunks, strict=True)
    events = EventTable(
        np.concatenate([table.mass for table in tables]),
        ArrayFeatures(names, np.concatenate([table.features.values for table in tables])),
        {
            "file": np.repeat(np.array(paths, dtype=object), [len(table) for table in tables]),
            "entry": np.concatenate([table.identifiers["entry"] for table in tables]),
        },
    )
    weights = np.concatenate([np.ones(len(t)) if t.weights is None else t.weights for t in tables])
    are_counts = not any("weight_range" in file.generator for file in files)
    if (
        capped := cap_weights(weights, np.ones(len(events), bool), are_counts, paths[0])
    ) is not None:
        rng = create_rng(seed, "search unweighting", "data")
        events = events.take(unweight_sample(capped, rng, paths[0], _WEIGHT_REMEDY))
    shared = [n for n in layouts[0]["shared_features"] if n in names]
    return ObjectTable(events, shared, files[0].object_settings.radius)


def scan_channels(
    paths: Paths,
    channels: Mapping[str, Mapping[str, Any]] | str = AUTO,
    *,
    objects: Mapping[str, Any] | None = None,
    selection: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    column_roles: Mapping[str, str] | None = None,
    key: str | None = None,
    n_jobs: int | None = 1,
    random_state: int = 0,
    **options: Any,
) -> ChannelScanResult:
    """Search the final states of files for a resonance, with one global p-value.

    The events are held in memory, at about 1.3 kB each. The workflow has no such limit.

    Parameters
    ----------
    paths : path or sequence of paths
        Files of objects or particles, or tables with several masses in GeV.
    channels : "auto" or mapping
        As the config's key: {"photon_jet": {"objects": ["photon", "large_jet"]}}.
    objects : mapping, optional
        As the config's key: {"muon": {"selection": ["pt > 25"]}}.
    selection : sequence of str
        Expressions that the events of all channels must satisfy.
    columns : mapping of str to str, optional
        Further columns, each defined by an expression. They are features of every channel.
    column_roles : mapping of str to str, optional
        The role of each column whose inferred role is wrong.
    key : str, optional
        The tree or table to read, if a file holds several.
    n_jobs : int, optional
        The number of threads; -1 uses all cores. No result depends on it.
    random_state : int
        The seed of the unweighting, the folds, the classifiers and the toys.
    **options
        Settings of `scan` that apply to each channel, such as `n_members` or `disabled_tests`.

    Returns
    -------
    ChannelScanResult
        The global p-value, the excesses, the known particles and each channel's scan.
    """
    if unknown := sorted(options.keys() - _OPTION_ARGUMENTS):
        raise ConfigError(
            f"{unknown[0]} is no setting. Choose from {', '.join(sorted(_OPTION_ARGUMENTS))}."
        )
    try:
        values = {"channels": channels, "objects": objects or {}, "selection": selection}
        arguments = _Arguments.model_validate(values | {"random_state": random_state})
    except ValidationError as error:
        details = error.errors()[0]
        location, message = ".".join(map(str, details["loc"])), details["msg"]
        raise ConfigError(
            f"{location} is invalid: {message.removeprefix('Value error, ')}"
        ) from None
    settings = ObjectSettings.from_channels(
        [] if isinstance(arguments.channels, str) else list(arguments.channels.values()),
        roles=column_roles or {},
        definitions=columns or {},
        selection=arguments.selection,
        objects=arguments.objects.to_dict(),
        efp=(EFP_DEGREE, 1.0),
    )
    search_options, thread_count = (
        SearchOptions.from_arguments(options),
        resolve_thread_count(n_jobs),
    )
    path_list = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    files = [ObjectFile.inspect(path, key, settings) for path in path_list]
    if not (files := [file for file in files if file.n_events]):
        raise InputError(f"paths has no file with events; got {path_list!r}.")
    resolved = resolve_channels(arguments.channels, list(map(asdict, files)))
    table = read_object_table(files, arguments.random_state)
    scanner = ChannelScanner(table, search_options, arguments.random_state, thread_count)
    scanner.check_channels(resolved)
    outcomes = {}
    with create_progress_bar("Scanning", len(resolved), "channels") as bar:
        for name, channel in resolved.items():
            outcomes[name] = scanner.scan_channel(name, channel)
            bar.update()
    return ChannelScanResult(outcomes)
