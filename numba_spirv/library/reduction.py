"""`reduce`: folds an array into one value, in passes that each shrink it 32 times."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import serialize

from numba_spirv.dispatch.dispatcher import Dispatcher
from numba_spirv.dtypes import from_dtype
from numba_spirv.language import blockDim, blockIdx, grid, threadIdx
from numba_spirv.library.kernel_factory import Core
from numba_spirv.library.operands import Operand, as_operand, assign, wait_for
from numba_spirv.runtime.creation import device_array
from numba_spirv.runtime.streams import StreamLike

__all__ = ["Reduce"]

_BLOCK_THREADS = 128
_THREAD_ITEMS = 32

# A block takes one tile of the array, and each thread a column of it. With no shared memory and no
# barrier, this suits every dtype and the CPU device, for 1/32 more memory traffic.
_KERNEL = """\
def kernel(values, partials, init, use_init):
    width = blockDim.x
    tile = blockIdx.x * width * ITEMS
    first = tile + threadIdx.x
    if first < values.size:
        total = values[first]
        if tile + width * ITEMS <= values.size:
            for row in range(1, ITEMS):
                total = combine(total, values[first + row * width])
        else:
            for i in range(first + width, values.size, width):
                total = combine(total, values[i])
        if use_init:
            total = combine(total, init)
        partials[grid(1)] = total
"""


def _kernel(core: Core, dtype: np.dtype) -> Dispatcher:
    if dtype not in core.kernels:
        element = from_dtype(dtype)
        # The signature keeps the total as narrow as the elements.
        combine = Core(core.py_func, core.targetoptions, [element(element, element)])
        names = {"blockDim": blockDim, "blockIdx": blockIdx, "threadIdx": threadIdx, "grid": grid}
        names |= {"combine": combine, "ITEMS": _THREAD_ITEMS}
        core.kernels[dtype] = core.write_kernel(_KERNEL, names)
    return core.kernels[dtype]


def fold(
    core: Core, values: Operand, init: Any, stream: StreamLike, result: Operand | None = None
) -> Any:
    """An array whose first element is the fold of `values` and, unless it is None, of `init`."""
    dtype = values.dtype
    kernel = _kernel(core, dtype)
    seed = np.zeros((), dtype)[()] if init is None else init
    remaining = values
    while True:
        threads = min(_BLOCK_THREADS, -(-remaining.size // _THREAD_ITEMS))
        tiles, rest = divmod(remaining.size, threads * _THREAD_ITEMS)
        count = tiles * threads + min(rest, threads)
        last = count == 1
        partials = (
            device_array(count, dtype, stream=stream) if result is None or not last else result
        )
        kernel[tiles + bool(rest), threads, stream](
            remaining, partials, seed, last and init is not None
        )
        if last:
            return partials
        remaining = partials


def as_vector(array: Any) -> Operand:
    operand = as_operand(array)
    if operand.ndim != 1:
        raise TypeError(f"reduce can only support 1D arrays, and this has shape {operand.shape}")
    return operand


@functools.lru_cache(maxsize=128)
def _core_of(functor: Callable[..., Any]) -> Core:
    """Shared, since programs write `reduce(f)(values)` in loops."""
    if inspect.isfunction(functor):
        return Core(functor, {})

    def reduce(a: Any, b: Any) -> Any:
        return functor(a, b)

    return Core(reduce, getattr(functor, "targetoptions", {}))


class Reduce(serialize.ReduceMixin):
    """Folds one-dimensional arrays with an associative and commutative function of two values."""

    def __init__(self, functor: Callable[..., Any]) -> None:
        if not callable(functor):
            raise TypeError(f"reduce takes a function of two values, not {functor!r}")
        self._core = _core_of(functor)

    def __call__(
        self,
        arr: Any,
        size: int | None = None,
        res: Any = None,
        init: Any = 0,
        stream: StreamLike = 0,
    ) -> Any:
        """The fold of `arr[:size]` and `init`. With `res`, it goes to `res[0]`, with no wait."""
        values = as_vector(arr)
        if size is not None:
            values = values[:size]
        init = np.array(init, values.dtype)[()]
        if res is None:
            return fold(self._core, values, init, stream)[0] if values.size else init
        result = as_operand(res, output=True)
        if result.dtype != values.dtype:
            raise TypeError(f"res has dtype {result.dtype}, but the array has {values.dtype}")
        if result.ndim != 1 or not result.size:
            raise ValueError(f"res must be one-dimensional and not empty, got shape {result.shape}")
        if values.size:
            fold(self._core, values, init, stream, result[:1])
            wait_for(result, stream)
        else:
            assign(result[:1], init, stream)
        return None

    def _reduce_states(self) -> dict[str, Any]:
        return {"core": self._core}

    @classmethod
    def _rebuild(cls, core: Core) -> Reduce:
        rebuilt = cls.__new__(cls)
        rebuilt._core = core
        return rebuilt
