"""`reduce`: folds an array into one value, in passes that each shrink it 4096 times."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import serialize

from numba_spirv.dispatch.dispatcher import Dispatcher
from numba_spirv.dtypes import from_dtype
from numba_spirv.language import block, blockDim, blockIdx, threadIdx
from numba_spirv.library.kernel_factory import Core
from numba_spirv.library.operands import Operand, as_operand, assign, wait_for
from numba_spirv.runtime.context import current_context
from numba_spirv.runtime.creation import device_array
from numba_spirv.runtime.streams import StreamLike

__all__ = ["Reduce"]

_TILE = 4096
_GPU_THREADS = 128
#: One vector, so that a core reads its tile from end to end.
_CPU_THREADS = 16

# A block takes one tile of the array, and each thread a column of it.
_KERNEL = """\
def kernel(values, partials, init, use_init):
    width = blockDim.x
    tile = blockIdx.x * TILE
    first = tile + threadIdx.x
    if first >= values.size:
        return
    total = values[first]
    if tile + TILE <= values.size:
        for row in range(tile + width, tile + TILE, width):
            total = combine(total, values[row + threadIdx.x])
    else:
        for i in range(first + width, values.size, width):
            total = combine(total, values[i])
    total = {of_block}
    if threadIdx.x == 0:
        partials[blockIdx.x] = combine(total, init) if use_init else total
"""


def _kernel(core: Core, dtype: np.dtype) -> Dispatcher:
    if dtype not in core.kernels:
        element = from_dtype(dtype)
        # The signature keeps the total as narrow as the elements.
        combine = Core(core.py_func, core.targetoptions, [element(element, element)])
        names = {"blockDim": blockDim, "blockIdx": blockIdx, "threadIdx": threadIdx, "block": block}
        names |= {"combine": combine, "TILE": _TILE}
        of_block = "total" if dtype.names else "block.reduce(total, combine)"
        core.kernels[dtype] = core.write_kernel(_KERNEL.format(of_block=of_block), names)
    return core.kernels[dtype]


def fold(
    core: Core, values: Operand, init: Any, stream: StreamLike, result: Operand | None = None
) -> Any:
    """An array whose first element is the fold of `values` and, unless it is None, of `init`."""
    dtype = values.dtype
    kernel = _kernel(core, dtype)
    seed = np.zeros((), dtype)[()] if init is None else init
    threads = _GPU_THREADS if current_context().device.target.is_gpu else _CPU_THREADS
    if dtype.names:
        # Threads cannot hand each other a record.
        threads = 1
    remaining = values
    while True:
        tiles = -(-remaining.size // _TILE)
        last = tiles == 1
        partials = (
            device_array(tiles, dtype, stream=stream) if result is None or not last else result
        )
        kernel[tiles, threads, stream](remaining, partials, seed, last and init is not None)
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
