"""The parts of numba.cuda's driver layer that mean something on any device."""

from __future__ import annotations

import ctypes
import operator
from typing import Any, NoReturn

import numpy as np

from numba_spirv.compat.cuda import toolkit
from numba_spirv.errors import CudaDriverError
from numba_spirv.runtime import management
from numba_spirv.runtime.arrays import DeviceNDArray, DeviceNDArrayBase
from numba_spirv.runtime.context import all_devices, device_at
from numba_spirv.runtime.device import Device, no_device_error
from numba_spirv.runtime.host_arrays import SharedNDArray
from numba_spirv.runtime.memory import Memory
from numba_spirv.runtime.streams import StreamLike

#: numba.cuda's says "Built-in", and the numba-cuda package's "NVIDIA".
implementation = "numba-spirv"
USE_NV_BINDING = False


class KernelRuntimeError(RuntimeError):
    """Never raised: an exception from a kernel arrives with its own type."""


def cuda_error() -> str | None:
    """Why there is no device, or None if there is one."""
    try:
        return None if all_devices() else str(no_device_error())
    except CudaDriverError as error:
        return str(error)


def is_supported_version() -> bool:
    """Always true: no CUDA runtime is involved."""
    return True


def is_bfloat16_supported() -> bool:
    """Always true: bfloat16 needs no support from the device."""
    return True


def is_fp8_supported() -> bool:
    """Always false: kernels have no 8-bit floats."""
    return False


def _raise_driver_not_found() -> NoReturn:
    """Packages call this from their stand-ins for GPU functions when `is_available()` is false."""
    raise no_device_error()


class Driver:
    """Lists the devices. It has none of the `cu*` functions of NVIDIA's driver."""

    get_version = staticmethod(toolkit.get_version)

    @property
    def is_available(self) -> bool:
        return management.is_available()

    @property
    def initialization_error(self) -> str | None:
        return cuda_error()

    def ensure_initialized(self) -> None:
        device_at(0)

    def get_device(self, devnum: int = 0) -> Device:
        return device_at(devnum)

    def get_device_count(self) -> int:
        return len(all_devices())

    def list_devices(self) -> list[Device]:
        return list(all_devices())

    def reset(self) -> None:
        for device in all_devices():
            device.reset()


driver = Driver()


def is_device_memory(obj: Any) -> bool:
    """Whether `obj` is a device, managed or mapped array, or the `gpu_data` of one."""
    return isinstance(obj, DeviceNDArrayBase | SharedNDArray | Memory)


def _memory_of(obj: Any) -> Memory:
    if not is_device_memory(obj):
        raise TypeError(f"expected a device array or its gpu_data, not {type(obj).__name__}")
    obj = obj._on_device() if isinstance(obj, SharedNDArray) else obj
    return obj if isinstance(obj, Memory) else obj.gpu_data


def device_pointer(obj: Any) -> int:
    """The USM address of a device array's memory."""
    return _memory_of(obj).pointer


def device_ctypes_pointer(obj: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(None if obj is None else device_pointer(obj))


def device_memory_size(obj: Any) -> int:
    return _memory_of(obj).size


def _device_bytes(obj: Any, size: int) -> DeviceNDArray:
    return DeviceNDArray(size, 1, np.uint8, gpu_data=_memory_of(obj))


def _host_bytes(obj: Any, size: int) -> np.ndarray:
    array = obj if isinstance(obj, np.ndarray) else np.frombuffer(obj, np.uint8)
    if not array.flags.forc:
        raise ValueError("a copy of bytes needs a contiguous host array")
    if not 0 <= operator.index(size) <= array.nbytes:
        raise ValueError(f"cannot copy {size} bytes: the host array has {array.nbytes}")
    return array.reshape(-1, order="A").view(np.uint8)[:size]


def host_to_device(dst: Any, src: Any, size: int, stream: StreamLike = 0) -> None:
    """Copy the first `size` bytes."""
    _device_bytes(dst, size).copy_to_device(_host_bytes(src, size), stream=stream)


def device_to_host(dst: Any, src: Any, size: int, stream: StreamLike = 0) -> None:
    """Copy the first `size` bytes."""
    _device_bytes(src, size).copy_to_host(_host_bytes(dst, size), stream=stream)


def device_to_device(dst: Any, src: Any, size: int, stream: StreamLike = 0) -> None:
    """Copy the first `size` bytes."""
    _device_bytes(dst, size).copy_to_device(_device_bytes(src, size), stream=stream)


def device_memset(dst: Any, val: int, size: int, stream: StreamLike = 0) -> None:
    """Set each of the first `size` bytes to `val`."""
    _device_bytes(dst, size).setitem(slice(None), val & 0xFF, stream=stream)
