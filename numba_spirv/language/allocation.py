"""The typing that shared and local arrays have in common."""

from __future__ import annotations

from numba.core import types

from numba_spirv.dtypes import named_dtype
from numba_spirv.language.builtin import Signature, TypingError, signature

INDEX_TYPES = (types.Integer, types.IntEnumMember)


def type_allocation(
    shape: types.Type, dtype: types.Type, alignment: types.Type | None
) -> Signature:
    """Any integers type as a shape. Lowering evaluates them, and refuses what is not constant."""
    extents = tuple(shape) if isinstance(shape, types.BaseTuple) else (shape,)
    if not all(isinstance(extent, INDEX_TYPES) for extent in extents):
        raise TypingError(f"an array's shape must be a constant int or tuple of ints, not {shape}")
    # No access depends on more alignment than an array has, so the request changes nothing.
    given = (shape, dtype) if alignment is None else (shape, dtype, alignment)
    return signature(types.Array(named_dtype(dtype), len(extents), "C"), *given)
