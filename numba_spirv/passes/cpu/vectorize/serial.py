"""What no vector instruction does: atomics, calls of device functions, and integer division."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from mlir import ir

from numba_spirv.ir import atomics, core, llvm, opencl
from numba_spirv.ir.core import F64, I32, I64
from numba_spirv.ir.op_sets import ATOMICS
from numba_spirv.ir.snapshot import Node
from numba_spirv.passes.cpu.vectorize.memory import (
    MemoryAccesses,
    read_lane,
    scratch,
    spill,
    unspill,
    write_lane,
)
from numba_spirv.passes.cpu.vectorize.values import (
    LaneBuilder,
    Linear,
    Mask,
    Scattered,
    Varying,
    Wide,
    components,
    plain,
)

Reader = Callable[[ir.Value], ir.Value]


def is_serial(node: Node) -> bool:
    symbol = core.callee_of(node.op) if node.name == "func.call" else ""
    return node.name in ATOMICS or bool(symbol and not opencl.builtin_name(symbol))


def _reader(b: LaneBuilder, value: Wide, ir_type: ir.Type) -> Reader:
    """A function that builds the value of one lane, given its number."""
    if isinstance(value, Linear):
        return lambda lane: b.lane_of(value, lane)
    if isinstance(value, Scattered) and value.base is not None:
        base, index, scale, _ = value
        held = index.first if isinstance(index, Linear) else index.parts[0]
        wide = _reader(b, index, core.element_of(held.type))
        return lambda lane: llvm.advance(b, base, b.mul(b.resize(wide(lane), I64), scale))
    parts = b.parts(value)
    memory, element = spill(b, parts), parts[0].type.element_type

    def read(lane: ir.Value) -> ir.Value:
        places = (b.add(lane, index * b.lanes) for index in range(components(ir_type)))
        scalars = [read_lane(b, memory, place, element) for place in places]
        if isinstance(ir_type, ir.VectorType):
            return b.value("vector.from_elements", scalars, ir_type)
        return (
            b.value("llvm.inttoptr", scalars, ir_type) if llvm.is_pointer(ir_type) else scalars[0]
        )

    return read


def first_lane(b: LaneBuilder, value: Wide, node: Node) -> ir.Value:
    """What a call that runs once gets. Only that of `markers.ONCE_FOR_WARP` has others."""
    if isinstance(value, Linear):
        return value.first
    return _reader(b, value, plain(node.value.type))(b.const(0))


def _results(b: LaneBuilder, copy: ir.Operation) -> list[ir.Value]:
    return [atomics.value_found(b, copy)] if copy.name == "llvm.cmpxchg" else list(copy.results)


def _as_scalars(b: LaneBuilder, value: ir.Value) -> list[ir.Value]:
    if isinstance(value.type, ir.VectorType):
        return [b.extract(value, index) for index in range(components(value.type))]
    return [b.address(value) if llvm.is_pointer(value.type) else value]


def _is_plain_sum(node: Node, pointer: Wide) -> bool:
    """Whether all lanes add to one place, and none asks what was there."""
    if node.name != "llvm.atomicrmw" or not (isinstance(pointer, Linear) and pointer.is_uniform):
        return False
    adds = llvm.NATIVE_ATOMICS["addi"], llvm.NATIVE_ATOMICS["addf"]
    return node.op.attributes["bin_op"].value in adds and not core.is_used(node.value)


def _add_at_once(b: LaneBuilder, node: Node, pointer: ir.Value, value: Wide, mask: Mask) -> None:
    parts, ir_type = b.parts(value), node.value.type
    if not core.is_float(ir_type):
        added = [b.select(on, part, 0) for on, part in zip(b.mask_parts(mask), parts)]
        b.clone(node.op, [pointer, b.sum_lanes(added)])
        return
    # One by one, so that the sum rounds as some order of the threads would. -0.0 changes nothing.
    memory = spill(b, [b.select(on, part, -0.0) for on, part in zip(b.mask_parts(mask), parts)])

    def add_all(total: ir.Value) -> ir.Value:
        for lane in range(b.lanes):
            total = b.add(total, read_lane(b, memory, b.const(lane), ir_type))
        return total

    atomics.retry_until_unchanged(b, pointer, ir_type, add_all)


@contextlib.contextmanager
def _active_lanes(b: LaneBuilder, mask: Mask) -> Iterator[ir.Value]:
    """A loop over the mask's bits, since a test of each lane would often be mispredicted."""
    if not mask.parts:
        with b.for_range(b.const(b.lanes)) as lane:
            yield lane
        return
    head = b.new_block(I32)
    b.jump(head, [b.bits(mask.parts)])
    b.at_end(head)
    left = head.arguments[0]
    done = b.if_then(b.cmp("ne", left, 0))
    yield b.resize(opencl.call(b, "ctz", [left]), I64)
    b.jump(head, [b.and_(left, b.sub(left, 1))])
    b.at_end(done)


