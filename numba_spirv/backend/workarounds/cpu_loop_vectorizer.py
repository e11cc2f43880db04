"""Keeps scalar loops from the loop vectoriser of Intel's OpenCL CPU driver 2026.2.

It reorders sums of floats without `fastmath`, loses a value that only some turns store, and can
crash. No option or hint of a module stops it, but a volatile load does, at next to no cost.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis.loops import natural_loops
from numba_spirv.ir import cfg, core, llvm
from numba_spirv.ir.core import I8
from numba_spirv.ir.snapshot import Block, Graph
from numba_spirv.ir.unit import Unit

#: No type of the kernel language is this long, so it is our own vector code.
_LANES = 8


def _is_vector_code(head: Block, body: set[Block]) -> bool:
    """Judged by what the driver cannot hoist out of the loop."""
    stored = (x.operands[0] for block in body for x in block.nodes if x.name == "llvm.store")
    types = (node.value.type for node in (*head.phis, *stored))
    return any(isinstance(x, ir.VectorType) and x.shape[0] >= _LANES for x in types)


def _needs_pin(head: Block, loops: dict[Block, set[Block]]) -> bool:
    """Whether it may end as an innermost scalar loop. The driver makes loops of single paths."""
    latches = [edge.source for edge in head.entering if edge.is_back]
    inner = loops.keys() & loops[head] - {head}
    always_nests = any(Graph.dominates(x, latches[0]) for x in inner)
    return len(latches) > 1 or not (always_nests or _is_vector_code(head, loops[head]))


def pin_scalar_loops(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        loops = natural_loops(Graph(function)) if cfg.has_loop(function) else {}
        pins = [core.terminator(head.original) for head in loops if _needs_pin(head, loops)]
        if pins:
            b.before(pins[0])
            variable = llvm.variable(b, function, I8)
        for branch in pins:
            b.before(branch)
            llvm.make_volatile(core.producer(llvm.load(b, variable, I8)))
