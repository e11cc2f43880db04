"""Finds loops."""

from __future__ import annotations

from numba_spirv.graphs import reachable
from numba_spirv.ir.snapshot import Block, Graph


def natural_loops(graph: Graph) -> dict[Block, set[Block]]:
    """The blocks of each loop, by its first block."""
    loops = {}
    for head in graph.blocks:
        latches = [edge.source for edge in head.entering if edge.is_back]
        if latches:
            loops[head] = {head} | reachable(latches, Block.predecessors, head)
    return loops
