"""The private numba interfaces that _numba/compat.py uses exist and have their effect.

Each test runs in a subprocess, since the settings are global and an import may be what fails.
"""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

from kitchensink._utils.source_hash import get_version


@pytest.fixture
def check_interface(tmp_path):
    def run_script(interface, code, **environment):
        (script := tmp_path / "script.py").write_text(dedent(code))
        result = subprocess.run(
            [sys.executable, script], env=os.environ | environment, capture_output=True, text=True
        )
        assert result.returncode == 0, (
            f"In numba {get_version('numba')}, {interface} has changed or has lost its effect. "
            f"Update src/kitchensink/_numba/compat.py.\n{result.stderr}"
        )

    return run_script


def test_private_attributes_exist(check_interface):
    code = """
        from numba.core.base import BaseContext
        from numba.core.cgutils import get_or_insert_function, voidptr_t
        from numba.core.config import CACHE_DIR
        from numba.core.entrypoints import _already_initialized
        from numba.core.typing import Signature
        from numba.cpython.unsafe.numbers import trailing_zeros
    """
    check_interface("the attribute that the traceback names", code)


def test_cache_directory_applies_only_inside_the_block(check_interface, tmp_path):
    code = """
        import os
        from pathlib import Path
        import numba
        from kitchensink._numba import compat

        def get_one(): return 1
        def get_two(): return 2

        configured, override = os.environ["NUMBA_CACHE_DIR"], Path(__file__).parent / "override"
        assert compat.get_configured_cache_directory() == configured
        with compat.use_cache_directory(str(override)):
            inside = numba.njit(get_one, cache=True)
        outside = numba.njit(get_two, cache=True)
        assert (inside(), outside()) == (1, 2)
        for directory, expected in ((override, "get_one"), (Path(configured), "get_two")):
            names = [path.name for path in directory.rglob("*.nbi")]
            assert len(names) == 1 and expected in names[0], (directory, names)
    """
    check_interface("config.CACHE_DIR", code, NUMBA_CACHE_DIR=str(tmp_path / "configured"))


def install_extension(directory, source):
    (directory / "extension.py").write_text(dedent(source))
    (metadata := directory / "extension-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: extension\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[numba_extensions]\ninit = extension:initialize\n")


def test_no_thread_compiles_while_another_loads_extensions(check_interface, tmp_path):
    source = """
        import threading, time
        has_started, has_finished = threading.Event(), threading.Event()

        def initialize():
            has_started.set()
            time.sleep(0.5)
            has_finished.set()
    """
    install_extension(tmp_path, source)
    code = """
        import threading
        import extension, numba
        from numba.core import entrypoints
        from kitchensink._numba import compat

        threading.Thread(target=numba.njit(lambda: 1)).start()
        assert extension.has_started.wait(60)
        entrypoints.init_all()  # the first step of any other thread's compilation
        assert extension.has_finished.is_set()
    """
    check_interface("entrypoints.init_all or the global compiler lock", code)


@pytest.mark.parametrize("is_skipped", [False, True])
def test_extensions_are_loaded_unless_skipped(check_interface, tmp_path, is_skipped):
    install_extension(tmp_path, "def initialize(): pass")
    code = f"""
        import sys
        import numba
        from kitchensink._numba import compat

        if {is_skipped}:
            compat.skip_extension_loading()
        assert numba.njit(lambda: 1)() == 1
        assert ("extension" not in sys.modules) == {is_skipped}
    """
    check_interface("entrypoints._already_initialized", code)


def test_only_a_compilation_imports_the_compiler_and_extensions(check_interface, tmp_path):
    install_extension(tmp_path, "def initialize(): pass")
    code = """
        import os, sys
        import numpy as np
        from kitchensink._numba.decorators import kernel

        @kernel
        def add_one(values): return values + 1

        assert add_one(np.arange(2)).tolist() == [1, 2]
        is_cached = os.environ["IS_CACHED"] == "1"
        assert add_one.stats.cache_hits.total() == is_cached
        assert {"extension", "numba.np.linalg"}.isdisjoint(sys.modules) == is_cached
        if is_cached:  # another signature compiles after a cache hit
            assert add_one(np.ones(1)).tolist() == [2.0]
            assert "extension" in sys.modules
    """
    for is_cached in "01":
        check_interface(
            "caching.FunctionCache, rtsys or Dispatcher._compilation_chain_init_hook",
            code,
            NUMBA_CACHE_DIR=str(tmp_path / "cache"),
            IS_CACHED=is_cached,
        )


@pytest.mark.parametrize("environment", [{}, {"NUMBA_CPU_NAME": "generic"}])
def test_target_cpu_is_the_one_that_numba_compiles_for(check_interface, environment):
    code = """
        from numba.core.registry import cpu_target
        from kitchensink._numba import compat

        assert compat.get_target_cpu() == cpu_target.target_context.codegen().magic_tuple()
    """
    check_interface("config.CPU_NAME or codegen.get_host_cpu_features", code, **environment)


def test_trailing_zeros_are_counted(check_interface):
    code = """
        import numba
        import numpy as np
        from kitchensink._numba.compat import count_trailing_zeros

        count_zeros = numba.njit(lambda bits: count_trailing_zeros(bits))
        assert [count_zeros(np.uint64(bits)) for bits in (1, 0b101000, 2**63)] == [0, 3, 63]
    """
    check_interface("cpython.unsafe.numbers.trailing_zeros", code)


def test_llvm_intrinsics_are_declared_and_called(check_interface):
    code = """
        import numba
        import numpy as np
        from kitchensink._numba.simd import load, prefetch, sqrt, sum_lanes

        @numba.njit
        def sum_roots(values):
            prefetch(values, 0)
            return sum_lanes(sqrt(load(values, 0, 2)) + sqrt(load(values, 2, 2)))

        assert sum_roots(np.array([1.0, 4.0, 9.0, 16.0])) == 10
    """
    check_interface("cgutils.get_or_insert_function or cgutils.voidptr_t", code)


def test_a_corrupt_or_misplaced_kernel_is_compiled_again(check_interface, tmp_path):
    code = """
        import os
        import numpy as np
        from kitchensink._numba.decorators import kernel

        @kernel
        def double_first(values): return 2 * values[0]

        assert [double_first(np.array([value])) for value in (3, 0.25)] == [6, 0.5]
        assert double_first.stats.cache_hits.total() == int(os.environ["HITS"])
    """

    def check_hits(count):
        directory = str(tmp_path / "cache")
        check_interface("Cache._cache_file", code, NUMBA_CACHE_DIR=directory, HITS=str(count))

    check_hits(0)
    first, second = (tmp_path / "cache").rglob("*.kernel")
    second.write_bytes(first.read_bytes())  # the code of the other signature
    check_hits(1)
    content = bytearray(first.read_bytes())
    content[len(content) // 2] ^= 1
    first.write_bytes(content)
    second.write_bytes(b"")
    check_hits(0)
    check_hits(2)


def test_concurrent_processes_compile_a_kernel_once(check_interface, tmp_path):
    code = """
        import os
        from kitchensink._numba.decorators import kernel

        @kernel
        def get_one(): return 1

        pid = os.fork()
        assert get_one() == 1
        hit_count = get_one.stats.cache_hits.total()
        if pid == 0:
            os._exit(hit_count)
        assert hit_count + os.waitstatus_to_exitcode(os.wait()[1]) == 1
    """
    check_interface("Dispatcher.compile or Cache._index_key", code, NUMBA_CACHE_DIR=str(tmp_path))
