"""Copies between arrays that may share memory, with NumPy's result and no temporary array."""

from __future__ import annotations

from typing import Any

from numba.core import types

from numba_spirv.language.builtin import Signature, builtin, signature
from numba_spirv.lowering.routines import routine


@builtin
def address_of(array: Any) -> Signature:
    """The address of an array's first element."""
    return signature(types.int64, array)


@routine
def _address(array: Any, position: Any) -> Any:
    """The address of `array.flat[position]`."""
    address = address_of(array)
    for axis in range(array.ndim - 1, -1, -1):
        address += position % array.shape[axis] * array.strides[axis]
        position //= array.shape[axis]
    return address


@routine
def _find(array: Any, address: Any, size: Any, skip: Any) -> Any:
    """The first position but `skip` whose element meets `size` bytes at `address`, or -1."""
    for position in range(array.size):
        start = _address(array, position)
        if position != skip and start < address + size and address < start + array.itemsize:
            return position
    return -1


@routine
def _direction(array: Any) -> Any:
    """1 or -1 if addresses rise or fall all along the flat order, else 0."""
    direction, covered = 0, 0
    for axis in range(array.ndim - 1, -1, -1):
        step = array.strides[axis]
        if array.shape[axis] > 1:
            if abs(step) <= covered or step * direction < 0:
                return 0
            direction = 1 if step > 0 else -1
            covered += abs(step) * (array.shape[axis] - 1)
    return direction


@routine
def _is_safe(target: Any, source: Any, backwards: Any) -> Any:
    """Whether a copy in flat order reads every element before it overwrites it."""
    direction = _direction(target)
    if direction != 0 and direction == _direction(source) and target.itemsize == source.itemsize:
        # Both move one way, so it is enough that the source always keeps ahead.
        heading = -direction if backwards else direction
        for position in range(target.size):
            if (_address(source, position) - _address(target, position)) * heading < 0:
                break
        else:
            return True
    return False


@routine
def copy_overlapping(target: Any, source: Any) -> None:
    """Linear in time for shifts and interleaved views, and quadratic for other overlaps."""
    count = target.size
    for attempt in range(4):
        backwards, transposed = attempt & 1, attempt & 2
        to, origin = (target.T, source.T) if transposed else (target, source)
        if _is_safe(to, origin, backwards):
            for step in range(count):
                position = count - 1 - step if backwards else step
                to.flat[position] = origin.flat[position]
            return
    _copy_in_dependency_order(target, source)


@routine
def _copy_in_dependency_order(target: Any, source: Any) -> None:
    """Each element waits for the one that reads its place. That forms chains and cycles."""
    size = target.itemsize
    for position in range(target.size):
        reader = _find(source, _address(target, position), size, position)
        if reader < 0:
            continue
        whole = source.itemsize == size and _address(source, reader) == _address(target, position)
        alone = _find(source, _address(source, reader), size, reader) < 0
        if not (whole and alone):
            raise ValueError("this assignment overlaps its source, and needs a temporary array")
    for first in range(target.size):
        # Follow the readers. Start at the element that none reads, or at a cycle's lowest.
        reader = _find(source, _address(target, first), size, first)
        in_cycle = reader >= 0
        while reader > first:
            reader = _find(source, _address(target, reader), size, reader)
        if in_cycle and reader != first:
            continue
        last = _find(source, _address(target, first), size, first) if in_cycle else first
        saved = source.flat[last]
        position = first
        while position >= 0 and not (in_cycle and position == last):
            target.flat[position] = source.flat[position]
            position = _find(target, _address(source, position), source.itemsize, position)
        if in_cycle:
            target.flat[last] = saved
