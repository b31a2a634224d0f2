"""Telling a file that its format's library cannot decode from an error in our own code."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from kitchensink._utils.atomic import PathLike
from kitchensink.errors import InputError, KitchensinkError

# The modules that decode files. Their exceptions share no base class, so the traceback tells.
_DECODER_MODULES = (
    *("uproot.", "h5py.", "tables.", "pandas.io.", "numpy.lib._format_impl.", "numpy.lib._npyio"),
    *("pyarrow.parquet.", "pyarrow._parquet.", "pylhe.", "pyhepmc.", "xml.", "encodings."),
    "yaml.",
    *("zipfile.", "gzip.", "bz2.", "lzma.", "compression."),
)


def _is_decoder_error(error: Exception) -> bool:
    modules = (
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    )
    return isinstance(error, OSError | EOFError) or any(
        f"{module}.".startswith(_DECODER_MODULES) for module in modules
    )


@contextmanager
def translate_read_errors(path: PathLike, format_name: str, remedy: str) -> Iterator[None]:
    """Convert a decoder's exception to an InputError. Any other keeps its type and traceback."""
    try:
        yield
    except KitchensinkError, MemoryError:
        raise
    except Exception as error:
        if not _is_decoder_error(error):
            note = f"This is an error in the {format_name} reader, raised while it read {path}."
            if not hasattr(error, "__notes__"):
                error.add_note(note)
            raise
        lines = (str(error).strip() or type(error).__name__).splitlines()
        cause = lines[-1] if "HDF5" in format_name else lines[0]  # HDF5 prints its C stack first
        raise InputError(f"{path}: cannot be read as {format_name} ({cause}). {remedy}") from error
