"""Finds out whether all threads of a block are sure to reach the same barriers together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator

from numba_spirv.abi import Role
from numba_spirv.analysis.pointers import Pointers
from numba_spirv.graphs import immediate_dominators, reachable, reverse_postorder
from numba_spirv.ir import collectives, core, opencl
from numba_spirv.ir.collectives import is_barrier
from numba_spirv.ir.llvm import pointer_space
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.snapshot import PHI, Block, Graph, Node

#: These give every thread the same result from the same operands.
_DETERMINISTIC = (
    "arith.", "math.", "vector.", "ub.", "llvm.getelementptr", "llvm.addrspacecast",
    "llvm.mlir.", "llvm.ptrtoint", "gpu.block_id", "gpu.block_dim", "gpu.grid_dim", PHI,
)  # fmt: skip


def _reads_fixed_memory(load: Node, pointers: Pointers) -> bool:
    for origin in pointers.underlying_objects(load.operands[0].value):
        if origin in pointers.arguments:
            kernel, parameter = pointers.arguments[origin]
            unwritten = parameter.role is Role.POINTER and parameter.path not in kernel.written
            if not (unwritten or parameter.role is Role.CONSTANT):
                return False
        elif pointer_space(origin) != Space.CONSTANT:
            return False
    return True


def _varies_by_itself(node: Node, pointers: Pointers) -> bool:
    if node.name == "llvm.load":
        return not _reads_fixed_memory(node, pointers)
    if node.name == "func.call":
        callee = core.callee_of(node.op)
        return not opencl.builtin_name(callee) or collectives.named(callee) is not None
    return not node.name.startswith(_DETERMINISTIC)


def _post_dominators(graph: Graph) -> dict[Block | None, Block | None]:
    """Each block's immediate post-dominator. None stands for the end of the thread."""
    exits = [block for block in graph.blocks if not block.leaving]
    order = reverse_postorder(None, lambda block: block.predecessors() if block else exits)
    return immediate_dominators(order, lambda block: (block and block.successors()) or [None])


def _decided_by_route(merge: Block, sources: set[Block]) -> Iterator[Node]:
    """The arguments that get different values from different ones of these blocks."""
    edges = [edge for edge in merge.entering if edge.source in sources]
    for position, phi in enumerate(merge.phis):
        if len({edge.values[position] for edge in edges}) > 1:
            yield phi


def divergent_regions(
    graph: Graph, pointers: Pointers, uniform: Container[Node] = ()
) -> Iterator[tuple[Block, set[Block]]]:
    """Each branch at which threads may part, with the blocks before they meet again."""
    users, meeting = graph.users(), _post_dominators(graph)
    branches = defaultdict(list)
    for block in graph.blocks:
        if len(block.leaving) == 2:
            branches[block.leaving[0].condition].append(block)
    pending = [x for x in graph.nodes if x.value is not None and _varies_by_itself(x, pointers)]
    varying: set[Node] = set()
    divergent: set[Block] = set()
    while pending:
        node = pending.pop()
        if node in varying or node in uniform or (node.name == "func.call" and is_barrier(node.op)):
            continue
        varying.add(node)
        pending += users[node.index]
        for block in branches.get(node, ()):
            # A branch inside a divergent region meets again in that region, or at its end.
            if block in divergent:
                continue
            merge = meeting.get(block)
            region = reachable(block.successors(), Block.successors, merge)
            pending += _decided_by_route(merge, {block, *region}) if merge else ()
            for inside in region - divergent:
                divergent.add(inside)
                pending += inside.phis
            yield block, region
