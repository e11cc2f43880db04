"""The fields of records, and of arrays of records. A record is a reference to its bytes."""

from __future__ import annotations

import operator

from mlir import ir
from numba.core import types
from numba.core.typing import Signature

from numba_spirv import dtypes
from numba_spirv.ir import memrefs
from numba_spirv.ir.core import I8
from numba_spirv.lowering.context import LoweringContext
from numba_spirv.lowering.registry import ANY, attribute, rule
from numba_spirv.lowering.rules.arrays import elements
from numba_spirv.lowering.values import Tree, Typed, Unsupported, storage_type


def _field_view(ctx: LoweringContext, ref: ir.Value, record: types.Record, name: str) -> Typed:
    """The field in every record of `ref`, followed by the field's own axes if it has any."""
    field = record.typeof(name)
    inner, dtype = (
        (field.shape, field.dtype) if isinstance(field, types.NestedArray) else ((), field)
    )
    # From record to record the stride need not be whole elements, so an array goes by bytes.
    stored = None if ref.type.rank else storage_type(dtype)
    element, unit = (stored, 1) if stored else (I8, dtypes.itemsize(dtype))
    shape = [*memrefs.shape(ctx, ref), *inner]
    steps = [*memrefs.strides(ctx, ref), *memrefs.contiguous_strides(ctx, inner, unit)]
    view = memrefs.view(ctx, ref, element, shape, steps, record.offset(name))
    return Typed(view, types.Array(dtype, len(shape), "A"))


def _field_name(record: types.Record, key: str | int) -> str:
    return key if isinstance(key, str) else list(record.fields)[key]


@attribute(types.Record)
def field(ctx: LoweringContext, record: Typed, name: str) -> Typed | None:
    if name not in record.type.fields:
        return None
    view, numba_type = _field_view(ctx, *record, name)
    return Typed(
        view if numba_type.ndim else elements.load(ctx, view, numba_type.dtype, []),
        record.type.typeof(name),
    )


@attribute(types.Array)
def field_of_array(ctx: LoweringContext, array: Typed, name: str) -> Typed | None:
    record = array.type.dtype
    if not isinstance(record, types.Record) or name not in record.fields:
        return None
    return _field_view(ctx, array.value, record, name)


def set_field(ctx: LoweringContext, record: Typed, key: str | int, value: Typed) -> None:
    """Assign to a field of one record, or of every record in an array."""
    numba_type = record.type.dtype if isinstance(record.type, types.Array) else record.type
    if not isinstance(numba_type, types.Record) or (
        isinstance(key, str) and key not in numba_type.fields
    ):
        raise Unsupported(f"cannot assign to the attribute {key!r} of {record.type}")
    view = _field_view(ctx, record.value, numba_type, _field_name(numba_type, key))
    if view.type.ndim:
        ctx.apply(operator.setitem, view, Typed(None, types.ellipsis), value)
    else:
        elements.store(ctx, ctx.cast(*value, view.type.dtype), view.value, view.type.dtype, [])


@rule(operator.getitem, types.Record, types.Literal)
def _get_item(ctx: LoweringContext, sig: Signature, ref: ir.Value, key: Tree) -> Tree:
    name = _field_name(sig.args[0], sig.args[1].literal_value)
    return field(ctx, Typed(ref, sig.args[0]), name).value  # type: ignore[union-attr]


@rule(operator.setitem, types.Record, types.Literal, ANY)
def _set_item(ctx: LoweringContext, sig: Signature, ref: ir.Value, key: Tree, value: Tree) -> None:
    set_field(ctx, Typed(ref, sig.args[0]), sig.args[1].literal_value, Typed(value, sig.args[2]))
