"""Keeps every `zext` from the SPIR-V back end of llvmlite 0.50 (LLVM 22).

The back end turns the `zext` of another cast into a mask, but with operands of the wrong types.
A fold after this pass can bring two casts together, so none is spared. The drivers undo it.
"""

from __future__ import annotations

from numba_spirv.ir import core
from numba_spirv.ir.unit import Unit


def mask_extensions(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        for extension in core.operations_named(function, "arith.extui"):
            narrow = extension.operands[0]
            b.before(extension)
            signed = b.value("arith.extsi", [narrow], extension.results[0].type)
            core.replace(extension, b.and_(signed, 2 ** core.width_of(narrow.type) - 1))
