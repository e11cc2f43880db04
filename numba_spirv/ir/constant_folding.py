"""Evaluates constant expressions, such as the shape of a shared array."""

from __future__ import annotations

from typing import Any

from mlir import ir

from numba_spirv.graphs import reverse_postorder
from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder

_SHAPE_OPERATIONS = ("memref.dim", "memref.cast", "memref.alloca", "memref.get_global")


def _inputs(value: ir.Value) -> list[ir.Value]:
    op = core.producer(value)
    return list(op.operands) if _can_fold(op) else []  # type: ignore[union-attr]


def _can_fold(op: ir.Operation | None) -> bool:
    return op is not None and (
        op.name.startswith(("arith.", "math.")) or op.name in _SHAPE_OPERATIONS
    )


def evaluate(value: ir.Value) -> Any:
    """The number that `value` always is, or None. MLIR folds a copy of what computes it."""
    known = core.constant_of(value)
    if known is not None or isinstance(value.type, ir.MemRefType):
        return known
    needed = reverse_postorder(value, _inputs)[::-1]
    if not all(_can_fold(core.producer(part)) for part in needed):
        return None
    scratch = ir.Module.create(core.UNKNOWN)
    b = Builder(scratch.operation)
    b.at_end(scratch.body)
    function = b.function("constant", [], [value.type])
    block = ir.Block.create_at_start(function.regions[0])
    b.at_end(block)
    copies: dict[ir.Value, ir.Value] = {}
    for part in needed:
        copy = core.producer(part).clone(b.point).operation  # type: ignore[union-attr]
        for index, operand in enumerate(list(copy.operands)):
            copy.operands[index] = copies[operand]
        copies[part] = copy.results[0]
    b.op("func.return", [copies[value]])
    core.run_passes(scratch.operation, "canonicalize")
    function = scratch.body.operations[0].operation
    return core.constant_of(core.terminator(core.entry_block(function)).operands[0])
