"""Gives barriers, waiting loops and warp operations the meaning that they have on NVIDIA's GPUs.

There a thread that has exited counts as arrived, each thread makes progress by itself, and lanes
meet across branches. OpenCL promises none of that. Where the analyses cannot show that it makes no
difference, the kernel is cut at each place where a thread waits, and runs as a state machine. If
the difference is unlikely to show, a copy with no such cuts runs until it does.
"""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from numba_spirv.analysis.accesses import Accesses, barriers_of
from numba_spirv.analysis.ownership import Ownership
from numba_spirv.analysis.pointers import Pointers
from numba_spirv.analysis.uniformity import Uniformity
from numba_spirv.analysis.waiting import WaitingLoop, waiting_loops
from numba_spirv.ir import cfg, core, llvm, opencl
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.collectives import Scope
from numba_spirv.ir.markers import BARRIER_SEPARATOR, SOLITARY, WARP_MASK
from numba_spirv.ir.snapshot import Block, Graph, Node
from numba_spirv.ir.unit import Kernel, Mode, Unit
from numba_spirv.passes.barriers import full_blocks, meetings
from numba_spirv.passes.barriers.budgets import add_budget
from numba_spirv.passes.barriers.checkpoints import Checkpoints, find_checkpoints
from numba_spirv.passes.barriers.fast_version import Exit, FastVersion, cold_blocks, entries_of
from numba_spirv.passes.barriers.state_machine import StateMachine
from numba_spirv.passes.barriers.stops import Stops
from numba_spirv.passes.barriers.thread_state import place_state, rematerialize_addresses


def prevent_barrier_merging(unit: Unit) -> None:
    """MLIR erases a barrier that follows another, though other threads may wait at it."""
    b = unit.builder()
    for kernel in unit.kernels:
        found = [op for op in core.body_operations(kernel.function) if op.name == "gpu.barrier"]
        if len(found) > 1:
            for barrier in found:
                b.after(barrier)
                b.call_external(BARRIER_SEPARATOR, [])


def _lower_in_place(b: Builder, barrier: ir.Operation) -> None:
    b.before(barrier)
    opencl.work_group_barrier(b)
    core.replace(barrier, *(opencl.count_in_block(b, vote) for vote in barrier.operands))


class _Hazards(NamedTuple):
    """The reasons for which a kernel may need rounds."""

    graph: Graph
    #: Whether the threads of a block may not reach the same barriers.
    divergent: bool
    #: Whether the lanes of a mask may meet at warp operations in different places.
    lanes_apart: bool
    #: The warp operations whose lanes may come in different iterations.
    doubtful: list[meetings.Site]
    loops: list[WaitingLoop]


def _hazards(unit: Unit, kernel: Kernel) -> _Hazards:
    graph, pointers = Graph(kernel.function), Pointers(unit)
    blocks, sites = {node.block for node in barriers_of(graph)}, meetings.sites_of(graph)
    divergent = lanes_apart = False
    doubtful = []
    if blocks or sites:
        uniformity = Uniformity(graph, pointers)
        # Vector code for the CPU's own target keeps track of the threads that have returned.
        divergent = any(uniformity.branches_parting(Scope.BLOCK, blocks, unit.mode is Mode.CPU))
        lanes_apart = len(sites) > 1 and meetings.are_apart(graph, uniformity, sites, blocks)
        doubtful = meetings.out_of_step(graph, uniformity, sites, blocks)
    loops = waiting_loops(graph, pointers, uniform_barriers=not divergent)
    return _Hazards(graph, divergent, lanes_apart, doubtful, loops)


def _speculate(
    unit: Unit, kernel: Kernel, hazards: _Hazards
) -> tuple[full_blocks.Guards | None, Checkpoints] | None:
    """What a fast version needs, if the kernel can have one that is likely to finish."""
    if hazards.lanes_apart or any(loop.spins for loop in hazards.loops):
        return None
    graph, pointers, guards = hazards.graph, Pointers(unit), None
    if hazards.divergent and (guards := full_blocks.find_guards(unit, kernel, graph)) is None:
        return None
    if not (hazards.loops or hazards.doubtful):
        return guards, Checkpoints()
    checkpoints = find_checkpoints(
        Accesses(graph, pointers),
        Uniformity(graph, pointers, guards.answers if guards else ()),
        unit.mode is Mode.CPU,
        hazards.loops,
        hazards.doubtful,
    )
    return None if checkpoints is None else (guards, checkpoints)


