"""A kernel that copies between two strided regions, which no USM command can do.

It is a few lines of LLVM IR, so slicing a device array loads no compiler.
"""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING

from numba_spirv.runtime import sycl
from numba_spirv.runtime.layout import Region
from numba_spirv.runtime.program import POINTER, RANGE_RANK, ArgumentBlock, Program, nd_range

if TYPE_CHECKING:
    from numba_spirv.runtime.context import Context
    from numba_spirv.runtime.queue import Queue

_TRIPLE = "spirv64v1.3-unknown-unknown"
_BLOCK_THREADS = 128
_MAX_LAUNCH_THREADS = 2**30

_KERNEL = """
target triple = "{triple}"
declare spir_func i64 @_Z13get_global_idj(i32)
define spir_kernel void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from,
                              i64 %first, i64 %count{parameters}) {{
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %rest0 = add i64 %id, %first
  %inside = icmp ult i64 %rest0, %count
  br i1 %inside, label %body, label %done
body:
  %to0 = add i64 0, 0
  %from0 = add i64 0, 0
  {axes}
  %source = getelementptr i{bits}, ptr addrspace(1) %from, i64 %from{rank}
  %target = getelementptr i{bits}, ptr addrspace(1) %to, i64 %to{rank}
  %word = load i{bits}, ptr addrspace(1) %source, align {width}
  store i{bits} %word, ptr addrspace(1) %target, align {width}
  br label %done
done:
  ret void
}}
"""
_AXIS_PARAMETERS = ", i64 %size{0}, i64 %to.stride{0}, i64 %from.stride{0}"
_AXIS = """
  %index{0} = urem i64 %rest{0}, %size{0}
  %rest{1} = udiv i64 %rest{0}, %size{0}
  %to.step{0} = mul i64 %index{0}, %to.stride{0}
  %from.step{0} = mul i64 %index{0}, %from.stride{0}
  %to{1} = add i64 %to{0}, %to.step{0}
  %from{1} = add i64 %from{0}, %from.step{0}
"""


def emit(rank: int, width: int) -> bytes:
    """The SPIR-V that copies words of `width` bytes along `rank` axes, the fastest first."""
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    source = _KERNEL.format(
        triple=_TRIPLE,
        parameters="".join(_AXIS_PARAMETERS.format(axis) for axis in range(rank)),
        axes="".join(_AXIS.format(axis, axis + 1) for axis in range(rank)),
        rank=rank,
        width=width,
        bits=8 * width,
    )
    machine = binding.Target.from_triple(_TRIPLE).create_target_machine(opt=0)
    return machine.emit_object(binding.parse_assembly(source, binding.create_context()))


@functools.cache
def _load(context: Context, rank: int, width: int) -> tuple[Program, ArgumentBlock]:
    program = Program(context, emit(rank, width), "copy", "for strided copies", large_arrays=True)
    return program, ArgumentBlock(program, [POINTER, POINTER] + ["q"] * (2 + 3 * rank))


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
    program, block = _load(queue.context, len(axes), width)
    kernel, *arguments = block.parameters
    count = to.nbytes // width
    threads = min(_BLOCK_THREADS, program.max_threads)
    for first in range(0, count, _MAX_LAUNCH_THREADS):
        blocks = -(-min(count - first, _MAX_LAUNCH_THREADS) // threads)
        ranges = nd_range((blocks, 1, 1), (threads, 1, 1))
        values = [to.pointer, source.pointer, first, count, *(n for axis in axes for n in axis)]
        queue.order()
        with program.lock:
            block.pack(block.buffer, 0, *block.arrange(values))
            event = sycl.api().DPCTLQueue_SubmitNDRange(
                kernel, queue.parameter, *arguments, *ranges, RANGE_RANK, None, None
            )
        sycl.Marker(event)
        queue.count()
