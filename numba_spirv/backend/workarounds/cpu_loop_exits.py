"""Makes an exit from a loop look different for each thread, where only some threads reach it.

Intel's CPU driver can lose the threads that leave by `if k > 2: return` inside `if a[i] > 0:`,
since all agree on the inner test. They then run the code after the loop. GPU targets get the same,
since NUMBA_SPIRV_TARGET runs their code on that CPU.
"""

from __future__ import annotations

from collections.abc import Iterator

from numba_spirv.analysis import loops
from numba_spirv.graphs import reachable
from numba_spirv.ir import core
from numba_spirv.ir.op_sets import POSITIONS
from numba_spirv.ir.opaque import opaque_zero
from numba_spirv.ir.snapshot import Block, Graph, Node
from numba_spirv.ir.unit import Unit


def _dominators(block: Block) -> set[Block]:
    return reachable([block], lambda above: [above.dominator])


def _optional_exits(graph: Graph) -> Iterator[Block]:
    """The blocks that can leave a loop, and that some turns of it skip."""
    for head, body in loops.natural_loops(graph).items():
        # All threads leave a loop with a barrier together.
        if not any(node.name == "gpu.barrier" for block in body for node in block.nodes):
            turns = (_dominators(edge.source) for edge in head.entering if edge.is_back)
            skipped = body - set.intersection(*turns)
            yield from (block for block in skipped if not body.issuperset(block.successors()))


def _computed_from_x(graph: Graph) -> set[Node]:
    users = graph.users()
    positions = (x for x in graph.nodes if x.name in POSITIONS)
    along_x = (x for x in positions if core.axis_of(x.op) == 0)
    return reachable(along_x, lambda node: users[node.index])


def hide_uniform_exits(unit: Unit) -> None:
    b = unit.builder()
    # The driver takes the axes along which it does not vectorise to be uniform.
    axes = range(3 if unit.as_opencl_c else 1)
    for function in core.functions(unit.module):
        graph = Graph(function)
        exits = sorted(set(_optional_exits(graph)), key=lambda block: block.index)
        if not exits:
            continue
        varying = set() if unit.as_opencl_c else _computed_from_x(graph)
        for block in exits:
            if block.leaving[0].condition not in varying:
                b.before(branch := core.terminator(block.original))
                for axis in axes:
                    never = b.cmp("ne", opaque_zero(b, "global_id", axis), 0)
                    branch.operands[0] = b.arith("xori", branch.operands[0], never)
