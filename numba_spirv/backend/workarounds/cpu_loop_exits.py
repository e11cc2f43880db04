"""Makes an exit from a loop look different for each thread, where only some threads reach it.

Intel's OpenCL CPU driver 2026.2 can lose the threads that leave by `if k > 2: return` inside
`if a[i] > 0:`, since all agree on the inner test. They then run the code after the loop.
"""

from __future__ import annotations

from collections.abc import Iterator

from numba_spirv.analysis import loops
from numba_spirv.analysis.pointers import Pointers
from numba_spirv.analysis.uniformity import Uniformity
from numba_spirv.graphs import reachable
from numba_spirv.ir import core
from numba_spirv.ir.collectives import Scope
from numba_spirv.ir.opaque import opaque_zero
from numba_spirv.ir.snapshot import Block, Graph
from numba_spirv.ir.unit import Unit


def _dominators(block: Block) -> set[Block]:
    return reachable([block], lambda above: [above.dominator])


def _optional_exits(graph: Graph) -> Iterator[tuple[Block, Block]]:
    """The blocks that can leave a loop and that some turns of it skip, with the loop's head."""
    for head, body in loops.natural_loops(graph).items():
        turns = (_dominators(edge.source) for edge in head.entering if edge.is_back)
        for block in body - set.intersection(*turns):
            if not body.issuperset(block.successors()):
                yield block, head


def _may_part_before(uniformity: Uniformity, block: Block, head: Block) -> bool:
    earlier = reachable(block.predecessors(), lambda x: () if x is head else x.predecessors())
    conditions = ((x.leaving[0].condition, x) for x in earlier)
    return any(test and uniformity.of(test, x) > Scope.BLOCK for test, x in conditions)


def hide_uniform_exits(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        graph = Graph(function)
        if not (optional := list(_optional_exits(graph))):
            continue
        uniformity = Uniformity(graph, Pointers(unit))
        # The exit's own test cannot excuse it: the driver may prove uniform what we cannot.
        exits = {block for block, head in optional if _may_part_before(uniformity, block, head)}
        for block in sorted(exits, key=lambda block: block.index):
            b.before(branch := core.terminator(block.original))
            never = b.cmp("ne", opaque_zero(b, "global_id"), 0)
            branch.operands[0] = b.arith("xori", branch.operands[0], never)
