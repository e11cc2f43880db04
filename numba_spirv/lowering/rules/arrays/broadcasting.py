"""Broadcasts an array in memory to a shape."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from numba_spirv.ir import memrefs
from numba_spirv.lowering.context import LoweringContext
from numba_spirv.lowering.rules.arrays.lazy import shape_template


def require_fit(ctx: LoweringContext, given: Sequence[ir.Value], shape: Sequence[ir.Value]) -> None:
    """Raise a ValueError where NumPy would."""
    missing = len(shape) - len(given)
    sizes = [ctx.const(1)] * missing + list(given)
    wanted = [ctx.const(1)] * -missing + list(shape)
    fits = [ctx.or_(ctx.cmp("eq", x, y), ctx.cmp("eq", x, 1)) for x, y in zip(sizes, wanted)]
    template = (
        f"could not broadcast input array from shape {shape_template(len(given))} "
        f"into shape {shape_template(len(shape))}"
    )
    ctx.fail_if(ctx.not_(ctx.all(fits)), ValueError, template, *given, *shape)


def stretch(ctx: LoweringContext, ref: ir.Value, shape: Sequence[ir.Value]) -> ir.Value:
    """A view of `ref` with a shape that it is known to fit."""
    axes = zip(memrefs.shape(ctx, ref)[::-1], shape[::-1], memrefs.strides(ctx, ref)[::-1])
    steps = [ctx.select(ctx.cmp("eq", x, y), step, 0) for x, y, step in axes]
    return memrefs.restride(ctx, ref, shape, [0] * (len(shape) - len(steps)) + steps[::-1])


def broadcast(ctx: LoweringContext, ref: ir.Value, shape: Sequence[ir.Value]) -> ir.Value:
    require_fit(ctx, memrefs.shape(ctx, ref), shape)
    return stretch(ctx, ref, shape)
