"""Turns each `raise` into a jump to one block, which reports the error and ends the thread."""

from __future__ import annotations

from mlir import ir

from numba_spirv.abi import REPORT_WORDS
from numba_spirv.lowering import core, memrefs
from numba_spirv.lowering.builder import Builder
from numba_spirv.lowering.core import I32, I64
from numba_spirv.lowering.passes import control
from numba_spirv.lowering.passes.unit import Unit

#: With a suffix that counts its values, the function that stands for `raise` until this pass.
RAISE = "numba_spirv.raise"
#: The external global that stands for the stream's report buffer.
REPORT = "numba_spirv.report"


def report_buffer(b: Builder) -> ir.Value:
    kind = memrefs.plain_type([REPORT_WORDS], I64, memrefs.Space.GLOBAL)
    if REPORT not in ir.SymbolTable(b.module):
        memrefs.define_global(b, REPORT, kind, None)
    return memrefs.get_global(b, REPORT, kind)


def _report_and_exit(b: Builder, site: ir.Value, *values: ir.Value) -> None:
    report = report_buffer(b)
    flag = memrefs.view(b, report, I32)
    was_set = memrefs.atomic(b, "assign", b.const(1, I32), flag)
    with b.when(b.cmp("eq", was_set, 0)):
        place = [b.gpu_index(name, axis) for name in ("block_id", "thread_id") for axis in range(3)]
        for index, word in enumerate([site, *place, *values], 1):
            memrefs.store(b, word, report, [index])
    b.op("gpu.return")


def gather_raises(unit: Unit) -> None:
    if not any(name.startswith(RAISE) for name in core.symbols(unit.module)):
        return
    b = unit.builder()
    for kernel in unit.kernels:
        body = core.body_operations(kernel.function)
        raises = [op for op in body if core.callee_of(op).startswith(RAISE)]
        if not raises:
            continue
        count = max(len(op.operands) for op in raises)
        b.before(raises[0])
        handler = b.new_block(*[I64] * count)
        b.at_end(handler)
        _report_and_exit(b, *handler.arguments)
        for op in raises:
            words = list(op.operands)
            b.before(op)
            words += [b.const(0)] * (count - len(words))
            block = op.block
            control.split_before(op)
            b.at_end(block)
            b.jump(handler, words)
        control.sort_blocks(kernel.function)
