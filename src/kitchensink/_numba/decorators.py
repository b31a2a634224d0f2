"""Decorators that compile a numba kernel once for each CPU model and source version.

numba's default cache is invalidated only by edits to the kernel's file, is stored next to the
source, and lets two CPU models race for one file name. So each (CPU, source hash) pair has a
separate directory under NUMBA_CACHE_DIR or the user's cache directory.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs

from kitchensink._numba.compat import (
    NO_REFERENCE_COUNTS,
    enable_caching,
    get_configured_cache_directory,
    get_target_cpu,
    use_cache_directory,
)
from kitchensink._utils.seeds import compute_digest
from kitchensink._utils.source_hash import hash_source

_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_INLINE_OPTIONS: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}


@functools.cache
def get_cache_directory(module: Path) -> Path:
    """Return the cache directory for the kernels of `module` on the target CPU."""
    key = compute_digest(hash_source(module), get_target_cpu(), numba.__version__)
    return (
        Path(get_configured_cache_directory() or platformdirs.user_cache_dir("kitchensink")) / key
    )


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile with caching and the GIL released. Sums may be reordered for vectorisation."""
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS, **options)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT returns the function itself
        with use_cache_directory(str(get_cache_directory(Path(function.__code__.co_filename)))):
            enable_caching(dispatcher)
    return dispatcher


def non_allocating_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `kernel`, but a view costs no atomic update of a reference count, which threads share.

    The function must not allocate or return an array, nor call a function that returns one.
    """
    return kernel(function, **NO_REFERENCE_COUNTS)


def inline_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that is inlined into the kernels that call it."""
    return numba.njit(function, **_OPTIONS, **_INLINE_OPTIONS)
