"""Inspections of input files, cached so that each start of Snakemake need not open them again."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kitchensink._utils.plugin_files import exclude_input_file
from kitchensink._utils.source_hash import hash_source
from kitchensink.features.file_classes import get_layout_source, import_file_class
from kitchensink.features.table_settings import TableSettings
from kitchensink.io.compression import HEAD_BYTES
from kitchensink.io.event_text import inspect_events
from kitchensink.io.readers.root import RootReader
from kitchensink.io.stored import load_record, save_record
from kitchensink.runtime.checksums import STARTUP_CACHE, get_checksum

type FileMetadata = Mapping[str, Any]  # JSON; its keys depend on the kind of file


def get_file_stamp(path: str) -> list[int | str]:
    """Return the size and the SHA-256. File times do not count, since they can miss an edit."""
    return [Path(path).stat().st_size, get_checksum(path)]


def _inspect_events(
    layout: str, path: str, key: str | None, settings: TableSettings
) -> FileMetadata:
    file = import_file_class(layout).inspect(path, key, settings)
    return asdict(file) | {"content": get_checksum(path)}


def _call_cached(inspect: Callable[[], FileMetadata], path: str, *key: object) -> FileMetadata:
    """`inspect()`, which is called again only if `key`, the file at `path` or the code changes."""
    exclude_input_file(path)
    version = get_checksum(path), hash_source(Path(__file__))
    cache_path = STARTUP_CACHE.get_path("probes", path, key, version, suffix="json")
    if (cached := STARTUP_CACHE.read_entry(cache_path, load_record)) is not None:
        return cached
    metadata = inspect()
    STARTUP_CACHE.write_entry(cache_path, lambda entry: save_record(entry, **metadata))
    return metadata


def _inspect_friends(path: str) -> FileMetadata:
    with Path(path).open("rb") as file:
        if not RootReader.matches_file(Path(path), file.read(HEAD_BYTES)):
            return {"locations": []}
    from kitchensink.io.root_trees import list_friend_locations

    return {"locations": list_friend_locations(path)}


def _probe_friends(path: str) -> dict[str, str]:
    """Return the SHA-256 of each other file that holds a friend tree of the file at `path`."""
    locations = _call_cached(lambda: _inspect_friends(path), path, "friends")["locations"]
    checksums = {}
    for location in filter(os.path.isfile, locations):
        exclude_input_file(location)
        checksums[location] = get_checksum(location)
    return checksums


def probe_events(
    layout: str,
    path: str,
    key: str | None,
    settings: TableSettings,
    reader_hashes: Sequence[str],
) -> FileMetadata:
    """The fields of an InputFile, and the checksums `content` and `friends`."""
    friends = _probe_friends(path)
    layout_hash = hash_source(get_layout_source(layout))
    # JSON keeps the order of the columns.
    cache_key = layout_hash, key, json.dumps(asdict(settings)), reader_hashes
    metadata = _call_cached(
        lambda: _inspect_events(layout, path, key, settings), path, cache_key, friends
    )
    return {**metadata, "friends": friends}


def probe_lhe(path: str) -> FileMetadata:
    return _call_cached(lambda: inspect_events(path), path, "lhe")
