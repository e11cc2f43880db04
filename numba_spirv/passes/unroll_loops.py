"""Unrolls in full the loops whose iterations can be counted when compiling.

The counter is then a constant in each copy. So `x + dx` and `a[x, y, c]` have known offsets, a
shuffle has a known distance, and a table such as `DX[k]` is read by the compiler.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from mlir import ir

from numba_spirv.analysis.constants import Known, learn, number_of
from numba_spirv.analysis.loop_nest import Loop, LoopNest
from numba_spirv.ir import cfg, core, llvm
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.cloning import Cloner
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.snapshot import Block, Edge, Graph, Node
from numba_spirv.ir.ssa_repair import merge_copies
from numba_spirv.ir.unit import Unit
from numba_spirv.passes.integers.simplify import simplify_integers
from numba_spirv.passes.simplify_cfg import canonicalize

_MOST_ITERATIONS = 32
#: The operations that unrolling may add to one function, so that compile time stays linear.
_MOST_GROWTH = 4000


class Candidate(NamedTuple):
    """An innermost loop that could be unrolled."""

    graph: Graph
    loop: Loop
    #: One for each time that its header runs.
    iterations: list[Known]

    @property
    def size(self) -> int:
        """The operations that it would become, at most."""
        return len(self.iterations) * sum(len(block.nodes) for block in self.loop.blocks)

    @property
    def counters(self) -> set[Node]:
        """The values that would be a different constant in each copy."""
        return {node for node in self.iterations[0] if node.name != "arith.constant"}


def _agreed(block: Block, edges: list[Edge], known: Known) -> Known:
    """The block's arguments that get one number along all these edges."""
    given = ({number_of(x, known) for x in values} for values in zip(*(x.values for x in edges)))
    pairs = ((phi, numbers.pop()) for phi, numbers in zip(block.phis, given) if len(numbers) == 1)
    return {phi: number for phi, number in pairs if number is not None}


def _iterations(loop: Loop) -> list[Known] | None:
    """Runs the loop on what is constant, until no back edge can be taken."""
    header, blocks = loop.header, sorted(loop.blocks, key=lambda block: block.index)
    known = _agreed(header, [edge for edge in header.entering if not edge.is_back], {})
    found: list[Known] = []
    while known and len(found) <= _MOST_ITERATIONS:
        taken: set[Edge] = set()
        for block in blocks:
            if block is not header:
                if not (entering := [edge for edge in block.entering if edge in taken]):
                    continue
                known |= _agreed(block, entering, known)
            for node in block.nodes:
                learn(node, known)
            for edge in block.leaving:
                choice = edge.condition and number_of(edge.condition, known)
                if choice is None or bool(choice) == edge.taken_if:
                    taken.add(edge)
        found.append(known)
        if not (back := [edge for edge in header.entering if edge in taken]):
            return found
        known = _agreed(header, back, known)
    return None


def _escaping(loop: Loop) -> list[ir.Value]:
    inside = {block.original for block in loop.blocks}
    blocks = sorted(loop.blocks, key=lambda block: block.index)
    values = (x.value for block in blocks for x in (*block.phis, *block.nodes))
    return [
        value
        for value in values
        if value is not None and any(use.owner.operation.block not in inside for use in value.uses)
    ]


def _can_copy(graph: Graph, loop: Loop) -> bool:
    """No variable can hold a memref, and the body of an atomic update cannot be rewired."""
    updates = (node for node in graph.nodes if node.name == "memref.generic_atomic_rmw")
    if any(x.block in loop.blocks for node in updates for x in (node, *node.operands)):
        return False
    return not any(map(core.is_memref, _escaping(loop)))


