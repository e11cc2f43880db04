"""Values that a driver's optimiser cannot see through."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I32


def opaque_zero(b: Builder, register: str, axis: int = 0) -> ir.Value:
    """An i32 zero that no driver can tell is one. It is uniform if the register is."""
    return b.resize(b.arith("shrui", b.gpu_index(register, axis), 62), I32)
