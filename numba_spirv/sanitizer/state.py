"""What the checker remembers about one launch, as arrays that compiled code can work on."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numba
import numpy as np

from numba_spirv.abi import ArgumentPath
from numba_spirv.event_log import Event, Legend, Storage
from numba_spirv.runtime.layout import Region, overlapping_groups
from numba_spirv.targets import WARP_SIZE

_WORD = 8
#: How many alike accesses a cell keeps from other warps, and from other blocks, where atomics or
#: masks can order some and not the rest. Under barriers alone, one stands for all.
_KEPT = 8
#: With this many, the oldest counts as a race.
_MOST_DISPUTES = 4096


#: An element of one of the state's arrays.
Row = Any


def compiled(function: Callable[..., Any]) -> Any:
    """For code that only compiled code calls, and that allocates nothing.

    Counting references to the state's arrays would take most of its time.
    """
    return numba.njit(
        function, _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )


class Outcome(IntEnum):
    """The search ends at those from `RACE` on."""

    CLEAN = 0
    UNINITIALISED = 1
    RACE = 2
    OUT_OF_BOUNDS = 3


def _row(**fields: str) -> np.dtype:
    """Each keyword is a type, followed by the names of the fields that have it."""
    return np.dtype(
        [(x, code) for code, names in fields.items() for x in names.split()], align=True
    )


# `bytes` has a bit for each byte of the cell. A cell's entries are linked by `next`, newest first.
# A write is `replaced` if its thread overwrote it with no synchronisation between.
_ENTRY = _row(
    int64="thread time value",
    int32="next site epoch",
    int16="array",
    uint8="event bytes",
    bool="has_value replaced",
)
# A release, or with no `location` a join, that follows the nodes `first` and `second`. A location
# is named by its first release. `search` and `below` are the mark and the stack of a search.
_NODE = _row(
    int64="thread time met_lanes met_time search", int32="first second location epoch below"
)
# `known` and `acquired` are the nodes that it follows. `met_lanes` were all met by `met_time`.
# `told_time` is that of its latest meeting or release.
_THREAD = _row(
    int64="known acquired spins_at waits_with met_lanes met_time told_time", bool="has_ended"
)
_BLOCK = _row(int64="running epoch known next")
_DISPUTE = _row(int64="cell offset")
_SITE = _row(int64="event nbytes", bool="reads revisited")
# Its memory has `nbytes`, in cells of `1 << shift`, and its first element is `start` bytes in.
_ARRAY = _row(int64="storage start nbytes shift first_cell first_byte", bool="padded acquired")
_TOTALS = _row(
    int64=(
        # Fixed for a launch. `block_room` is `block_threads`, rounded up to whole warps.
        "block_threads block_room block_cells block_bytes shared_bytes thread_bytes global_cells "
        # How many are in use, and the heads of the lists of those that were given back.
        "entries blocks nodes indexed_nodes disputes free_entry free_slot "
        # All that is earlier than `horizon` lies before a grid barrier.
        "time horizon grid_barriers searches outcome offset"
    )
)


class State(NamedTuple):
    """A block has a slot while it runs, which gives it a part of several of these."""

    totals: np.ndarray
    sites: np.ndarray
    arrays: np.ndarray
    #: The latest entry for each cell of global memory, and then of each slot's shared memory.
    cells: np.ndarray
    entries: np.ndarray
    #: For each byte of a slot's shared and local memory.
    written: np.ndarray
    #: By a block's number.
    slots: np.ndarray
    blocks: np.ndarray
    threads: np.ndarray
    #: For each thread and each lane of its warp, the time before which it follows that lane.
    clocks: np.ndarray
    nodes: np.ndarray
    #: Two hash tables of nodes.
    releases: np.ndarray
    #: Pairs of unordered writes of different values, of which neither is replaced yet.
    disputes: np.ndarray
    disputants: np.ndarray
    #: How many alike entries a cell keeps from the warp, the block and the grid, and of replaced
    #: writes. The second row counts down.
    quota: np.ndarray
    #: The access at fault, the earlier one that it races with, and the one being checked.
    found: np.ndarray


BLANK = State(
    totals=np.zeros(0, _TOTALS),
    sites=np.zeros(0, _SITE),
    arrays=np.zeros(0, _ARRAY),
    cells=np.zeros(0, np.int32),
    entries=np.zeros(0, _ENTRY),
    written=np.zeros(0, bool),
    slots=np.zeros(0, np.int32),
    blocks=np.zeros(0, _BLOCK),
    threads=np.zeros(0, _THREAD),
    clocks=np.zeros((0, 0), np.int64),
    nodes=np.zeros(0, _NODE),
    releases=np.zeros((2, 0), np.int32),
    disputes=np.zeros(0, _DISPUTE),
    disputants=np.zeros((0, 2), _ENTRY),
    quota=np.zeros((2, 4), np.int64),
    found=np.zeros(0, _ENTRY),
)


class Launch(NamedTuple):
    kernel: str
    parameter_names: tuple[str, ...]
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    dynamic_shared_bytes: int
    arguments: Mapping[ArgumentPath, Region]
    written: Container[ArgumentPath]


def _cell_shift(*itemsizes: int) -> int:
    return math.gcd(_WORD, *itemsizes).bit_length() - 1


def _overlapping(legend: Legend, launch: Launch) -> list[dict[int, Region]]:
    """The arguments by their indices, in groups that share memory."""
    given = launch.arguments
    regions = [(i, given[x.path]) for i, x in enumerate(legend.arrays) if x.path in given]
    return list(map(dict, overlapping_groups(regions, lambda pair: pair[1].bounds())))


def _lay_out_arguments(legend: Legend, launch: Launch, arrays: np.ndarray) -> int:
    """Returns the number of cells. Memory that the kernel does not write needs none."""
    cells = 0
    for group in _overlapping(legend, launch):
        if any(legend.arrays[index].path in launch.written for index in group):
            lows, highs = zip(*(region.bounds() for region in group.values()))
            members, shift = list(group), _cell_shift(*(x.itemsize for x in group.values()))
            arrays["start"][members] = [region.pointer - min(lows) for region in group.values()]
            arrays["nbytes"][members] = nbytes = max(highs) - min(lows)
            arrays["shift"][members], arrays["first_cell"][members] = shift, cells
            arrays["acquired"][members] = arrays["acquired"][members].any()
            cells += (nbytes >> shift) + 1
    return cells


def initial_state(legend: Legend, launch: Launch) -> State:
    rows = [(x.storage, 0, x.nbytes, 0, 0, 0, x.padded, x.acquired) for x in legend.arrays]
    arrays = np.array(rows, _ARRAY)
    totals = np.zeros(1, _TOTALS)
    sums = totals[0]
    sums["global_cells"] = _lay_out_arguments(legend, launch, arrays)
    for array, row in zip(legend.arrays, arrays):
        if array.storage is Storage.SHARED:
            if array.shape is None:
                row["nbytes"] = launch.dynamic_shared_bytes
            row["shift"] = _cell_shift(array.itemsize if array.shape else 4)
            row["first_cell"] = sums["global_cells"] + sums["block_cells"]
            row["first_byte"] = sums["shared_bytes"]
            sums["block_cells"] += (row["nbytes"] >> row["shift"]) + 1
            sums["shared_bytes"] += row["nbytes"]
    for array, row in zip(legend.arrays, arrays):
        if array.storage is Storage.LOCAL:
            row["first_byte"] = sums["shared_bytes"] + sums["thread_bytes"]
            sums["thread_bytes"] += array.nbytes
    sums["block_threads"] = threads = math.prod(launch.block)
    sums["block_room"] = threads + -threads % WARP_SIZE
    sums["block_bytes"] = sums["shared_bytes"] + threads * sums["thread_bytes"]
    kept = _KEPT if any(array.acquired for array in legend.arrays) else 1
    has_warps = any(site.event is Event.WARP_ARRIVAL for site in legend.sites)
    return BLANK._replace(
        totals=totals,
        sites=np.array([(x.event, x.nbytes, x.reads, x.revisited) for x in legend.sites], _SITE),
        arrays=arrays,
        clocks=np.zeros((0, WARP_SIZE * has_warps), np.int64),
        disputes=np.zeros(_MOST_DISPUTES, _DISPUTE),
        disputants=np.zeros((_MOST_DISPUTES, 2), _ENTRY),
        quota=np.array([[kept if legend.whole_warps else WARP_SIZE, kept, kept, _KEPT]] * 2),
        found=np.zeros(3, _ENTRY),
    )


def with_room(state: State, launch: Launch, limit: int) -> State:
    """The state with what is nearly full doubled. It raises MemoryError beyond `limit` bytes."""
    totals = {name: int(state.totals[0][name]) for name in _TOTALS.names or ()}

    def length(array: np.ndarray, needed: int) -> int:
        return len(array) if needed < len(array) else 1 << needed.bit_length()

    slots = length(state.blocks, totals["blocks"] + 3)
    lengths = {
        "entries": length(state.entries, totals["entries"] + 2**10),
        "nodes": length(state.nodes, totals["nodes"] + 4 * totals["block_room"]),
        "slots": math.prod(launch.grid),
        "blocks": slots,
        "threads": slots * totals["block_room"],
        "clocks": slots * totals["block_room"],
        "cells": totals["global_cells"] + slots * totals["block_cells"],
        "written": slots * totals["block_bytes"],
    }
    old = state._asdict()
    sizes = (n * old[x].itemsize * math.prod(old[x].shape[1:]) for x, n in lengths.items())
    if sum(sizes) > limit or max(lengths["entries"], lengths["nodes"]) >= 2**31:
        raise MemoryError
    grown = {}
    for name, count in lengths.items():
        if count > len(old[name]):
            grown[name] = np.zeros((count, *old[name].shape[1:]), old[name].dtype)
            grown[name][: len(old[name])] = old[name]
    if "nodes" in grown:
        grown["releases"] = np.zeros((2, 2 * lengths["nodes"]), np.int32)
        state.totals["indexed_nodes"] = 0
    return state._replace(**grown)
