"""Builds memref operations.

Every array has one form: dynamic sizes, strides and offset, in an explicit address space. So any
two can meet in a branch, and flattening recovers the constants from the operands.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum

from mlir import ir

from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder, Operand, segments
from numba_spirv.ir.core import DYNAMIC, I8, I64, INDEX


class Space(IntEnum):
    """An address space, with its number in SPIR."""

    PRIVATE = 0
    GLOBAL = 1
    CONSTANT = 2
    SHARED = 3
    #: Any of private, global and shared, decided at run time.
    GENERIC = 4


_SPELLINGS = {
    Space.PRIVATE: "#gpu.address_space<private>",
    Space.GLOBAL: "#gpu.address_space<global>",
    Space.SHARED: "#gpu.address_space<workgroup>",
    Space.CONSTANT: "2 : i64",
    Space.GENERIC: "4 : i64",
}
#: By the text of a memory space attribute.
SPACES = {text: space for space, text in _SPELLINGS.items()}

ATOMIC_KINDS = (
    "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu",
    "minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori",
)  # fmt: skip


def plain_type(shape: Sequence[int | str], element: ir.Type, space: Space) -> ir.MemRefType:
    """A memref with the identity layout."""
    return core.parse_type(
        f"memref<{''.join(f'{n}x' for n in shape)}{element}, {_SPELLINGS[space]}>"
    )


def strided_type(
    strides: Sequence[int | str], offset: int | str, element: ir.Type, space: Space
) -> ir.MemRefType:
    layout = f"strided<[{', '.join(map(str, strides))}], offset: {offset}>"
    return core.parse_type(f"memref<{'?x' * len(strides)}{element}, {layout}, {_SPELLINGS[space]}>")


def array_type(rank: int, element: ir.Type, space: Space) -> ir.MemRefType:
    return strided_type("?" * rank, "?", element, space)


def space_of(ir_type: ir.MemRefType) -> Space:
    return SPACES[str(ir_type.memory_space)]


def indices(b: Builder, numbers: Sequence[Operand]) -> list[ir.Value]:
    return [b.resize(n, INDEX) if isinstance(n, ir.Value) else b.const(n, INDEX) for n in numbers]


def _statics(numbers: Sequence[int]) -> ir.Attribute:
    return ir.DenseI64ArrayAttr.get(list(numbers))


def generalise(b: Builder, ref: ir.Value) -> ir.Value:
    """Cast a memref to the one form that arrays have."""
    ir_type = array_type(ref.type.rank, ref.type.element_type, space_of(ref.type))
    return ref if ref.type == ir_type else b.value("memref.cast", [ref], ir_type)


def shape(b: Builder, ref: ir.Value) -> list[ir.Value]:
    return [size(b, ref, axis) for axis in range(ref.type.rank)]


def size(b: Builder, ref: ir.Value, axis: int) -> ir.Value:
    """A view's size is read off the operation that made it, so that constants stay known."""
    op = core.producer(ref)
    if op is not None and op.name in ("memref.subview", "memref.reinterpret_cast"):
        starts = op.attributes["operandSegmentSizes"][1]
        return b.resize(op.operands[1 + starts + axis], I64)
    if op is not None and op.name == "memref.cast":
        return size(b, op.operands[0], axis)
    if ref.type.shape[axis] != DYNAMIC:
        return b.const(ref.type.shape[axis])
    return b.resize(b.value("memref.dim", [ref, b.const(axis, INDEX)], INDEX), I64)


def _metadata(b: Builder, ref: ir.Value) -> tuple[ir.Value, ir.Value, list[ir.Value]]:
    ir_type = ref.type
    results = [
        plain_type((), ir_type.element_type, space_of(ir_type)),
        *[INDEX] * (1 + 2 * ir_type.rank),
    ]
    base, offset, *rest = b.op("memref.extract_strided_metadata", [ref], results).results
    return base, b.resize(offset, I64), [b.resize(stride, I64) for stride in rest[ir_type.rank :]]


