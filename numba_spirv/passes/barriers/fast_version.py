"""Copies a kernel to a version with plain barriers and loops, which falls back on rounds.

The original blocks become the state machine. A block of threads enters it at the start if one of
them fails a guard, or from a checkpoint if one of them has failed a speculation.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mlir import ir

from numba_spirv.analysis import liveness
from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, collectives, core, opencl, ssa_repair
from numba_spirv.ir.cloning import Cloner
from numba_spirv.ir.core import I32, I64
from numba_spirv.ir.snapshot import Block, Graph, Node
from numba_spirv.ir.unit import Kernel, Mode, Unit


class Exit(NamedTuple):
    """A place at which a thread may leave the fast version, and resume in the machine."""

    #: The block that it skips. It has no arguments.
    resume: ir.Block
    #: The block at whose start the others check, or None for the kernel's end.
    checkpoint: ir.Block | None
    #: Whether the block starts with a mask, so that a thread leaves only if lanes are missing.
    checks_mask: bool = False


class FastVersion:
    """`handover` takes a number, counted from 1 in `entries`. A thread that is done passes 0."""

    def __init__(
        self,
        unit: Unit,
        kernel: Kernel,
        graph: Graph,
        guards: Mapping[Node, bool],
        exits: Sequence[Exit],
        by_warps: bool,
    ) -> None:
        """With `by_warps`, each sub-group decides at the end whether to fall back."""
        self.unit, self.kernel, self.b, self.by_warps = unit, kernel, unit.builder(), by_warps
        self.entries = entries_of(graph, bool(guards), exits)
        b, resumes = self.b, [graph.block_of[x] for x in self.entries]
        self.live = liveness.live_values(graph, resumes)
        live = {node for nodes in self.live.values() for node in nodes}
        self.recomputed = live & liveness.invariants(graph)
        self.carried = liveness.in_order(live - self.recomputed)
        b.before(core.terminator(graph.blocks[0].original))
        self.cloner = Cloner(b, guards)
        self.twins = dict(zip(graph.blocks[1:], self.cloner.blocks(graph.blocks[1:])))
        ops = [op for twin in self.twins.values() for op in core.operations(twin)]
        self.barriers = list(filter(collectives.is_barrier, ops))
        self.start, self.handover = self.twins[graph.blocks[1]], self._new_block()
        self._block_of = graph.block_of
        checks = {
            x: self._check_at(x) if x is not None else self._check_at_end(ops)
            for x in dict.fromkeys(way.checkpoint for way in exits)
        }
        for way in exits:
            self._leave(way, checks[way.checkpoint])
        self.variables = self._take_over()

    def _new_block(self) -> ir.Block:
        return self.b.new_block(I32, *(node.value.type for node in self.carried))

    def state_at(self, resume: ir.Block | None) -> list[ir.Value]:
        """The arguments of `handover`, for a thread that is to resume at a block or is done."""
        b, live = self.b, set(self.live[self._block_of[resume]] if resume else ())
        values = (
            self.cloner.copies[x.value] if x in live else b.zero(x.value.type) for x in self.carried
        )
        return [b.const(self.entries.index(resume) + 1 if resume else 0, I32), *values]

    def _check(self, check: ir.Block, usual: int, onward: ir.Block, by_warps: bool) -> None:
        b = self.b
        b.at_end(check)
        has_left = b.cmp("ne", check.arguments[0], usual)
        if by_warps:
            count = opencl.ballot(b, has_left)
        else:
            self.unit.count_drivers_shared(*opencl.COUNTING_MEMORY)
            opencl.work_group_barrier(b)
            count = opencl.count_in_block(b, b.resize(has_left, I32))
        b.branch(b.cmp("ne", count, 0), self.handover, onward, list(check.arguments))

    def _check_at(self, resume: ir.Block) -> ir.Block:
        b, twin = self.b, self.twins[self._block_of[resume]]
        onward = cfg.split_before(core.operations(twin)[0])
        b.at_end(twin)
        b.jump(check := self._new_block(), self.state_at(resume))
        self._check(check, self.entries.index(resume) + 1, onward, by_warps=False)
        self.twins[self._block_of[resume]] = onward
        return check

    def _check_at_end(self, ops: list[ir.Operation]) -> ir.Block:
        if self.unit.mode is Mode.CPU:
            # Its barriers forget the threads that have returned.
            return self.handover
        b, check, end = self.b, self._new_block(), self.b.new_block()
        for op in [op for op in ops if op.name == "gpu.return"]:
            b.before(op)
            b.jump(check, self.state_at(None))
            op.erase()
        self._check(check, 0, end, self.by_warps)
        b.at_end(end)
        b.op("gpu.return")
        return check

    def _leave(self, way: Exit, check: ir.Block) -> None:
        b, twin = self.b, self.twins[self._block_of[way.resume]]
        first = core.operations(twin)[0]
        rest = cfg.split_before(first)
        b.at_end(twin)
        b.loc = first.location
        if not way.checks_mask:
            b.jump(check, self.state_at(way.resume))
            return
        size = b.resize(opencl.call(b, "get_sub_group_size", [], I32), I64)
        lanes = b.resize(b.sub(b.arith("shli", 1, size), 1), I32)
        absent = b.and_(lanes, b.not_(opencl.ballot(b, b.const(True, core.I1))))
        fails = b.cmp("ne", b.and_(first.operands[0], absent), 0)
        b.branch(fails, check, rest, self.state_at(way.resume))

    def _take_over(self) -> list[ir.Value]:
        """Fills the variables from which the machine reads what the fast version has computed."""
        b, cloner = self.b, Cloner(self.b, {})
        b.at_end(self.handover)
        b.loc = self.kernel.function.location
        if self.unit.mode is Mode.CPU:
            opencl.work_group_barrier(b)
        for node in liveness.in_order(reachable(self.recomputed, _operands_in_body)):
            cloner.node(node)
        copies = {
            node.value: [cloner.copies[node.value]] for node in liveness.in_order(self.recomputed)
        }
        copies |= {x.value: [y] for x, y in zip(self.carried, list(self.handover.arguments)[1:])}
        # The machine replaces this jump.
        b.jump(self.entries[0])
        return ssa_repair.keep_in_variables(b, self.kernel.function, copies)


def _operands_in_body(node: Node) -> list[Node]:
    return [operand for operand in node.operands if operand.block.index]


def entries_of(graph: Graph, is_guarded: bool, exits: Sequence[Exit]) -> list[ir.Block]:
    """The blocks at which threads may enter the machine."""
    checkpoints = filter(None, (way.checkpoint for way in exits))
    start = [graph.blocks[1].original] * is_guarded
    return list(dict.fromkeys([*start, *(way.resume for way in exits), *checkpoints]))


def cold_blocks(graph: Graph, entries: Sequence[ir.Block]) -> set[Block]:
    """The blocks that the machine can run."""
    return reachable((graph.block_of[x] for x in entries), Block.successors)
