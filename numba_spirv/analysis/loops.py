"""Finds loops, and among them those in which a thread waits for another."""

from __future__ import annotations

from numba_spirv.graphs import reachable
from numba_spirv.ir.llvm import NATIVE_ATOMICS
from numba_spirv.ir.snapshot import PHI, Block, Edge, Graph, Node


def natural_loops(graph: Graph) -> dict[Block, set[Block]]:
    """The blocks of each loop, by its first block."""
    loops = {}
    for head in graph.blocks:
        latches = [edge.source for edge in head.entering if edge.is_back]
        if latches:
            loops[head] = {head} | reachable(latches, Block.predecessors, head)
    return loops


def _sources_in(body: set[Block], nodes: list[Node]) -> set[Node]:
    found = reachable(nodes, lambda node: node.operands if node.block in body else ())
    return {node for node in found if node.block in body}


def _polls(atomic: Node, head: Block, body: set[Block]) -> bool:
    """Whether the atomic asks the same of the same place in every iteration.

    A lock-free update expects another value each time, and a hash table probes another slot.
    """
    if atomic.name == "llvm.atomicrmw":
        counts = atomic.op.attributes["bin_op"].value == NATIVE_ATOMICS["addi"]
        if counts and atomic.operands[1].detail != 0:
            return False
    elif atomic.name != "llvm.cmpxchg":
        return False
    sources = _sources_in(body, atomic.operands[:2])
    return not any(node.name == PHI and node.block is head for node in sources)


def spinning_edges(loops: dict[Block, set[Block]]) -> list[Edge]:
    """The back edges of loops that end when another thread changes what an atomic reads."""
    found = []
    for head, body in loops.items():
        edges = [edge for block in body for edge in block.leaving if edge.condition]
        conditions = [edge.condition for edge in edges if edge.target not in body]
        deciding = _sources_in(body, [condition for condition in conditions if condition])
        # A flag that is set in a branch depends on that branch too.
        if any(node.name == PHI and node.width == 1 for node in deciding):
            deciding = _sources_in(body, [edge.condition for edge in edges if edge.condition])
        if any(_polls(node, head, body) for node in deciding):
            found += [edge for edge in head.entering if edge.is_back]
    return found