def strides(b: Builder, ref: ir.Value) -> list[ir.Value]:
    """In elements."""
    return _metadata(b, ref)[2]


def byte_strides(b: Builder, ref: ir.Value) -> list[ir.Value]:
    return [b.mul(stride, core.byte_size(ref.type.element_type)) for stride in strides(b, ref)]


def contiguous_strides(b: Builder, sizes: Sequence[Operand], unit: int = 1) -> list[ir.Value]:
    """The strides of C order, when neighbours along the last axis are `unit` apart."""
    result = [b.const(unit)]
    for extent in reversed(sizes[1:]):
        result.insert(0, b.mul(extent, result[0]))
    return result[: len(sizes)]


def base_and_offset(b: Builder, ref: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The base pointer as a number, and the bytes from there to the first element."""
    base = b.resize(b.value("memref.extract_aligned_pointer_as_index", [ref], INDEX), I64)
    return base, b.mul(_metadata(b, ref)[1], core.byte_size(ref.type.element_type))


def address(b: Builder, ref: ir.Value) -> ir.Value:
    """The address of the first element, as a number."""
    return b.add(*base_and_offset(b, ref))


def reinterpret(
    b: Builder,
    base: ir.Value,
    offset: Operand,
    sizes: Sequence[Operand],
    steps: Sequence[Operand],
) -> ir.Value:
    rank = len(sizes)
    return b.value(
        "memref.reinterpret_cast",
        [base, *indices(b, [offset, *sizes, *steps])],
        array_type(rank, base.type.element_type, space_of(base.type)),
        operandSegmentSizes=segments(1, 1, rank, rank),
        static_offsets=_statics([DYNAMIC]),
        static_sizes=_statics([DYNAMIC] * rank),
        static_strides=_statics([DYNAMIC] * rank),
    )


def restride(
    b: Builder, ref: ir.Value, sizes: Sequence[Operand], steps: Sequence[Operand]
) -> ir.Value:
    """An array that starts where `ref` does, with other sizes and strides."""
    base, offset, _ = _metadata(b, ref)
    return reinterpret(b, base, offset, sizes, steps)


def subview(
    b: Builder,
    ref: ir.Value,
    starts: Sequence[Operand],
    sizes: Sequence[Operand | None],
    steps: Sequence[Operand],
) -> ir.Value:
    """An axis whose size is None is dropped."""
    kept = [extent for extent in sizes if extent is not None]
    rank = len(starts)
    return b.value(
        "memref.subview",
        [ref, *indices(b, [*starts, *kept, *steps])],
        array_type(len(kept), ref.type.element_type, space_of(ref.type)),
        operandSegmentSizes=segments(1, rank, len(kept), rank),
        static_offsets=_statics([DYNAMIC] * rank),
        static_sizes=_statics([1 if extent is None else DYNAMIC for extent in sizes]),
        static_strides=_statics([DYNAMIC] * rank),
    )


def element_view(b: Builder, ref: ir.Value, position: Sequence[Operand]) -> ir.Value:
    """The 0-D view of one element."""
    rank = len(position)
    return subview(b, ref, position, [None] * rank, [1] * rank) if rank else ref


def view(
    b: Builder,
    ref: ir.Value,
    element: ir.Type,
    sizes: Sequence[Operand] = (),
    steps: Sequence[Operand] = (),
    shift: Operand = 0,
) -> ir.Value:
    """An array of `element` that starts `shift` bytes after `ref` does."""
    space = space_of(ref.type)
    base, offset, _ = _metadata(b, ref)
    # memref.view takes only bytes, and no memref operation turns other elements into those.
    buffer = b.value("builtin.unrealized_conversion_cast", [base], plain_type("?", I8, space))
    start = b.add(b.mul(offset, core.byte_size(ref.type.element_type)), shift)
    ir_type = plain_type("?" * len(sizes), element, space)
    viewed = b.value("memref.view", [buffer, *indices(b, [start, *sizes])], ir_type)
    return reinterpret(b, viewed, 0, sizes, steps) if sizes else generalise(b, viewed)


def join_types(first: ir.MemRefType, second: ir.MemRefType) -> ir.MemRefType:
    """The type of an array that is either of two."""
    if first == second:
        return first
    element = first.element_type if first.element_type == second.element_type else I8
    space = space_of(first) if space_of(first) == space_of(second) else Space.GENERIC
    return array_type(first.rank, element, space)


def widen(b: Builder, ref: ir.Value, ir_type: ir.MemRefType) -> ir.Value:
    """Convert `ref` to a type that `join_types` gave."""
    if ref.type.element_type != ir_type.element_type:
        ref = view(b, ref, I8, shape(b, ref), byte_strides(b, ref))
    return ref if ref.type == ir_type else b.value("memref.memory_space_cast", [ref], ir_type)


def in_space(b: Builder, ref: ir.Value, space: Space) -> ir.Value:
    return widen(b, ref, array_type(ref.type.rank, ref.type.element_type, space))


def load(b: Builder, ref: ir.Value, position: Sequence[Operand] = ()) -> ir.Value:
    return b.value("memref.load", [ref, *indices(b, position)], ref.type.element_type)


def store(b: Builder, value: ir.Value, ref: ir.Value, position: Sequence[Operand] = ()) -> None:
    b.op("memref.store", [value, ref, *indices(b, position)])


def alloca(b: Builder, sizes: Sequence[int], element: ir.Type) -> ir.Value:
    """Private memory, reserved once in the function's entry block."""
    with b.inside(b.block.region.blocks[0]):
        ir_type = plain_type(sizes, element, Space.PRIVATE)
        return b.value("memref.alloca", [], ir_type, operandSegmentSizes=segments(0, 0))


def define_global(
    b: Builder, name: str, ir_type: ir.MemRefType, initial: ir.Attribute | None
) -> None:
    """With no initial value the global is external: a buffer that the launch passes in."""
    attributes = {} if initial is None else {"initial_value": initial}
    if space_of(ir_type) == Space.CONSTANT:
        attributes["constant"] = ir.UnitAttr.get()
    with b.inside(b.module.regions[0].blocks[0]):
        b.op(
            "memref.global",
            sym_name=ir.StringAttr.get(name),
            sym_visibility=ir.StringAttr.get("private"),
            type=ir.TypeAttr.get(ir_type),
            **attributes,
        )


def get_global(b: Builder, name: str, ir_type: ir.MemRefType) -> ir.Value:
    return b.value("memref.get_global", [], ir_type, name=ir.FlatSymbolRefAttr.get(name))


def atomic(
    b: Builder, rmw_kind: str, value: ir.Value, ref: ir.Value, position: Sequence[Operand] = ()
) -> ir.Value:
    code = ir.IntegerAttr.get(I64, ATOMIC_KINDS.index(rmw_kind))
    return b.value("memref.atomic_rmw", [value, ref, *indices(b, position)], value.type, kind=code)


def atomic_update(b: Builder, ref: ir.Value, update: Callable[[ir.Value], ir.Value]) -> ir.Value:
    """Atomically replace the element of a 0-D array by `update(element)`. Returns the old one."""
    element = ref.type.element_type
    op = b.op("memref.generic_atomic_rmw", [ref], [element], regions=1)
    body = ir.Block.create_at_start(op.regions[0], [element], [b.loc])
    with b.inside(body):
        b.op("memref.atomic_yield", [update(body.arguments[0])])
    return op.results[0]


def compare_exchange(b: Builder, ref: ir.Value, expected: ir.Value, new: ir.Value) -> ir.Value:
    """`lower_accesses` turns an update of exactly this form into one instruction."""
    return atomic_update(b, ref, lambda old: b.select(b.cmp("eq", old, expected), new, old))
