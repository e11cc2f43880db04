"""numba.cuda.kernels.transpose."""

from __future__ import annotations

from typing import Any

from numba_spirv.library.operands import as_operand, on_device
from numba_spirv.runtime.arrays import DeviceNDArray

__all__ = ["transpose"]


def transpose(a: Any, b: Any = None) -> Any:
    """Copy the transpose of the matrix `a` into `b`, or a new device array, and return that.

    Either may be a host array. The copy runs on the stream of `a`.
    """
    source = on_device(as_operand(a), 0)
    if source.ndim != 2:
        raise ValueError(f"transpose needs a matrix, not an array of shape {source.shape}")
    if b is None:
        return source.transpose()
    target = as_operand(b, output=True)
    if target.shape != source.shape[::-1]:
        raise ValueError(f"the transpose has shape {source.shape[::-1]}, but b has {target.shape}")
    if isinstance(target, DeviceNDArray):
        flipped = source._region._replace(shape=target.shape, strides=source.strides[::-1])
        target.setitem(..., source._view(flipped), source.stream)
    else:
        target[...] = source.transpose().copy_to_host()
    return b
