"""Chooses the threads that one work-item runs, and numbers them from 0.

They are a block. But a kernel that only asks for its place in the grid does not depend on blocks,
so its work-items run long pieces of rows, along whichever axis suits its accesses.

Afterwards `gpu.thread_id x` is that number, and every other `gpu` operation gives what the driver
says of the work-item.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.abi import ROW_SPAN_BITS, Parameter, Role
from numba_spirv.analysis.loop_nest import LoopNest
from numba_spirv.analysis.strides import Shape, Strides
from numba_spirv.ir import collectives, core, opencl
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I64
from numba_spirv.ir.snapshot import Graph, Node
from numba_spirv.ir.unit import Kernel, Unit
from numba_spirv.passes.cpu import cost_model
from numba_spirv.passes.cpu.outline_serial_blocks import reporting_blocks
from numba_spirv.targets import WARP_SIZE

_POSITIONS = ("gpu.thread_id", "gpu.block_id", "gpu.global_id", "gpu.block_dim", "gpu.grid_dim")
#: A block that is narrower says nothing of how long the grid is along that axis.
_SHORTEST_ROW = 8
_LANES = 16


def _depends_on_blocks(unit: Unit, kernel: Kernel, ops: list[ir.Operation]) -> bool:
    if kernel.uses_warps or unit.facts.in_pieces or unit.static_shared_bytes:
        return True
    if Parameter(Role.DYNAMIC_SHARED) in kernel.parameters or any(map(collectives.of, ops)):
        return True
    asking = {op.block for op in ops if op.name in ("gpu.thread_id", "gpu.block_id")}
    return bool(asking) and not asking.issubset(reporting_blocks(unit, kernel))


def _best_axis(unit: Unit, kernel: Kernel, ops: list[ir.Operation]) -> int:
    axes = sorted({core.axis_of(op) for op in ops if op.name == "gpu.global_id"})
    shape = unit.facts.block_shape
    long = [axis for axis in axes if shape and shape[axis] >= _SHORTEST_ROW]
    if len(long) < 2:
        return (long or axes or [0])[0]
    nest = LoopNest(Graph(kernel.function))

    def cost(axis: int) -> float:
        def seed(node: Node) -> Shape | None:
            return (
                Shape(1) if node.name == "gpu.global_id" and core.axis_of(node.op) == axis else None
            )

        return cost_model.vector_cost(Strides(nest, _LANES, seed, unit.facts.small_arrays, True))

    return min(long, key=cost)


class Numbering:
    """Builds a thread's coordinates, where `b` stands in the kernel."""

    def __init__(self, unit: Unit, kernel: Kernel, b: Builder) -> None:
        self.facts, self.kernel, self.b = unit.facts, kernel, b

    def _parameter(self, role: Role, axis: int = 0) -> ir.Value:
        return self.kernel.argument(Parameter(role, axis=axis), I64)

    def block_dim(self, axis: int) -> ir.Value:
        """As the launch gave it."""
        b, facts = self.b, self.facts
        if axis and facts.linear_block:
            return b.const(1)
        if self.kernel.row_axis is not None:
            return self._parameter(Role.BLOCK_DIM, axis)
        if facts.block_shape is not None:
            return b.const(facts.block_shape[axis])
        size = self._parameter(Role.BLOCK_DIM, axis)
        # The mask changes nothing, but tells the analysis of strides.
        return b.and_(size, -WARP_SIZE) if facts.whole_warps and facts.linear_block else size

    def thread_count(self) -> ir.Value:
        """Of this work-item."""
        b, axis = self.b, self.kernel.row_axis
        if axis is None:
            threads = b.product([self.block_dim(axis) for axis in range(3)])
            if not self.kernel.is_folded:
                return threads
            each = WARP_SIZE * self.facts.threads_per_item
            return b.mul(b.arith("divui", b.add(threads, each - 1), each), WARP_SIZE)
        extent = b.arith("shrui", self._parameter(Role.ROW), ROW_SPAN_BITS)
        left, span = b.sub(extent, self._first_in_row()), self._row_span()
        return b.select(b.cmp("slt", left, span), left, span)

    def _row_span(self) -> ir.Value:
        return self.b.and_(self._parameter(Role.ROW), 2**ROW_SPAN_BITS - 1)

    def _first_in_row(self) -> ir.Value:
        return self.b.mul(self.b.gpu_index("block_id", 0), self._row_span())

    def in_row(self, name: str, axis: int) -> ir.Value:
        b, along = self.b, self.kernel.row_axis
        if name == "gpu.block_dim":
            return self.block_dim(axis)
        if name == "gpu.grid_dim":
            return self._parameter(Role.GRID_DIM, axis)
        if axis == along:
            place = b.add(b.gpu_index("thread_id", 0), self._first_in_row())
        else:
            place = b.gpu_index("block_id", 1 + [x for x in range(3) if x != along].index(axis))
        if name == "gpu.global_id":
            return place
        return b.arith("remui" if name == "gpu.thread_id" else "divui", place, self.block_dim(axis))

    def in_block(self, name: str, axis: int) -> ir.Value:
        b, is_flat = self.b, self.kernel.flat_block
        if name in ("gpu.block_id", "gpu.grid_dim"):
            return b.gpu_index(name.removeprefix("gpu."), axis)
        if name == "gpu.block_dim" and is_flat:
            return b.const(1) if axis else self.thread_count()
        if name == "gpu.block_dim":
            return self.block_dim(axis)
        if name == "gpu.global_id":
            first = b.mul(b.gpu_index("block_id", axis), self.in_block("gpu.block_dim", axis))
            return b.add(self.in_block("gpu.thread_id", axis), first)
        number = b.gpu_index("thread_id", 0)
        if is_flat or self.facts.linear_block:
            return b.const(0) if axis else number
        if self.facts.block_shape is not None and self.facts.block_shape[axis] == 1:
            return b.const(0)
        number = b.resize(number, core.I32)
        sizes = [b.resize(self.block_dim(x), core.I32) for x in range(axis + 1)]
        for size in sizes[:-1]:
            number = b.arith("divui", number, size)
        return b.resize(b.arith("remui", number, sizes[-1]) if axis < 2 else number, I64)

    def of_sub_group(self, name: str) -> ir.Value:
        b, lanes = self.b, self.kernel.sub_group_size
        number = b.gpu_index("thread_id", 0)
        if name == "get_sub_group_local_id":
            return b.and_(number, lanes - 1)
        if name == "get_sub_group_id":
            return b.arith("divui", number, lanes)
        if name == "get_sub_group_size":
            left = b.sub(self.thread_count(), b.and_(number, -lanes))
            return b.select(b.cmp("slt", left, lanes), left, lanes)
        if name == "get_num_sub_groups":
            return b.arith("divui", b.add(self.thread_count(), lanes - 1), lanes)
        return b.const(lanes)


