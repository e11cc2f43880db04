"""Gives barriers and spin locks the meaning that they have on NVIDIA's GPUs.

There a thread that has exited counts as arrived, and each thread makes progress by itself. OpenCL
promises neither. Where the uniformity analysis cannot show that it makes no difference, the kernel
is cut at each place where a thread waits, and runs in `rounds`.
"""

from __future__ import annotations

from functools import partial

from mlir import ir

from numba_spirv.analysis import loops
from numba_spirv.analysis.pointers import Pointers
from numba_spirv.analysis.uniformity import Uniformity
from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, collectives, core, markers, opencl
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.collectives import Scope, is_warp_operation
from numba_spirv.ir.core import I32
from numba_spirv.ir.markers import BARRIER_SEPARATOR
from numba_spirv.ir.snapshot import Block, Edge, Graph, Node
from numba_spirv.ir.unit import Kernel, Unit
from numba_spirv.passes.barriers import full_block_version
from numba_spirv.passes.barriers.state_machine import SuspendPoint, Wait, run_as_state_machine

_WAITING_OPERATIONS = ("gpu.barrier", "llvm.atomicrmw", "llvm.cmpxchg")


def prevent_barrier_merging(unit: Unit) -> None:
    """MLIR erases a barrier that follows another, though other threads may wait at it."""
    b = unit.builder()
    for kernel in unit.kernels:
        found = [op for op in core.body_operations(kernel.function) if op.name == "gpu.barrier"]
        for barrier in found if len(found) > 1 else ():
            b.after(barrier)
            b.call_external(BARRIER_SEPARATOR, [])


def _lower_in_place(b: Builder, barrier: ir.Operation) -> None:
    b.before(barrier)
    opencl.work_group_barrier(b)
    core.replace(barrier, *(opencl.count_in_block(b, vote) for vote in barrier.operands))


def _edges_round_waits(
    natural: dict[Block, set[Block]], waits: list[Node], cut: list[Edge]
) -> list[Edge]:
    """More back edges to cut, so that no thread resumes in the middle of a loop that remains.

    Such a loop would have two entries, and drivers cannot vectorise that.
    """
    waiting, cut = {node.block for node in waits}, list(cut)

    def onward(body: set[Block], block: Block) -> list[Block]:
        edges = () if block in waiting else block.leaving
        return [edge.target for edge in edges if edge.target in body and edge not in cut]

    for head, body in sorted(natural.items(), key=lambda loop: len(loop[1])):
        if waiting & body or any(edge.source in body for edge in cut):
            inside = partial(onward, body)
            if head in reachable(inside(head), inside):
                cut += [edge for edge in head.entering if edge.is_back and edge not in cut]
    return cut


def _stop_on_edge(b: Builder, edge: Edge) -> SuspendPoint:
    pause = cfg.block_on_edge(b, edge.source.original, int(not edge.taken_if))
    return SuspendPoint(Wait.YIELD, pause, cfg.split_before(core.terminator(pause)))


def _stop_at(node: Node) -> SuspendPoint:
    op, block = node.op, node.op.block
    if not collectives.is_barrier(op):
        return SuspendPoint(Wait.WARP, block, cfg.split_before(op))
    resume = cfg.split_before(op, *[I32] * len(op.results))
    vote = next(iter(op.operands), None)
    core.replace(op, *resume.arguments)
    return SuspendPoint(Wait.BLOCK, block, resume, vote)


def _barriers(graph: Graph) -> list[Node]:
    calls = (node for node in graph.nodes if node.name in ("gpu.barrier", "func.call"))
    return [node for node in calls if collectives.is_barrier(node.op)]


def _lower(unit: Unit, kernel: Kernel) -> None:
    graph = Graph(kernel.function)
    barriers = _barriers(graph)
    blocks = {node.block for node in barriers}
    uniformity = Uniformity(graph, Pointers(unit)) if barriers else None
    divergent = uniformity is not None and any(uniformity.branches_parting(Scope.BLOCK, blocks))
    if divergent or loops.spinning_edges(loops.natural_loops(graph)):
        _lower_divergent(unit, kernel)
    else:
        for node in barriers:
            _lower_in_place(unit.builder(), node.op)


def _lower_divergent(unit: Unit, kernel: Kernel) -> None:
    full_block_version.separate_prologue(unit, kernel)
    graph, b = Graph(kernel.function), unit.builder()
    waits, natural = _barriers(graph), loops.natural_loops(graph)
    spinning = loops.spinning_edges(natural)
    for barrier in (
        () if spinning else full_block_version.add_plain_version(unit, kernel, graph, waits)
    ):
        _lower_in_place(b, barrier)
    cut = _edges_round_waits(natural, waits, spinning)
    if cut and kernel.uses_warps:
        # Lanes now leave loops in different rounds, so they must gather before a warp operation.
        calls = [node for node in graph.nodes if node.name == "func.call"]
        waits = sorted(
            {*waits, *(x for x in calls if is_warp_operation(x.op))}, key=lambda x: x.index
        )
        cut = _edges_round_waits(natural, waits, cut)
    stops = [_stop_on_edge(b, edge) for edge in cut]
    # In order, so that a count which is the next barrier's vote has been replaced by then.
    stops += map(_stop_at, waits)
    returns = [node.op for node in graph.nodes if node.name == "gpu.return"]
    run_as_state_machine(unit, kernel, graph.blocks[1].original, stops, returns)


def lower_barriers(unit: Unit) -> None:
    for kernel in unit.kernels:
        waits = False
        for op in core.body_operations(kernel.function):
            callee = core.callee_of(op)
            waits |= op.name in _WAITING_OPERATIONS or callee == markers.COUNTING_BARRIER
            if callee == BARRIER_SEPARATOR:
                op.erase()
        if waits:
            _lower(unit, kernel)
