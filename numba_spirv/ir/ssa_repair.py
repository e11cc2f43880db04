"""Mends a function whose control flow has changed, by keeping values in private variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mlir import ir

from numba_spirv.graphs import immediate_dominators
from numba_spirv.ir import cfg, core, llvm
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I64, INDEX

#: An operation, and the position of one of its operands.
Use = tuple[ir.Operation, int]


def _dominance_spans(blocks: list[ir.Block]) -> dict[ir.Block, range]:
    """Numbers the dominator tree, so that a block dominates those whose span starts in its own."""
    parents = immediate_dominators(blocks, lambda block: block.predecessors)
    sizes = dict.fromkeys(blocks, 1)
    for block in reversed(blocks[1:]):
        sizes[parents[block]] += sizes[block]
    spans, free = {blocks[0]: range(len(blocks))}, {blocks[0]: 1}
    for block in blocks[1:]:
        first = free[parents[block]]
        spans[block] = range(first, first + sizes[block])
        free[parents[block]], free[block] = spans[block].stop, first + 1
    return spans


def _uses(value: ir.Value) -> list[Use]:
    return [(use.owner.operation, use.operand_number) for use in value.uses]


def _through_variable(
    b: Builder, function: ir.Operation, sources: list[ir.Value], uses: list[Use]
) -> ir.Value:
    ir_type = sources[0].type
    held = I64 if ir_type == INDEX else ir_type
    variable = llvm.variable(b, function, held)
    for source in sources:
        b.before(core.terminator(core.block_of(source)))
        llvm.store(b, b.resize(source, held), variable)
    for user, position in uses:
        b.before(user)
        user.operands[position] = b.resize(llvm.load(b, variable, held), ir_type)
    return variable


def demote_undominated(b: Builder, function: ir.Operation) -> dict[ir.Value, ir.Value]:
    """Gives a variable to each value that no longer dominates its uses, and returns them all."""
    blocks, variables = cfg.sort_blocks(function), {}
    spans = _dominance_spans(blocks)
    for block in blocks[1:]:
        results = (value for op in core.operations(block) for value in op.results)
        for value in (*block.arguments, *results):
            later = [x for x in _uses(value) if spans[x[0].block].start not in spans[block]]
            if later:
                variables[value] = _through_variable(b, function, [value], later)
    return variables


def repair_ssa(b: Builder, function: ir.Operation) -> None:
    demote_undominated(b, function)
    core.run_passes(b.module, "mem2reg")


def keep_in_variables(
    b: Builder, function: ir.Operation, copies: Mapping[ir.Value, Sequence[ir.Value]]
) -> list[ir.Value]:
    """Each use of one of these values gets whichever ran last: that, or one of its copies.

    The control flow may still change. `mem2reg` then removes the variables, which this returns.
    """
    variables = []
    for value, others in copies.items():
        later = [use for use in _uses(value) if use[0].block != core.block_of(value)]
        variables.append(_through_variable(b, function, [value, *others], later))
    return variables


def merge_copies(
    b: Builder, function: ir.Operation, copies: Mapping[ir.Value, Sequence[ir.Value]]
) -> None:
    """Does what `keep_in_variables` does, for a function whose control flow is final."""
    keep_in_variables(b, function, copies)
    core.run_passes(b.module, "mem2reg")
