"""Chooses the places at which the threads of a state machine stop until a later round."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise

from mlir import ir

from numba_spirv.analysis.accesses import Accesses, barriers_of
from numba_spirv.analysis.loops import natural_loops
from numba_spirv.analysis.pointers import Pointers
from numba_spirv.analysis.uniformity import Uniformity
from numba_spirv.analysis.waiting import WaitingLoop
from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, collectives, core
from numba_spirv.ir.collectives import Scope
from numba_spirv.ir.core import I32, I64
from numba_spirv.ir.snapshot import Block, Edge, Graph, Node
from numba_spirv.ir.unit import Unit
from numba_spirv.passes.barriers import meetings
from numba_spirv.passes.barriers.reconvergence import gathering_places
from numba_spirv.passes.barriers.state_machine import SuspendPoint, Wait


def _edges_around_waits(
    natural: dict[Block, set[Block]], waiting: set[Block], cut: list[Edge]
) -> list[Edge]:
    """More back edges to cut, so that no thread resumes in the middle of a loop that remains.

    Such a loop would have two entries, and drivers cannot vectorise that.
    """
    cut = list(cut)

    def onward(body: set[Block], block: Block) -> list[Block]:
        edges = () if block in waiting else block.leaving
        return [edge.target for edge in edges if edge.target in body and edge not in cut]

    for head, body in sorted(natural.items(), key=lambda loop: len(loop[1])):
        if waiting & body or any(edge.source in body for edge in cut):
            inside = partial(onward, body)
            if head in reachable(inside(head), inside):
                cut += [edge for edge in head.entering if edge.is_back and edge not in cut]
    return cut


def _step_before(op: ir.Operation) -> SuspendPoint:
    return SuspendPoint(Wait.STEP, op.block, cfg.split_before(op))


class Stops:
    """The stops among the `cold` blocks, which threads enter at `entries`."""

    def __init__(
        self, unit: Unit, graph: Graph, cold: set[Block], entries: Sequence[ir.Block]
    ) -> None:
        self.graph, self.cold, self.b = graph, cold, unit.builder()
        self.entries = [graph.block_of[x] for x in entries]
        self.sites, self.pointers = meetings.sites_of(graph), Pointers(unit)
        self.waits = [node for node in barriers_of(graph) if node.block in cold]
        self.meets_block = bool(self.waits)
        self.returns = [x.op for x in graph.nodes if x.name == "gpu.return" and x.block in cold]
        #: Lanes gather at the end of these, for the warp operations in the loops that follow.
        self.preheaders: list[Block] = []
        self.cut: list[Edge] = []
        self.spent: list[Block] = []
        self.places: dict[Block, Node | None] = {}
        #: Whether a lane that waits for its warp to gather may keep another from going on.
        self.may_block = False
        #: The blocks whose warp operations all living lanes come to, if any lane gathers.
        self.certain: set[Block] = set()

    @cached_property
    def _uniformity(self) -> Uniformity:
        return Uniformity(self.graph, self.pointers)

    def plan(
        self,
        loops: list[WaitingLoop],
        spent: list[ir.Block],
        lanes_apart: bool,
        across_branches: bool,
    ) -> None:
        """`loops` may be those of an earlier snapshot. Their budgets run out at `spent`."""
        graph, natural = self.graph, natural_loops(self.graph)
        self.spent = [graph.block_of[x] for x in spent]
        heads = {graph.block_of[loop.head.original]: loop for loop in loops}
        spinning = [x for y in heads if heads[y].spins for x in y.entering if x.is_back]
        cut = _edges_around_waits(natural, {x.block for x in self.waits}, spinning)
        if cut or lanes_apart or loops:
            # Lanes now run in different rounds, so they must gather before a warp operation.
            calls = [x for x in graph.nodes if x.name == "func.call" and x.block in self.cold]
            calls = [x for x in calls if collectives.is_warp_operation(x.op)]
            if loops:
                # A lock's holder cannot wait for the lanes that spin, only to ask who is with it.
                calls = [x for x in calls if x in self.sites or not meetings.is_active_mask(x)]
            entries = [x for x in self.entries if x.index > 1]
            if not lanes_apart:
                parted = reachable([*heads, *entries, *(x.target for x in cut)], Block.successors)
                calls = [x for x in calls if x.block in parted]
            self.waits = sorted([*self.waits, *calls], key=lambda x: x.index)
            self._drop_repeats({x: body for x, body in natural.items() if body.isdisjoint(heads)})
            # A lane that meets a gathered one across branches may be the one to end another's spin.
            if not (spinning and across_branches):
                accesses = Accesses(graph, self.pointers)
                polls = {
                    head: [graph.node_of[x.node.value] for x in loop.polls if x.node.value]
                    for head, loop in heads.items()
                }
                stopping = {*heads, *self.preheaders, *(x.block for x in calls)}
                sites = set(self.sites if lanes_apart else ())
                places, self.may_block = gathering_places(accesses, stopping, entries, polls, sites)
                self.places = {block: x for block, x in places.items() if block in self.cold}
                if self.places:
                    control = self._uniformity.control_before({*self.places, *stopping})
                    self.certain = {x for x in stopping if control[x] is not Scope.THREAD}
            waiting = {*self.places, *self.preheaders, *(x.block for x in self.waits)}
            cut = _edges_around_waits(natural, waiting, cut)
        self.cut = [x for x in cut if x.source in self.cold and x.source not in self.spent]

    def _drop_repeats(self, loops: dict[Block, set[Block]]) -> None:
        """Lanes that have gathered stay together in a block, and in a uniform loop."""
        gathers = {x for x in self.waits if not (x in self.sites or collectives.is_barrier(x.op))}
        if not gathers:
            return
        pairs = (x for x in pairwise(self.waits) if gathers.issuperset(x))
        repeats = {second for first, second in pairs if first.block is second.block}
        uniformity = self._uniformity
        # Outer loops come first.
        for head, body in loops.items():
            inside = {x for x in self.waits if x.block in body}
            ways_in = [x.source for x in head.entering if not x.is_back]
            scopes = (uniformity.of(y.condition, x) for x in body for y in x.leaving if y.condition)
            is_uniform = Scope.THREAD not in scopes
            has_preheader = [len(x.leaving) for x in ways_in] == [1] and ways_in[0] in self.cold
            if inside - repeats and inside <= gathers and is_uniform and has_preheader:
                repeats |= inside
                self.preheaders += ways_in
        self.waits = [x for x in self.waits if x not in repeats]

    def build(self) -> list[SuspendPoint]:
        """Cuts the blocks. The machine must then give each stop's first half a terminator."""
        stops = [self._on_edge(edge, Wait.YIELD) for edge in self.cut]
        stops += [self._on_edge(x.leaving[0], Wait.WARP) for x in self.preheaders]
        for block in self.spent:
            resume = cfg.split_before(core.operations(block.original)[0])
            stops.append(SuspendPoint(Wait.YIELD, block.original, resume))
        ends = [core.terminator(block.original) for block, x in self.places.items() if x is None]
        steps, waits = set(filter(None, self.places.values())), set(self.waits)
        # In order, so that each cut goes through what the earlier ones have left, and a result
        # which the next stop takes has been replaced by then.
        for node in sorted(steps | waits, key=lambda x: x.index):
            if node in steps:
                stops.append(_step_before(node.op))
            if node in waits:
                stops.append(self._at(node))
        return stops + list(map(_step_before, ends))

    def _on_edge(self, edge: Edge, wait: Wait) -> SuspendPoint:
        pause = cfg.block_on_edge(self.b, edge.source.original, int(not edge.taken_if))
        resume = cfg.split_before(core.terminator(pause))
        is_certain = wait is Wait.WARP and edge.source in self.certain
        return SuspendPoint(wait, pause, resume, is_certain=is_certain)

    def _at(self, node: Node) -> SuspendPoint:
        b, op, block, is_certain = self.b, node.op, node.op.block, node.block in self.certain
        if (site := self.sites.get(node)) is not None:
            b.before(op)
            request = meetings.request_at(b, site)
            resume = cfg.split_before(op, I64)
            b.before(op)
            core.replace(op, *meetings.results_at(b, site, resume.arguments[0]))
            return SuspendPoint(Wait.MASK, block, resume, request=request, is_certain=is_certain)
        if not collectives.is_barrier(op):
            return SuspendPoint(Wait.WARP, block, cfg.split_before(op), is_certain=is_certain)
        resume = cfg.split_before(op, *[I32] * len(op.results))
        vote = next(iter(op.operands), None)
        core.replace(op, *resume.arguments)
        return SuspendPoint(Wait.BLOCK, block, resume, vote)
