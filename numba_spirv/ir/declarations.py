"""Calls of `markers.DECLARE`, which tell the sanitizer of the user's shared and local arrays."""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from numba_spirv.ir import core, markers, memrefs
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I64


class Declaration(NamedTuple):
    name: str
    #: None for dynamic shared memory.
    shape: tuple[int, ...] | None
    itemsize: int
    #: Whether its elements are records.
    padded: bool


def declare(b: Builder, array: ir.Value, declaration: Declaration) -> None:
    b.call_external(markers.DECLARE, [memrefs.base_and_offset(b, array)[0]])
    attributes = core.terminator(b.block).attributes
    attributes["name"] = ir.StringAttr.get(declaration.name)
    attributes["itemsize"] = ir.IntegerAttr.get(I64, declaration.itemsize)
    if declaration.shape is not None:
        attributes["shape"] = ir.DenseI64ArrayAttr.get(list(declaration.shape))
    if declaration.padded:
        attributes["padded"] = ir.UnitAttr.get()


def declared_by(call: ir.Operation) -> Declaration:
    given = dict(call.attributes)
    shape = tuple(given["shape"]) if "shape" in given else None
    return Declaration(given["name"].value, shape, given["itemsize"].value, "padded" in given)
