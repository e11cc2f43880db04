"""Memory private to a thread."""

from __future__ import annotations

from numba.core import types

from numba_spirv.language.allocation import type_allocation
from numba_spirv.language.builtin import Signature, builtin

__all__ = ["array"]


@builtin
def array(shape: types.Type, dtype: types.Type, alignment: types.Type | None = None) -> Signature:
    """An array of constant shape, of which each thread has its own."""
    return type_allocation(shape, dtype, alignment)
