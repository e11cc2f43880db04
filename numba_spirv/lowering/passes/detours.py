"""Steers round the faults of LLVM's SPIR-V back end and of Intel's compilers."""

from __future__ import annotations

from functools import cache

from mlir import ir

from numba_spirv.lowering import core
from numba_spirv.lowering.builder import Builder
from numba_spirv.lowering.core import I8, I64
from numba_spirv.lowering.graphs import reachable
from numba_spirv.lowering.memrefs import Space
from numba_spirv.lowering.passes import control
from numba_spirv.lowering.passes.descriptors import pointer_space
from numba_spirv.lowering.passes.pointers import Pointers
from numba_spirv.lowering.passes.unit import Unit


def _mask_instead(b: Builder, extension: ir.Operation) -> None:
    """The back end makes a mask of zext(trunc(x)) itself, and forgets to narrow x for it."""
    narrow, kind = extension.operands[0], extension.results[0].type
    wide = core.operand_of(narrow, "arith.trunci")
    if wide is not None:
        b.before(extension)
        mask = 2 ** core.width_of(narrow.type) - 1
        core.replace(extension, b.and_(b.resize(wide, kind, signed=False), mask))


def _pin_filled_arrays(b: Builder, pointers: Pointers, stores: list[ir.Operation]) -> None:
    """The CPU vectoriser returns garbage from a private array that only `memset` writes.

    The optimiser makes that of a loop that stores one byte value. A volatile store prevents it.
    GPU targets get one too, since NUMBA_SPIRV_TARGET runs their code on that CPU.
    """
    only_filled: dict[ir.Value, bool] = {}
    for value, pointer in (store.operands for store in stores):
        if pointer_space(pointer) in (Space.PRIVATE, Space.GENERIC):
            fills = (
                value.type == I8 or getattr(core.producer(value), "name", "") == "arith.constant"
            )
            for origin in pointers.origins(pointer):
                only_filled[origin] = fills and only_filled.get(origin, True)
    for origin, fills in only_filled.items():
        variable = core.producer(origin)
        if fills and variable is not None and variable.name == "llvm.alloca":
            b.after(variable)
            b.op("llvm.store", [b.const(0, I8), origin], volatile_=ir.UnitAttr.get())


def _hide_chosen_indices(b: Builder, function: ir.Operation, steps: list[ir.Operation]) -> None:
    """The GPU compiler recurses without end on a 64-bit index that a loop keeps or replaces."""
    incoming = cache(lambda: control.incoming_values(control.ordered_blocks(function)))

    def choices(value: ir.Value) -> list[ir.Value]:
        op = core.producer(value)
        if op is None:
            return incoming().get(value, [])
        return list(op.operands)[1:] if op.name == "arith.select" else []

    for step in steps:
        if len(step.operands) == 2 and (index := step.operands[1]).type == I64:
            if any(x in reachable(choices(x), choices) for x in reachable([index], choices)):
                b.before(step)
                step.operands[1] = b.arith("shrsi", b.arith("shli", index, 1), 1)


def avoid_compiler_faults(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        found: dict[str, list[ir.Operation]] = {
            name: [] for name in ("arith.extui", "llvm.store", "llvm.getelementptr")
        }
        for op in core.body_operations(function):
            found.get(op.name, []).append(op)
        if unit.local_bytes:
            _pin_filled_arrays(b, Pointers(unit), found["llvm.store"])
        if unit.target.is_gpu:
            _hide_chosen_indices(b, function, found["llvm.getelementptr"])
        for extension in found["arith.extui"]:
            _mask_instead(b, extension)
