"""Reserves private, shared and constant memory, as LLVM variables."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlir import ir

from numba_spirv.abi import Parameter, Role
from numba_spirv.lowering import core, memrefs
from numba_spirv.lowering.builder import Builder
from numba_spirv.lowering.core import I8, I32, I64
from numba_spirv.lowering.memrefs import Space
from numba_spirv.lowering.passes.descriptors import pointer_type
from numba_spirv.lowering.passes.unit import Unit

#: Of every variable.
ALIGNMENT = 16


def _array_of(unit: Unit, shape: Sequence[int], element: ir.Type) -> tuple[ir.Type, int]:
    """An LLVM array of scalars with room for the elements, and its size in bytes."""
    scalar = unit.stored(core.element_of(element))
    scalar = I8 if scalar == core.I1 else scalar
    size = max(math.prod(shape) * core.byte_size(element), core.byte_size(scalar))
    return core.parse_type(f"!llvm.array<{size // core.byte_size(scalar)} x {scalar}>"), size


def variable(b: Builder, function: ir.Operation, kind: ir.Type) -> ir.Value:
    """A pointer to private memory for one `kind`."""
    with b.inside(core.entry_block(function)):
        return b.value(
            "llvm.alloca",
            [b.const(1, I32)],
            pointer_type(Space.PRIVATE),
            alignment=ir.IntegerAttr.get(I64, ALIGNMENT),
            elem_type=ir.TypeAttr.get(kind),
        )


def private_array(unit: Unit, b: Builder, function: ir.Operation, kind: ir.MemRefType) -> ir.Value:
    array, size = _array_of(unit, kind.shape, kind.element_type)
    unit.local_bytes += size
    return variable(b, function, array)


def bytes_in(private: ir.Operation) -> int:
    """The size of a `private_array`."""
    array = str(private.attributes["elem_type"].value)
    count, scalar = array.removeprefix("!llvm.array<").removesuffix(">").split(" x ")
    return int(count) * core.byte_size(core.parse_type(scalar))


def define_global(
    unit: Unit, b: Builder, name: str, kind: ir.MemRefType, initial: ir.Attribute | None = None
) -> None:
    space = memrefs.space_of(kind)
    array, size = _array_of(unit, kind.shape, kind.element_type)
    attributes = {}
    if space == Space.SHARED:
        if any(Parameter(Role.DYNAMIC_SHARED) in kernel.parameters for kernel in unit.kernels):
            # The driver puts it after the variables, and it must be aligned for any type.
            scalar = core.element_of(kind.element_type)
            array, size = _array_of(
                unit, [(size + -size % ALIGNMENT) // core.byte_size(scalar)], scalar
            )
        unit.static_shared_bytes += -unit.static_shared_bytes % ALIGNMENT + size
    elif space == Space.CONSTANT:
        attributes["constant"] = ir.UnitAttr.get()
    if initial is not None:
        attributes["value"] = initial
    with b.inside(unit.module.regions[0].blocks[0]):
        b.op(
            "llvm.mlir.global",
            regions=1,
            addr_space=ir.IntegerAttr.get(I32, int(space)),
            alignment=ir.IntegerAttr.get(I64, ALIGNMENT),
            global_type=ir.TypeAttr.get(array),
            linkage=core.parse_attribute("#llvm.linkage<internal>"),
            sym_name=ir.StringAttr.get(name),
            **attributes,
        )


def address_of(b: Builder, name: str, space: Space) -> ir.Value:
    symbol = ir.FlatSymbolRefAttr.get(name)
    return b.value("llvm.mlir.addressof", [], pointer_type(space), global_name=symbol)


def load(b: Builder, pointer: ir.Value, kind: ir.Type, alignment: int = 0) -> ir.Value:
    return b.value("llvm.load", [pointer], kind, **_aligned(alignment))


def store(b: Builder, value: ir.Value, pointer: ir.Value, alignment: int = 0) -> None:
    b.op("llvm.store", [value, pointer], **_aligned(alignment))


def _aligned(alignment: int) -> dict[str, ir.Attribute]:
    return {"alignment": core.parse_attribute(f"{alignment} : i64")} if alignment else {}
