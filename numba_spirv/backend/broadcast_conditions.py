"""Gives each choice between vectors a vector of conditions, which SPIR-V before 1.4 demands."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core
from numba_spirv.ir.core import I1
from numba_spirv.ir.unit import Unit


def broadcast_conditions(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        for select in core.operations_named(function, "arith.select"):
            condition, chosen = select.operands[0], select.results[0].type
            if isinstance(chosen, ir.VectorType) and condition.type == I1:
                b.before(select)
                wide = core.shaped_like(chosen, I1)
                select.operands[0] = b.value("vector.broadcast", [condition], wide)
