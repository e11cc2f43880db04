"""Complex arithmetic, on pairs of floats."""

from __future__ import annotations

import operator

from mlir import ir
from numba.core import types
from numba.core.types import Complex
from numba.core.typing import Signature

from numba_spirv.lowering import opencl
from numba_spirv.lowering.context import Context
from numba_spirv.lowering.registry import ANY, attribute, rule
from numba_spirv.lowering.rules.operators import with_in_place
from numba_spirv.lowering.values import Tree, Typed, zero

Pair = tuple[ir.Value, ir.Value]

rule(with_in_place("add"), Complex, Complex)(lambda ctx, sig, x, y: tuple(map(ctx.add, x, y)))
rule(with_in_place("sub"), Complex, Complex)(lambda ctx, sig, x, y: tuple(map(ctx.sub, x, y)))
rule(operator.neg, Complex)(lambda ctx, sig, x: tuple(map(ctx.neg, x)))
rule(operator.pos, Complex)(lambda ctx, sig, x: x)
rule(abs, Complex)(lambda ctx, sig, x: opencl.call(ctx, "hypot", x))
rule("complex.conjugate", Complex)(lambda ctx, sig, x: (x[0], ctx.neg(x[1])))
rule(["complex.conjugate", "number.item"], ANY)(lambda ctx, sig, x: x)


@rule(complex, ANY, ...)
def _construct(ctx: Context, sig: Signature, *parts: Tree) -> Tree:
    if len(parts) == 1:
        return ctx.cast(parts[0], sig.args[0], sig.return_type)
    real = sig.return_type.underlying_float
    return tuple(ctx.cast(part, kind, real) for part, kind in zip(parts, sig.args))


@rule(with_in_place("mul"), Complex, Complex)
def multiply(ctx: Context, sig: Signature, x: Pair, y: Pair) -> Pair:
    real = ctx.sub(ctx.mul(x[0], y[0]), ctx.mul(x[1], y[1]))
    return real, ctx.add(ctx.mul(x[0], y[1]), ctx.mul(x[1], y[0]))


@rule(with_in_place("truediv"), Complex, Complex)
def _divide(ctx: Context, sig: Signature, x: Pair, y: Pair) -> Pair:
    """Smith's method, which scales by the divisor's larger part so that nothing overflows."""
    if ctx.options.debug:
        by_zero = ctx.not_(ctx.cast(y, sig.args[1], types.boolean))
        ctx.fail_if(by_zero, ZeroDivisionError, "complex division by zero")
    real_larger = ctx.cmp("oge", ctx.math("absf", y[0]), ctx.math("absf", y[1]))
    large, small = ctx.select(real_larger, *y), ctx.select(real_larger, *y[::-1])
    first, second = ctx.select(real_larger, *x), ctx.select(real_larger, *x[::-1])
    ratio = ctx.arith("divf", small, large)
    scale = ctx.add(large, ctx.mul(small, ratio))
    real, scaled = ctx.add(first, ctx.mul(second, ratio)), ctx.mul(first, ratio)
    imaginary = ctx.select(real_larger, ctx.sub(second, scaled), ctx.sub(scaled, second))
    return ctx.arith("divf", real, scale), ctx.arith("divf", imaginary, scale)


@rule(operator.eq, Complex, Complex)
def _equal(ctx: Context, sig: Signature, x: Pair, y: Pair) -> ir.Value:
    return ctx.and_(ctx.cmp("oeq", x[0], y[0]), ctx.cmp("oeq", x[1], y[1]))


rule(operator.ne, Complex, Complex)(lambda ctx, sig, x, y: ctx.not_(_equal(ctx, sig, x, y)))


@attribute(types.Number, "real")
@attribute(types.Number, "imag")
def _part(ctx: Context, number: Typed, name: str) -> Typed:
    if isinstance(number.type, Complex):
        return Typed(number.value[name == "imag"], number.type.underlying_float)
    kind = types.unliteral(number.type)
    return Typed(number.value if name == "real" else zero(ctx, kind), kind)
