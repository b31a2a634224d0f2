"""The .npz archives of a stored search. One that is read may come from somebody else."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np

from kitchensink.errors import InputError, KitchensinkError
from kitchensink.io.stored import check_archive, check_version


def build_archive(arrays: Mapping[str, np.ndarray]) -> bytes:
    """`np.savez_compressed` with the fastest compression, which that function cannot select."""
    with zipfile.ZipFile(
        buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        for name, array in arrays.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
    return buffer.getvalue()


@contextmanager
def open_archive(file: BinaryIO, source: str) -> Iterator[Mapping[str, np.ndarray]]:
    """Yield the arrays of `file`. Invalid content, also in the block, raises InputError."""
    try:
        check_archive(file)
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            check_version(source, int(arrays["format_version"]))
            yield arrays
    except KitchensinkError:
        raise
    except (
        ArithmeticError,
        EOFError,
        LookupError,
        OSError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(
            f"{source}: is not a stored search result, or is corrupt ({error}). Give a file from "
            "ScanResult.save, or the workflow's results/<name>/search/result.npz."
        ) from error
