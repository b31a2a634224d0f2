"""The vector registers and the cache directory follow the CPU that numba compiles for."""

import platform
from pathlib import Path

import pytest

from kitchensink._numba import compat, decorators, target

X86 = "x86_64-unknown-linux-gnu"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs LLVM's x86 backend")
@pytest.mark.parametrize(
    ("name", "features", "expected"),
    [
        ("generic", "", target.SSE2),
        ("haswell", "", target.AVX2),
        ("znver4", "", target.AVX512),
        ("skylake-avx512", "", target.AVX512),
        ("znver4", "-avx512f", target.AVX2),
        ("generic", "+avx2,+fma", target.AVX2),
        ("haswell", "+avx512f", target.AVX512),
        ("haswell", "-avx", target.SSE2),
    ],
)
def test_x86_registers_follow_the_name_and_the_features(monkeypatch, name, features, expected):
    monkeypatch.setattr(target, "get_target_cpu", lambda: (X86, name, features))
    assert target.detect_vector_registers.__wrapped__() == expected


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin24.0.0"])
def test_arm_has_neon_registers(monkeypatch, triple):
    monkeypatch.setattr(target, "get_target_cpu", lambda: (triple, "generic", ""))
    assert target.detect_vector_registers.__wrapped__() == target.NEON


@pytest.mark.parametrize("setting", ["CPU_NAME", "CPU_FEATURES"])
def test_each_target_has_its_own_cache_directory(monkeypatch, setting):
    get_directory, module = decorators.get_cache_directory.__wrapped__, Path(target.__file__)
    default_directory = get_directory(module)
    monkeypatch.setattr(compat._CONFIG, setting, "other")
    assert get_directory(module) != default_directory
