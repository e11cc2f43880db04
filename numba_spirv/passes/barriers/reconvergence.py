"""Finds where a warp must gather again, in a kernel that runs in rounds.

Lanes that wait in a branch fall behind those that skip it. That only shows in code that counts on
a warp to run in step, so they gather before such code, where the branches have joined.
"""

from __future__ import annotations

from collections.abc import Container
from itertools import takewhile

from numba_spirv.analysis.accesses import Accesses, barriers_of
from numba_spirv.analysis.exchanges import exchanging_accesses
from numba_spirv.analysis.uniformity import Uniformity
from numba_spirv.graphs import reachable
from numba_spirv.ir.collectives import Scope
from numba_spirv.ir.snapshot import Block, Graph, Node


class _Phases:
    """What a thread can run before its next barrier, which gathers all lanes anyway."""

    def __init__(self, graph: Graph) -> None:
        barriers = set(barriers_of(graph))
        self.ends = {node.block for node in barriers}
        self.first = {
            block: list(takewhile(lambda node: node not in barriers, block.nodes))
            for block in graph.blocks
        }

    def leading_to(self, nodes: Container[Node]) -> set[Block]:
        """The blocks after which one of the nodes can run."""

        def before(block: Block) -> list[Block]:
            return [x for x in block.predecessors() if x not in self.ends]

        holding = [x for x, first in self.first.items() if any(node in nodes for node in first)]
        return {x for block in reachable(holding, before) for x in before(block)}


def gathering_places(
    accesses: Accesses, waiting: set[Block], polls: list[Node]
) -> dict[Block, Node | None]:
    """The node before which to gather, or None for a block's end. Lanes stop in `waiting`."""
    graph, exchanges = accesses.graph, {x.node for x in exchanging_accesses(accesses)}
    if not exchanges:
        return {}
    # A lane cannot wait for others while it has yet to write what they may be polling for.
    releases = {x.node for poll in polls for x in accesses.writers(accesses.of[poll])}
    phases = _Phases(graph)
    needs_step, will_release = phases.leading_to(exchanges), phases.leading_to(releases)
    uniformity = Uniformity(graph, accesses.pointers)
    control = uniformity.control_before({node.block for node in exchanges})

    places: dict[Block, Node | None] = {}
    pending = [x for x in graph.blocks if x in waiting and control[x] is Scope.THREAD]
    apart = set(pending)
    while pending:
        for block in pending.pop().successors():
            rest = list(takewhile(lambda x: x not in releases, reversed(phases.first[block])))
            can_gather = control[block] is not Scope.THREAD and block not in will_release
            if can_gather and (block in needs_step or not exchanges.isdisjoint(rest)):
                places[block] = rest[-1] if rest else None
            elif block not in apart and block not in phases.ends:
                apart.add(block)
                pending.append(block)
    return places
