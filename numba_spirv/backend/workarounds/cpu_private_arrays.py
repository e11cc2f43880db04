"""Steers round the faults of the CPU driver's vectoriser, which interleaves threads' local arrays.

GPU targets get the same, since NUMBA_SPIRV_TARGET runs their code on that CPU.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis import loops
from numba_spirv.analysis.pointers import Pointers
from numba_spirv.graphs import reachable
from numba_spirv.ir import core, llvm
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I8
from numba_spirv.ir.llvm import pointer_space
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.opaque import opaque_zero
from numba_spirv.ir.snapshot import PHI, Block, Graph, Node
from numba_spirv.ir.unit import Unit


def _pin_filled_arrays(b: Builder, pointers: Pointers, stores: list[ir.Operation]) -> None:
    """The vectoriser returns garbage from an array that only `memset` writes.

    The optimiser makes that of a loop that stores one byte value. A volatile store prevents it.
    """
    only_filled: dict[ir.Value, bool] = {}
    for value, pointer in (store.operands for store in stores):
        if pointer_space(pointer) in (Space.PRIVATE, Space.GENERIC):
            fills = (
                value.type == I8 or getattr(core.producer(value), "name", "") == "arith.constant"
            )
            for origin in pointers.underlying_objects(pointer):
                only_filled[origin] = fills and only_filled.get(origin, True)
    for origin, fills in only_filled.items():
        variable = core.producer(origin)
        if fills and variable is not None and variable.name == "llvm.alloca":
            b.after(variable)
            b.op("llvm.store", [b.const(0, I8), origin], volatile_=ir.UnitAttr.get())


def _is_counter(index: Node, place: Block, bodies: dict[Block, set[Block]]) -> bool:
    """Whether it is made of constants alone, by arithmetic and the loops round `place`.

    All threads agree on such an index, and unrolling may yet turn the array into registers.
    """

    def counts(node: Node) -> bool:
        if node.name != PHI:
            return node.name.startswith("arith.")
        sources = len(set(node.operands))
        return sources == 1 or (sources == 2 and place in bodies.get(node.block, ()))

    return all(map(counts, reachable([index], lambda x: x.operands if counts(x) else ())))


def _confine(b: Builder, step: Node, index: ir.Value) -> ir.Value:
    """The vectoriser reads an array in a branch that no thread takes.

    An index that only the branch's condition keeps in bounds could then end the process.
    """
    array = step.operands[0]
    if array.name != "llvm.alloca":
        return index
    count = llvm.bytes_in(array.op) // core.byte_size(step.op.attributes["elem_type"].value)
    return b.select(b.cmp("ult", index, count), index, 0)


def _hide_indices(b: Builder, graph: Graph) -> None:
    """The vectoriser misplaces `i + 1` if threads differ in `i`, so it must not see the sum."""
    bodies = loops.natural_loops(graph)
    loaded = {node.operands[0] for node in graph.nodes if node.name == "llvm.load"}
    for step in graph.nodes:
        if step.name != "llvm.getelementptr" or len(step.operands) < 2:
            continue
        is_local = pointer_space(step.value) in (Space.PRIVATE, Space.GENERIC)
        if is_local and not _is_counter(step.operands[1], step.block, bodies):
            b.before(step.op)
            index = step.operands[1].value
            index = _confine(b, step, index) if step in loaded else index
            zero = b.resize(opaque_zero(b, "grid_dim"), index.type, signed=False)
            step.op.operands[1] = b.arith("xori", index, zero)


def protect_local_arrays(unit: Unit) -> None:
    b, pointers = unit.builder(), Pointers(unit)
    for function in core.functions(unit.module) if unit.local_bytes else ():
        stores = [op for op in core.body_operations(function) if op.name == "llvm.store"]
        _pin_filled_arrays(b, pointers, stores)
        _hide_indices(b, Graph(function))
