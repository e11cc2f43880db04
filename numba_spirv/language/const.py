"""Constant memory."""

from __future__ import annotations

from numba.core import types

from numba_spirv.language.builtin import Signature, builtin, signature

__all__ = ["array", "array_like"]


@builtin
def array_like(ndarray: types.Type) -> Signature | None:
    """A read-only copy of a global or closure array, made when the kernel is compiled."""
    return signature(ndarray, ndarray) if isinstance(ndarray, types.Array) else None


array = array_like
