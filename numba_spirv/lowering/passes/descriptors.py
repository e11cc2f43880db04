"""What the `flat` pass knows of a memref: a pointer, and numbers that say where elements are."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlir import ir

from numba_spirv.abi import Parameter, Role
from numba_spirv.lowering import core, memrefs
from numba_spirv.lowering.builder import Builder, segments
from numba_spirv.lowering.core import DYNAMIC, I8, I64, INDEX
from numba_spirv.lowering.memrefs import Space
from numba_spirv.lowering.passes.unit import ArrayArgument, Kernel


def pointer_type(space: Space) -> ir.Type:
    return core.parse_type(f"!llvm.ptr<{int(space)}>")


def is_pointer(kind: ir.Type) -> bool:
    return kind.typeid == pointer_type(Space.GLOBAL).typeid


def pointer_space(pointer: ir.Value) -> Space:
    return next(space for space in Space if pointer.type == pointer_type(space))


@functools.cache
def _template(in_bounds: bool) -> tuple[ir.Module, ir.Operation]:
    """An operation to copy, and its owner. The bindings have no other way to set `inbounds`."""
    step = f"llvm.getelementptr {'inbounds' * in_bounds} %p[%n] : (!llvm.ptr, i64) -> !llvm.ptr, i8"
    module = ir.Module.parse(f"llvm.func @f(%p: !llvm.ptr, %n: i64) {{ {step} llvm.return }}")
    return module, core.operations(core.entry_block(module.body.operations[0]))[0]


def advance(
    b: Builder, pointer: ir.Value, count: ir.Value, element: ir.Type = I8, in_bounds: bool = False
) -> ir.Value:
    """The pointer that is `count` elements on."""
    if core.constant_of(count) == 0:
        return pointer
    step = _template(in_bounds)[1].clone(b.point).operation
    step.operands[0], step.operands[1] = pointer, count
    step.attributes["elem_type"] = ir.TypeAttr.get(element)
    step.location = b.loc
    step.results[0].set_type(pointer.type)
    return step.results[0]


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


def field_types(kind: ir.Type) -> list[ir.Type]:
    """The types that stand for a value of type `kind` once memrefs are gone."""
    if not isinstance(kind, ir.MemRefType):
        return [kind]
    return [pointer_type(memrefs.space_of(kind)), *[I64] * (1 + 2 * kind.rank)]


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
    b: Builder, kernel: Kernel, meaning: Parameter, kind: ir.MemRefType
) -> Descriptor:
    """Add a kernel's arguments for one array: a pointer, then what its type leaves open."""
    path = meaning.path
    base = kernel.argument(Parameter(Role.POINTER, path), field_types(kind)[0])

    def numbers(role: Role, known: Sequence[int]) -> list[ir.Value]:
        return [
            kernel.argument(Parameter(role, path, axis), I64) if n == DYNAMIC else b.const(n)
            for axis, n in enumerate(known)
        ]

    sizes = numbers(Role.SIZE, kind.shape)
    identity = not isinstance(kind.layout, ir.StridedLayoutAttr) and "affine_map" not in str(kind)
    element_bytes, alignment = map(
        core.byte_size, (kind.element_type, core.element_of(kind.element_type))
    )
    kernel.arrays[path] = ArrayArgument(kind.rank, element_bytes, alignment, identity)
    if identity:
        return Descriptor.contiguous(b, base, sizes)
    strides, offset = kind.get_strides_and_offset()
    role = Role.BYTE_STRIDE if meaning.axis else Role.STRIDE
    # A dynamic offset is part of the pointer.
    return Descriptor(
        base, b.const(0 if offset == DYNAMIC else offset), sizes, numbers(role, strides)
    )
