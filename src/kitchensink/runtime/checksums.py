"""Checksums of input files and outputs, which each start of Snakemake needs."""

from pathlib import Path

from kitchensink._utils.checksums import compute_sha256
from kitchensink.cache.shared import SharedCache

STARTUP_CACHE = SharedCache(Path(".snakemake/kitchensink"))
_MIN_CACHED_BYTES = 1 << 20


def get_checksum(path: str | Path) -> str:
    """Return the SHA-256 of the file at `path`. Each version of a large file is read only once."""
    is_large = Path(path).stat().st_size >= _MIN_CACHED_BYTES
    return STARTUP_CACHE.compute_checksum(path) if is_large else compute_sha256(path)