def lane_by_lane(b: LaneBuilder, node: Node, operands: list[Wide], mask: Mask) -> list[Wide]:
    """Runs an operation for each active lane in turn. Returns all its results that are used."""
    if _is_plain_sum(node, operands[0] if operands else Varying([])):
        assert isinstance(operands[0], Linear)
        _add_at_once(b, node, operands[0].first, operands[1], mask)
        return [Varying([])]
    types = [plain(operand.value.type) for operand in node.operands]
    readers = [_reader(b, operand, ir_type) for operand, ir_type in zip(operands, types)]
    result_types = types[1:2] if node.name in ATOMICS else [x.type for x in node.op.results]
    elements = [b.part_type(ir_type).element_type for ir_type in result_types]
    counts = [b.part_count * components(ir_type) for ir_type in result_types]
    # Idle lanes get zeros, since the optimiser may assume anything of what was never written.
    memories = [
        spill(b, [b.zero(b.part_type(element))] * count)
        if mask.parts
        else scratch(b, element, count)
        for element, count in zip(elements, counts)
    ]
    with _active_lanes(b, mask) as lane:
        copy = b.clone(node.op, [read(lane) for read in readers])
        for memory, result in zip(memories, _results(b, copy)):
            for index, scalar in enumerate(_as_scalars(b, result)):
                write_lane(b, memory, b.add(lane, index * b.lanes), scalar)
    results = (Varying(unspill(b, *each)) for each in zip(memories, elements, counts))
    return [Scattered(None, x) if llvm.is_pointer(t) else x for x, t in zip(results, result_types)]


def divide(
    b: LaneBuilder,
    memory: MemoryAccesses,
    name: str,
    operands: list[list[ir.Value]],
    constant: int | None,
    mask: Mask,
) -> list[ir.Value]:
    """`constant` is the divisor, if it is one."""
    dividends, divisors = operands
    vector = dividends[0].type
    is_narrow = core.width_of(vector) <= 32
    if constant is not None and (is_narrow or constant.bit_count() == 1):
        return [b.value(name, pair, vector) for pair in zip(dividends, divisors)]
    if is_narrow:
        return [_divide_as_floats(b, name, *pair) for pair in zip(dividends, divisors)]
    if constant is None and (mask.parts or not mask.is_live):
        lanes = zip(b.each_mask(mask), divisors)
        divisors = [b.select(b.and_(on, b.cmp("ne", x, 0)), x, 1) for on, x in lanes]
    # The driver would unroll each of these into scalar code, and take long to compile it.
    symbol = f"{name.removeprefix('arith.')}.{b.part_lanes}x{vector.element_type}"
    symbol += "" if constant is None else f".by{constant % 2**64}"
    if symbol not in memory.defined:
        memory.defined.add(symbol)
        _define_division(b, symbol, name, vector, constant)
    return [b.call(symbol, pair, [vector])[0] for pair in zip(dividends, divisors)]


def _divide_as_floats(b: LaneBuilder, name: str, x: ir.Value, y: ir.Value) -> ir.Value:
    """float64 holds the quotient of two 32-bit integers closely enough to truncate it exactly."""
    is_signed, wide = name.endswith("si"), b.part_type(F64)
    y = b.select(b.cmp("eq", y, 0), 1, y)
    to_float, to_integer = ("sitofp", "fptosi") if is_signed else ("uitofp", "fptoui")
    ratio = b.arith("divf", *(b.value(f"arith.{to_float}", [n], wide) for n in (x, y)))
    quotient = b.value(f"arith.{to_integer}", [ratio], x.type)
    return quotient if "div" in name else b.sub(x, b.mul(quotient, y))


def _define_division(
    b: LaneBuilder, symbol: str, name: str, vector: ir.Type, constant: int | None
) -> None:
    with b.in_new_function(symbol, [vector, vector], [vector]) as function:
        function.attributes["no_inline"] = ir.UnitAttr.get()
        dividends, divisors = (spill(b, [x]) for x in core.entry_block(function).arguments)
        element = vector.element_type
        with b.for_range(b.const(b.part_lanes)) as lane:
            x = read_lane(b, dividends, lane, element)
            y = read_lane(b, divisors, lane, element) if constant is None else b.const(constant)
            write_lane(b, dividends, lane, b.value(name, [x, y], element))
        b.op("func.return", unspill(b, dividends, element, 1))
