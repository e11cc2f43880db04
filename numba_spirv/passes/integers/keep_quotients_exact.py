"""Computes in integers what only passes through float64, where that would be demoted.

`math.ceil(n / m)`, `int(n / m)` and `round(n)` count things. float32 gets them wrong from 2**24.
"""

from __future__ import annotations

from typing import NamedTuple

from mlir import ir

from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import F64, I1, I64
from numba_spirv.ir.op_sets import ROUNDINGS
from numba_spirv.ir.unit import Unit

_CONVERSIONS = ("arith.sitofp", "arith.uitofp")


class _Integer(NamedTuple):
    magnitude: ir.Value
    is_negative: ir.Value


def _is_whole(number: ir.Value) -> bool:
    known, op = core.constant_of(number), core.producer(number)
    if known is not None:
        return float(known).is_integer() and abs(known) < 2**63
    return op is not None and op.name in _CONVERSIONS


def _integer(b: Builder, number: ir.Value) -> _Integer:
    if (known := core.constant_of(number)) is not None:
        return _Integer(b.const(abs(int(known))), b.const(known < 0, I1))
    conversion = number.owner.operation
    is_signed = conversion.name == "arith.sitofp"
    value = b.resize(conversion.operands[0], I64, is_signed)
    is_negative = b.cmp("slt", value, 0) if is_signed else b.const(False, I1)
    return _Integer(b.select(is_negative, b.neg(value), value), is_negative)


def _quotient(b: Builder, x: _Integer, y: _Integer, rounding: str) -> ir.Value:
    # A division by zero gives an infinity, which is no integer either.
    divisor = b.select(b.cmp("eq", y.magnitude, 0), 1, y.magnitude)
    whole, rest = (b.arith(name, x.magnitude, divisor) for name in ("divui", "remui"))
    is_negative, is_inexact = b.arith("xori", x.is_negative, y.is_negative), b.cmp("ne", rest, 0)
    if rounding == "math.roundeven":
        goes_up = b.cmp("ugt", b.add(rest, b.and_(whole, 1)), b.sub(divisor, rest))
    elif rounding == "math.trunc":
        goes_up = b.const(False, I1)
    else:
        goes_up = b.and_(
            is_inexact, is_negative if rounding == "math.floor" else b.not_(is_negative)
        )
    magnitude = b.add(whole, b.resize(goes_up, I64))
    return b.select(is_negative, b.neg(magnitude), magnitude)


def _rewrite(b: Builder, conversion: ir.Operation) -> None:
    number, rounding = conversion.operands[0], "math.trunc"
    while (op := core.producer(number)) is not None and op.name in ROUNDINGS:
        number, rounding = op.operands[0], op.name
    terms = list(op.operands) if op is not None and op.name == "arith.divf" else [number]
    if number.type == F64 and all(map(_is_whole, terms)):
        b.before(conversion)
        x, y, *_ = (_integer(b, term) for term in (*terms, b.const(1, F64)))
        core.replace(conversion, b.resize(_quotient(b, x, y, rounding), conversion.results[0].type))


def keep_quotients_exact(unit: Unit) -> None:
    b = unit.builder()
    for function in core.functions(unit.module):
        for conversion in core.operations_named(function, "arith.fptosi", "arith.fptoui"):
            _rewrite(b, conversion)
