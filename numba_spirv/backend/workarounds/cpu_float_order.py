"""Keeps Intel's OpenCL CPU driver 2026.2 from reordering a loop's sums and products of floats.

Its loop vectoriser does that to scalar loops even without `fastmath`, and no option or hint of a
module stops it. It leaves alone a loop with a volatile load, which costs next to nothing.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis.loops import natural_loops
from numba_spirv.graphs import reachable
from numba_spirv.ir import core, llvm
from numba_spirv.ir.core import I8
from numba_spirv.ir.snapshot import Block, Graph, Node
from numba_spirv.ir.unit import Unit

_REORDERED = ("arith.addf", "arith.subf", "arith.mulf")


def _is_exact(op: ir.Operation) -> bool:
    is_scalar = isinstance(op.results[0].type, ir.FloatType)
    return is_scalar and "<fast>" not in str(op.attributes["fastmath"])


def _accumulates(head: Block, body: set[Block]) -> bool:
    """Whether a turn hands a float to the next, in a variable or at a fixed address."""
    nodes = [node for block in body for node in block.nodes]
    if not any(node.name in _REORDERED and _is_exact(node.op) for node in nodes):
        return False
    if any(isinstance(phi.value.type, ir.FloatType) for phi in head.phis):
        return True

    def moves(address: Node) -> bool:
        inputs = reachable([address], lambda x: x.operands if x.block in body else ())
        return not inputs.isdisjoint(head.phis)

    stores = (node.operands for node in nodes if node.name == "llvm.store")
    return any(core.is_float(value.value.type) and not moves(address) for value, address in stores)


def keep_float_order(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        if not any(map(_is_exact, core.operations_named(function, *_REORDERED))):
            continue
        for head, body in natural_loops(Graph(function)).items():
            if _accumulates(head, body):
                b.before(core.terminator(head.original))
                llvm.make_volatile(core.producer(llvm.load(b, llvm.variable(b, function, I8), I8)))
