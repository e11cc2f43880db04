"""`numba_dpex.core.types`: the types in signatures, as the plain ones that we compile for."""

from __future__ import annotations

from typing import Any

from numba import typeof
from numba.core import types
from numba.core.types import (
    b1,
    bool_,
    boolean,
    double,
    f4,
    f8,
    float32,
    float64,
    i4,
    i8,
    int32,
    int64,
    none,
    u4,
    u8,
    uint32,
    uint64,
    void,
)  # fmt: skip

from numba_spirv.compat.dpex.items import Group, Item, NdItem
from numba_spirv.dtypes import from_dtype
from numba_spirv.runtime.array_signature import checked_dtype

__all__ = [
    "DpnpNdArray", "USMNdArray", "b1", "bool_", "boolean", "double", "f4", "f8", "float32",
    "float64", "float_", "i4", "i8", "int32", "int64", "none", "u4", "u8", "uint32", "uint64",
    "usm_ndarray", "void",
]  # fmt: skip
__path__: list[str] = []

float_ = float32


def USMNdArray(
    ndim: int,
    layout: str = "C",
    dtype: Any = None,
    usm_type: str = "device",
    device: Any = None,
    queue: Any = None,
    readonly: bool = False,
    name: str | None = None,
    aligned: bool = True,
    addrspace: Any = None,
) -> types.Array:
    """An array type. Where the memory lies is no part of it."""
    element = dtype if isinstance(dtype, types.Type) else from_dtype(checked_dtype(dtype))
    return types.Array(element, ndim, layout, readonly=readonly, aligned=aligned)


usm_ndarray = DpnpNdArray = USMNdArray


def LocalAccessorType(ndim: int, dtype: Any) -> types.Array:
    return USMNdArray(ndim, "C", dtype)


def _item(ndim: int) -> Item:
    return Item((0,) * ndim, (0,) * ndim)


def ItemType(ndim: int) -> types.Type:
    return typeof(_item(ndim))


def GroupType(ndim: int) -> types.Type:
    return typeof(Group(_item(ndim), _item(ndim)))


def NdItemType(ndim: int) -> types.Type:
    return typeof(NdItem(_item(ndim), Group(_item(ndim), _item(ndim))))
