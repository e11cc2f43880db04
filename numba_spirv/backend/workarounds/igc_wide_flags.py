"""Keeps Intel's GPU compiler, IGC 2.40, from extending a boolean to 64 bits in one step.

Where registers have 64 bytes, it does that through a pair of them which it forgets to align. The
upper lanes then overwrite what the lower lanes hold for the other side of a branch. The compiler
also makes such an extension of any choice between two numbers that differ by one, and has one
in its division of 64 bits.
"""

from __future__ import annotations

from collections.abc import Iterator

from mlir import ir

from numba_spirv.backend.wide_division import expand_division
from numba_spirv.graphs import reachable
from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I32, I64
from numba_spirv.ir.opaque import opaque_zero_on_gpu
from numba_spirv.ir.rewrite import Expander
from numba_spirv.ir.snapshot import PHI, Graph, Node
from numba_spirv.ir.unit import Unit

_EXTENSIONS = ("arith.extui", "arith.extsi")
_BITWISE = ("arith.andi", "arith.ori", "arith.xori")
_STEPS = ("arith.addi", "arith.subi", *_BITWISE)
_KEEP_FLAGS = (*_EXTENSIONS, *_BITWISE, "arith.trunci", "arith.select", PHI)


def _is_flag(node: Node) -> bool:
    """Whether an integer is made only of booleans, 0, 1 and -1."""

    def sources(x: Node) -> list[Node]:
        return x.operands if x.width > 1 and x.name in _KEEP_FLAGS else []

    leaves = (x for x in reachable([node], sources) if not sources(x))
    return all(x.width == 1 or x.constant in (0, 1, -1) for x in leaves)


def _steps_of_one(choice: Node) -> Iterator[tuple[ir.Operation, Node]]:
    """The uses of 1 and -1 by which the sides of a selection or of a phi differ."""
    is_phi = choice.name == PHI
    sides = choice.operands if is_phi else choice.operands[1:]
    users = [core.terminator(x.source.original) for x in choice.block.entering]
    for side, user in zip(sides, users if is_phi else [choice.op] * 2):
        if side.constant in (1, -1) and any(x is not side and _is_flag(x) for x in sides):
            yield user, side
        elif side.name in _STEPS and any(x in sides for x in side.operands if not x.constant):
            yield from ((side.op, x) for x in side.operands if x.constant in (1, -1))


def _extend_in_two_steps(b: Builder, op: ir.Operation) -> None:
    b.before(op)
    (narrow,) = op.operands
    narrow = narrow if narrow.type == I32 else b.value(op.name, [narrow], I32)
    op.operands[0] = b.add(narrow, opaque_zero_on_gpu(b))


def hide_wide_flags(unit: Unit) -> None:
    b = Expander(unit)
    for function in core.functions(unit.module):
        for op in core.operations_named(function, "arith.divui", "arith.divsi"):
            is_wide = op.result.type == I64 and core.constant_of(op.operands[1]) is None
            # All such GPUs have float64, unless they are held to a target that lacks it.
            if is_wide and unit.target.fp64:
                expand_division(b, op)
        wide = [node for node in Graph(function).nodes if node.width == 64]
        choices = (x for x in wide if x.name in ("arith.select", PHI))
        for user, one in dict.fromkeys(use for x in choices for use in _steps_of_one(x)):
            b.before(user)
            hidden = b.add(b.resize(opaque_zero_on_gpu(b), one.value.type), one.value)
            for position, operand in enumerate(list(user.operands)):
                user.operands[position] = hidden if operand == one.value else operand
        for node in wide:
            if node.name in _EXTENSIONS and _is_flag(node.operands[0]):
                _extend_in_two_steps(b, node.op)
