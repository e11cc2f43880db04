"""Floating-point operators and Python's built-ins on floats."""

from __future__ import annotations

import math
import operator
from functools import partial, reduce

from mlir import ir
from numba.core import types
from numba.core.types import Float, Integer
from numba.core.typing import Signature

from numba_spirv.ir import core
from numba_spirv.lowering.context import LoweringContext
from numba_spirv.lowering.mathlib import kernel_code
from numba_spirv.lowering.registry import rule
from numba_spirv.lowering.rules.scalars.integers import power_by_squaring
from numba_spirv.lowering.rules.scalars.operators import COMPARISONS, with_in_place
from numba_spirv.lowering.values import Typed

# Past this exponent Numba calls pow, whose error does not grow with it.
_LARGEST_MULTIPLIED_POWER = 0x10000

rule(with_in_place("add"), Float, Float)(lambda ctx, sig, x, y: ctx.add(x, y))
rule(with_in_place("sub"), Float, Float)(lambda ctx, sig, x, y: ctx.sub(x, y))
rule(with_in_place("mul"), Float, Float)(lambda ctx, sig, x, y: ctx.mul(x, y))
rule(operator.neg, Float)(lambda ctx, sig, x: ctx.neg(x))
rule(operator.pos, Float)(lambda ctx, sig, x: x)
rule(abs, Float)(lambda ctx, sig, x: ctx.math("absf", x))


def _compare(name: str, ctx: LoweringContext, sig: Signature, x: ir.Value, y: ir.Value) -> ir.Value:
    return ctx.cmp("une" if name == "ne" else f"o{name}", x, y)


for _name, _function in COMPARISONS.items():
    rule(_function, Float, Float)(partial(_compare, _name))


def _check_divisor(ctx: LoweringContext, divisor: ir.Value) -> None:
    if ctx.options.debug:
        ctx.fail_if(ctx.cmp("oeq", divisor, 0), ZeroDivisionError, "division by zero")


@rule(with_in_place("truediv"), Float, Float)
def _divide(ctx: LoweringContext, sig: Signature, x: ir.Value, y: ir.Value) -> ir.Value:
    # numba.cuda's fast float32 division checks nothing, even under `debug`.
    if not (ctx.options.fastmath and sig.return_type == types.float32):
        _check_divisor(ctx, y)
    return ctx.arith("divf", x, y)


@rule(divmod, Float, Float)
def _divmod(
    ctx: LoweringContext, sig: Signature, x: ir.Value, y: ir.Value
) -> tuple[ir.Value, ir.Value]:
    """The remainder takes the divisor's sign, and the quotient is exact where it can be."""
    _check_divisor(ctx, y)
    ir_type = x.type
    if core.width_of(ir_type) == 16:
        quotient, rest = _divmod(ctx, sig, *(ctx.convert_float(v, core.F32) for v in (x, y)))
        return ctx.convert_float(quotient, ir_type), ctx.convert_float(rest, ir_type)
    # This has the sign of x / y, with no division.
    zero, signed = ctx.const(0, ir_type), ctx.mul(x, ctx.math("copysign", ctx.const(1, ir_type), y))
    rest = ctx.arith("remf", x, y)
    whole = ctx.arith("divf", ctx.sub(x, rest), y)
    inexact = ctx.cmp("une", rest, 0)
    adjust = ctx.and_(inexact, ctx.arith("xori", ctx.cmp("olt", y, 0), ctx.cmp("olt", rest, 0)))
    whole = ctx.select(adjust, ctx.sub(whole, 1), whole)
    rest = ctx.select(adjust, ctx.add(rest, y), rest)
    rest = ctx.select(inexact, rest, ctx.math("copysign", zero, y))
    floor = ctx.math("floor", whole)
    nearest = ctx.select(ctx.cmp("ogt", ctx.sub(whole, floor), 0.5), ctx.add(floor, 1), floor)
    quotient = ctx.select(ctx.cmp("oeq", whole, 0), ctx.math("copysign", zero, signed), nearest)
    return ctx.select(ctx.cmp("oeq", y, 0), ctx.mul(signed, math.inf), quotient), rest


rule(with_in_place("floordiv"), Float, Float)(lambda *call: _divmod(*call)[0])
rule(with_in_place("mod"), Float, Float)(lambda *call: _divmod(*call)[1])


def _before_conversions(value: ir.Value) -> ir.Value:
    op = core.producer(value)
    if op is not None and op.name in ("arith.sitofp", "arith.extf", "arith.truncf"):
        return _before_conversions(op.operands[0])
    return value


@rule([*with_in_place("pow"), pow], Float, Float)
def power(ctx: LoweringContext, sig: Signature, base: ir.Value, exponent: ir.Value) -> ir.Value:
    known = core.constant_of(_before_conversions(exponent))
    if known == 2:
        return ctx.mul(base, base)
    if known == 0.5:
        # A square root differs from this power only at -0 and at -infinity.
        root = ctx.math("absf", ctx.math("sqrt", base))
        return ctx.select(ctx.cmp("oeq", base, -math.inf), math.inf, root)
    return ctx.math("powf", base, exponent)


@rule([*with_in_place("pow"), pow], Float, Integer)
def whole_power(
    ctx: LoweringContext, sig: Signature, base: ir.Value, exponent: ir.Value
) -> ir.Value:
    known = core.constant_of(exponent)
    if known is None or abs(known) > _LARGEST_MULTIPLIED_POWER:
        operands = Typed(base, sig.args[0]), Typed(exponent, sig.args[1])
        return ctx.cast(*ctx.apply(kernel_code.float_power, *operands), sig.return_type)
    result = power_by_squaring(ctx.mul, base, abs(known)) if known else ctx.const(1, base.type)
    return _divide(ctx, sig, ctx.const(1, base.type), result) if known < 0 else result


# As in numba.cuda, the result is NaN only if all values are.
rule(min, Float, ...)(lambda ctx, sig, *values: reduce(partial(ctx.arith, "minnumf"), values))
rule(max, Float, ...)(lambda ctx, sig, *values: reduce(partial(ctx.arith, "maxnumf"), values))


@rule(round, Float)
def _round(ctx: LoweringContext, sig: Signature, x: ir.Value) -> ir.Value:
    return ctx.cast(ctx.math("roundeven", x), sig.args[0], types.int64)


@rule(round, Float, Integer)
def _round_to_digits(
    ctx: LoweringContext, sig: Signature, x: ir.Value, digits: ir.Value
) -> ir.Value:
    wide = Typed(ctx.cast(x, sig.args[0], types.float64), types.float64)
    rounded = ctx.apply(kernel_code.round_to_digits, wide, Typed(digits, sig.args[1]))
    return ctx.cast(*rounded, sig.return_type)


rule(kernel_code.round_even, Float)(lambda ctx, sig, x: ctx.math("roundeven", x))
