"""Stored arrays (.npz) and records (JSON). Each file includes the format version."""

import json
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from kitchensink._utils.atomic import PathLike, write_atomically, write_text
from kitchensink.errors import InputError

FORMAT_VERSION = 1
_REMEDY = "Restore the file, or delete it and run again."


class CorruptRecordError(InputError):
    """A file is not a record that `save_record` wrote."""


def check_version(path: PathLike, version: int) -> None:
    """Raise InputError if a newer kitchensink wrote the file in a newer format."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {version}, and this kitchensink reads up to "
            f"{FORMAT_VERSION}. Upgrade kitchensink."
        )


def check_archive(file: BinaryIO) -> None:
    """Raise BadZipFile unless each member of the archive `file` has its CRC.

    numpy parses a member's header first, and never tests a member that it reads in part.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            corrupt_name = archive.testzip()
    # RuntimeError: a header asks for encryption or an unknown compression.
    except (EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise zipfile.BadZipFile(error) from error
    if corrupt_name is not None:
        raise zipfile.BadZipFile(f"{corrupt_name} has a wrong checksum")


def save_arrays(path: PathLike, /, **arrays: Any) -> None:
    # Given a path, np.savez would append .npz to any other suffix.
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, **arrays)


def load_arrays(path: PathLike, *names: str) -> dict[str, Any]:
    """Load the arrays `names`, or all arrays if no name is given."""
    with np.load(path) as file:
        check_version(path, int(file["format_version"]))
        return {name: file[name] for name in names or file if name != "format_version"}


def save_record(path: PathLike, /, **fields: object) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=1) + "\n")


def load_record(path: PathLike) -> dict[str, Any]:
    try:
        record = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise CorruptRecordError(f"{path}: is not JSON ({error}). {_REMEDY}") from error
    if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
        raise CorruptRecordError(f"{path}: has no format version. {_REMEDY}")
    check_version(path, record.pop("format_version"))
    return record
