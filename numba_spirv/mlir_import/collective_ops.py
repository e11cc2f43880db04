"""The sub-group and work-group operations of the `gpu` dialect."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core, opencl, threads
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.collectives import Scope
from numba_spirv.ir.core import I1, I32, INDEX
from numba_spirv.ir.folds import Fold, Kind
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


def _ask(b: Builder, name: str) -> ir.Value:
    return opencl.call(b, name, [], I32)


rule(*_QUERIES)(lambda b, op: b.resize(_ask(b, _QUERIES[op.name]), INDEX))


def _on_bits(b: Builder, name: str, value: ir.Value, *others: ir.Value) -> ir.Value:
    moved = opencl.call(b, name, [threads.lane_bits(b, value), *others], unsigned=True)
    return threads.from_lane_bits(b, moved, value.type)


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


def _outline(b: Expander, op: ir.Operation, name: str, ir_type: ir.Type) -> None:
    """Makes a function of the way in which a `gpu.all_reduce` joins two values."""
    with b.in_new_function(name, [ir_type, ir_type], [ir_type]) as function:
        operands = list(core.entry_block(function).arguments)
        if "op" in op.attributes:
            b.op("func.return", [combine(b, choice_of(op, "op"), *operands)])
            return
        b.jump(op.regions[0].blocks[0], operands)
        for block in list(op.regions[0].blocks):
            block.append_to(function.regions[0])
            if (last := core.terminator(block)).name == "gpu.yield":
                b.before(last)
                b.op("func.return", last.operands)
                last.erase()


@rule("gpu.all_reduce")
def _reduce_work_group(b: Expander, op: ir.Operation, value: ir.Value) -> list[ir.Value]:
    name = f"all_reduce.{len(core.symbols(b.module))}"
    _outline(b, op, name, value.type)
    return Fold(Scope.BLOCK, Kind.REDUCE, name, is_plain="op" in op.attributes).call(b, [value])