def _start_block_at(b: Builder, op: ir.Operation) -> ir.Block:
    before, block = op.block, cfg.split_before(op)
    b.at_end(before)
    b.jump(block)
    return block


def _exits(b: Builder, plan: Checkpoints, spent: dict[Block, ir.Block]) -> list[Exit]:
    """Starts a block at each place where a thread may leave the fast version."""
    starts: dict[Block | None, ir.Block | None] = {None: None}
    for block in filter(None, plan.places()):
        starts[block] = _start_block_at(b, core.operations(block.original)[0])
    exits = [Exit(spent[head], starts[place]) for head, place in plan.of_loops.items()]
    for marker, place in plan.of_sites.items():
        exits.append(Exit(_start_block_at(b, marker.op), starts[place], checks_mask=True))
    return exits


def _mark_polls(unit: Unit, loops: list[WaitingLoop]) -> None:
    ownership = Ownership(unit.facts.linear_block)
    is_solitary = unit.runs_as_vectors and all(ownership.sole_thread(x.head) for x in loops)
    for poll in (poll.node.op for loop in loops for poll in loop.polls):
        llvm.make_volatile(poll)
        if is_solitary:
            poll.attributes[SOLITARY] = ir.UnitAttr.get()


def _lower_to_rounds(unit: Unit, kernel: Kernel) -> None:
    full_blocks.separate_prologue(unit, kernel)
    rematerialize_addresses(unit, kernel.function)
    hazards, b, function = _hazards(unit, kernel), unit.builder(), kernel.function
    speculation = _speculate(unit, kernel, hazards)
    guards, plan = speculation or (None, Checkpoints())
    budgets = {x.head: add_budget(b, function, x.head) for x in hazards.loops if not x.spins}
    exits = _exits(b, plan, {head: budget.spent for head, budget in budgets.items()})
    graph = Graph(function)
    entries = entries_of(graph, bool(guards) or not speculation, exits)
    stops = Stops(unit, graph, cold_blocks(graph, entries), entries)
    lanes_apart = hazards.lanes_apart or bool(hazards.doubtful)
    stops.plan(hazards.loops, [x.spent for x in budgets.values()], lanes_apart, hazards.lanes_apart)
    # Sub-groups of a GPU make progress by themselves, so only their lanes must take turns.
    by_warps = bool(exits) and unit.mode is Mode.GPU and unit.facts.threads_per_item == 1
    by_warps &= not guards and not stops.meets_block and plan.places() == [None]
    start, handed_over = graph.blocks[1].original, []
    if speculation:
        answers: dict[Node, bool] = {}
        if guards:
            answers = {graph.node_of[x.value]: holds for x, holds in guards.answers.items()}
        fast = FastVersion(unit, kernel, graph, answers, exits, by_warps)
        for barrier in fast.barriers:
            _lower_in_place(b, barrier)
        b.before(onward := core.terminator(graph.blocks[0].original))
        if guards and exits:
            b.branch(guards.all_pass, fast.start, fast.handover, [], fast.state_at(start))
        elif guards:
            b.branch(guards.all_pass, fast.start, start)
        else:
            b.jump(fast.start)
        onward.erase()
        start, handed_over = fast.handover if exits else start, fast.variables
    _mark_polls(unit, hazards.loops)
    amounts = [amount for budget in budgets.values() for amount in budget.amounts]
    machine = StateMachine(unit, kernel, stops.build(), by_warps, stops.may_block)
    machine.build(start, entries, stops.returns, amounts)
    place_state(unit, function, start, handed_over)


def _erase_calls(kernel: Kernel, marker: str) -> None:
    for op in core.operations_named(kernel.function, "func.call"):
        if core.callee_of(op) == marker:
            op.erase()


def lower_barriers(unit: Unit) -> None:
    symbols = core.symbols(unit.module)
    for kernel in unit.kernels:
        if BARRIER_SEPARATOR in symbols:
            _erase_calls(kernel, BARRIER_SEPARATOR)
        hazards = _hazards(unit, kernel)
        barriers = barriers_of(hazards.graph)
        if any(node.operands for node in barriers):
            unit.count_drivers_shared(*opencl.COUNTING_MEMORY)
        if any(hazards[1:]):
            _lower_to_rounds(unit, kernel)
        else:
            for node in barriers:
                _lower_in_place(unit.builder(), node.op)
        if WARP_MASK in symbols:
            _erase_calls(kernel, WARP_MASK)
