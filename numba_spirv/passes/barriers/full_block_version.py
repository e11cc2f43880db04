"""Spares most blocks the cost of `rounds`.

`if i >= n: return` before a barrier parts the threads of the last block only. So the kernel gets a
copy with no such guards and with plain barriers, which a block takes if all its threads pass them.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis.pointers import Pointers
from numba_spirv.analysis.uniformity import Uniformity
from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, collectives, core
from numba_spirv.ir.cloning import Cloner
from numba_spirv.ir.collectives import Scope
from numba_spirv.ir.snapshot import Block, Graph, Node
from numba_spirv.ir.unit import Kernel, Unit
from numba_spirv.passes.block_guards import BlockBounds

_MAX_GUARDS = 12
_LARGEST_KERNEL = 5000
_PROLOGUE = ("arith.constant", "llvm.alloca")


def separate_prologue(unit: Unit, kernel: Kernel) -> None:
    """Leave in the entry block only what both versions share: constants and variables."""
    entry, b = core.entry_block(kernel.function), unit.builder()
    ops = core.operations(entry)
    first = next(op for op in ops if op.name not in _PROLOGUE)
    for op in ops:
        if op.name in _PROLOGUE:
            op.move_before(first)
    b.loc = first.location
    body = cfg.split_before(first)
    b.at_end(entry)
    b.jump(body)


def _guards(graph: Graph, pointers: Pointers, barriers: set[Block]) -> dict[Node, bool] | None:
    """The comparisons that make barriers divergent, each with the answer that leads to them."""
    guards: dict[Node, bool] = {}
    while len(guards) <= _MAX_GUARDS:
        parting = Uniformity(graph, pointers, guards).branches_parting(Scope.BLOCK, barriers)
        branch = min(parting, key=lambda block: block.index, default=None)
        if branch is None:
            return guards
        ahead = [reachable([x], Block.successors, branch) & barriers for x in branch.successors()]
        # The side that skips barriers reaches none that the other does not.
        onward = [
            edge for edge, own, other in zip(branch.leaving, ahead, ahead[::-1]) if own > other
        ]
        if len(onward) != 1 or (condition := onward[0].condition) is None:
            return None
        if condition in guards:
            # Threads compute it in different turns of a loop, or after they have parted.
            return None
        guards[condition] = onward[0].taken_if
    return None


def add_plain_version(
    unit: Unit, kernel: Kernel, graph: Graph, barriers: list[Node]
) -> list[ir.Operation]:
    """Returns the barriers of the copy, if one is possible. They are all uniform."""
    small = len(graph.nodes) <= _LARGEST_KERNEL
    guards = _guards(graph, Pointers(unit), {node.block for node in barriers}) if small else None
    if not guards:
        return []
    b, onward = unit.builder(), core.terminator(graph.blocks[0].original)
    b.before(onward)
    bounds = BlockBounds(unit, kernel, b)
    tests = [bounds.always(condition, answer) for condition, answer in guards.items()]
    if any(test is None for test in tests):
        return []
    everyone_passes = b.all(tests)
    blocks = Cloner(b, guards).blocks(graph.blocks[1:])
    b.before(onward)
    b.branch(everyone_passes, blocks[0], graph.blocks[1].original)
    onward.erase()
    return [op for block in blocks for op in core.operations(block) if collectives.is_barrier(op)]
