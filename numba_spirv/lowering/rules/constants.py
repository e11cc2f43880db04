"""Python values that are frozen into a kernel: literals, globals and closure values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from mlir import ir
from numba.core import types

from numba_spirv.language.threads import Register
from numba_spirv.lowering import core, memrefs
from numba_spirv.lowering.context import Context
from numba_spirv.lowering.core import I8
from numba_spirv.lowering.memrefs import Space
from numba_spirv.lowering.rules import objects, warps
from numba_spirv.lowering.values import (
    TIME_TYPES,
    Tree,
    Unsupported,
    is_positional,
    scalar_type,
    storage_type,
)

# OpenCL promises 64 KiB of constant memory, and a SPIR-V instruction holds under 2**16 words.
_INLINE_BYTES = 48 * 1024


def constant(ctx: Context, value: Any, kind: types.Type) -> Tree:
    if isinstance(value, Register):
        return warps.register(ctx, value.name)
    if isinstance(kind, types.Optional):
        plain = types.none if value is None else kind.type
        return ctx.cast(constant(ctx, value, plain), plain, kind)
    if isinstance(kind, types.EnumMember):
        if is_positional(kind):
            return ctx.const(list(kind.instance_class).index(value))
        return constant(ctx, value.value, kind.dtype)
    if isinstance(kind, TIME_TYPES):
        return ctx.const(value.astype(np.int64))
    if (scalar := scalar_type(kind)) is not None:
        return ctx.const(value if isinstance(kind, types.Float) else int(value), scalar)
    if isinstance(kind, types.Complex):
        return tuple(constant(ctx, x, kind.underlying_float) for x in (value.real, value.imag))
    if isinstance(kind, types.BaseTuple):
        return tuple(constant(ctx, item, part) for item, part in zip(value, kind))
    if isinstance(kind, types.Array):
        return _array(ctx, value, kind)
    if isinstance(kind, types.Record):
        return _array(ctx, np.array(value), types.Array(kind, 0, "C"))
    if isinstance(kind, types.SliceType):
        parts = (value.start, value.stop, value.step)
        return objects.make_slice(ctx, *(x if x is None else ctx.const(x) for x in parts))
    if isinstance(kind, types.RangeType):
        return tuple(constant(ctx, x, kind.dtype) for x in (value.start, value.stop, value.step))
    if isinstance(value, str | bytes):
        return value
    if isinstance(kind, types.Container):
        raise Unsupported(f"a kernel cannot use a global {type(value).__name__}. Use a tuple")
    return None


def _array(ctx: Context, array: np.ndarray, kind: types.Array) -> ir.Value:
    fortran = kind.layout == "F"
    data = array.tobytes("F" if fortran else "C")
    word = math.gcd(array.itemsize, 8)
    key = "constant", data, word
    if key not in ctx.unit.defined:
        ctx.unit.defined[key] = _define(ctx, np.frombuffer(data or bytes(word), f"i{word}"))
    element = storage_type(kind.dtype)
    order = -1 if fortran else 1
    steps = memrefs.contiguous_strides(ctx, array.shape[::order], 1 if element else array.itemsize)
    words = memrefs.get_global(ctx, *ctx.unit.defined[key])
    ref = memrefs.view(ctx, words, element or I8, array.shape, steps[::order])
    # So that an element at a constant position is a constant.
    ctx.unit.defined["contents", ref] = array
    return ref


def _define(ctx: Context, words: np.ndarray) -> tuple[str, ir.Type]:
    unit = ctx.unit
    name, word = unit.unique_name("constant"), core.parse_type(f"i{8 * words.itemsize}")
    used = unit.defined.get("constant bytes", 0) + words.nbytes
    if used > _INLINE_BYTES or unit.hints.constants_in_buffers:
        kind, initial = memrefs.plain_type(words.shape, word, Space.GLOBAL), None
        unit.buffers[name] = words.tobytes()
    else:
        kind = memrefs.plain_type(words.shape, word, Space.CONSTANT)
        initial = ir.DenseElementsAttr.get(words.copy(), type=word)
        unit.defined["constant bytes"] = used
    memrefs.define_global(ctx, name, kind, initial)
    return name, kind
