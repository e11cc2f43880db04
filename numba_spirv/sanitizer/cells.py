"""Shadow memory: each cell has a list of the accesses with which a later one could race.

Entry 0 stands for none. `me` is the index in `State.threads` of the thread that makes the access.
"""

from __future__ import annotations

import numpy as np

from numba_spirv.event_log import THREAD_BITS, Event
from numba_spirv.sanitizer.order import follows_barrier, has_acquired
from numba_spirv.sanitizer.state import Outcome, Row, State, compiled
from numba_spirv.targets import WARP_SIZE

READ, PEEK, WRITE, SIGNAL, ATOMIC, ACQUIRE = map(int, list(Event)[: Event.ACQUIRE + 1])
#: By an access's event, a bit for each with which it conflicts.
_CONFLICTS = (
    1 << WRITE | 1 << SIGNAL | 1 << ATOMIC,
    1 << WRITE,
    1 << READ | 1 << PEEK | 1 << WRITE | 1 << SIGNAL | 1 << ATOMIC,
    1 << READ | 1 << WRITE | 1 << SIGNAL,
    1 << READ | 1 << WRITE,
)
#: By a bit for each byte of a word, those bytes.
_BYTES = np.packbits(
    np.repeat(np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little"), 8)
).view(np.int64)


@compiled
def free(s: State, index: int) -> None:
    totals = s.totals[0]
    s.entries[index].next, totals.free_entry = totals.free_entry, index
    totals.entries -= 1


@compiled
def _insert(s: State, cell: int, access: Row) -> int:
    totals = s.totals[0]
    totals.entries += 1
    # With none free, those in use are the first so many.
    index = totals.free_entry or totals.entries
    if totals.free_entry:
        totals.free_entry = s.entries[index].next
    s.entries[index] = access
    s.entries[index].next, s.cells[cell] = s.cells[cell], index
    return index


@compiled
def _agree(one: Row, other: Row) -> bool:
    common = _BYTES[one.bytes & other.bytes]
    return one.has_value and other.has_value and (one.value ^ other.value) & common == 0


@compiled
def _is_running(s: State, thread: int) -> bool:
    slot = s.slots[thread >> THREAD_BITS]
    index = slot * s.totals[0].block_room + thread % (1 << THREAD_BITS)
    return slot != 0 and not s.threads[index].has_ended


@compiled
def recall_own_write(s: State, cell: int, read: Row) -> None:
    """A thread that reads back its own write is not disturbed by others that write the same."""
    index, latest = s.cells[cell], 0
    while index:
        entry = s.entries[index]
        if entry.bytes & read.bytes and WRITE <= entry.event <= ATOMIC:
            latest = latest or index
            if not _agree(entry, s.entries[latest]):
                return
            if entry.thread == read.thread and not read.bytes & ~entry.bytes:
                read.has_value, read.value = True, entry.value
                return
        index = entry.next


@compiled
def _replaces(s: State, me: int, write: Row, earlier: Row) -> bool:
    """Whether a thread overwrites its own write before it has told any other of it."""
    is_own = earlier.thread == write.thread and earlier.epoch == write.epoch
    is_untold = earlier.time > max(s.threads[me].told_time, s.totals[0].horizon)
    return is_own and is_untold and earlier.event == WRITE and not earlier.bytes & ~write.bytes


@compiled
def _withdraw_disputes(s: State, me: int, cell: int, write: Row) -> None:
    totals, kept = s.totals[0], 0
    for index in range(totals.disputes):
        dispute = s.disputes[index]
        one, other = s.disputants[index, 0], s.disputants[index, 1]
        if dispute.cell != cell or not (
            _replaces(s, me, write, one) or _replaces(s, me, write, other)
        ):
            if kept != index:
                s.disputes[kept], s.disputants[kept, 0], s.disputants[kept, 1] = dispute, one, other
            kept += 1
    totals.disputes = kept


@compiled
def _dispute(s: State, cell: int, offset: int, write: Row, earlier: Row) -> None:
    """Two writes of different values are a race unless one's thread goes on to replace it."""
    totals = s.totals[0]
    for index in range(totals.disputes):
        if s.disputes[index].cell == cell and s.disputants[index, 1].time == earlier.time:
            return
    index = totals.disputes
    if index == len(s.disputes):
        note(s, Outcome.RACE, s.disputants[0, 0], s.disputes[0].offset, s.disputants[0, 1])
        return
    s.disputes[index].cell, s.disputes[index].offset = cell, offset
    s.disputants[index, 0], s.disputants[index, 1] = write, earlier
    totals.disputes += 1


@compiled
def _is_surplus(s: State, access: Row, entry: Row) -> bool:
    """Whether enough unordered entries like this one are kept, from as far away as it is."""
    if s.sites[entry.site].revisited and _is_running(s, entry.thread):
        return False
    apart = access.thread ^ entry.thread
    group = 3 if entry.replaced else (apart >= WARP_SIZE) + (apart >> THREAD_BITS != 0)
    s.quota[1, group] -= 1
    return s.quota[1, group] < 0


@compiled
def check_cell(s: State, me: int, cell: int, offset: int, access: Row) -> None:
    """Compares an access with a cell's entries, and drops those that no later check needs."""
    writes, disputed = WRITE <= access.event <= SIGNAL, False
    if access.event == WRITE:
        _withdraw_disputes(s, me, cell, access)
    for group in range(4):
        s.quota[1, group] = s.quota[0, group]
    index, previous, overwritten = s.cells[cell], 0, 0
    while index:
        entry, drop = s.entries[index], False
        following = entry.next
        if entry.bytes & access.bytes and entry.event <= ATOMIC:
            ordered, agree = follows_barrier(s, me, access, entry), _agree(access, entry)
            both_write = access.event == WRITE and entry.event == WRITE
            conflict = _CONFLICTS[access.event] >> entry.event & 1 and not agree
            if conflict and not ordered and not (both_write and (entry.replaced or disputed)):
                ordered = has_acquired(s, s.threads[me], entry)
                if not ordered and not both_write:
                    note(s, Outcome.RACE, access, offset, entry)
                    return
                if not ordered:
                    _dispute(s, cell, offset, access, entry)
                    disputed = True
            if both_write and _replaces(s, me, access, entry):
                entry.replaced = True
            covered = not entry.bytes & ~access.bytes
            alike = entry.event == access.event and entry.has_value == access.has_value
            if covered and alike and (agree or not entry.has_value):
                drop = ordered or _is_surplus(s, access, entry)
            elif covered and writes and ordered and conflict:
                # What races with an older entry cannot agree both with this write and the last.
                drop = overwritten != 0 and not _agree(entry, s.entries[overwritten])
                if not overwritten and entry.event == WRITE and entry.bytes == access.bytes:
                    overwritten = index
            elif both_write and entry.replaced:
                drop = _is_surplus(s, access, entry)
        if not drop:
            previous = index
        else:
            if previous:
                s.entries[previous].next = following
            else:
                s.cells[cell] = following
            free(s, index)
        index = following
    _insert(s, cell, access)


@compiled
def location_of(s: State, cell: int, access: Row) -> Row:
    """The entry whose value is the latest release at the bytes of `access`."""
    index = s.cells[cell]
    while index and not (
        s.entries[index].event == ACQUIRE and s.entries[index].bytes & access.bytes
    ):
        index = s.entries[index].next
    if index == 0:
        index = _insert(s, cell, access)
        s.entries[index].event, s.entries[index].value = ACQUIRE, 0
    return s.entries[index]


@compiled
def note(s: State, outcome: Outcome, access: Row, offset: int, earlier: Row) -> None:
    totals = s.totals[0]
    totals.outcome, totals.offset = outcome.value, offset
    s.found[0], s.found[1] = access, earlier
