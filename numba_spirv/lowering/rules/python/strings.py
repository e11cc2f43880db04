"""Strings. One that shows run-time values can only be printed or raised: the host formats it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from numba.core import types
from numba.core.typing import Signature

from numba_spirv.language.scalars import STRING
from numba_spirv.lowering.context import LoweringContext
from numba_spirv.lowering.registry import ANY, rule
from numba_spirv.lowering.rules.python import constants
from numba_spirv.lowering.rules.scalars.operators import COMPARISONS, with_in_place
from numba_spirv.lowering.values import Tree, Unsupported


def pieces(text: Tree) -> tuple[Any, ...]:
    """Each is a `str`, or a value with its type."""
    return (text,) if isinstance(text, str) else text


@rule(str, ANY)
def _show(ctx: LoweringContext, sig: Signature, value: Tree) -> Tree:
    numba_type = sig.args[0]
    if isinstance(numba_type, STRING):
        return value
    return (
        str(numba_type.literal_value)
        if isinstance(numba_type, types.Literal)
        else ((value, numba_type),)
    )


@rule(with_in_place("add"), STRING, STRING)
def _concatenate(ctx: LoweringContext, sig: Signature, left: Tree, right: Tree) -> Tree:
    known = isinstance(left, str) and isinstance(right, str)
    return left + right if known else pieces(left) + pieces(right)


def _fold(function: Callable[..., Any], ctx: LoweringContext, sig: Signature, *texts: Tree) -> Tree:
    if not all(isinstance(text, str) for text in texts):
        raise Unsupported("a string made of run-time values can only be printed or raised")
    return constants.constant(ctx, function(*texts), sig.return_type)


for _function in (*COMPARISONS.values(), operator.contains):
    rule(_function, STRING, STRING)(partial(_fold, _function))
for _function in (len, bool, float):
    rule(_function, STRING)(partial(_fold, _function))
