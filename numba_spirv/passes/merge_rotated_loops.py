"""Makes one loop again of a `while` loop with a `continue`, where warp operations stand in it.

Python tests the condition at the end of the body, and `continue` jumps to a first test above it.
That is a loop within a loop. Lanes that continue would wait outside the inner one until all others
have left it, and miss their warp's operations in the next iteration.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis.loop_nest import Loop, LoopNest
from numba_spirv.ir import cfg, collectives, core, ssa_repair
from numba_spirv.ir.snapshot import Block, Graph
from numba_spirv.ir.unit import Unit


def _line_of_test(block: Block) -> object:
    condition = block.leaving[0].condition
    return condition and condition.op and core.source_of(condition.op)


def _is_rotated(inner: Loop) -> bool:
    """Whether it ends with the test with which the loop around it starts."""
    if inner.parent is None:
        return False
    latches = (edge.source for edge in inner.header.entering if edge.is_back)
    line = _line_of_test(inner.parent.header)
    return bool(line) and any(_line_of_test(latch) == line for latch in latches)


def _has_warp_operation(loop: Loop) -> bool:
    calls = (x for block in loop.blocks for x in block.nodes if x.name == "func.call")
    return any(collectives.is_warp_operation(call.op) for call in calls)


def _merge_one(unit: Unit, function: ir.Operation) -> bool:
    graph = Graph(function)
    for inner in LoopNest(graph).loops:
        if inner.parent is not None and _is_rotated(inner) and _has_warp_operation(inner):
            b, headers = unit.builder(), [inner.parent.header, inner.header]
            edges = [*headers[0].entering, *(x for x in inner.header.entering if x.is_back)]
            ways = [(edge.source.original, edge.target.original) for edge in edges]
            cfg.add_dispatch_block(b, [header.original for header in headers], ways)
            ssa_repair.repair_ssa(b, function)
            return True
    return False


def merge_rotated_loops(unit: Unit) -> None:
    for kernel in unit.kernels:
        while kernel.uses_warps and _merge_one(unit, kernel.function):
            pass
