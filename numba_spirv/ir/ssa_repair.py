"""Mends a function whose control flow has changed, by keeping values in private variables."""

from __future__ import annotations

from collections.abc import Mapping

from mlir import ir

from numba_spirv.graphs import immediate_dominators
from numba_spirv.ir import cfg, core, llvm
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I64, INDEX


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


def repair_ssa(b: Builder, function: ir.Operation, copies: Mapping[ir.Value, ir.Value]) -> None:
    """Each use that its value no longer dominates gets whichever ran last: that, or its copy."""
    blocks = cfg.sort_blocks(function)
    spans = _dominance_spans(blocks)
    for block in blocks[1:]:
        results = (value for op in core.operations(block) for value in op.results)
        for value in (*block.arguments, *results):
            uses = [(use.owner.operation, use.operand_number) for use in value.uses]
            later = [use for use in uses if spans[use[0].block].start not in spans[block]]
            if not later:
                continue
            ir_type = I64 if value.type == INDEX else value.type
            variable = llvm.variable(b, function, ir_type)
            for source in (value, copies[value]) if value in copies else (value,):
                op = core.producer(source)
                b.before(core.terminator(source.owner if op is None else op.block))
                llvm.store(b, b.resize(source, ir_type), variable)
            for user, position in later:
                b.before(user)
                user.operands[position] = b.resize(llvm.load(b, variable, ir_type), value.type)
    core.run_passes(b.module, "mem2reg")
