"""A kernel with its grid: `kernel[grid, block, stream, shared_bytes]` and `kernel.forall(n)`."""

from __future__ import annotations

import inspect
import math
import operator
import os
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any

from numba_spirv.abi import (
    MAX_GRID_BLOCKS,
    MAX_ROW_SPAN,
    MAX_SUBMITTED_THREADS,
    ROW_SPAN_BITS,
    SMALL_GRID_BLOCKS,
    WorkItem,
)
from numba_spirv.errors import LaunchError
from numba_spirv.runtime.context import current, current_context
from numba_spirv.runtime.streams import StreamLike, checked_stream
from numba_spirv.runtime.submission import nd_range
from numba_spirv.targets import MAX_BLOCK_THREADS, WARP_SIZE

if TYPE_CHECKING:
    from numba_spirv.dispatch.dispatcher import Dispatcher

Dim3 = tuple[int, int, int]

_FORALL_THREADS = 256
_PIECES_PER_CORE = 16
#: Kernels number their threads with 64 bits.
_MAX_LAUNCH_THREADS = 2**63 - 1

#: The launch that a kernel is being compiled for, which an `@overload` may ask about.
compiling_for: ContextVar[ConfiguredKernel | None] = ContextVar("compiling_for", default=None)


def _dimensions(given: Any, name: str) -> Dim3:
    sizes = list(given) if isinstance(given, tuple | list) else [given]
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{name} must be a sequence of 1, 2 or 3 integers, got {sizes}")
    try:
        x, y, z = [*map(operator.index, sizes), 1, 1][:3]
    except TypeError:
        raise TypeError(f"{name} must be a sequence of integers, got {sizes}") from None
    return x, y, z


