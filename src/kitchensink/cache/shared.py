"""The cache that all runs share, whose entries are named by a hash of what determines them.

An entry appears by an atomic rename, and every version of it is valid, so no lock is needed. Each
version has a manifest, whose name holds the version's checksum. An entry without its manifest is
corrupt or incomplete. Such an entry, like one that cannot be written, only costs time.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kitchensink._utils.atomic import PathLike
from kitchensink._utils.checksums import compute_sha256
from kitchensink._utils.plugin_files import (
    add_plugin_files,
    are_plugin_files_unchanged,
    hash_plugin_files,
)
from kitchensink._utils.seeds import compute_digest
from kitchensink.io.stored import CorruptRecordError, load_record, save_record

_logger = logging.getLogger("kitchensink")


def _get_manifest_path(entry: Path) -> Path:
    return entry.with_name(f"{entry.name}.{compute_sha256(entry)[:16]}.manifest")


@dataclass(frozen=True)
class SharedCache:
    directory: Path

    @classmethod
    def from_directory(cls, directory: str | None) -> Self | None:
        """Return None if the cache is disabled."""
        return None if directory is None else cls(Path(directory).expanduser())

    def get_path(self, stage: str, *key: object, suffix: str = "parquet") -> Path:
        """Return the path of the entry for the JSON values `key`."""
        return self.directory / stage / f"{compute_digest(*key)}.{suffix}"

    def read_entry[Value](self, path: Path, read: Callable[[Path], Value]) -> Value | None:
        """Return `read(path)`, or None if the entry is missing, corrupt or outdated."""
        if not path.exists():
            return None
        try:
            plugin_files = load_record(_get_manifest_path(path))["plugin_files"]
            if not are_plugin_files_unchanged(plugin_files):
                return None
            value = read(path)
        except (OSError, CorruptRecordError, KeyError) as error:
            _logger.info("Ignored the unverified cache entry %s (%s)", path, error)
            return None
        add_plugin_files(plugin_files)
        return value

    def write_entry(self, path: Path, write: Callable[[Path], None]) -> None:
        """Call `write(path)`, which must be atomic. Of concurrent writers, one succeeds."""
        try:
            write(path)
            save_record(_get_manifest_path(path), plugin_files=hash_plugin_files())
        except OSError as error:
            _logger.info("Did not store the cache entry %s (%s)", path, error)

    def compute_checksum(self, file: PathLike) -> str:
        """Return the SHA-256 of `file`, which is read only once for each of its versions."""
        status = Path(file).stat()
        version = status.st_size, status.st_mtime_ns, status.st_ctime_ns  # edits change the ctime
        path = self.get_path("checksums", str(Path(file).resolve()), version, suffix="json")
        if checksum := self.read_entry(path, lambda entry: load_record(entry)["sha256"]):
            return checksum
        checksum = compute_sha256(file)
        self.write_entry(path, lambda entry: save_record(entry, sha256=checksum))
        return checksum
