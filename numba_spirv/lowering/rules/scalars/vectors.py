"""Vector types. A vector is its components, and memory holds it as one MLIR vector."""

from __future__ import annotations

import operator
from functools import partial

from numba.core import types
from numba.core.typing import Signature

from numba_spirv.dtypes import Vector
from numba_spirv.language import vectors
from numba_spirv.lowering.context import LoweringContext
from numba_spirv.lowering.registry import ANY, attribute, rule
from numba_spirv.lowering.values import Tree, Typed


def _components(operand: Typed, repeat: int) -> list[Typed]:
    if isinstance(operand.type, Vector):
        return [Typed(part, operand.type.element) for part in operand.value]
    return [operand] * repeat


@rule(Vector, ...)
def _construct(ctx: LoweringContext, sig: Signature, *values: Tree) -> Tree:
    parts = (x for operand in map(Typed, values, sig.args) for x in _components(operand, 1))
    return tuple(ctx.cast(*part, sig.return_type.element) for part in parts)


@attribute(Vector)
def _component(ctx: LoweringContext, vector: Typed, name: str) -> Typed | None:
    if name not in tuple(vectors.COMPONENTS):
        return None
    return Typed(vector.value[vectors.COMPONENTS.index(name)], vector.type.element)


def _elementwise(function: Tree, ctx: LoweringContext, sig: Signature, *values: Tree) -> Tree:
    vector = sig.return_type
    columns = [_components(x, vector.count) for x in map(Typed, values, sig.args)]
    return tuple(ctx.cast(*ctx.apply(function, *row), vector.element) for row in zip(*columns))


@rule(operator.getitem, Vector, types.Integer)
def _item(ctx: LoweringContext, sig: Signature, parts: Tree, index: Tree) -> Tree:
    items = Typed(parts, types.UniTuple(sig.return_type, len(parts)))
    return ctx.apply(operator.getitem, items, Typed(index, sig.args[1])).value


rule(len, Vector)(lambda ctx, sig, parts: ctx.const(len(parts)))
_OPERATORS = (*vectors.ANY_OPERATORS, *vectors.FLOAT_OPERATORS, *vectors.INTEGER_OPERATORS)
for _function in (*_OPERATORS, *vectors.MATH_FUNCTIONS):
    rule(_function, Vector, ...)(partial(_elementwise, _function))
    rule(_function, ANY, Vector)(partial(_elementwise, _function))
