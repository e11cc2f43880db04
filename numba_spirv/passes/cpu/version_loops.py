"""Gives a loop over a slice a second copy, for the blocks in which no thread's slice is clamped.

The length of `a[i : i + w]` differs between threads only at the end of `a`, but that is enough to
keep a CPU's vectoriser from treating the threads alike. A GPU masks threads in hardware.
"""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from numba_spirv.analysis import loops
from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, core, ssa_repair
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.cloning import Cloner
from numba_spirv.ir.op_sets import CLAMPING
from numba_spirv.ir.snapshot import PHI, Block, Edge, Graph, Node
from numba_spirv.ir.unit import Kernel, Unit
from numba_spirv.passes.block_guards import BlockBounds

_LARGEST_LOOP = 300


class _Guess(NamedTuple):
    """If `low <= high` before the loop, `node` is always `simpler`. No `low` stands for zero."""

    node: Node
    simpler: Node | bool
    low: Node | None
    high: Node


def _is_negative_test(node: Node) -> bool:
    return node.name == "arith.cmpi" and node.detail == "slt" and node.operands[1].detail == 0


def _unclamped(length: Node) -> list[_Guess]:
    """What makes `length` the plain difference of a slice's bounds."""
    parts = reachable([length], lambda node: node.operands if node.name in CLAMPING else ())
    guesses = []
    for node in sorted(parts, key=lambda node: node.index):
        if node.name == "arith.minsi" and node.operands[1].block.index == 0:
            guesses.append(_Guess(node, node.operands[0], *node.operands))
        elif _is_negative_test(node):
            guesses.append(_Guess(node, False, None, node.operands[0]))
    return guesses if {"arith.minsi", "arith.subi"} <= {node.name for node in parts} else []


def _guesses(body: list[Block]) -> list[_Guess]:
    tests = (block.leaving[0].condition for block in body)
    loop_tests = (x for x in tests if x and x.name == "arith.cmpi" and x.operands[0].name == PHI)
    return [guess for test in loop_tests for guess in _unclamped(test.operands[1])]


def _add_fast_copy(
    b: Builder, entry: Edge, blocks: list[Block], guesses: list[_Guess], condition: ir.Value
) -> dict[ir.Value, ir.Value]:
    """Returns the copies of the loop's values."""
    head, body = entry.target, set(blocks)
    onward = core.terminator(cfg.block_on_edge(b, entry.source.original, int(not entry.taken_if)))
    arguments = list(onward.operands)
    b.at_end(onward.block)
    onward.erase()
    slow = b.if_then(condition)
    with b.inside(slow):
        b.jump(head.original, arguments)

    copier = Cloner(b, {guess.node: guess.simpler for guess in guesses})
    # The arithmetic from the guesses to the loop is done again, so that it folds.
    used = (x for block in blocks for node in block.nodes for x in node.operands)
    before = reachable(used, lambda node: node.operands if node.name in CLAMPING else ())
    for node in sorted(before, key=lambda node: node.index):
        follows = node.name in CLAMPING and any(x.value in copier.copies for x in node.operands)
        if node.block not in body and (node in copier.known or follows):
            copier.node(node)
    approach = b.block
    twins = copier.blocks(blocks)
    b.at_end(approach)
    b.jump(twins[0], arguments)
    inside = (node.value for block in blocks for node in (*block.phis, *block.nodes))
    return {value: copier.copies[value] for value in inside if value is not None}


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
        # All threads get the same answer, so the vectoriser can branch on it.
        tests = [bounds.in_order(guess.low, guess.high) for guess in guesses]
        if all(test is not None for test in tests):
            copies |= _add_fast_copy(b, entry, blocks, guesses, b.all(tests))
            copied |= body
    if copies:
        ssa_repair.repair_ssa(b, kernel.function, copies)
        core.run_passes(unit.module, core.CANONICALIZE)


def version_loops(unit: Unit) -> None:
    for kernel in unit.kernels:
        if any(op.name == "arith.minsi" for op in core.body_operations(kernel.function)):
            _version(unit, kernel)
