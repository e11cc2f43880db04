"""Members of enums."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

from mlir import ir
from numba.core import types
from numba.core.typing import Signature

from numba_spirv.lowering import core
from numba_spirv.lowering.context import Context
from numba_spirv.lowering.registry import attribute, rule
from numba_spirv.lowering.rules import constants, tuples
from numba_spirv.lowering.rules.operators import COMPARISONS
from numba_spirv.lowering.values import Typed, is_positional


@attribute(types.EnumClass)
def _member(ctx: Context, owner: Typed, name: str) -> Typed:
    kind = owner.type.member_type
    return Typed(constants.constant(ctx, owner.type.instance_class[name], kind), kind)


@attribute(types.EnumMember, "value")
def _value(ctx: Context, member: Typed, name: str) -> Typed:
    held, kind = member
    if not is_positional(kind):
        return Typed(held, kind.dtype)
    values = [constants.constant(ctx, x.value, kind.dtype) for x in kind.instance_class]
    known = core.constant_of(held)
    value = tuples.pick(ctx, values, kind.dtype, held) if known is None else values[known]
    return Typed(value, kind.dtype)


def _compare(compare: Any, ctx: Context, sig: Signature, *members: ir.Value) -> ir.Value:
    if is_positional(sig.args[0]):
        return ctx.cmp("eq" if compare is operator.eq else "ne", *members)
    return ctx.apply(compare, *(Typed(x, kind.dtype) for x, kind in zip(members, sig.args))).value


for _function in COMPARISONS.values():
    rule(_function, types.EnumMember, types.EnumMember)(partial(_compare, _function))
