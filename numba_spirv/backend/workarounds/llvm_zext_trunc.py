"""Keeps the `zext` of a `trunc` or `sext` from the SPIR-V back end of llvmlite 0.50 (LLVM 22)."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.unit import Unit


def _mask_instead(b: Builder, extension: ir.Operation) -> None:
    """The back end makes such a mask itself, but with operands of the wrong types."""
    narrow, ir_type = extension.operands[0], extension.results[0].type
    source = core.producer(narrow)
    if source is None or source.name not in ("arith.trunci", "arith.extsi"):
        return
    b.before(extension)
    if source.name == "arith.extsi":
        wide = b.value(source.name, source.operands, ir_type)
    else:
        wide = b.resize(source.operands[0], ir_type)
    core.replace(extension, b.and_(wide, 2 ** core.width_of(narrow.type) - 1))


def mask_extensions(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        for extension in core.operations_named(function, "arith.extui"):
            _mask_instead(b, extension)
