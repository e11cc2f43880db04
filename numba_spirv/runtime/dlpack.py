"""DLPack for oneAPI devices, in both directions."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from numba_spirv.runtime import interop, layout
from numba_spirv.runtime.context import Context, current_context
from numba_spirv.runtime.interop import Span

HOST_DEVICE = (1, 0)
_ONE_API = 14
_BFLOAT = 4
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_READ_ONLY = 1


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _open(capsule: object) -> tuple[_Tensor, bool]:
    """The tensor in a capsule, and whether it is read-only."""
    if _capsule_name(capsule) == b"dltensor":
        return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), False
    versioned = _VersionedTensor.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
    if versioned.major != 1:
        raise BufferError(f"DLPack version {versioned.major} is not supported")
    return versioned.tensor, bool(versioned.flags & _READ_ONLY)


def device_of(context: Context) -> tuple[int, int]:
    return _ONE_API, context.device.sycl_device.get_device_id()


def export_capsule(span: Span, max_version: tuple[int, int] | None) -> Any:
    """A capsule that NumPy makes and we relabel: its deleter is C, so it is safe at any time."""
    interop.share(span.memory)
    bfloat = span.dtype.name == "bfloat16"
    carrier = layout.as_ndarray(span.region, np.dtype("u2") if bfloat else span.dtype, span.memory)
    carrier.flags.writeable = not span.readonly
    capsule = carrier.__dlpack__(max_version=max_version)
    tensor, _ = _open(capsule)
    tensor.device_type, tensor.device_id = device_of(span.memory.context)
    # dpnp takes `data` for the lowest address, which differs when a stride is negative.
    low, _ = span.region.bounds()
    tensor.data, tensor.byte_offset = low, span.region.pointer - low
    if bfloat:
        tensor.code = _BFLOAT
    return capsule


def is_exporter(value: Any) -> bool:
    """Whether a value offers DLPack on a oneAPI device."""
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == _ONE_API


def import_capsule(value: Any) -> Span | None:
    if not is_exporter(value):
        return None
    # The exporter orders its pending work before this queue, which we wait for before each use.
    queue = interop.library_queue(current_context())
    try:
        capsule = value.__dlpack__(stream=queue, max_version=(1, 0))
    except (TypeError, ValueError):
        capsule = value.__dlpack__()
    tensor, readonly = _open(capsule)
    pointer = (tensor.data or 0) + tensor.byte_offset
    shape = tensor.shape[: tensor.ndim]
    strides = tensor.strides[: tensor.ndim] if tensor.strides else None
    # A capsule that is not marked as used frees its tensor when it is dropped, so we just keep it.
    return interop.adopt(capsule, pointer, shape, strides, _dtype_of(tensor), readonly)


def _dtype_of(tensor: _Tensor) -> np.dtype:
    if (tensor.code, tensor.bits, tensor.lanes) == (_BFLOAT, 16, 1):
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    if tensor.code not in _KINDS or tensor.lanes != 1 or tensor.bits % 8:
        raise TypeError(
            f"unsupported DLPack type: code {tensor.code}, {tensor.bits} bits, {tensor.lanes} lanes"
        )
    return np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}")
