"""The sub-group and work-group operations of the `gpu` dialect."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from mlir import ir

from numba_spirv.ir import core, memrefs, opencl
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I1, I32, I64, INDEX
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.rewrite import Expander
from numba_spirv.mlir_import.arith_ops import combine
from numba_spirv.mlir_import.rewriter import choice_of, rule
from numba_spirv.targets import WARP_SIZE

_LANE = "get_sub_group_local_id"
_QUERIES = {
    "gpu.lane_id": _LANE,
    "gpu.subgroup_id": "get_sub_group_id",
    "gpu.num_subgroups": "get_num_sub_groups",
    "gpu.subgroup_size": "get_max_sub_group_size",
}
# The elements of work-group memory that a `gpu.all_reduce` takes.
_SLOTS = 64


def _ask(b: Builder, name: str) -> ir.Value:
    return opencl.call(b, name, [], I32)


rule(*_QUERIES)(lambda b, op: b.resize(_ask(b, _QUERIES[op.name]), INDEX))


def _on_bits(b: Builder, name: str, value: ir.Value, *others: ir.Value) -> ir.Value:
    """Sub-group instructions take only 32 and 64 bits without an extension."""
    ir_type = core.bits_type(value.type) if core.is_float(value.type) else value.type
    bits = b.resize(b.bitcast(value, ir_type), I64 if core.width_of(ir_type) == 64 else I32)
    moved = opencl.call(b, name, [bits, *others], unsigned=True)
    return b.bitcast(b.resize(moved, ir_type), value.type)


def _read_lane(b: Builder, value: ir.Value, lane: ir.Value, valid: ir.Value) -> ir.Value:
    """The lane's own value, where the other is not valid."""
    return _on_bits(b, "sub_group_shuffle", value, b.select(valid, lane, _ask(b, _LANE)))


@rule("gpu.shuffle")
def _shuffle(
    b: Expander, op: ir.Operation, value: ir.Value, offset: ir.Value, width: ir.Value
) -> list[ir.Value]:
    step = {"xor": "xori", "up": "subi", "down": "addi"}.get(choice_of(op, "mode"))
    lane = b.arith(step, _ask(b, _LANE), offset) if step else offset
    valid = b.cmp("ult", lane, width)
    return [_read_lane(b, value, lane, valid), valid]


@rule("gpu.rotate")
def _rotate(b: Expander, op: ir.Operation, value: ir.Value) -> list[ir.Value]:
    own, width = _ask(b, _LANE), op.attributes["width"].value
    lane = b.arith("remui", b.add(own, op.attributes["offset"].value), width)
    valid = b.cmp("ult", own, width)
    return [_read_lane(b, value, lane, valid), valid]


@rule("gpu.subgroup_broadcast")
def _broadcast(b: Expander, op: ir.Operation, value: ir.Value, *lane: ir.Value) -> ir.Value:
    return _on_bits(b, "sub_group_shuffle" if lane else "sub_group_broadcast_first", value, *lane)


@rule("gpu.subgroup_reduce")
def _reduce_sub_group(b: Expander, op: ir.Operation, value: ir.Value) -> ir.Value:
    """A butterfly. In a partial sub-group, only the first lane of a cluster sees all others."""
    stride = op.attributes["cluster_stride"].value
    size = op.attributes["cluster_size"].value if "cluster_size" in op.attributes else WARP_SIZE
    own, present = _ask(b, _LANE), _ask(b, "get_sub_group_size")
    for level in range(size.bit_length() - 1):
        partner = b.arith("xori", own, stride << level)
        valid = b.cmp("ult", partner, present)
        both = combine(b, choice_of(op, "op"), value, _read_lane(b, value, partner, valid))
        value = b.select(valid, both, value)
    return _read_lane(b, value, b.and_(own, ~((size - 1) * stride)), b.const(True, I1))


def _outline(b: Expander, region: ir.Region, ir_type: ir.Type) -> Callable[..., ir.Value]:
    name = f"all_reduce.{len(core.symbols(b.module))}"
    point = b.point
    b.at_end(b.module.regions[0].blocks[0])
    function = b.function(name, [ir_type, ir_type], [ir_type])
    for block in list(region.blocks):
        block.append_to(function.regions[0])
        if (last := core.terminator(block)).name == "gpu.yield":
            b.before(last)
            b.op("func.return", last.operands)
            last.erase()
    b.point = point
    return lambda x, y: b.call(name, [x, y], [ir_type])[0]


@rule("gpu.all_reduce")
def _reduce_work_group(b: Expander, op: ir.Operation, value: ir.Value) -> ir.Value:
    """Threads take turns to add to the slots, and then each sums the slots for itself."""
    join: Callable[..., ir.Value]
    if "op" in op.attributes:
        join = partial(combine, b, choice_of(op, "op"))
    else:
        join = _outline(b, op.regions[0], value.type)
    name = f"all_reduce.{len(core.symbols(b.module))}"
    ir_type = memrefs.plain_type([_SLOTS], value.type, Space.SHARED)
    memrefs.define_global(b, name, ir_type, ir.UnitAttr.get())
    slots, total = memrefs.get_global(b, name, ir_type), memrefs.alloca(b, (), value.type)
    thread, count = b.const(0), b.const(1)
    for axis in (2, 1, 0):
        thread = b.add(
            b.mul(thread, b.gpu_index("block_dim", axis)), b.gpu_index("thread_id", axis)
        )
        count = b.mul(count, b.gpu_index("block_dim", axis))
    own = [b.arith("remui", thread, _SLOTS)]
    with b.branching(op):
        with b.for_range(b.arith("divui", b.add(count, _SLOTS - 1), _SLOTS)) as turn:
            with b.when(b.cmp("eq", b.arith("divui", thread, _SLOTS), turn)):
                later = b.cmp("ne", turn, 0)
                new = b.if_else(
                    later, lambda: [join(memrefs.load(b, slots, own), value)], lambda: [value]
                )
                memrefs.store(b, new[0], slots, own)
            b.op("gpu.barrier")
        memrefs.store(b, memrefs.load(b, slots, [0]), total)
        with b.for_range(b.sub(b.arith("minui", count, _SLOTS), 1)) as index:
            more = memrefs.load(b, slots, [b.add(index, 1)])
            memrefs.store(b, join(memrefs.load(b, total), more), total)
        b.op("gpu.barrier")
    return memrefs.load(b, total)
