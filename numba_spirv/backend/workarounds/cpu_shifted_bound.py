"""Hides loop bounds that are shifts from Intel's OpenCL CPU driver 2026.2."""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis.value_flow import Sources, choices_in
from numba_spirv.graphs import reachable
from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I32
from numba_spirv.ir.opaque import opaque_zero
from numba_spirv.ir.unit import Unit

_RESIZES = ("arith.extsi", "arith.extui", "arith.trunci")


def _is_variable_shift(value: ir.Value, depth: int = 4) -> bool:
    """Whether it is `x << k`, or a product with one, which the optimiser turns into that."""
    op = core.producer(value)
    if op is not None and op.name in (*_RESIZES, "arith.muli"):
        return depth > 0 and any(_is_variable_shift(x, depth - 1) for x in op.operands)
    return op is not None and op.name == "arith.shli" and core.constant_of(op.operands[1]) is None


def _may_overflow_by_shift(value: ir.Value) -> bool:
    op = core.producer(value)
    if op is None or op.name in _RESIZES or not _is_variable_shift(value):
        return False
    return core.width_of(value.type) > 32 or "nsw" not in str(op.attributes["overflowFlags"])


def _hide_shifted_bounds(b: Builder, choices: Sources, comparisons: list[ir.Operation]) -> None:
    """The CPU driver widens a loop's 32-bit bound `x << k` as if it could not overflow."""

    def sources(value: ir.Value) -> list[ir.Value]:
        op = core.producer(value)
        return list(op.operands) if op is not None and op.name in _RESIZES else choices(value)

    for comparison in comparisons:
        for position, bound in enumerate(list(comparison.operands)):
            if bound.type == I32 and any(map(_may_overflow_by_shift, reachable([bound], sources))):
                b.before(comparison)
                comparison.operands[position] = b.arith("xori", bound, opaque_zero(b, "grid_dim"))


def hide_shifted_bounds(unit: Unit) -> None:
    for function in core.functions(unit.module):
        shifts = core.operations_named(function, "arith.shli")
        if any(_is_variable_shift(shift.results[0]) for shift in shifts):
            comparisons = core.operations_named(function, "arith.cmpi")
            _hide_shifted_bounds(unit.builder(), choices_in(function), comparisons)
