"""The small helpers that numba.cuda keeps beside its device arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from numba_spirv.runtime import layout
from numba_spirv.runtime.arrays import require_contiguous
from numba_spirv.runtime.layout import Region, Shape


class FakeCUDAArray:
    """For `isinstance` checks that also allow for Numba's simulator. Nothing here is one."""


class FakeCUDAKernel:
    """Like `FakeCUDAArray`."""


def is_cuda_ndarray(obj: Any) -> bool:
    """Whether `obj` is a device array or record."""
    return getattr(obj, "__cuda_ndarray__", False)


def require_cuda_ndarray(obj: Any) -> None:
    if not is_cuda_ndarray(obj):
        raise ValueError(f"expected a device array, not {type(obj).__name__}")


def _region(ary: Any) -> Region:
    return Region(0, ary.shape, ary.strides, ary.dtype.itemsize)


def array_core(ary: Any) -> Any:
    """A view of a host or device array without its broadcast axes."""
    if not ary.size or 0 not in ary.strides:
        return ary
    return ary[tuple(slice(None) if stride else 0 for stride in ary.strides)]


def is_contiguous(ary: Any) -> bool:
    """Whether a host or device array is in C order, leaving aside its broadcast axes."""
    return _region(ary).without_broadcast().is_contiguous("C")


def sentry_contiguous(ary: Any) -> None:
    """Raise `ValueError` unless a host or device array is in C or Fortran order."""
    require_contiguous(_region(ary))


def prepare_shape_strides_dtype(
    shape: Any, strides: Any, dtype: Any, order: str
) -> tuple[Shape, Shape, np.dtype]:
    """The arguments of `device_array` in full, as two tuples and a dtype."""
    shape, dtype = layout.checked_shape(shape), np.dtype(dtype)
    if strides is None:
        return shape, layout.contiguous_strides(shape, dtype.itemsize, order), dtype
    return shape, tuple(np.atleast_1d(strides).tolist()), dtype
