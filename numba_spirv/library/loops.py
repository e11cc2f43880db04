"""Runs a core once for each index of a loop shape, with one thread each.

Axes that every array walks through evenly are merged, so contiguous arrays of any rank share one
kernel. An array is passed without the axes along which it is broadcast, so it keeps a unit stride.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numba_spirv.language import grid
from numba_spirv.library.core import Core
from numba_spirv.runtime.arrays import DeviceNDArray
from numba_spirv.runtime.layout import Region, Shape
from numba_spirv.runtime.streams import StreamLike

_BLOCK_THREADS = 256
#: A short loop gets smaller blocks, down to one warp, until there are this many.
_MIN_BLOCKS = 64
_MIN_BLOCK_THREADS = 32


class Passing(enum.IntEnum):
    """What the core gets of an argument."""

    #: The argument itself, which is a scalar.
    VALUE = 0
    ELEMENT = 1
    #: An array of one element.
    CELL = 2
    #: The subarray of the core dimensions.
    SUBARRAY = 3
    #: Nothing: the element takes what the core returns.
    RESULT = 4


class Argument(NamedTuple):
    value: Any
    passing: Passing
    #: How many of the array's last axes belong to the core.
    core_ndim: int = 0


class _Axis(NamedTuple):
    size: int
    #: For each argument. 0 where it is broadcast.
    strides: tuple[int, ...]


#: For each argument, how it is passed and the loop axes that it has.
_Form = tuple[tuple[Passing, tuple[int, ...]], ...]


def _loop_strides(argument: Argument, rank: int) -> Shape:
    if argument.passing is Passing.VALUE:
        return (0,) * rank
    array = argument.value
    own = zip(array.shape[: array.ndim - argument.core_ndim], array.strides)
    strides = (0,) * rank + tuple([0 if size == 1 else stride for size, stride in own])
    return strides[len(strides) - rank :]


def _merged_axes(shape: Shape, arguments: Sequence[Argument]) -> list[_Axis]:
    strides = zip(*[_loop_strides(argument, len(shape)) for argument in arguments])
    axes = [axis for axis in map(_Axis, shape, strides) if axis.size != 1]
    if arguments[-1].passing is Passing.RESULT:
        # Neighbouring threads should write neighbouring elements.
        axes.sort(key=lambda axis: -abs(axis.strides[-1]))
    merged: list[_Axis] = []
    for axis in axes:
        if merged and merged[-1].strides == tuple([axis.size * step for step in axis.strides]):
            axis = _Axis(merged.pop().size * axis.size, axis.strides)
        merged.append(axis)
    return merged or [_Axis(1, (0,) * len(arguments))]


def _view(argument: Argument, shape: Shape, strides: Shape) -> DeviceNDArray:
    array = argument.value
    first = array.ndim - argument.core_ndim
    shape, strides = shape + array.shape[first:], strides + array.strides[first:]
    region = Region(array._pointer, shape, strides, array.itemsize)
    return array if region == array._region else array._view(region)


def _access(name: str, passing: Passing, axes: tuple[int, ...]) -> str:
    indices = [f"i{axis}" for axis in axes] + ["None"] * (passing is Passing.CELL)
    if passing is Passing.VALUE or (passing is Passing.SUBARRAY and not indices):
        return name
    return f"{name}[{', '.join(indices) or '()'}]"


def _source(rank: int, form: _Form) -> str:
    """The last two axes are the grid's x and y, and the others share z."""
    sizes = [f"n{axis}" for axis in range(rank)]
    names = [f"a{position}" for position in range(len(form))]
    accesses = [_access(name, *how) for name, how in zip(names, form)]
    target = f"{accesses.pop()} = " if form[-1][0] is Passing.RESULT else ""
    mapped = range(rank)[:-4:-1]
    lines = [f"{', '.join(f'i{axis}' for axis in mapped)} = grid({len(mapped)})"]
    for axis in range(rank - 3, 0, -1):
        lines.append(f"i{axis - 1}, i{axis} = divmod(i{axis}, n{axis})")
    guard = " and ".join(f"i{axis} < n{axis}" for axis in {0, *mapped[:2]})
    lines.append(f"if {guard}: {target}core({', '.join(accesses)})")
    return "\n    ".join([f"def kernel({', '.join(sizes + names)}):", *lines])


def _launch_shape(sizes: Sequence[int]) -> tuple[Shape, Shape]:
    extents = (*sizes[:-3:-1], math.prod(sizes[:-2]))[: len(sizes)]
    room = _BLOCK_THREADS
    while room > _MIN_BLOCK_THREADS and math.prod(sizes) < room * _MIN_BLOCKS:
        room //= 2
    block = []
    for extent in extents:
        block.append(min(room, 1 << (extent - 1).bit_length()))
        room //= block[-1]
    return tuple([-(-extent // threads) for extent, threads in zip(extents, block)]), tuple(block)


def run_loop(core: Core, shape: Shape, arguments: Sequence[Argument], stream: StreamLike) -> None:
    """Launch `core` over `shape`, to which the leading axes of every array must broadcast."""
    if 0 in shape:
        return
    axes = _merged_axes(shape, arguments)
    sizes = [axis.size for axis in axes]
    form, values = [], []
    for position, argument in enumerate(arguments):
        own = tuple([i for i, axis in enumerate(axes) if axis.strides[position]])
        form.append((argument.passing, own))
        if argument.passing is Passing.VALUE:
            values.append(argument.value)
        else:
            strides = tuple([axes[i].strides[position] for i in own])
            values.append(_view(argument, tuple([sizes[i] for i in own]), strides))
    key = len(axes), tuple(form)
    if key not in core.kernels:
        core.kernels[key] = core.write_kernel(_source(*key), {"grid": grid, "core": core})
    blocks, threads = _launch_shape(sizes)
    core.kernels[key][blocks, threads, stream](*sizes, *values)


def broadcast_shape(shapes: Sequence[Shape]) -> Shape | None:
    """None if the shapes do not broadcast together."""
    result = shapes[0]
    for shape in shapes:
        if shape != result:
            rank = max(len(shape), len(result))
            pairs = list(zip(*[(1,) * (rank - len(each)) + each for each in (result, shape)]))
            if any(one != other and 1 not in (one, other) for one, other in pairs):
                return None
            result = tuple([other if one == 1 else one for one, other in pairs])
    return result
