"""Messages for the errors of a file system that is read-only or full."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kitchensink.errors import InputError

_REMEDIES = {
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS),
        "Correct the permissions, or run in a writable directory.",
    ),
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "Free some space, and run again."),
}


@contextmanager
def explain_storage_errors() -> Iterator[None]:
    """Raise InputError instead of an OSError that the user can correct."""
    try:
        yield
    except OSError as error:
        if error.errno not in _REMEDIES:
            raise
        path = Path(str(error.filename or ".")).absolute()
        raise InputError(f"{path}: {error.strerror}. {_REMEDIES[error.errno]}") from error


def check_writable(directory: Path) -> None:
    """Create `directory`, or raise InputError where Snakemake would print a traceback."""
    with explain_storage_errors():
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
