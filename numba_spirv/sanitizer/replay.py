"""Follows the records of a log, in compiled code."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np

from numba_spirv import event_log
from numba_spirv.event_log import OFFSET_BITS, THREAD_BITS, Event, Storage
from numba_spirv.sanitizer import cells, order
from numba_spirv.sanitizer.cells import ACQUIRE, ATOMIC, PEEK, READ, SIGNAL, WRITE
from numba_spirv.sanitizer.state import BLANK, Outcome, Row, State, compiled
from numba_spirv.targets import WARP_SIZE

#: The most entries that one record adds: an access and a location in each of 8 cells.
_ENTRIES_PER_RECORD = 16


@compiled
def _check_initialised(s: State, first: int, site: Row, access: Row, offset: int) -> None:
    missing = 0
    for index in range(first, first + site.nbytes):
        missing += not s.written[index]
        s.written[index] |= access.event >= WRITE
    is_unset = missing == site.nbytes or (missing and not s.arrays[access.array].padded)
    # The search goes on, since a write that comes later makes this a race.
    if is_unset and site.reads and s.totals[0].outcome == Outcome.CLEAN.value:
        cells.note(s, Outcome.UNINITIALISED, access, offset, access)


@compiled
def _touch(s: State, slot: int, me: int, access: Row, address: int, value: int) -> bool:
    """Follows a record that has an address. False if the search is over."""
    totals, site, thread = s.totals[0], s.sites[access.site], s.threads[me]
    access.array = (address + (1 << OFFSET_BITS - 1)) >> OFFSET_BITS
    array, offset = s.arrays[access.array], address - (np.int64(access.array) << OFFSET_BITS)
    if array.nbytes == 0:
        return True
    position, event = array.start + offset, access.event
    if position < 0 or position + site.nbytes > array.nbytes:
        cells.note(s, Outcome.OUT_OF_BOUNDS, access, offset, access)
        return False
    first_cell = array.first_cell
    if array.storage != Storage.GLOBAL.value:
        first = slot * totals.block_bytes + array.first_byte + position
        if array.storage == Storage.LOCAL.value:
            first += (me - slot * totals.block_room) * totals.thread_bytes
        for index in range(first, first + (value if event == Event.RENEW.value else 0)):
            s.written[index] = False
        if event <= ATOMIC:
            _check_initialised(s, first, site, access, offset)
        if array.storage == Storage.LOCAL.value:
            return True
        first_cell += slot * totals.block_cells
    # Further tries for a lock tell nothing new.
    if event == ATOMIC and array.acquired and thread.spins_at == address:
        return True
    if event == ATOMIC or thread.spins_at != address or event not in (PEEK, ACQUIRE):
        thread.spins_at = address if event == ATOMIC else 0
    done, width = 0, 1 << array.shift
    while done < site.nbytes:
        cell, inside = first_cell + ((position + done) >> array.shift), (position + done) % width
        count = min(site.nbytes - done, width - inside)
        access.bytes = ((1 << count) - 1) << inside
        access.has_value, access.value = WRITE <= event <= SIGNAL, value >> 8 * done << 8 * inside
        if event == READ:
            cells.recall_own_write(s, cell, access)
        if event != ACQUIRE:
            cells.check_cell(s, me, cell, offset + done, access)
        if totals.outcome == Outcome.RACE.value:
            return False
        if done == 0 and event >= SIGNAL and array.acquired:
            location = cells.location_of(s, cell, access)
            if event != ACQUIRE:
                location.value = order.release(s, thread, access, location.value)
            else:
                order.acquire(s, thread, location.value)
        done += count
    return True


@compiled
def _start_block(s: State, number: int) -> int:
    totals = s.totals[0]
    totals.blocks += 1
    slot = totals.free_slot or totals.blocks
    block = s.blocks[slot]
    if totals.free_slot:
        totals.free_slot = block.next
    block.running, block.epoch, block.known = totals.block_threads, 0, 0
    for index in range(totals.block_room):
        # No block has slot 0, so its threads stay blank.
        s.threads[slot * totals.block_room + index] = s.threads[0]
    for index in range(totals.shared_bytes):
        s.written[slot * totals.block_bytes + index] = False
    s.slots[number] = slot
    return slot


@compiled
def _end_block(s: State, number: int) -> None:
    totals, slot = s.totals[0], s.slots[number]
    first = totals.global_cells + slot * totals.block_cells
    for cell in range(first, first + totals.block_cells):
        while s.cells[cell]:
            index = s.cells[cell]
            s.cells[cell] = s.entries[index].next
            cells.free(s, index)
    s.blocks[slot].next, totals.free_slot, s.slots[number] = totals.free_slot, slot, 0
    totals.blocks -= 1


@compiled
def _replay(s: State, records: np.ndarray) -> int:
    """Follows records until the search is over or `s` needs room. Returns how many it took."""
    totals, access = s.totals[0], s.found[2]
    for index in range(totals.indexed_nodes + 1, totals.nodes + 1):
        if s.nodes[index].location:
            order.index_release(s, index)
    for taken in range(len(records)):
        totals.indexed_nodes = totals.nodes
        if (
            totals.entries + _ENTRIES_PER_RECORD >= len(s.entries)
            or totals.nodes + 4 * totals.block_room >= len(s.nodes)
            or totals.blocks + 1 >= len(s.blocks)
        ):
            return taken
        totals.time += 1
        access.site, access.epoch = (records[taken, 0] & 0xFFFFFFFF) - 1, records[taken, 0] >> 32
        access.thread, access.time = records[taken, 1], totals.time
        access.event, value = s.sites[access.site].event, records[taken, 3]
        number, within = divmod(access.thread, 1 << THREAD_BITS)
        slot = s.slots[number] or _start_block(s, number)
        block, me = s.blocks[slot], slot * totals.block_room + within
        if access.epoch > block.epoch:
            block.epoch = access.epoch
            if totals.nodes:
                order.pass_barrier(s, slot)
        if access.event <= Event.RENEW.value:
            if not _touch(s, slot, me, access, records[taken, 2], value):
                return taken
        elif access.event == Event.WARP_ARRIVAL.value:
            s.threads[me].waits_with = value
        elif access.event == Event.WARP_DEPARTURE.value:
            if s.threads[me].waits_with:
                order.meet(s, me, within % WARP_SIZE, value)
        elif access.event == Event.GRID_BARRIER.value:
            if value > totals.grid_barriers:
                totals.grid_barriers, totals.horizon = value, totals.time
        else:
            s.threads[me].has_ended, block.running = True, block.running - 1
            if block.running == 0:
                _end_block(s, number)
    totals.indexed_nodes = totals.nodes
    return len(records)


def _cached_on_disk() -> Callable[[State, np.ndarray], int]:
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(event_log.__file__)]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()

    def replay(s: State, records: np.ndarray) -> int:
        # Numba's cache watches only this file, but its key also has the closure.
        _ = digest
        return _replay(s, records)

    signature = numba.typeof(BLANK), numba.int64[:, ::1]
    return numba.njit(signature, nogil=True, cache=True, _nrt=False)(replay)


replay = _cached_on_disk()
