"""Which branches decide whether a block runs."""

from __future__ import annotations

from collections import defaultdict

from numba_spirv.graphs import immediate_dominators, reverse_postorder
from numba_spirv.ir.snapshot import Block, Graph


def post_dominators(graph: Graph) -> dict[Block | None, Block | None]:
    """Each block's immediate post-dominator. None stands for the end of the thread."""
    exits = [block for block in graph.blocks if not block.leaving]
    order = reverse_postorder(None, lambda block: block.predecessors() if block else exits)
    return immediate_dominators(order, lambda block: (block and block.successors()) or [None])


def controlling_branches(graph: Graph) -> dict[Block, list[Block]]:
    """For each block, the branches that lead to it on one side and can avoid it on the other."""
    after, found = post_dominators(graph), defaultdict(list)
    for branch in (x for x in graph.blocks if len(x.leaving) == 2):
        block: Block | None
        for block in branch.successors():
            while block is not None and block is not after.get(branch):
                found[block].append(branch)
                block = after.get(block)
    return found
