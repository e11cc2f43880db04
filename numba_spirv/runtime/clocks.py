"""Reads a device's clock at a point of a stream.

Profiling would slow every launch, so a second queue takes the reading between two of the stream's
commands.
"""

from __future__ import annotations

import threading
from collections import deque
from ctypes import byref, c_uint32, c_uint64, c_void_p
from typing import TYPE_CHECKING, Any

from numba_spirv.runtime.driver import level_zero, sycl
from numba_spirv.runtime.driver.sycl import Marker

if TYPE_CHECKING:
    from numba_spirv.runtime.queue import Queue

_EVENTS_IN_POOL = 64
_READINGS_BETWEEN_WAITS = 64
# Level Zero's constants.
_QUEUE_DESC, _POOL_DESC, _EVENT_DESC = 0xE, 0x10, 0x11
_ASYNCHRONOUS, _HOST_VISIBLE, _KERNEL_TIMESTAMP, _HOST_SCOPE = 2, 1, 4, 4


class Clock:
    """A profiling queue, which reads the clock by timing the smallest command there is."""

    def __init__(self, queue: Queue) -> None:
        self._context = queue.context
        self.sycl_queue = queue.context.take_sycl_queue(keeps_times=True)
        self._handle = self.sycl_queue.addressof_ref()
        self._lock, self._readings = threading.Lock(), 0
        self._latest: Marker | None = None

    def read(self, queue: Queue) -> Marker:
        """A marker for `nanoseconds`, after the queue's commands so far and before later ones."""
        with self._lock:
            # Level Zero's adapter keeps each command until its queue is waited for.
            is_due = self._readings >= _READINGS_BETWEEN_WAITS
            if is_due and self._latest is not None and self._latest.is_complete():
                self.sycl_queue.wait()
                self._readings = 0
            self._readings += 1
            marker = self._latest = self._context.tick(self._handle, queue.mark())
        queue.follow(marker, foreign=False)
        return marker

    def nanoseconds(self, marker: Marker) -> int:
        """The clock when a marker of `read` completed, which it has."""
        return marker.end_nanoseconds()


def _description(kind: int, *fields: int) -> Any:
    """A Level Zero structure: its type, a null `pNext`, and 32-bit fields."""
    return (c_uint32 * (6 + len(fields)))(kind, 0, 0, 0, *fields)


def _check(status: int) -> None:
    if status:
        raise sycl.refusal("to tell the time of an event")


class _Reading(Marker):
    """A SYCL event over a Level Zero event of ours, which is handed back when this is dropped."""

    __slots__ = ("clock", "event")
    clock: LevelZeroClock
    event: c_void_p

    def __del__(self) -> None:
        super().__del__()
        if hasattr(self, "event"):
            self.clock.dropped.append(self.event)


class LevelZeroClock(Clock):
    """A command list and events of our own, in place of the profiling queue.

    SYCL's first adapter for Level Zero, which serves the GPUs before Arc B, keeps every profiled
    event for reuse and never reuses one.
    """

    def __init__(self, queue: Queue) -> None:
        super().__init__(queue)
        self._loader, self._process = level_zero.loader(), sycl.process
        self._native = c_void_p(sycl.native(queue.context.sycl_context))
        self._device = c_void_p(sycl.native(queue.context.device.sycl_device))
        self._pools: list[c_void_p] = []
        self._events: list[c_void_p] = []
        self._unused: list[c_void_p] = []
        #: For each event in use, the command that it waits for and the one that waits for it.
        self._neighbours: dict[int | None, tuple[Marker, Marker]] = {}
        self.dropped: deque[c_void_p] = deque()
        self._list = c_void_p()
        description = _description(_QUEUE_DESC, 0, 0, 0, _ASYNCHRONOUS, 0)
        create = self._loader.zeCommandListCreateImmediate
        _check(create(self._native, self._device, description, byref(self._list)))

    def __del__(self) -> None:
        """A clock is dropped only when its queue's work has ended and no reading is left."""
        if not (self._process.forked or self._process.is_exiting):
            self._loader.zeCommandListDestroy(self._list)
            for event in self._events:
                self._loader.zeEventDestroy(event)
            for pool in self._pools:
                self._loader.zeEventPoolDestroy(pool)

    def _is_done(self, event: c_void_p) -> bool:
        neighbours = self._neighbours.get(event.value)
        if neighbours is not None:
            return neighbours[1].is_complete()
        return self._loader.zeEventQueryStatus(event) == 0

    def _take_event(self) -> c_void_p:
        loader = self._loader
        while self.dropped and self._is_done(self.dropped[0]):
            event = self.dropped.popleft()
            self._neighbours.pop(event.value, None)
            _check(loader.zeEventHostReset(event))
            self._unused.append(event)
        if not self._unused:
            pool = c_void_p()
            wanted = _description(_POOL_DESC, _HOST_VISIBLE | _KERNEL_TIMESTAMP, _EVENTS_IN_POOL)
            _check(
                loader.zeEventPoolCreate(self._native, wanted, 1, byref(self._device), byref(pool))
            )
            self._pools.append(pool)
            for index in range(_EVENTS_IN_POOL):
                event, wanted = c_void_p(), _description(_EVENT_DESC, index, _HOST_SCOPE, 0)
                _check(loader.zeEventCreate(pool, wanted, byref(event)))
                self._events.append(event)
                self._unused.append(event)
        return self._unused.pop()

    def read(self, queue: Queue) -> Marker:
        # A command that SYCL holds back on the host has no event in the driver yet.
        if queue.may_be_held():
            return super().read(queue)
        # An idle device takes the reading at once, so nothing need be ordered against it.
        before = queue.mark() if self._context.submitted != self._context.completed else None
        waits = (1, byref(c_void_p(before.native()))) if before else (0, None)
        with queue.report.lock:
            event = self._take_event()
            _check(self._loader.zeCommandListAppendBarrier(self._list, event, *waits))
        reading = _Reading(sycl.wrap_level_zero_event(event, self._context.reference))
        if before:
            self._neighbours[event.value] = before, queue.follow(reading, foreign=False)
        reading.clock, reading.event = self, event
        return reading

    def nanoseconds(self, marker: Marker) -> int:
        # The start and the end by the global clock, and then by the context's.
        ticks = (c_uint64 * 4)()
        event = marker.event if isinstance(marker, _Reading) else c_void_p(marker.native())
        _check(self._loader.zeEventQueryKernelTimestamp(event, ticks))
        return round(ticks[1] * 1e9 / self._context.device.facts.clock_hertz)
