"""What flattening knows of a memref: a pointer, and numbers that say where elements are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlir import ir

from numba_spirv.abi import Parameter, Role
from numba_spirv.ir import core, memrefs
from numba_spirv.ir.builder import Builder, segments
from numba_spirv.ir.core import DYNAMIC, I64, INDEX
from numba_spirv.ir.llvm import pointer_space, pointer_type
from numba_spirv.ir.unit import ArrayArgument, Kernel


class Descriptor(NamedTuple):
    """All numbers are i64, and count elements."""

    base: ir.Value
    offset: ir.Value
    sizes: Sequence[ir.Value]
    strides: Sequence[ir.Value]

    @classmethod
    def contiguous(cls, b: Builder, base: ir.Value, sizes: Sequence[ir.Value]) -> Descriptor:
        return cls(base, b.const(0), sizes, memrefs.contiguous_strides(b, sizes))

    @classmethod
    def take(cls, fields: Iterator[ir.Value], rank: int) -> Descriptor:
        """The next descriptor in a sequence of fields."""
        base, offset, *rest = (next(fields) for _ in range(2 + 2 * rank))
        return cls(base, offset, rest[:rank], rest[rank:])

    def fields(self) -> list[ir.Value]:
        return [self.base, self.offset, *self.sizes, *self.strides]

    def offset_of(self, b: Builder, position: Sequence[ir.Value]) -> ir.Value:
        offset = self.offset
        for index, stride in zip(position, self.strides):
            index = b.resize(index, I64)
            if core.constant_of(index) != 0:
                offset = b.add(b.mul(index, stride), offset)
        return offset


def field_types(ir_type: ir.Type) -> list[ir.Type]:
    """The types that stand for a value of type `ir_type` once memrefs are gone."""
    if not isinstance(ir_type, ir.MemRefType):
        return [ir_type]
    return [pointer_type(memrefs.space_of(ir_type)), *[I64] * (1 + 2 * ir_type.rank)]


def element_at(b: Builder, base: ir.Value, offset: ir.Value, element: ir.Type) -> ir.Value:
    """The 0-D memref through which one element is accessed."""
    space = pointer_space(base)
    whole = memrefs.plain_type((), element, space)
    return b.value(
        "memref.reinterpret_cast",
        [b.value("builtin.unrealized_conversion_cast", [base], whole), b.resize(offset, INDEX)],
        memrefs.array_type(0, element, space),
        operandSegmentSizes=segments(1, 1, 0, 0),
        static_offsets=core.parse_attribute(f"array<i64: {DYNAMIC}>"),
        static_sizes=core.parse_attribute("array<i64>"),
        static_strides=core.parse_attribute("array<i64>"),
    )


def receive_array(
    b: Builder, kernel: Kernel, meaning: Parameter, ir_type: ir.MemRefType
) -> Descriptor:
    """Add a kernel's arguments for one array: a pointer, then what its type leaves open."""
    path = meaning.path
    base = kernel.argument(Parameter(Role.POINTER, path), field_types(ir_type)[0])

    def numbers(role: Role, known: Sequence[int]) -> list[ir.Value]:
        return [
            kernel.argument(Parameter(role, path, axis), I64) if n == DYNAMIC else b.const(n)
            for axis, n in enumerate(known)
        ]

    sizes = numbers(Role.SIZE, ir_type.shape)
    identity = not isinstance(ir_type.layout, ir.StridedLayoutAttr) and "affine_map" not in str(
        ir_type
    )
    element_bytes, alignment = map(
        core.byte_size, (ir_type.element_type, core.element_of(ir_type.element_type))
    )
    kernel.arrays[path] = ArrayArgument(ir_type.rank, element_bytes, alignment, identity)
    if identity:
        return Descriptor.contiguous(b, base, sizes)
    strides, offset = ir_type.get_strides_and_offset()
    role = Role.BYTE_STRIDE if meaning.byte_strides else Role.STRIDE
    # A dynamic offset is part of the pointer.
    return Descriptor(
        base, b.const(0 if offset == DYNAMIC else offset), sizes, numbers(role, strides)
    )
