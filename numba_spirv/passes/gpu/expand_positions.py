"""Asks the driver for a thread's position in the form that costs least.

The global id is a 64-bit sum with an offset, which our launches never have, and Intel's compiler
does not always see that only its low half is used. The global size is at hand without a product.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core, opencl
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I32, I64
from numba_spirv.ir.op_sets import SIGNED_RESIZES
from numba_spirv.ir.unit import Unit


def _position(value: ir.Value) -> tuple[str, int] | None:
    op = core.producer(value)
    while op is not None and op.name in SIGNED_RESIZES and core.width_of(op.results[0].type) >= 32:
        op = core.producer(op.operands[0])
    is_size = op is not None and op.name in ("gpu.grid_dim", "gpu.block_dim")
    return (op.name, core.axis_of(op)) if op is not None and is_size else None


def _global_id(b: Builder, axis: int) -> ir.Value:
    """A launch has fewer than 2**31 threads."""
    block, size, thread = (
        b.resize(b.gpu_index(name, axis), I32) for name in ("block_id", "block_dim", "thread_id")
    )
    exact = core.parse_attribute("#arith.overflow<nsw, nuw>")
    first = b.arith("muli", block, size, overflowFlags=exact)
    return b.resize(b.arith("addi", first, thread, overflowFlags=exact), I64)


def expand_positions(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        # Elsewhere it does see that, and the global id is no dearer.
        shared = set(map(core.axis_of, core.operations_named(function, "gpu.thread_id")))
        for op in core.operations_named(function, "arith.muli", "gpu.global_id"):
            b.before(op)
            ir_type = op.results[0].type
            if op.name == "gpu.global_id":
                if (axis := core.axis_of(op)) in shared:
                    core.replace(op, b.resize(_global_id(b, axis), ir_type))
                continue
            factors = set(map(_position, op.operands))
            for axis in range(3):
                if factors == {("gpu.grid_dim", axis), ("gpu.block_dim", axis)}:
                    size = opencl.call(b, "get_global_size", [b.const(axis, I32)], I64, True)
                    core.replace(op, b.resize(size, ir_type))
