"""Steers the vectoriser of Intel's CPU driver, which runs 8 or 16 threads at once."""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis import loops
from numba_spirv.ir import core, llvm
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.op_sets import POSITIONS
from numba_spirv.ir.snapshot import Graph
from numba_spirv.ir.unit import Kernel, Unit

_ATOMICS = ("llvm.atomicrmw", "llvm.cmpxchg")
_COSTLY = ("func.call", "arith.divf", *_ATOMICS)
_MOST_OPERATIONS = 100
_SHORTEST_BYTES = 16
_ATOMIC_LANES = 8


def _streamed_vector(kernel: Kernel) -> ir.Type | None:
    """The one type that a short kernel with no loop loads and stores, if it is a vector.

    Without a hint the driver transposes the threads' vectors at each load and store, which pays
    only where there is much to compute between the two.
    """
    ops = list(core.body_operations(kernel.function))
    if len(ops) > _MOST_OPERATIONS or any(op.name in _COSTLY for op in ops):
        return None
    moved = {op.results[0].type for op in ops if op.name == "llvm.load"}
    moved |= {op.operands[0].type for op in ops if op.name == "llvm.store"}
    if len(moved) != 1 or core.byte_size(ir_type := moved.pop()) < _SHORTEST_BYTES:
        return None
    return None if loops.natural_loops(Graph(kernel.function)) else ir_type


def _counts_in_shared_memory(kernel: Kernel) -> bool:
    """Whether a loop does an atomic on shared memory in every turn, as a histogram's does.

    With AVX-512 the driver would take 16 lanes, and be several times slower than with 8.
    """
    atomics = [
        op
        for op in core.body_operations(kernel.function)
        if op.name == "llvm.atomicrmw" and llvm.pointer_space(op.operands[0]) is Space.SHARED
    ]
    for body in loops.natural_loops(Graph(kernel.function)).values() if atomics else ():
        is_straight = sum(len(block.leaving) > 1 for block in body) == 1
        if is_straight and any(node.op in atomics for block in body for node in block.nodes):
            return True
    return False


def _gains_as_opencl_c(unit: Unit) -> bool:
    """Only in OpenCL C does the driver vectorise along y or z, where x runs down the rows.

    There it also miscompiles `syncwarp` in a branch, its float atomics are slower or missing, and
    a kernel with a barrier gains nothing.
    """
    ops = [op for function in core.functions(unit.module) for op in core.body_operations(function)]
    cooperates = any(op.name in ("gpu.barrier", *_ATOMICS) for op in ops)
    if cooperates or any(kernel.uses_warps for kernel in unit.kernels):
        return False
    return any(op.name in POSITIONS and core.axis_of(op) for op in ops)


def add_hints(unit: Unit) -> None:
    unit.as_opencl_c = _gains_as_opencl_c(unit)
    for kernel in unit.kernels:
        kernel.vector_hint = _streamed_vector(kernel)
        if _ATOMIC_LANES in unit.target.sub_group_sizes and _counts_in_shared_memory(kernel):
            kernel.lanes_hint = _ATOMIC_LANES
