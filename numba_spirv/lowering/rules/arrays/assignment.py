"""Assignment to an element, or to a view from a scalar, tuple or array."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from functools import partial

from mlir import ir
from numba.core import types
from numba.core.typing import Signature

from numba_spirv.ir import memrefs
from numba_spirv.ir.memrefs import Space
from numba_spirv.language.arrays import tuple_shape
from numba_spirv.lowering.context import LoweringContext
from numba_spirv.lowering.registry import ANY, rule
from numba_spirv.lowering.rules.arrays import elements, indexing, records
from numba_spirv.lowering.rules.arrays.elements import each_position
from numba_spirv.lowering.rules.arrays.overlapping_copy import Overlap
from numba_spirv.lowering.values import Tree, Typed


def broadcast(ctx: LoweringContext, ref: ir.Value, shape: Sequence[ir.Value]) -> ir.Value:
    """A view of `ref` with this shape, or a ValueError where NumPy would raise one."""
    given = memrefs.shape(ctx, ref)
    missing = len(shape) - len(given)
    sizes = [ctx.const(1)] * missing + given
    steps = [ctx.const(0)] * missing + memrefs.strides(ctx, ref)
    wanted = [ctx.const(1)] * -missing + list(shape)
    fits = [ctx.or_(ctx.cmp("eq", x, y), ctx.cmp("eq", x, 1)) for x, y in zip(sizes, wanted)]
    template = (
        f"could not broadcast input array from shape {indexing.shape_template(len(given))} "
        f"into shape {indexing.shape_template(len(shape))}"
    )
    ctx.fail_if(ctx.not_(ctx.all(fits)), ValueError, template, *given, *shape)
    steps = [ctx.select(ctx.cmp("eq", x, y), step, 0) for x, y, step in zip(sizes, wanted, steps)]
    return memrefs.restride(ctx, ref, shape, steps[len(steps) - len(shape) :])


def assign(ctx: LoweringContext, target: ir.Value, dtype: types.Type, source: Typed) -> None:
    """`target[...] = source`"""
    shape, is_tuple = memrefs.shape(ctx, target), isinstance(source.type, types.BaseTuple)
    if is_tuple:
        source = _stored_tuple(ctx, source, dtype)
    if not isinstance(source.type, types.Array):
        value = ctx.cast(*source, dtype)
        with each_position(ctx, shape) as position:
            elements.store(ctx, value, target, dtype, position)
        return
    written = Typed(target, types.Array(dtype, len(shape), "A"))
    read = Typed(broadcast(ctx, source.value, shape), written.type.copy(dtype=source.type.dtype))
    spaces = {memrefs.space_of(ref.type) for ref in (target, read.value)}
    apart = Space.CONSTANT in spaces or (len(spaces) == 2 and Space.GENERIC not in spaces)
    if apart or is_tuple or not shape:
        elements.copy(ctx, written, read)
        return
    overlap = Overlap(ctx, written, read)
    otherwise = ctx.if_then(overlap.is_possible())
    overlap.copy()
    done = ctx.new_block()
    ctx.jump(done)
    ctx.at_end(otherwise)
    elements.copy(ctx, written, read)
    ctx.jump(done)
    ctx.at_end(done)


def _tuple_items(items: Typed, *position: int) -> Iterator[tuple[Sequence[int], Typed]]:
    if not isinstance(items.type, types.BaseTuple):
        yield position, items
        return
    for index, item in enumerate(map(Typed, *items)):
        yield from _tuple_items(item, *position, index)


def _stored_tuple(ctx: LoweringContext, items: Typed, dtype: types.Type) -> Typed:
    """A tuple as a private array. Its loops are short, so the driver keeps it in registers."""
    ref = elements.allocate(ctx, dtype, tuple_shape(items.type), partial(memrefs.alloca, ctx))
    for position, item in _tuple_items(items):
        elements.store(ctx, ctx.cast(*item, dtype), ref, dtype, position)
    return Typed(ref, types.Array(dtype, ref.type.rank, "C"))


@rule(operator.setitem, types.Array, ANY, ANY)
def _setitem(ctx: LoweringContext, sig: Signature, ref: ir.Value, index: Tree, value: Tree) -> None:
    array, items = sig.args[0], indexing.index_items(Typed(index, sig.args[1]))
    if isinstance(index, str):
        records.set_field(ctx, Typed(ref, array), index, Typed(value, sig.args[2]))
    elif indexing.selects_element(array, items):
        position = indexing.position(ctx, memrefs.shape(ctx, ref), items)
        elements.store(ctx, ctx.cast(value, sig.args[2], array.dtype), ref, array.dtype, position)
    else:
        assign(ctx, indexing.select_view(ctx, ref, items), array.dtype, Typed(value, sig.args[2]))


@rule(operator.setitem, types.NumpyFlatType, types.Integer, ANY)
def _set_flat(
    ctx: LoweringContext, sig: Signature, flat: Tree, index: ir.Value, value: Tree
) -> None:
    ref, dtype, position = indexing.flat_element(ctx, sig, flat, index)
    elements.store(ctx, ctx.cast(value, sig.args[2], dtype), ref, dtype, position)


@rule((types.Array, "fill"), types.Array, ANY)
def _fill(ctx: LoweringContext, sig: Signature, ref: ir.Value, value: Tree) -> None:
    assign(ctx, ref, sig.args[0].dtype, Typed(value, sig.args[1]))
