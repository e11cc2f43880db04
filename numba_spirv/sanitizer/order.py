"""Happens-before. A record's place in the log is its time.

One access happens before another by program order, by a barrier of the grid or block, by a meeting
of a warp (each lane has a vector clock), or by a chain of atomics. Clocks over a whole grid would
be too long, so such chains are kept as a graph, which is searched only for a conflict that nothing
else orders. Node 0 stands for none.
"""

from __future__ import annotations

from numba_spirv.event_log import THREAD_BITS
from numba_spirv.sanitizer.state import Row, State, compiled
from numba_spirv.targets import WARP_SIZE


@compiled
def _join(s: State, one: int, other: int) -> int:
    """A node that follows both."""
    if one == other or one == 0 or other == 0:
        return max(one, other)
    totals = s.totals[0]
    totals.nodes += 1
    node = s.nodes[totals.nodes]
    node.first, node.second, node.thread, node.time = one, other, -1, totals.time
    return totals.nodes


@compiled
def _knowledge(s: State, thread: Row) -> int:
    thread.known, thread.acquired = _join(s, thread.known, thread.acquired), 0
    return thread.known


@compiled
def _release_slot(s: State, table: int, location: int, thread: int) -> int:
    """Where `s.releases[table]` has the latest release by a thread (table 0) or its block (1)."""
    shift, last = table * THREAD_BITS, s.releases.shape[1] - 1
    slot = ((thread >> shift) * 0x2545F4914F6CDD1D + location * 0x1E3779B97F4A7C15) >> 24 & last
    while s.releases[table, slot]:
        node = s.nodes[s.releases[table, slot]]
        if node.location == location and node.thread >> shift == thread >> shift:
            break
        slot = (slot + 1) & last
    return slot


@compiled
def index_release(s: State, index: int) -> None:
    node = s.nodes[index]
    for table in range(2):
        s.releases[table, _release_slot(s, table, node.location, node.thread)] = index


@compiled
def release(s: State, thread: Row, access: Row, previous: int) -> int:
    """The next node in the chain of a location."""
    location = s.nodes[previous].location
    # The chain already holds what the thread acquired from it.
    known = thread.known if s.nodes[thread.acquired].location == location else _knowledge(s, thread)
    totals = s.totals[0]
    totals.nodes += 1
    node = s.nodes[totals.nodes]
    node.first, node.second, node.location = known, previous, location or totals.nodes
    node.thread, node.epoch, node.time = access.thread, access.epoch, access.time
    node.met_lanes, node.met_time = thread.met_lanes, thread.met_time
    thread.told_time = access.time
    index_release(s, totals.nodes)
    return totals.nodes


@compiled
def _publishes(node: Row, earlier: Row) -> bool:
    """Whether an access happens before a release with no other atomic between."""
    apart = node.thread ^ earlier.thread
    if apart >> THREAD_BITS or node.time < earlier.time:
        return False
    met = node.met_lanes >> (earlier.thread % WARP_SIZE) & 1 and earlier.time < node.met_time
    return apart == 0 or earlier.epoch < node.epoch or (apart < WARP_SIZE and met != 0)


@compiled
def _push(s: State, index: int, top: int, since: int) -> int:
    node = s.nodes[index]
    if index == 0 or node.time < since or node.search == s.totals[0].searches:
        return top
    node.search, node.below = s.totals[0].searches, top
    return index


@compiled
def has_acquired(s: State, thread: Row, earlier: Row) -> bool:
    """Searches the graph backwards from a thread, for a release that follows an access."""
    s.totals[0].searches += 1
    top = _push(s, thread.acquired, _push(s, thread.known, 0, earlier.time), earlier.time)
    location = 0
    while top:
        node = s.nodes[top]
        if node.location and _publishes(node, earlier):
            return True
        if node.location and node.location != location:
            # This spares the walk along a long chain.
            location = node.location
            for table in range(2):
                latest = s.releases[table, _release_slot(s, table, location, earlier.thread)]
                if 0 < latest <= top and _publishes(s.nodes[latest], earlier):
                    return True
        top = _push(s, node.second, _push(s, node.first, node.below, earlier.time), earlier.time)
    return False


@compiled
def follows_barrier(s: State, me: int, access: Row, earlier: Row) -> bool:
    """Whether `access` follows `earlier` with no help from atomics."""
    apart = access.thread ^ earlier.thread
    if apart == 0 or earlier.time < s.totals[0].horizon:
        return True
    if apart >> THREAD_BITS == 0 and earlier.epoch < access.epoch:
        return True
    has_clock = apart < WARP_SIZE and s.clocks.shape[1] > 0
    return has_clock and earlier.time < s.clocks[me, earlier.thread % WARP_SIZE]


@compiled
def meet(s: State, me: int, lane: int, mask: int) -> None:
    """The first lane to leave a warp operation brings all that wait there up to date."""
    first, totals = me - lane, s.totals[0]
    clock, known = s.clocks[me], 0
    for other in range(WARP_SIZE):
        if mask >> other & 1 and other != lane:
            for index in range(WARP_SIZE):
                clock[index] = max(clock[index], s.clocks[first + other, index])
    for other in range(WARP_SIZE):
        if mask >> other & 1:
            clock[other] = totals.time
            known = _join(s, known, _knowledge(s, s.threads[first + other]))
    for other in range(WARP_SIZE):
        thread = s.threads[first + other]
        if thread.waits_with == mask:
            for index in range(WARP_SIZE):
                s.clocks[first + other, index] = clock[index]
            thread.waits_with, thread.spins_at, thread.known = 0, 0, known
            thread.met_lanes, thread.met_time = thread.met_lanes | mask, totals.time
            thread.told_time = totals.time


@compiled
def pass_barrier(s: State, slot: int) -> None:
    """What any thread of a block has acquired, all now have."""
    room, block = s.totals[0].block_room, s.blocks[slot]
    known = block.known
    for index in range(slot * room, (slot + 1) * room):
        own = _knowledge(s, s.threads[index])
        if own != block.known:
            known = _join(s, known, own)
    for index in range(slot * room, (slot + 1) * room):
        s.threads[index].known, s.threads[index].spins_at = known, 0
    block.known = known


@compiled
def acquire(s: State, thread: Row, latest: int) -> None:
    """A later release of one location stands for the earlier ones, so spinning adds no nodes."""
    if s.nodes[thread.acquired].location != s.nodes[latest].location:
        _knowledge(s, thread)
    thread.acquired = latest
