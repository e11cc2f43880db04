"""Turns each `raise` into a jump to one block, which reports the error and ends the thread."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import cfg, core, memrefs
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I32, I64
from numba_spirv.ir.markers import RAISE, report_buffer
from numba_spirv.ir.unit import Unit


def _report_and_exit(b: Builder, site: ir.Value, *values: ir.Value) -> None:
    report = report_buffer(b)
    flag = memrefs.view(b, report, I32)
    was_set = memrefs.atomic(b, "assign", b.const(1, I32), flag)
    with b.when(b.cmp("eq", was_set, 0)):
        place = [b.gpu_index(name, axis) for name in ("block_id", "thread_id") for axis in range(3)]
        for index, word in enumerate([site, *place, *values], 1):
            memrefs.store(b, word, report, [index])
    b.op("gpu.return")


def lower_raises(unit: Unit) -> None:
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
            cfg.split_before(op)
            b.at_end(block)
            b.jump(handler, words)
        cfg.sort_blocks(kernel.function)
