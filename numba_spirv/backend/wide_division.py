"""Divides integers of 64 bits by two estimates in float64."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core
from numba_spirv.ir.core import F64, I32, I64
from numba_spirv.ir.expressions import Term, branch, is_below_unsigned, shift_unsigned, where
from numba_spirv.ir.rewrite import Expander


def _unsigned_quotient(x: Term, y: Term) -> Term:
    def narrow() -> Term:
        quotient = x.b.arith("divui", x.to(I32).value, y.to(I32).value)
        return Term(x.b, quotient).to(I64, signed=False)

    def wide() -> Term:
        # Each estimate is a little too small, and has 48 good bits.
        inverse = (1 - 2.0**-49) / y.to(F64, signed=False)
        first = (x.to(F64, signed=False) * inverse).to(I64, signed=False)
        rest = x - first * y
        second = (rest.to(F64, signed=False) * inverse).to(I64, signed=False)
        return first + second + (~is_below_unsigned(rest - second * y, y)).to(I64)

    return branch(shift_unsigned(x | y, 32) == 0, narrow, wide)


def expand_division(b: Expander, op: ir.Operation) -> None:
    """The remainder beside it comes from the same quotient, as it would in a driver."""
    x, y = (Term(b, operand) for operand in op.operands)
    twins = (use.owner.operation for use in y.value.uses)
    twins = (z for z in twins if z.name == op.name.replace("div", "rem") and z.block == op.block)
    remainders = [z for z in twins if [*z.operands] == [*op.operands] and op.is_before_in_block(z)]
    b.before(op)
    with b.branching(op):
        if op.name == "arith.divui":
            quotient = _unsigned_quotient(x, y)
        else:
            size = _unsigned_quotient(abs(x), abs(y))
            quotient = where((x ^ y) < 0, -size, size)
    for remainder in remainders:
        core.replace(remainder, (x - quotient * y).value)
    core.replace(op, quotient.value)
