"""numba.cuda.kernels.transpose."""

from __future__ import annotations

from typing import Any

from numba_spirv.dispatch.transfer_hints import Out
from numba_spirv.library.broadcast_launch import Argument, Passing, run_loop
from numba_spirv.library.kernel_factory import Core
from numba_spirv.library.operands import (
    apart_from,
    as_operand,
    assign,
    new_operand,
    restrided,
    wait_for,
)

__all__ = ["transpose"]

#: From here on, square blocks save more than it costs to compile their kernel.
_LARGE = 2**20

_copy = Core(lambda word: word, {})


def transpose(a: Any, b: Any = None) -> Any:
    """Copy the transpose of the matrix `a` into `b`, or a new device array, and return that.

    Either may be a host array. The copy runs on the stream of `a`.
    """
    source, stream = as_operand(a), getattr(a, "stream", 0)
    if source.ndim != 2:
        raise ValueError(f"transpose needs a matrix, not an array of shape {source.shape}")
    shape, dtype = source.shape[::-1], source.dtype
    if b is None:
        b = new_operand(shape, dtype, False, stream)
    target = as_operand(b, output=True)
    if target.shape != shape:
        raise ValueError(f"the transpose has shape {shape}, but b has {target.shape}")
    flipped = restrided(source, shape, source.strides[::-1])
    if source.size < _LARGE or target.dtype != dtype or dtype.itemsize not in (1, 2, 4, 8):
        assign(target, flipped, stream)
        return b
    # As integers, since a device without float64 would round.
    word = f"u{dtype.itemsize}"
    read = Argument(apart_from([target], flipped, stream).view(word), Passing.ELEMENT)
    run_loop(_copy, shape, [read, Argument(target.view(word), Passing.RESULT, Out)], stream)
    wait_for(target, stream)
    return b
