"""Shared, local and constant arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from mlir import ir
from numba.core import types
from numba.core.typing import Signature

from numba_spirv.language import const, dtypes, local, shared
from numba_spirv.lowering import memrefs
from numba_spirv.lowering.context import Context
from numba_spirv.lowering.core import I8
from numba_spirv.lowering.evaluate import evaluate
from numba_spirv.lowering.memrefs import Space
from numba_spirv.lowering.registry import ANY, rule
from numba_spirv.lowering.rules import elements, indexing
from numba_spirv.lowering.values import Tree, Typed, Unsupported, storage_type

_MAX_ELEMENTS = 2**31

rule(const.array_like, types.Array)(lambda ctx, sig, ref: ref)


def _constant_shape(ctx: Context, sig: Signature, shape: Tree, advice: str) -> list[int]:
    given = indexing.index_items(Typed(shape, sig.args[0]))
    extents = [evaluate(ctx.cast(*extent, types.int64)) for extent in given]
    if None in extents:
        ctx.unit.ask_for_constants()
        raise Unsupported(f"the shape of this array must be known at compile time. {advice}")
    if any(extent < 0 for extent in extents) or math.prod(extents) >= _MAX_ELEMENTS:
        raise Unsupported(f"an array in a kernel cannot have the shape {tuple(extents)}")
    return extents


@rule(local.array, ANY, ...)
def _local(ctx: Context, sig: Signature, shape: Tree, *in_type: Tree) -> ir.Value:
    extents = _constant_shape(ctx, sig, shape, "Use a constant, a global or a closure value")
    return elements.allocate(ctx, sig.return_type.dtype, extents, partial(memrefs.alloca, ctx))


@rule(shared.array, ANY, ...)
def _shared(ctx: Context, sig: Signature, shape: Tree, *in_type: Tree) -> ir.Value:
    advice = "Use a constant, or shape 0 and launch with kernel[grid, block, stream, nbytes]"
    extents, dtype = _constant_shape(ctx, sig, shape, advice), sig.return_type.dtype
    if extents == [0]:
        return _dynamic(ctx, dtype)

    def reserve(sizes: Sequence[int], element: ir.Type) -> ir.Value:
        # As in CUDA, one place in the source is one array, however often its function is called.
        kind = memrefs.plain_type(sizes, element, Space.SHARED)
        function = ctx.unit.stack[-1]
        key = "shared", function.typed, id(function.statement), kind
        if key not in ctx.unit.defined:
            ctx.unit.defined[key] = ctx.unit.unique_name("shared")
            memrefs.define_global(ctx, ctx.unit.defined[key], kind, ir.UnitAttr.get())
        return memrefs.get_global(ctx, ctx.unit.defined[key], kind)

    return elements.allocate(ctx, dtype, extents, reserve)


def _dynamic(ctx: Context, dtype: types.Type) -> ir.Value:
    buffer = ctx.value("gpu.dynamic_shared_memory", [], memrefs.plain_type("?", I8, Space.SHARED))
    stored, size = storage_type(dtype), dtypes.itemsize(dtype)
    length = ctx.arith("divui", memrefs.size(ctx, buffer, 0), size)
    return memrefs.view(ctx, buffer, stored or I8, [length], [1 if stored else size])
