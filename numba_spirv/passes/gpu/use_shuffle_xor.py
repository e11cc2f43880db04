"""Names the butterfly shuffle as such, so that a constant one is a move between registers.

A shuffle from any lane goes through the address register, which takes twice the instructions.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core, opencl
from numba_spirv.ir.op_sets import RESIZES
from numba_spirv.ir.unit import Unit
from numba_spirv.targets import WARP_SIZE


def _source_of(value: ir.Value) -> ir.Operation | None:
    op = core.producer(value)
    while op is not None and op.name in RESIZES and core.width_of(op.results[0].type) >= 8:
        op = core.producer(op.operands[0])
    return op


def _is_own_lane(value: ir.Value) -> bool:
    """A kernel with shuffles is launched with all of a block's threads along x."""
    mask = _source_of(value)
    if mask is None or mask.name != "arith.andi":
        return False
    thread = _source_of(mask.operands[0])
    is_x = thread is not None and thread.name == "gpu.thread_id" and core.axis_of(thread) == 0
    return is_x and core.constant_of(mask.operands[1]) == WARP_SIZE - 1


def use_shuffle_xor(unit: Unit) -> None:
    b = unit.builder()
    for kernel in (kernel for kernel in unit.kernels if kernel.sub_group_size == WARP_SIZE):
        for call in core.operations_named(kernel.function, "func.call"):
            if opencl.builtin_name(core.callee_of(call)) != "sub_group_shuffle":
                continue
            value, lane = call.operands[0], core.producer(call.operands[1])
            if lane is not None and lane.name == "arith.xori" and _is_own_lane(lane.operands[0]):
                b.before(call)
                arguments = [value, lane.operands[1]]
                core.replace(
                    call, opencl.call(b, "sub_group_shuffle_xor", arguments, unsigned=True)
                )
