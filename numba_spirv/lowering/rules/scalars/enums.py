"""Members of enums."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

from mlir import ir
from numba.core import types
from numba.core.typing import Signature

from numba_spirv.ir import core
from numba_spirv.lowering.context import LoweringContext
from numba_spirv.lowering.registry import attribute, rule
from numba_spirv.lowering.rules.python import constants, tuples
from numba_spirv.lowering.rules.scalars.operators import COMPARISONS
from numba_spirv.lowering.values import Typed, is_positional


@attribute(types.EnumClass)
def _member(ctx: LoweringContext, owner: Typed, name: str) -> Typed:
    numba_type = owner.type.member_type
    return Typed(constants.constant(ctx, owner.type.instance_class[name], numba_type), numba_type)


@attribute(types.EnumMember, "value")
def _value(ctx: LoweringContext, member: Typed, name: str) -> Typed:
    held, numba_type = member
    if not is_positional(numba_type):
        return Typed(held, numba_type.dtype)
    values = [constants.constant(ctx, x.value, numba_type.dtype) for x in numba_type.instance_class]
    known = core.constant_of(held)
    value = tuples.pick(ctx, values, numba_type.dtype, held) if known is None else values[known]
    return Typed(value, numba_type.dtype)


def _compare(compare: Any, ctx: LoweringContext, sig: Signature, *members: ir.Value) -> ir.Value:
    if is_positional(sig.args[0]):
        return ctx.cmp("eq" if compare is operator.eq else "ne", *members)
    return ctx.apply(
        compare, *(Typed(x, numba_type.dtype) for x, numba_type in zip(members, sig.args))
    ).value


for _function in COMPARISONS.values():
    rule(_function, types.EnumMember, types.EnumMember)(partial(_compare, _function))
