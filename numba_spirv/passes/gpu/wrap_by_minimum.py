"""Wraps a negative index with two instructions in place of three.

Read as unsigned, a negative `i` is larger than `i + n`, and any other is smaller. So the index is
the minimum of the two, provided that it is in bounds, as an unchecked access promises.
"""

from __future__ import annotations

from numba_spirv.ir import core
from numba_spirv.ir.markers import INDEX_WRAP
from numba_spirv.ir.unit import Unit


def wrap_by_minimum(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        for choice in core.operations_named(function, "arith.select"):
            condition, wrapped, index = choice.operands
            test, addition = core.producer(condition), core.producer(wrapped)
            if test is None or INDEX_WRAP not in test.attributes or addition is None:
                continue
            is_wrap = addition.name == "arith.addi" and index in list(addition.operands)
            # A 64-bit minimum is no single instruction.
            if is_wrap and index == test.operands[0] and index.type == core.I32:
                b.before(choice)
                core.replace(choice, b.value("arith.minui", [index, wrapped], core.I32))
