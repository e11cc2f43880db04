"""A thread's place in the grid, and the barriers and fences of its block."""

from __future__ import annotations

from dataclasses import InitVar, dataclass

from numba.core import types

from numba_spirv.dtypes import NUMBERS
from numba_spirv.language.builtin import Signature, TypingError, builtin, signature


class Dim3Type(types.Dummy):
    """The type of `threadIdx` and its like. Each has its own, so it needs no run-time value."""


@dataclass(frozen=True, repr=False)
class Register:
    """A value that differs from thread to thread and exists only in kernels."""

    name: str
    numba_type: types.Type
    meaning: InitVar[str]

    def __post_init__(self, meaning: str) -> None:
        # For `help`, which would otherwise describe this class.
        parts = "Its x, y and z are ints" if isinstance(self.numba_type, Dim3Type) else "An int"
        vars(self)["__doc__"] = f"{meaning} {parts}, in kernels only."

    def __repr__(self) -> str:
        return self.name

    def __dir__(self) -> list[str]:
        return ["x", "y", "z"] if isinstance(self.numba_type, Dim3Type) else []

    def __getattr__(self, attribute: str) -> int:
        if attribute in ("x", "y", "z"):
            raise NotImplementedError(f"{self.name}.{attribute} can only be used inside a kernel")
        raise AttributeError(attribute)


threadIdx = Register("threadIdx", Dim3Type("threadIdx"), "The thread's place in its block.")
blockIdx = Register("blockIdx", Dim3Type("blockIdx"), "The block's place in the grid.")
blockDim = Register("blockDim", Dim3Type("blockDim"), "The number of threads in a block.")
gridDim = Register("gridDim", Dim3Type("gridDim"), "The number of blocks in the grid.")
laneid = Register("laneid", types.int32, "The thread's place in its warp.")
warpsize = Register("warpsize", types.int32, "The number of threads in a warp, which is 32.")


def _per_axis(name: str, ndim: types.Type) -> Signature:
    if not isinstance(ndim, types.IntegerLiteral) or ndim.literal_value not in (1, 2, 3):
        raise TypingError(f"the argument of {name}() can only be the constant 1, 2 or 3")
    count = ndim.literal_value
    return signature(types.int64 if count == 1 else types.UniTuple(types.int64, count), ndim)


@builtin
def grid(ndim: types.Type) -> Signature:
    """The thread's position in the whole grid: an int for 1 dimension, else a tuple."""
    return _per_axis("grid", ndim)


@builtin
def gridsize(ndim: types.Type) -> Signature:
    """The number of threads in the whole grid: an int for 1 dimension, else a tuple."""
    return _per_axis("gridsize", ndim)


@builtin
def syncthreads() -> Signature:
    """Wait for the block's threads that have not exited, and order global and shared memory."""
    return signature(types.none)


def _counting_barrier(predicate: types.Type) -> Signature | None:
    if isinstance(predicate, NUMBERS):
        return signature(types.int32, types.boolean)
    return None


@builtin
def syncthreads_count(predicate: types.Type) -> Signature | None:
    """`syncthreads`, returning the number of threads whose predicate is true."""
    return _counting_barrier(predicate)


@builtin
def syncthreads_and(predicate: types.Type) -> Signature | None:
    """`syncthreads`, returning 1 if the predicate is true in all threads, else 0."""
    return _counting_barrier(predicate)


@builtin
def syncthreads_or(predicate: types.Type) -> Signature | None:
    """`syncthreads`, returning 1 if the predicate is true in any thread, else 0."""
    return _counting_barrier(predicate)


@builtin
def threadfence() -> Signature:
    """Order this thread's memory accesses, as seen by the whole device."""
    return signature(types.none)


@builtin
def threadfence_block() -> Signature:
    """Order this thread's memory accesses, as seen by its block."""
    return signature(types.none)


@builtin
def threadfence_system() -> Signature:
    """Order this thread's memory accesses, as seen by all devices and the host."""
    return signature(types.none)


@builtin
def nanosleep(ns: types.Type) -> Signature | None:
    """Return at once: CUDA allows any delay from 0 to twice `ns`, and OpenCL cannot sleep."""
    return signature(types.none, types.uint32) if isinstance(ns, types.Number) else None