def _fix_block_dims(numbering: Numbering) -> None:
    """`lay-out-warps` has made arguments of them."""
    kernel = numbering.kernel
    for axis in range(3):
        if (parameter := Parameter(Role.BLOCK_DIM, axis=axis)) in kernel.parameters:
            numbering.b.at_start(core.entry_block(kernel.function))
            kernel.argument(parameter, I64).replace_all_uses_with(numbering.block_dim(axis))


def renumber(numbering: Numbering) -> None:
    b, kernel = numbering.b, numbering.kernel
    ops = list(core.body_operations(kernel.function))
    if kernel.flat_block and numbering.facts.block_shape:
        _fix_block_dims(numbering)
    coordinate = numbering.in_block if kernel.row_axis is None else numbering.in_row
    for op in ops:
        if op.name in _POSITIONS:
            b.before(op)
            value = coordinate(op.name, core.axis_of(op))
        elif (name := opencl.builtin_name(core.callee_of(op))).startswith("get_"):
            b.before(op)
            value = numbering.of_sub_group(name)
        else:
            continue
        core.replace(op, b.resize(value, op.results[0].type))


def number_threads(unit: Unit) -> None:
    for kernel in unit.kernels:
        ops = list(core.body_operations(kernel.function))
        if not _depends_on_blocks(unit, kernel, ops):
            kernel.row_axis = _best_axis(unit, kernel, ops)
        renumber(Numbering(unit, kernel, unit.builder()))
