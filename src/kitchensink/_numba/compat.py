"""Every use of numba's private interfaces. tests/_numba/test_compat.py fails if one changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import base, caching, cgutils, codegen, entrypoints, serialize, typing
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.cpython.unsafe import numbers

from kitchensink._numba.kernel_files import KernelFiles

# Untyped, since callers omit the typing context that is the first argument of an intrinsic.
count_trailing_zeros: Any = numbers.trailing_zeros
get_or_insert_function = cgutils.get_or_insert_function
type BaseContext = base.BaseContext
type Signature = typing.Signature
VOID_POINTER = cgutils.voidptr_t
_CONFIG: Any = numba.config
NO_REFERENCE_COUNTS = {"_nrt": False}  # options of numba.njit

# numba loads other packages' extensions outside its compiler lock. A second thread would compile
# against half-filled tables, and fail with a KeyError.
entrypoints.init_all = global_compiler_lock(entrypoints.init_all)


def get_target_cpu() -> tuple[str, str, str]:
    """Return numba's target triple, CPU name and features, after any NUMBA_CPU_* override."""
    name, features = _CONFIG.CPU_NAME, _CONFIG.CPU_FEATURES
    return (
        llvm.get_process_triple(),
        llvm.get_host_cpu_name() if name is None else name,
        codegen.get_host_cpu_features() if features is None else features,
    )


def get_configured_cache_directory() -> str:
    """Return the value of NUMBA_CACHE_DIR, or an empty string."""
    return _CONFIG.CACHE_DIR


@contextmanager
def use_cache_directory(directory: str) -> Iterator[None]:
    """Cache the functions that are decorated inside the block in `directory`."""
    previous, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, directory
    try:
        yield
    finally:
        _CONFIG.CACHE_DIR = previous


class _RuntimeOnlyCache(caching.FunctionCache):
    """Loads machine code after initialising only numba's runtime, not its compiler."""

    def __init__(self, py_func: Any) -> None:
        super().__init__(py_func)
        name = self._impl.filename_base
        self._cache_file = KernelFiles(Path(self.cache_path), name, serialize.dumps)

    def load_overload(self, sig: object, target_context: BaseContext) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def enable_caching(dispatcher: Any) -> None:
    """Cache a kernel whose arguments have numba's built-in types.

    With `cache=True`, even a cache hit imports all of numba's implementations, scipy.linalg and
    other packages' extensions. Here only a compilation does. A kernel must not be recursive.
    """
    cache = dispatcher._cache = _RuntimeOnlyCache(dispatcher.py_func)
    dispatcher._compilation_chain_init_hook = lambda: None
    load_or_compile = dispatcher.compile

    @global_compiler_lock  # taken first, so that two threads cannot deadlock
    def compile_once(signature: object) -> Any:
        key = cache._index_key(signature, dispatcher.targetctx.codegen())
        with cache._cache_file.lock_if_missing(key):
            return load_or_compile(signature)

    dispatcher.compile = compile_once


def skip_extension_loading() -> None:
    """Disable the import of other packages' numba extensions, which takes up to a second."""
    entrypoints._already_initialized = True
