"""Gives each cycle one entry, which the analyses of threads and the vectoriser need.

Python's loops have one. MLIR files, and the dispatch loops of other passes, may have more.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.graphs import immediate_dominators, reachable
from numba_spirv.ir import cfg, core, ssa_repair
from numba_spirv.ir.unit import Unit


def _entries_of_a_cycle(function: ir.Operation) -> list[ir.Block]:
    """The entries of one cycle that has several, if there is one."""
    blocks = cfg.ordered_blocks(function)
    position = {block: index for index, block in enumerate(blocks)}
    successors = {block: list(core.terminator(block).successors) for block in blocks}
    retreating = [(x, y) for x in blocks for y in successors[x] if position[y] <= position[x]]
    if not retreating:
        return []
    predecessors = {x: [y for y in x.predecessors if y in position] for x in blocks}
    dominators = immediate_dominators(blocks, predecessors.__getitem__)
    for above, target in retreating:
        while position[above] > position[target]:
            above = dominators[above]
        if above != target:
            # The cycle lies wholly below the block that dominates both ends of the edge.
            fence = reachable([dominators[target]], lambda x: [dominators[x]])
            forwards = {x: set(successors[x]) - fence for x in blocks}
            backwards = {x: set(predecessors[x]) - fence for x in blocks}
            cycle = reachable([target], forwards.__getitem__)
            cycle &= reachable([target], backwards.__getitem__)
            return [x for x in blocks if x in cycle and not cycle.issuperset(predecessors[x])]
    return []


def fix_irreducible(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        changed = False
        while entries := _entries_of_a_cycle(function):
            edges = [(source, entry) for entry in entries for source in entry.predecessors]
            cfg.add_dispatch_block(b, entries, edges)
            changed = True
        if changed:
            ssa_repair.repair_ssa(b, function)
