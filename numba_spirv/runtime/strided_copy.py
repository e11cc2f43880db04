"""A kernel that copies between two strided regions, which no USM command can do.

It is assembled here, so slicing a device array loads no compiler.
"""

from __future__ import annotations

import functools
import math
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

from numba_spirv.runtime.layout import Region
from numba_spirv.runtime.program import Program
from numba_spirv.runtime.submission import POINTER, nd_range, submitter

if TYPE_CHECKING:
    from numba_spirv.runtime.context import Context
    from numba_spirv.runtime.queue import Queue

_BLOCK_THREADS = 128
_MAX_LAUNCH_THREADS = 2**30

# Numbers from the SPIR-V specification.
_HEADER = (0x07230203, 0x00010000, 0)
_OPCODES = {
    "MemoryModel": 14, "EntryPoint": 15, "Capability": 17, "TypeVoid": 19, "TypeBool": 20,
    "TypeInt": 21, "TypeVector": 23, "TypePointer": 32, "TypeFunction": 33, "Function": 54,
    "FunctionParameter": 55, "FunctionEnd": 56, "Variable": 59, "Load": 61, "Store": 62,
    "PtrAccessChain": 67, "Decorate": 71, "CompositeExtract": 81, "IAdd": 128, "IMul": 132,
    "UDiv": 134, "UMod": 137, "ULessThan": 176, "Label": 248, "Branch": 249,
    "BranchConditional": 250, "Return": 253,
}  # fmt: skip
_ADDRESSES, _KERNEL, _INT64 = 4, 6, 11
_NARROW_INT_CAPABILITY = {1: 39, 2: 22}
_PHYSICAL64 = _OPENCL = 2
_BUILT_IN, _GLOBAL_INVOCATION_ID = 11, 28
_INPUT, _CROSS_WORKGROUP = 1, 5
_ALIGNED = 2


class _Assembler:
    def __init__(self) -> None:
        self._words: list[int] = []
        self._bound = 1

    def new_id(self) -> int:
        self._bound += 1
        return self._bound - 1

    def op(self, name: str, *operands: int) -> None:
        self._words += [(len(operands) + 1) << 16 | _OPCODES[name], *operands]

    def type(self, name: str, *operands: int) -> int:
        self.op(f"Type{name}", result := self.new_id(), *operands)
        return result

    def value(self, name: str, result_type: int, *operands: int) -> int:
        self.op(name, result_type, result := self.new_id(), *operands)
        return result

    def binary(self) -> bytes:
        words = [*_HEADER, self._bound, 0, *self._words]
        return struct.pack(f"<{len(words)}I", *words)


def emit(rank: int, width: int) -> bytes:
    """The SPIR-V that copies words of `width` bytes along `rank` axes, one word a thread.

    It takes both pointers, the index of the launch's first word and the number of words, and then
    for each axis, fastest first, its size and both strides in words.
    """
    asm = _Assembler()
    kernel, thread_ids, entry, body, done = (asm.new_id() for _ in range(5))
    for capability in {_ADDRESSES, _KERNEL, _INT64, _NARROW_INT_CAPABILITY.get(width, _INT64)}:
        asm.op("Capability", capability)
    asm.op("MemoryModel", _PHYSICAL64, _OPENCL)
    asm.op("EntryPoint", _KERNEL, kernel, *struct.unpack("<2I", b"strided\0"), thread_ids)
    asm.op("Decorate", thread_ids, _BUILT_IN, _GLOBAL_INVOCATION_ID)

    void, boolean, long = asm.type("Void"), asm.type("Bool"), asm.type("Int", 64, 0)
    word = long if width == 8 else asm.type("Int", 8 * width, 0)
    long3, pointer = asm.type("Vector", long, 3), asm.type("Pointer", _CROSS_WORKGROUP, word)
    asm.op("Variable", asm.type("Pointer", _INPUT, long3), thread_ids, _INPUT)
    parameters = [pointer, pointer] + [long] * (2 + 3 * rank)
    asm.op("Function", void, kernel, 0, asm.type("Function", void, *parameters))
    to, source, first, count, *axes = (asm.value("FunctionParameter", p) for p in parameters)

    asm.op("Label", entry)
    thread = asm.value("CompositeExtract", long, asm.value("Load", long3, thread_ids), 0)
    rest = asm.value("IAdd", long, thread, first)
    asm.op("BranchConditional", asm.value("ULessThan", boolean, rest, count), body, done)
    asm.op("Label", body)
    for size, to_stride, source_stride in zip(axes[::3], axes[1::3], axes[2::3]):
        index, rest = asm.value("UMod", long, rest, size), asm.value("UDiv", long, rest, size)
        to = asm.value("PtrAccessChain", pointer, to, asm.value("IMul", long, index, to_stride))
        step = asm.value("IMul", long, index, source_stride)
        source = asm.value("PtrAccessChain", pointer, source, step)
    asm.op("Store", to, asm.value("Load", word, source, _ALIGNED, width), _ALIGNED, width)
    asm.op("Branch", done)
    asm.op("Label", done)
    asm.op("Return")
    asm.op("FunctionEnd")
    return asm.binary()


@functools.cache
def _load(context: Context, rank: int, width: int) -> tuple[Program, Callable[..., None]]:
    program = Program(context, emit(rank, width), "strided", "strided_copy")
    return program, submitter(program, [POINTER, POINTER] + ["q"] * (2 + 3 * rank))


def _merged_axes(to: Region, source: Region, width: int) -> list[tuple[int, int, int]]:
    """Size and both strides in words, fastest first, with axes joined where they run on."""
    axes = [(n, a // width, b // width) for n, a, b in zip(to.shape, to.strides, source.strides)]
    axes.sort(key=lambda axis: abs(axis[1]))
    merged: list[tuple[int, int, int]] = []
    for size, to_stride, from_stride in [(to.itemsize // width, 1, 1), *axes]:
        if size == 1:
            continue
        inner, inner_to, inner_from = merged[-1] if merged else (0, 0, 0)
        if merged and (to_stride, from_stride) == (inner * inner_to, inner * inner_from):
            merged[-1] = (inner * size, inner_to, inner_from)
        else:
            merged.append((size, to_stride, from_stride))
    return merged or [(1, 0, 0)]


def copy_strided(queue: Queue, to: Region, source: Region) -> None:
    """Start a copy between two regions of USM that have one shape and do not overlap."""
    width = math.gcd(8, to.itemsize, to.pointer, source.pointer, *to.strides, *source.strides)
    axes = _merged_axes(to, source, width)
    program, submit = _load(queue.context, len(axes), width)
    count = to.nbytes // width
    threads = min(_BLOCK_THREADS, program.max_threads)
    for first in range(0, count, _MAX_LAUNCH_THREADS):
        blocks = -(-min(count - first, _MAX_LAUNCH_THREADS) // threads)
        ranges = nd_range((blocks, 1, 1), (threads, 1, 1))
        values = [to.pointer, source.pointer, first, count, *(n for axis in axes for n in axis)]
        submit(queue, *ranges, *values)
