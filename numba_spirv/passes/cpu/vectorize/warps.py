"""Sub-group operations, in code whose lanes are one warp."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core, opencl
from numba_spirv.ir.core import I32, I64
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.snapshot import Node
from numba_spirv.passes.cpu.vectorize.memory import MemoryAccesses, read_lane, spill
from numba_spirv.passes.cpu.vectorize.values import (
    LaneBuilder,
    Linear,
    Mask,
    Scattered,
    Varying,
    Wide,
)


def _ballot(b: LaneBuilder, predicate: Wide, mask: Mask, result: ir.Type) -> Linear:
    votes = [b.cmp("ne", part, 0) for part in b.parts(predicate)]
    if mask.parts:
        votes = list(map(b.and_, votes, mask.parts))
    words = [b.bits(votes), *[b.const(0, I32)] * 3]
    return Linear(b.value("vector.from_elements", words, result))


def _shuffle(b: LaneBuilder, memory: MemoryAccesses, value: Wide, lane: Wide) -> Wide:
    if isinstance(value, Linear) and value.is_uniform:
        return value
    parts = b.parts(value)
    element, held = parts[0].type.element_type, spill(b, parts)
    if isinstance(lane, Linear) and lane.is_uniform:
        return Linear(read_lane(b, held, b.resize(b.and_(lane.first, b.lanes - 1), I64), element))
    size = core.byte_size(element)
    sources = Scattered(held, Varying([b.and_(x, b.lanes - 1) for x in b.parts(lane)]), size)
    return Varying(memory.access(sources, Space.PRIVATE, element, size, Mask()))


def widen(
    b: LaneBuilder, memory: MemoryAccesses, node: Node, operands: list[Wide], mask: Mask
) -> Wide | None:
    name = opencl.builtin_name(core.callee_of(node.op))
    if name == "sub_group_ballot":
        return _ballot(b, operands[0], mask, node.value.type)
    if name == "sub_group_shuffle":
        return _shuffle(b, memory, *operands)
    if name == "sub_group_broadcast_first":
        first = opencl.call(b, "ctz", [b.bits(b.mask_parts(mask))])
        return _shuffle(b, memory, operands[0], Linear(first))
    # The lanes run in step, so they need no barrier.
    assert node.value is None, f"{name} is left from an earlier pass"
    return None
