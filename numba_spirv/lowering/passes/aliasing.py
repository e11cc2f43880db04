"""Removes the overlap checks of copies between arrays that cannot share memory."""

from __future__ import annotations

from typing import Any

from mlir import ir

from numba_spirv.abi import Role
from numba_spirv.lowering import core
from numba_spirv.lowering.passes.pointers import Pointers
from numba_spirv.lowering.passes.unit import Unit

#: Marks the difference of two base pointers that is only used to find overlaps.
DISTANCE = "numba_spirv.distance"
#: What that difference becomes for separate allocations: more than any array spans.
UNRELATED = 2**62


def _allocations(pointers: Pointers, address: ir.Value) -> set[Any]:
    found: set[Any] = set()
    while (inner := core.operand_of(address, "arith.index_cast")) is not None:
        address = inner
    pointer = core.operand_of(address, "llvm.ptrtoint")
    assert pointer is not None, "a marked difference is between two base pointers"
    for origin in pointers.origins(pointer):
        op = core.producer(origin)
        if origin in pointers.arguments and pointers.arguments[origin][1].role is Role.POINTER:
            # Any two arguments may overlap.
            found.add(Role.POINTER)
        elif op is not None and op.name == "llvm.mlir.addressof":
            found.add(op.attributes["global_name"].value)
        else:
            found.add(origin)
    return found


def separate_allocations(unit: Unit) -> None:
    """A local array whose address is never taken can then stay in registers."""
    b, pointers = unit.builder(), Pointers(unit)
    for function in core.functions(unit.module):
        for op in list(core.body_operations(function)):
            if op.name == "arith.subi" and DISTANCE in op.attributes:
                first, second = (_allocations(pointers, address) for address in op.operands)
                if first.isdisjoint(second):
                    b.before(op)
                    core.replace(op, b.const(UNRELATED))
