"""Checksums of files."""

import hashlib
from pathlib import Path

from kitchensink._utils.atomic import PathLike


def compute_sha256(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