def _unroll(b: Builder, found: Candidate, copies: dict[ir.Value, list[ir.Value]]) -> None:
    """Peels all iterations but the last, for which the loop itself remains."""
    loop, header = found.loop, found.loop.header.original
    blocks = sorted(loop.blocks, key=lambda block: block.index)
    inside, escaping = {block.original for block in blocks}, _escaping(loop)
    ways_in = [block for block in set(header.predecessors) if block not in inside]
    for known in found.iterations:
        cloner, twins = Cloner(b, {}), [block.original for block in blocks]
        if known is not found.iterations[-1]:
            b.before(core.terminator(header))
            twins = cloner.blocks(blocks)
            for block in twins:
                cfg.retarget(core.terminator(block), twins[0], header)
            for block in ways_in:
                cfg.retarget(core.terminator(block), header, twins[0])
            ways_in = twins
            for value in escaping:
                copies.setdefault(value, []).append(cloner.copies[value])
        b.at_start(twins[0])
        for node, number in known.items():
            value = cloner.copies.get(node.value, node.value)
            constant = b.const(number, value.type)
            # What follows the loop may be reached from an earlier iteration.
            for use in [x for x in value.uses if x.owner.operation.block in twins]:
                use.owner.operation.operands[use.operand_number] = constant


def _unroll_innermost(
    b: Builder, function: ir.Operation, pays: Callable[[Candidate], bool], room: int
) -> int:
    """Returns the operations that it has added."""
    graph, added = Graph(function), 0
    loops = LoopNest(graph).loops if graph.is_reducible() else []
    outer = {loop.parent for loop in loops}
    chosen = []
    for loop in loops:
        if loop not in outer and (iterations := _iterations(loop)):
            found = Candidate(graph, loop, iterations)
            if added + found.size <= room and pays(found) and _can_copy(graph, loop):
                chosen.append(found)
                added += found.size
    copies: dict[ir.Value, list[ir.Value]] = {}
    for found in chosen:
        _unroll(b, found, copies)
    if copies:
        merge_copies(b, function, copies)
    return added


def _table_entry(load: ir.Operation, symbols: ir.SymbolTable) -> int | None:
    """The integer that a load of the flat stage finds at a fixed place of a constant array."""
    op, offset = core.producer(load.operands[0]), 0
    while op is not None and op.name != "llvm.mlir.addressof":
        if op.name == "memref.reinterpret_cast" and len(op.operands) == 1:
            offset += op.attributes["static_offsets"][0]
        elif op.name not in ("memref.cast", "builtin.unrealized_conversion_cast"):
            return None
        op = core.producer(op.operands[0])
    if op is None or llvm.pointer_space(op.results[0]) is not Space.CONSTANT:
        return None
    table = symbols[op.attributes["global_name"].value].operation
    count, element = llvm.layout_of(table)
    is_entry = "value" in table.attributes and element == load.results[0].type
    if is_entry and isinstance(element, ir.IntegerType) and 0 <= offset < count:
        return table.attributes["value"][offset]
    return None


def _read_tables(unit: Unit, function: ir.Operation) -> None:
    b, symbols = unit.builder(), ir.SymbolTable(unit.module)
    for load in core.operations_named(function, "memref.load"):
        if (number := _table_entry(load, symbols)) is not None:
            b.before(load)
            core.replace(load, b.const(number, load.results[0].type))


def unroll_in_full(unit: Unit, pays: Callable[[Candidate], bool]) -> bool:
    """Works from the innermost loops outwards, and returns whether it has unrolled any."""
    has_changed = False
    for function in core.functions(unit.module):
        room = _MOST_GROWTH
        while cfg.has_loop(function):
            if not (added := _unroll_innermost(unit.builder(), function, pays, room)):
                break
            room, has_changed = room - added, True
            canonicalize(unit)
            _read_tables(unit, function)
    return has_changed


def unroll_loops(unit: Unit, pays: Callable[[Candidate], bool]) -> None:
    """Works on simplified flat IR, and simplifies it again."""
    if unroll_in_full(unit, pays):
        simplify_integers(unit)
        canonicalize(unit)
