"""Assignment to an element, or to a view from a scalar, tuple or array."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterator, Sequence

from mlir import ir
from numba.core import types
from numba.core.typing import Signature

from numba_spirv.language import dtypes
from numba_spirv.lowering import memrefs, overlap
from numba_spirv.lowering.context import Context
from numba_spirv.lowering.memrefs import Space
from numba_spirv.lowering.registry import ANY, rule
from numba_spirv.lowering.rules import elements, indexing
from numba_spirv.lowering.values import Tree, Typed


@contextlib.contextmanager
def each_position(ctx: Context, shape: Sequence[ir.Value]) -> Iterator[list[ir.Value]]:
    """Run what is built inside for each element, in C order."""
    with contextlib.ExitStack() as loops:
        yield [loops.enter_context(ctx.counting(extent)) for extent in shape]


def broadcast(ctx: Context, ref: ir.Value, shape: Sequence[ir.Value]) -> ir.Value:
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


def assign(ctx: Context, target: ir.Value, dtype: types.Type, source: Typed) -> None:
    """`target[...] = source`"""
    shape = memrefs.shape(ctx, target)
    if isinstance(source.type, types.BaseTuple):
        source = _stored_tuple(ctx, source, dtype)
    if not isinstance(source.type, types.Array):
        value = ctx.cast(*source, dtype)
        with each_position(ctx, shape) as position:
            elements.store(ctx, value, target, dtype, position)
        return
    source = Typed(
        broadcast(ctx, source.value, shape), types.Array(source.type.dtype, len(shape), "A")
    )
    spaces = {memrefs.space_of(ref.type) for ref in (target, source.value)}
    if not shape or (len(spaces) == 2 and Space.GENERIC not in spaces):
        _copy(ctx, target, dtype, source)
        return
    rest = ctx.fork(_may_overlap(ctx, target, dtype, source))
    ctx.apply(overlap.copy_overlapping, Typed(target, types.Array(dtype, len(shape), "A")), source)
    done = ctx.new_block()
    ctx.jump(done)
    ctx.at_end(rest)
    _copy(ctx, target, dtype, source)
    ctx.jump(done)
    ctx.at_end(done)


def _copy(ctx: Context, target: ir.Value, dtype: types.Type, source: Typed) -> None:
    with each_position(ctx, memrefs.shape(ctx, target)) as position:
        item = elements.load(ctx, source.value, source.type.dtype, position)
        elements.store(ctx, ctx.cast(item, source.type.dtype, dtype), target, dtype, position)


def _stored_tuple(ctx: Context, items: Typed, dtype: types.Type) -> Typed:
    """A tuple as a private array. Its loops are short, so the driver keeps it in registers."""
    ref = elements.allocate(ctx, dtype, [len(items.value)], lambda *x: memrefs.alloca(ctx, *x))
    for index, item in enumerate(map(Typed, *items)):
        elements.store(ctx, ctx.cast(*item, dtype), ref, dtype, [index])
    return Typed(ref, types.Array(dtype, 1, "C"))


def _may_overlap(ctx: Context, target: ir.Value, dtype: types.Type, source: Typed) -> ir.Value:
    common = memrefs.space_of(memrefs.join_types(target.type, source.value.type))
    extents = []
    for ref, element in ((target, dtype), (source.value, source.type.dtype)):
        ref = memrefs.widen(
            ctx, ref, memrefs.array_type(ref.type.rank, ref.type.element_type, common)
        )
        low = high = memrefs.address(ctx, ref)
        for size, step in zip(memrefs.shape(ctx, ref), memrefs.byte_strides(ctx, ref)):
            reach = ctx.mul(ctx.sub(size, 1), step)
            low = ctx.add(low, ctx.arith("minsi", reach, 0))
            high = ctx.add(high, ctx.arith("maxsi", reach, 0))
        extents.append((low, ctx.add(high, dtypes.itemsize(element))))
    first, second = extents
    return ctx.and_(ctx.cmp("ult", first[0], second[1]), ctx.cmp("ult", second[0], first[1]))


@rule(overlap.address_of, types.Array)
def _address_of(ctx: Context, sig: Signature, ref: ir.Value) -> ir.Value:
    # Generic addresses, since only those can be compared between address spaces.
    kind = memrefs.array_type(ref.type.rank, ref.type.element_type, Space.GENERIC)
    return memrefs.address(ctx, memrefs.widen(ctx, ref, kind))


@rule(operator.setitem, types.Array, ANY, ANY)
def _setitem(ctx: Context, sig: Signature, ref: ir.Value, index: Tree, value: Tree) -> None:
    array, items = sig.args[0], indexing.index_items(Typed(index, sig.args[1]))
    if indexing.selects_element(array, items):
        position = indexing.position(ctx, memrefs.shape(ctx, ref), items)
        elements.store(ctx, ctx.cast(value, sig.args[2], array.dtype), ref, array.dtype, position)
    else:
        assign(ctx, indexing.select_view(ctx, ref, items), array.dtype, Typed(value, sig.args[2]))


@rule(operator.setitem, types.NumpyFlatType, types.Integer, ANY)
def _set_flat(ctx: Context, sig: Signature, flat: Tree, index: ir.Value, value: Tree) -> None:
    ref, dtype, position = indexing.flat_element(ctx, sig, flat, index)
    elements.store(ctx, ctx.cast(value, sig.args[2], dtype), ref, dtype, position)


@rule((types.Array, "fill"), types.Array, ANY)
def _fill(ctx: Context, sig: Signature, ref: ir.Value, value: Tree) -> None:
    assign(ctx, ref, sig.args[0].dtype, Typed(value, sig.args[1]))