class ConfiguredKernel:
    """A kernel and a launch shape. Calling it launches."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        griddim: Any,
        blockdim: Any,
        stream: StreamLike = 0,
        sharedmem: int = 0,
    ) -> None:
        self.dispatcher = dispatcher
        self.griddim = grid = _dimensions(griddim, "griddim")
        self.blockdim = block = _dimensions(blockdim, "blockdim")
        self.stream = stream
        try:
            self.sharedmem = operator.index(sharedmem)
        except TypeError:
            raise TypeError(f"shared memory must be a number of bytes, not {sharedmem!r}") from None
        given = checked_stream(stream)
        self._queue = given.queue if given else None
        # Launchers take what goes to `*args` as one tuple, which a caller does not give.
        starred = dispatcher.py_func.__code__.co_flags & inspect.CO_VARARGS
        self.launchers = [] if starred else dispatcher.launchers

        # What launchers read.
        self.threads = block[0] * block[1] * block[2]
        self.blocks = grid[0] * grid[1] * grid[2]
        self.small_grid = max(grid) <= SMALL_GRID_BLOCKS
        self.linear_block = self.threads == block[0]
        self.in_pieces = self.blocks * self.threads > MAX_SUBMITTED_THREADS
        self._check_bounds()
        self.whole_warps = self.threads % WARP_SIZE == 0

    def _work_group(self, work_item: WorkItem, threads_per_item: int = 1) -> Dim3:
        if work_item is WorkItem.THREAD:
            return self.blockdim
        if work_item is not WorkItem.FLAT_THREAD:
            return 1, 1, 1
        if threads_per_item == 1:
            return self.threads, 1, 1
        return -(-self.threads // (WARP_SIZE * threads_per_item)) * WARP_SIZE, 1, 1

    # The global and local ranges of a launch, for each `WorkItem`.
    @cached_property
    def thread_ranges(self) -> tuple[bytes, bytes]:
        return nd_range(self.griddim, self._work_group(WorkItem.THREAD))

    @cached_property
    def flat_thread_ranges(self) -> tuple[bytes, bytes]:
        return nd_range(self.griddim, self._work_group(WorkItem.FLAT_THREAD))

    @cached_property
    def block_ranges(self) -> tuple[bytes, bytes]:
        return nd_range(self.griddim, self._work_group(WorkItem.BLOCK))

    @cached_property
    def row_ranges(self) -> list[tuple[bytes, bytes]]:
        """By the axis of the rows."""
        extents, found = list(map(operator.mul, self.griddim, self.blockdim)), []
        for axis, extent in enumerate(extents):
            counts = [-(-extent // self.row_span), *extents[:axis], *extents[axis + 1 :]]
            found.append(nd_range(counts, (1, 1, 1)))
        return found

    @cached_property
    def rows(self) -> list[int]:
        """The argument for `Role.ROW`, by the axis of the rows."""
        extents = map(operator.mul, self.griddim, self.blockdim)
        return [extent << ROW_SPAN_BITS | self.row_span for extent in extents]

    @cached_property
    def row_span(self) -> int:
        """As long as leaves each core several pieces, since threads may differ in their work."""
        share = self.blocks * self.threads // (_PIECES_PER_CORE * (os.cpu_count() or 1))
        return min(max(share - share % WARP_SIZE, WARP_SIZE), MAX_ROW_SPAN)

    def pieces(
        self, work_item: WorkItem, threads_per_item: int
    ) -> Iterator[tuple[Dim3, bytes, bytes]]:
        """The first block and the ranges of each submission. Only a huge grid has several."""
        room, steps = MAX_SUBMITTED_THREADS // self.threads, []
        for extent in self.griddim:
            steps.append(min(extent, room))
            room //= steps[-1]
        block = self._work_group(work_item, threads_per_item)
        for z in range(0, self.griddim[2], steps[2]):
            for y in range(0, self.griddim[1], steps[1]):
                for x in range(0, self.griddim[0], steps[0]):
                    left = map(operator.sub, self.griddim, (x, y, z))
                    yield (x, y, z), *nd_range(list(map(min, steps, left)), block)

    def refusal(self, reason: str) -> LaunchError:
        name = self.dispatcher.py_func.__name__
        return LaunchError(LaunchError.INVALID_VALUE, f"cannot launch kernel {name}: {reason}")

    def _check_bounds(self) -> None:
        """The limits that are the same on every device."""
        if min(self.griddim) < 1 or max(self.griddim) > MAX_GRID_BLOCKS:
            raise self.refusal(
                f"the grid is {self.griddim}, but each of its dimensions must be "
                f"from 1 to {MAX_GRID_BLOCKS}"
            )
        if min(self.blockdim) < 1:
            raise self.refusal(
                f"the block is {self.blockdim}, but each of its dimensions must be at least 1"
            )
        if self.threads > MAX_BLOCK_THREADS:
            raise self.refusal(
                f"a block of {self.blockdim} has {self.threads} threads, "
                f"but the limit is {MAX_BLOCK_THREADS}"
            )
        if self.blocks * self.threads > _MAX_LAUNCH_THREADS:
            raise self.refusal(
                f"the grid has {self.blocks * self.threads} threads, "
                f"but the limit is {_MAX_LAUNCH_THREADS}"
            )
        if self.sharedmem < 0:
            raise self.refusal(f"it asks for {self.sharedmem} bytes of shared memory, less than 0")

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        queue = self._queue or current.queue
        if not (kwargs or self.dispatcher.extensions):
            for launcher in self.launchers:
                if launcher(self, queue, args, False):
                    return
        self.dispatcher.launch(self, queue or current_context().default_queue, args, kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.dispatcher, self.griddim, self.blockdim, 0, self.sharedmem)


class ForAll:
    """A kernel over a one-dimensional grid of at least `ntasks` threads."""

    def __init__(
        self, dispatcher: Dispatcher, ntasks: int, tpb: int, stream: StreamLike, sharedmem: int
    ) -> None:
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        self.dispatcher = dispatcher
        self.ntasks = math.ceil(ntasks)
        self.thread_per_block = tpb
        self.stream = stream
        self.sharedmem = sharedmem

    def __call__(self, /, *args: Any, **kwargs: Any) -> None:
        if self.ntasks:
            # Every Intel GPU allows this many threads for any kernel.
            threads = self.thread_per_block or _FORALL_THREADS
            blocks = -(-self.ntasks // threads)
            self.dispatcher[blocks, threads, self.stream, self.sharedmem](*args, **kwargs)
