"""Steers round the faults of LLVM's SPIR-V back end and of Intel's compilers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from mlir import ir

from numba_spirv.lowering import core
from numba_spirv.lowering.builder import Builder
from numba_spirv.lowering.core import I32, I64
from numba_spirv.lowering.graphs import reachable
from numba_spirv.lowering.passes import control
from numba_spirv.lowering.passes.unit import Unit

Sources = Callable[[ir.Value], list[ir.Value]]

_RESIZES = ("arith.extsi", "arith.extui", "arith.trunci")


def _mask_instead(b: Builder, extension: ir.Operation) -> None:
    """The back end makes a mask of zext(trunc(x)) itself, and forgets to narrow x for it."""
    narrow, kind = extension.operands[0], extension.results[0].type
    wide = core.operand_of(narrow, "arith.trunci")
    if wide is not None:
        b.before(extension)
        mask = 2 ** core.width_of(narrow.type) - 1
        core.replace(extension, b.and_(b.resize(wide, kind, signed=False), mask))


def _hide_chosen_indices(b: Builder, choices: Sources, steps: list[ir.Operation]) -> None:
    """The GPU compiler recurses without end on a 64-bit index that a loop keeps or replaces."""
    for step in steps:
        if len(step.operands) == 2 and (index := step.operands[1]).type == I64:
            if any(x in reachable(choices(x), choices) for x in reachable([index], choices)):
                b.before(step)
                step.operands[1] = b.arith("shrsi", b.arith("shli", index, 1), 1)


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


def opaque_zero(b: Builder, register: str, axis: int = 0) -> ir.Value:
    """An i32 zero that no driver can tell is one. It is uniform if the register is."""
    return b.resize(b.arith("shrui", b.gpu_index(register, axis), 62), I32)


def _choices_in(function: ir.Operation) -> Sources:
    """Gives the values that a select or a block argument chooses from."""
    incoming = cache(lambda: control.incoming_values(control.ordered_blocks(function)))

    def choices(value: ir.Value) -> list[ir.Value]:
        op = core.producer(value)
        if op is None:
            return incoming().get(value, [])
        return list(op.operands)[1:] if op.name == "arith.select" else []

    return choices


def avoid_compiler_faults(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        found: dict[str, list[ir.Operation]] = defaultdict(list)
        for op in core.body_operations(function):
            found[op.name].append(op)
        choices = _choices_in(function)
        if any(_is_variable_shift(shift.results[0]) for shift in found["arith.shli"]):
            _hide_shifted_bounds(b, choices, found["arith.cmpi"])
        if unit.target.is_gpu:
            _hide_chosen_indices(b, choices, found["llvm.getelementptr"])
        for extension in found["arith.extui"]:
            _mask_instead(b, extension)
