"""Makes one atomic of those by which all lanes add to one place."""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis.strides import Strides
from numba_spirv.ir import atomics, core, llvm
from numba_spirv.ir.snapshot import Node
from numba_spirv.passes.cpu.vectorize.memory import read_lane, spill
from numba_spirv.passes.cpu.vectorize.values import LaneBuilder, Linear, Mask, Varying, Wide


def adds_to_one_place(strides: Strides, node: Node) -> bool:
    """Of floats, only if no lane asks what was there."""
    if node.name != "llvm.atomicrmw" or not strides.at(node.operands[0], node.block).is_uniform:
        return False
    rmw_kind = node.op.attributes["bin_op"].value
    if rmw_kind == llvm.NATIVE_ATOMICS["addf"]:
        return not core.is_used(node.value)
    return rmw_kind == llvm.NATIVE_ATOMICS["addi"]


def _running_sums(b: LaneBuilder, parts: list[ir.Value]) -> list[ir.Value]:
    """Each lane's sum of all lanes up to itself."""
    count, sums = b.part_lanes, list[ir.Value]()
    for part in parts:
        for distance in (1 << place for place in range(count.bit_length() - 1)):
            earlier = range(count - distance, 2 * count - distance)
            part = b.add(part, b.shuffle(b.zero(part.type), part, earlier))
        sums.append(b.add(part, b.splat(b.extract(sums[-1], count - 1))) if sums else part)
    return sums


def _add_floats(b: LaneBuilder, pointer: ir.Value, parts: list[ir.Value]) -> None:
    """One by one, so that the sum rounds as some order of the threads would."""
    memory, element = spill(b, parts), parts[0].type.element_type

    def add_all(total: ir.Value) -> ir.Value:
        for lane in range(b.lanes):
            total = b.add(total, read_lane(b, memory, b.const(lane), element))
        return total

    atomics.retry_until_unchanged(b, pointer, element, add_all)


def add_at_once(b: LaneBuilder, node: Node, pointer: Wide, value: Wide, mask: Mask) -> Varying:
    """Returns what each lane would have found, had they added in rising order."""
    assert isinstance(pointer, Linear)
    is_float = core.is_float(node.value.type)
    # Of floats, only -0.0 changes nothing.
    nothing = -0.0 if is_float else 0
    added = [b.select(on, part, nothing) for on, part in zip(b.mask_parts(mask), b.parts(value))]
    if is_float:
        _add_floats(b, pointer.first, added)
        return Varying([])
    sums = _running_sums(b, added)
    total = b.extract(sums[-1], b.part_lanes - 1)
    before = b.splat(b.clone(node.op, [pointer.first, total]).results[0])
    return Varying([b.add(before, b.sub(*pair)) for pair in zip(sums, added)])
