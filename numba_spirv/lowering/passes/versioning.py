"""Gives a loop over a slice a second copy, for the blocks in which no thread's slice is clamped.

The length of `a[i : i + w]` differs between threads only at the end of `a`, but that is enough to
keep a CPU's vectoriser from treating the threads alike. A GPU masks threads in hardware.
"""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from numba_spirv.lowering import core
from numba_spirv.lowering.builder import Builder
from numba_spirv.lowering.core import I1
from numba_spirv.lowering.graphs import reachable
from numba_spirv.lowering.passes import control, loops, variables
from numba_spirv.lowering.passes.block_bounds import BlockBounds
from numba_spirv.lowering.passes.ssa import PHI, Block, Edge, Graph, Node
from numba_spirv.lowering.passes.unit import Kernel, Unit

_LARGEST_LOOP = 300
_CLAMPING = ("arith.minsi", "arith.maxsi", "arith.subi", "arith.select")


class _Guess(NamedTuple):
    """If `low <= high` before the loop, `node` is always `simpler`. None stands for zero."""

    node: Node
    simpler: Node | None
    low: Node | None
    high: Node


def _is_negative_test(node: Node) -> bool:
    return node.name == "arith.cmpi" and node.detail == "slt" and node.operands[1].detail == 0


def _unclamped(length: Node) -> list[_Guess]:
    """What makes `length` the plain difference of a slice's bounds."""
    parts = reachable([length], lambda node: node.operands if node.name in _CLAMPING else ())
    guesses = []
    for node in sorted(parts, key=lambda node: node.index):
        if node.name == "arith.minsi" and node.operands[1].block.index == 0:
            guesses.append(_Guess(node, node.operands[0], *node.operands))
        elif _is_negative_test(node):
            guesses.append(_Guess(node, None, None, node.operands[0]))
    return guesses if {"arith.minsi", "arith.subi"} <= {node.name for node in parts} else []


def _guesses(body: list[Block]) -> list[_Guess]:
    tests = (block.leaving[0].condition for block in body)
    loop_tests = (x for x in tests if x and x.name == "arith.cmpi" and x.operands[0].name == PHI)
    return [guess for test in loop_tests for guess in _unclamped(test.operands[1])]


def _holds_in_block(bounds: BlockBounds, guess: _Guess) -> ir.Value | None:
    """A test that gives the same answer in all threads, so that the vectoriser can branch on it."""
    high = bounds.span(guess.high)
    if guess.low is None:
        return high and bounds.b.cmp("sge", high.least, 0)
    low = bounds.span(guess.low)
    return low and high and bounds.b.cmp("sle", low.most, high.least)


def _copy(b: Builder, op: ir.Operation, copies: dict[ir.Value, ir.Value]) -> ir.Operation:
    copy = op.clone(b.point).operation
    for position, value in enumerate(list(copy.operands)):
        copy.operands[position] = copies.get(value, value)
    copies.update(zip(op.results, copy.results))
    return copy


def _add_fast_copy(
    b: Builder, entry: Edge, blocks: list[Block], guesses: list[_Guess], condition: ir.Value
) -> dict[ir.Value, ir.Value]:
    """Returns the copies of the loop's values."""
    head, body = entry.target, set(blocks)
    onward = core.terminator(
        control.block_on_edge(b, entry.source.original, int(not entry.taken_if))
    )
    arguments = list(onward.operands)
    b.at_end(onward.block)
    onward.erase()
    slow = b.fork(condition)
    with b.inside(slow):
        b.jump(head.original, arguments)

    guessed = {guess.node: guess.simpler for guess in guesses}
    copies: dict[ir.Value, ir.Value] = {}

    def copy_node(node: Node) -> None:
        if node in guessed:
            simpler = guessed[node]
            value = b.const(False, I1) if simpler is None else simpler.value
            copies[node.value] = copies.get(value, value)
        elif node.op.results and node.value != node.op.results[0]:
            return
        else:
            _copy(b, node.op, copies)

    # The arithmetic from the guesses to the loop is done again, so that it folds.
    used = (x for block in blocks for node in block.nodes for x in node.operands)
    before = reachable(used, lambda node: node.operands if node.name in _CLAMPING else ())
    for node in sorted(before, key=lambda node: node.index):
        follows = node.name in _CLAMPING and any(x.value in copies for x in node.operands)
        if node.block not in body and (node in guessed or follows):
            copy_node(node)
    twins = {x.original: b.new_block(*(phi.value.type for phi in x.phis)) for x in blocks}
    b.jump(twins[head.original], arguments)
    for original, twin in twins.items():
        copies.update(zip(original.arguments, twin.arguments))
    for block in blocks:
        b.at_end(twins[block.original])
        for node in block.nodes:
            copy_node(node)
        branch = _copy(b, core.terminator(block.original), copies)
        for side, target in enumerate(list(branch.successors)):
            branch.successors[side] = twins.get(target, target)
    inside = (node.value for block in blocks for node in (*block.phis, *block.nodes))
    return {value: copies[value] for value in inside if value is not None}


def _version(unit: Unit, kernel: Kernel) -> None:
    b, graph = unit.builder(), Graph(kernel.function)
    bounds, copied = BlockBounds(unit, kernel, b), set[Block]()
    copies: dict[ir.Value, ir.Value] = {}
    # Outer loops come first.
    for head, body in loops.natural_loops(graph).items() if graph.is_reducible() else ():
        entry, *others = (edge for edge in head.entering if not edge.is_back)
        if others or entry.source in copied or sum(len(x.nodes) for x in body) > _LARGEST_LOOP:
            continue
        blocks = sorted(body, key=lambda block: block.index)
        guesses = _guesses(blocks)
        if not guesses or any(x and x.block in body for guess in guesses for x in guess[2:]):
            continue
        b.before(core.terminator(entry.source.original))
        tests = [_holds_in_block(bounds, guess) for guess in guesses]
        if all(test is not None for test in tests):
            copies |= _add_fast_copy(b, entry, blocks, guesses, b.all(tests))
            copied |= body
    if copies:
        variables.carry_values(b, kernel.function, copies)
        core.run_passes(unit.module, core.CANONICALIZE)


def version_loops(unit: Unit) -> None:
    for kernel in () if unit.target.is_gpu else unit.kernels:
        if any(op.name == "arith.minsi" for op in core.body_operations(kernel.function)):
            _version(unit, kernel)
