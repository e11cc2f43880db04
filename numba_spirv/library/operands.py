"""The arrays that library functions take, and their way to the device and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from numba_spirv.dispatch.arguments import type_name
from numba_spirv.runtime.arrays import DeviceNDArray
from numba_spirv.runtime.creation import as_cuda_array, device_array, is_cuda_array, to_device
from numba_spirv.runtime.kinds import checked_host_array
from numba_spirv.runtime.streams import StreamLike

Operand = DeviceNDArray | np.ndarray


def as_operand(value: Any, output: bool = False) -> Operand:
    """A device array for what numba.cuda counts as one, else a NumPy array. No array is copied."""
    if type(value) is DeviceNDArray:
        operand = value
    elif not isinstance(value, int | float | np.generic) and is_cuda_array(value):
        operand = as_cuda_array(value)
    elif output and not isinstance(value, np.ndarray):
        raise TypeError(f"an output must be a device or NumPy array, not {type_name(value)}")
    else:
        operand = checked_host_array(value)
    if output and _is_readonly(operand):
        raise ValueError("an output array is read-only")
    return operand


def _is_readonly(operand: Operand) -> bool:
    if isinstance(operand, np.ndarray):
        return not operand.flags.writeable
    return operand._kind.readonly


def on_device(operand: Operand, stream: StreamLike) -> DeviceNDArray:
    return to_device(operand, stream) if isinstance(operand, np.ndarray) else operand


def packed_copy(array: DeviceNDArray, stream: StreamLike) -> DeviceNDArray:
    """An aligned copy in C order."""
    copy = device_array(array.shape, array.dtype, stream=stream)
    copy.setitem(..., array, stream)
    return copy


def clobbers(output: DeviceNDArray, source: DeviceNDArray) -> bool:
    """Whether one thread might write an element that another has yet to read."""
    if output._region == source._region:
        return False
    (low, high), (source_low, source_high) = output._region.bounds(), source._region.bounds()
    return low < source_high and source_low < high


def deliver(result: DeviceNDArray, output: Operand, stream: StreamLike) -> None:
    """Move a result into the caller's array, unless it was computed there."""
    if isinstance(output, np.ndarray):
        result.copy_to_host(output, stream)
        if stream:
            # The copy to a pinned array would still be running.
            stream.synchronize()  # type: ignore[union-attr]
    elif output is not result:
        output.setitem(..., result, stream)
