"""Freshness of the outputs that all runs share and that depend on code: the simulations' skims.

Their names cover their settings. A record beside each holds its checksum and its job's code hash.
"""

from pathlib import Path

from kitchensink.io.stored import save_record
from kitchensink.runtime.checksums import get_checksum
from kitchensink.runtime.provenance import load_valid_record


def _get_record_path(output: str) -> Path:
    return Path(output).parent / "provenance" / f"{Path(output).name}.json"


def write_shared_record(output: str, code_hash: str) -> None:
    save_record(_get_record_path(output), code=code_hash, sha256=get_checksum(output))


def is_shared_output_stale(output: str, code_hash: str) -> bool:
    """A file without a record is an earlier version's, and is kept."""
    path = _get_record_path(output)
    if not (path.exists() and Path(output).exists()):
        return False
    return load_valid_record(path) != {"code": code_hash, "sha256": get_checksum(output)}
