"""The vector registers of the CPU that numba compiles for."""

import functools
from typing import NamedTuple

import llvmlite.binding as llvm

from kitchensink._numba.compat import get_target_cpu

_PROBE = """
define <8 x double> @add(<8 x double> %a, <8 x double> %b) {
  %sum = fadd <8 x double> %a, %b
  ret <8 x double> %sum
}
"""


class VectorRegisters(NamedTuple):
    """The width of a vector register in bytes, and the number of registers."""

    byte_count: int
    register_count: int


AVX512, AVX2 = VectorRegisters(64, 32), VectorRegisters(32, 16)
NEON, SSE2 = VectorRegisters(16, 32), VectorRegisters(16, 16)


@functools.cache
def detect_vector_registers() -> VectorRegisters:
    """Find the registers that LLVM uses for a wide vector. An unknown CPU is treated as SSE2.

    The feature string alone is not sufficient, since a CPU name implies further features.
    """
    triple, name, features = get_target_cpu()
    if triple.startswith(("aarch64", "arm64")):
        return NEON
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(triple).create_target_machine(name, features, opt=0)
    assembly = machine.emit_assembly(llvm.parse_assembly(_PROBE))
    return AVX512 if "%zmm" in assembly else AVX2 if "%ymm" in assembly else SSE2
