"""Loads and stores with cache hints, and arrays over a `CPointer`."""

from __future__ import annotations

from functools import partial

from numba import carray, farray
from numba.core import types

from numba_spirv.dtypes import named_dtype
from numba_spirv.language.builtin import Signature, TypingError, define, signature, typer


def _check(name: str, array: types.Type, index: types.Type) -> None:
    if not isinstance(array, types.Array | types.CPointer):
        raise TypingError(f"{name} operates on arrays or pointers, not on {array}")
    items = list(index) if isinstance(index, types.BaseTuple) else [index]
    if not all(isinstance(item, types.Integer) for item in items):
        raise TypingError(f"{types.unliteral(index)} is not a valid index for {name}")
    if isinstance(array, types.CPointer) and isinstance(index, types.BaseTuple):
        raise TypingError(f"{name} of a pointer takes one integer index, not a tuple")
    if len(items) != (rank := getattr(array, "ndim", 1)):
        raise TypingError(f"Expected {rank} indices for {name}, got {len(items)}")


def _hinted_load(name: str) -> object:
    def load(array: types.Type, i: types.Type) -> Signature:
        _check(name, array, i)
        return signature(array.dtype, array, i)

    return define(__name__, name, "`array[i]`. The hint is for NVIDIA's caches.", load)


def _hinted_store(name: str) -> object:
    def store(array: types.Type, i: types.Type, value: types.Type) -> Signature:
        _check(name, array, i)
        return signature(types.none, array, i, value)

    return define(__name__, name, "`array[i] = value`. The hint is for NVIDIA's caches.", store)


LOADS = ldca, ldcg, ldcs, ldcv, ldlu = [
    _hinted_load(name) for name in ("ldca", "ldcg", "ldcs", "ldcv", "ldlu")
]
STORES = stcg, stcs, stwb, stwt = [_hinted_store(name) for name in ("stcg", "stcs", "stwb", "stwt")]


def _array_over(
    layout: str, ptr: types.Type, shape: types.Type, dtype: types.Type = types.none
) -> Signature | None:
    sizes = list(shape) if isinstance(shape, types.BaseTuple) else [shape]
    if not isinstance(ptr, types.CPointer) or not all(isinstance(n, types.Integer) for n in sizes):
        return None
    if dtype != types.none and named_dtype(dtype) != ptr.dtype:
        raise TypingError(f"a {ptr} cannot become an array of {named_dtype(dtype)}")
    shape = (
        types.UniTuple(types.intp, len(sizes)) if isinstance(shape, types.BaseTuple) else types.intp
    )
    return signature(types.Array(ptr.dtype, len(sizes), layout), ptr, shape, dtype)


typer(carray)(partial(_array_over, "C"))
typer(farray)(partial(_array_over, "F"))
