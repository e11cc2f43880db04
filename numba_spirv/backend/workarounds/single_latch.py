"""Gives each loop one back edge.

Intel's OpenCL CPU driver 2026.2 splits a loop that has several into nested loops. The threads of a
vector then drift apart and wait for each other in turn, which is slow.
"""

from __future__ import annotations

from collections import defaultdict

from mlir import ir

from numba_spirv.ir import cfg, core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.unit import Unit


def _merge(b: Builder, head: ir.Block, sources: list[ir.Block]) -> None:
    b.before(core.terminator(sources[-1]))
    latch = b.new_block(*(argument.type for argument in head.arguments))
    b.at_end(latch)
    b.jump(head, list(latch.arguments))
    for source in sources:
        branch = core.terminator(source)
        for side, target in enumerate(list(branch.successors)):
            if target == head:
                branch.successors[side] = latch


def merge_latches(unit: Unit) -> None:
    for function in core.functions(unit.module):
        seen: set[ir.Block] = set()
        returning = defaultdict(list)
        for block in cfg.ordered_blocks(function):
            seen.add(block)
            for target in core.terminator(block).successors:
                if target in seen:
                    returning[target].append(block)
        for head, sources in returning.items():
            if len(sources) > 1:
                _merge(unit.builder(), head, sources)
