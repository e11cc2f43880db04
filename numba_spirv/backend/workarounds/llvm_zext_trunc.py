"""Keeps `zext(trunc(x))` from the SPIR-V back end of LLVM 22, as llvmlite 0.50 ships it."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.unit import Unit


def _mask_instead(b: Builder, extension: ir.Operation) -> None:
    """The back end makes a mask of zext(trunc(x)) itself, and forgets to narrow x for it."""
    narrow, ir_type = extension.operands[0], extension.results[0].type
    wide = core.operand_of(narrow, "arith.trunci")
    if wide is not None:
        b.before(extension)
        mask = 2 ** core.width_of(narrow.type) - 1
        core.replace(extension, b.and_(b.resize(wide, ir_type, signed=False), mask))


def mask_extensions(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        for extension in core.operations_named(function, "arith.extui"):
            _mask_instead(b, extension)
