"""The stored machine code of one kernel: a self-validating file for each signature.

numba numbers these files in a shared index. Two processes that compile different signatures can
take the same number, after which the index names the wrong code.
"""

import contextlib
import fcntl
import hashlib
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kitchensink._utils.atomic import write_atomically
from kitchensink._utils.seeds import compute_digest

_CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class KernelFiles:
    """Has the interface of numba's IndexDataCacheFile. A `key` is numba's, with the signature."""

    directory: Path
    name: str
    serialize: Callable[[object], bytes]

    def _get_path(self, key: object) -> Path:
        return self.directory / f"{self.name}.{compute_digest(repr(key))}.kernel"

    def load(self, key: object) -> object | None:
        """Return None if the file is missing, is corrupt or holds the code of another `key`."""
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        name, stored_key, data = pickle.loads(payload)
        return data if (name, stored_key) == (self.name, key) else None

    def save(self, key: object, data: object) -> None:
        payload = self.serialize((self.name, key, data))
        # OSError: another process is writing the same file, or the disk is full.
        with contextlib.suppress(OSError), write_atomically(self._get_path(key)) as temporary_path:
            temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)

    @contextlib.contextmanager
    def lock_if_missing(self, key: object) -> Iterator[None]:
        """Wait for any process that compiles `key`, so that concurrent jobs compile it once."""
        with contextlib.ExitStack() as stack:
            if not (path := self._get_path(key)).exists():
                with contextlib.suppress(OSError):  # a read-only directory, or no flock
                    file = stack.enter_context(path.with_suffix(".lock").open("ab"))
                    fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def flush(self) -> None:
        for path in self.directory.glob(f"{self.name}.*.kernel"):
            path.unlink(missing_ok=True)
