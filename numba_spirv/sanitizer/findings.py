"""Words what the checker has found."""

from __future__ import annotations

import numpy as np

from numba_spirv.errors import OutOfBoundsError, SanitizerError, quote_line
from numba_spirv.event_log import THREAD_BITS, Event, Legend, Storage, WatchedArray
from numba_spirv.runtime.layout import Region
from numba_spirv.sanitizer.state import Launch, Outcome, State

_VERBS = {
    Event.READ: "read",
    Event.PEEK: "read",
    Event.WRITE: "written",
    Event.SIGNAL: "written",
    Event.ATOMIC: "updated atomically",
}


def _coordinates(linear: int, shape: tuple[int, int, int]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(linear, shape, order="F")))


def _position_in(region: Region, offset: int) -> tuple[int, ...]:
    """The indices of the element that holds the byte which is `offset` after the first."""
    rest, position = region.pointer + offset - region.bounds()[0], [0] * len(region.shape)
    for axis in sorted(range(len(position)), key=lambda axis: -abs(region.strides[axis])):
        stride, last = region.strides[axis], region.shape[axis] - 1
        steps = min(rest // abs(stride), last) if stride else 0
        rest -= steps * abs(stride)
        position[axis] = steps if stride >= 0 else last - steps
    return tuple(position)


def _name(array: WatchedArray, launch: Launch) -> str:
    if array.storage is Storage.GLOBAL:
        first, *inner = array.path
        return launch.parameter_names[first] + "".join(f"[{index}]" for index in inner)
    return array.name


def _element(array: WatchedArray, launch: Launch, offset: int) -> str:
    if array.storage is Storage.GLOBAL:
        position = _position_in(launch.arguments[array.path], offset)
    elif array.shape is not None:
        flat = offset // array.itemsize % int(np.prod(array.shape))
        position = tuple(map(int, np.unravel_index(flat, array.shape)))
    elif " " in array.name:
        unit = "byte" if array.itemsize == 1 else "element"
        return f"{unit} {offset // array.itemsize} of dynamic shared memory ({array.name})"
    else:
        position = (offset // array.itemsize,)
    indices = ", ".join(map(str, position)) or "()"
    return f"{_name(array, launch)}[{indices}] in {array.storage.name.lower()} memory"


def _describe(access: np.void, legend: Legend, launch: Launch) -> str:
    block, thread = divmod(int(access["thread"]), 1 << THREAD_BITS)
    site = legend.sites[access["site"]]
    who = f"block {_coordinates(block, launch.grid)}, thread {_coordinates(thread, launch.block)}"
    return f"{_VERBS[site.event]} by {who}" + (f"\n{quote_line(site.where)}" if site.where else "")


def finding(state: State, legend: Legend, launch: Launch) -> SanitizerError | None:
    outcome, offset = Outcome(state.totals["outcome"][0]), int(state.totals["offset"][0])
    access, earlier = state.found[:2]
    if outcome < Outcome.RACE and state.totals["disputes"][0]:
        outcome, offset = Outcome.RACE, int(state.disputes["offset"][0])
        access, earlier = state.disputants[0]
    if outcome is Outcome.CLEAN:
        return None
    array, kernel = legend.arrays[access["array"]], launch.kernel
    lines = [_describe(access, legend, launch)]
    if array.where is not None:
        lines.append(f"The array is made at\n{quote_line(array.where)}")
    if outcome is Outcome.OUT_OF_BOUNDS:
        title = f"kernel {kernel} is out of bounds, at byte {offset} of {_name(array, launch)}:"
        return OutOfBoundsError("\n".join([title, *lines]))
    element = _element(array, launch, offset)
    if outcome is Outcome.UNINITIALISED:
        title = f"uninitialised read of {element}, in kernel {kernel}:"
        return SanitizerError("\n".join([title, *lines]))
    if (other := legend.arrays[earlier["array"]]) is not array:
        shift = launch.arguments[array.path].pointer - launch.arguments[other.path].pointer
        element += f", which is also {_element(other, launch, offset + shift).split(' in ')[0]}"
    title = f"data race on {element}, in kernel {kernel}. Nothing orders these two accesses:"
    return SanitizerError("\n".join([title, _describe(earlier, legend, launch), *lines]))
