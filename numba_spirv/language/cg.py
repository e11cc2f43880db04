"""Cooperative groups."""

from __future__ import annotations

from numba.core import types

from numba_spirv.language.builtin import Signature, builtin, method, signature

__all__ = ["this_grid"]


class GridGroup(types.Dummy):
    """The type of the group of all threads."""


@builtin
def this_grid() -> Signature:
    """The group of all threads in the grid. Its `sync()` is a barrier for them."""
    return signature(GridGroup("GridGroup"))


@method(GridGroup, "sync")
def _sync(group: GridGroup) -> Signature:
    return signature(types.none, group)
