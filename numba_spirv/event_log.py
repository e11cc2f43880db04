"""The log that a sanitized kernel writes and the host checks: the sanitizer's part of the ABI.

The log is an array of 64-bit words: a header, then a ring of records. A thread takes the next
number from `COUNT`, and writes its record once that number is below `LIMIT`. A record's words are:
  0   the index of its `Site` plus 1, and in the high half the block barriers that the thread passed
  1   the thread: the block's linear index, shifted by `THREAD_BITS`, plus the thread's
  2   the address: an array's index, shifted by `OFFSET_BITS`, plus a signed offset in bytes
  3   the bits that are written, the mask of a warp operation, or the grid barriers passed
Word 0 is written last, and the host clears it.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from numba_spirv.abi import ArgumentPath, SourceLine
    from numba_spirv.targets import Target

# The header's words. The first three lie in different cache lines.
COUNT = 0
#: Negative once the host wants no more records.
LIMIT = 16
#: From here, a word for each array, which is 0 if its records are not wanted. Arrays beyond the
#: header share its last word.
WANTED = 32
HEADER_WORDS = 512

RECORD_WORDS = 4
THREAD_BITS = 10
OFFSET_BITS = 48
MAX_ARRAYS = 2**15 - 1


def is_drained(target: Target) -> bool:
    """Whether the host empties the ring while the kernel runs. A GPU cannot wait for the host."""
    return not target.is_gpu


def capacity(target: Target) -> int:
    """In records."""
    return 2**20 if is_drained(target) else 2**24


class Event(IntEnum):
    """What a record tells. The first five are accesses."""

    READ = 0
    #: A read that expects other threads' atomics: a poll, or a look before an atomic.
    PEEK = 1
    WRITE = 2
    #: A write that follows a fence, to an array on which threads wait.
    SIGNAL = 3
    #: Logged before the atomic, as `ACQUIRE` is after it, so that the log misses no order.
    ATOMIC = 4
    ACQUIRE = 5
    #: A run of `local.array`.
    RENEW = 6
    WARP_ARRIVAL = 7
    WARP_DEPARTURE = 8
    GRID_BARRIER = 9
    EXIT = 10


class Site(NamedTuple):
    """A place in the kernel that logs."""

    event: Event
    where: SourceLine | None = None
    nbytes: int = 0
    #: Whether the result depends on what the memory held.
    reads: bool = False
    #: Of a write, whether its thread may read or replace it between the same two barriers.
    revisited: bool = False


class Storage(IntEnum):
    GLOBAL = 0
    SHARED = 1
    LOCAL = 2


class WatchedArray(NamedTuple):
    """An argument, or an array that the kernel declares."""

    storage: Storage
    #: Of an argument, for which a launch gives the layout.
    path: ArgumentPath = ()
    name: str = ""
    where: SourceLine | None = None
    #: None for dynamic shared memory.
    shape: tuple[int, ...] | None = None
    itemsize: int = 1
    #: Of the whole variable, which in a loop or a recursion can hold several arrays.
    nbytes: int = 0
    #: Whether its elements are records, whose padding is copied though never written.
    padded: bool = False
    #: Whether some `ACQUIRE` may name it.
    acquired: bool = False


@dataclass(frozen=True)
class Legend:
    """What the numbers in one kernel's records stand for."""

    sites: tuple[Site, ...]
    #: The first stands for all memory that is not watched.
    arrays: tuple[WatchedArray, ...]
    #: Whether every warp operation names all lanes.
    whole_warps: bool
