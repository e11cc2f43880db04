"""Streams and events, as numba.cuda has them."""

from __future__ import annotations

import contextlib
import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from numba_spirv.errors import CudaAPIError
from numba_spirv.runtime.callbacks import Callback
from numba_spirv.runtime.context import current, current_context
from numba_spirv.runtime.driver import sycl
from numba_spirv.runtime.driver.sycl import Marker
from numba_spirv.runtime.queue import Queue
from numba_spirv.runtime.report import Closed

if TYPE_CHECKING:
    import asyncio

_USES_OF_A_REGULAR = 8


class Stream:
    """A sequence of launches and copies that run in order."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.context = queue.context
        queue.streams += 1
        self._uses = 0

    def __del__(self) -> None:
        self.queue.streams -= 1
        if not self.queue.streams and self.queue is not self.context.default_queue:
            self.context.spare_queues.append(self.queue)

    def __repr__(self) -> str:
        name = "default" if self.queue is self.context.default_queue else hex(int(self))
        return f"<stream {name} on {self.context.device!r}>"

    def __int__(self) -> int:
        return self.queue.handle

    def __reduce__(self) -> str:
        raise TypeError("a stream cannot be pickled or copied")

    @property
    def handle(self) -> ctypes.c_void_p:
        """The stream's `DPCTLSyclQueueRef`."""
        self.queue.share()
        return ctypes.c_void_p(self.queue.handle)

    @property
    def sycl_queue(self) -> Any:
        """The stream's `dpctl.SyclQueue`."""
        self.queue.share()
        return self.queue.sycl_queue

    def is_regular(self) -> bool:
        """Whether it has been asked this often. A cache should keep no passing stream alive."""
        self._uses += 1
        return self._uses >= _USES_OF_A_REGULAR

    def synchronize(self) -> None:
        """Wait for the stream's work, and deliver what its kernels printed or raised."""
        self.queue.synchronize(of_any_thread=self.queue is not self.context.default_queue)

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        """Synchronise when the block ends."""
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[[Stream, int, Any], object], arg: Any = None) -> None:
        """Call `callback(stream, status, arg)` on another thread once the work so far has ended.

        `status` is 0 unless the device was lost. Later work on the stream runs only after the
        callback has returned.
        """

        def call(status: int) -> None:
            # The stream's own queue may hold later work, which is waiting for this call.
            side = current.queue = self.context.side_queue
            callback(self, status, arg)
            side.synchronize()

        Callback(self.queue, call).start()

    def async_done(self) -> asyncio.Future[Stream]:
        """A future that gives this stream once its work so far has ended, or a kernel's error."""
        import asyncio

        loop = asyncio.get_running_loop()
        done = Event(timing=False)
        done.record(self)

        caller = threading.current_thread()

        def wait() -> Stream:
            done.synchronize_for(caller)
            return self

        return loop.run_in_executor(None, wait)


#: A stream, or 0 or None for the default stream.
StreamLike = Stream | int | None


def checked_stream(stream: object) -> Stream | None:
    """The stream given, or None for the default stream of whichever device is current."""
    if type(stream) is int and not stream:
        return None
    if isinstance(stream, Stream):
        return stream
    if stream is None or (hasattr(stream, "__index__") and stream == 0):
        return None
    raise TypeError(f"a stream must come from stream(), or be 0 for the default; got {stream!r}")


def queue_of(stream: StreamLike) -> Queue:
    """The queue of a stream. That of the default stream is the calling thread's current one."""
    if (type(stream) is not int or stream) and (given := checked_stream(stream)) is not None:
        return given.queue
    if current.queue is None or sycl.process.forked:
        current_context()
    return current.queue  # type: ignore[return-value]


def stream() -> Stream:
    """A new stream on the current device."""
    return Stream(current_context().take_queue())


_default_streams: dict[Queue, Stream] = {}
_per_thread = threading.local()


def default_stream() -> Stream:
    """The stream that 0 stands for. It orders with all the others."""
    queue = current_context().default_queue
    return _default_streams.get(queue) or _default_streams.setdefault(queue, Stream(queue))


def legacy_default_stream() -> Stream:
    """The same as `default_stream()`."""
    return default_stream()


def per_thread_default_stream() -> Stream:
    """A stream of the calling thread's own."""
    streams = vars(_per_thread).setdefault("streams", {})
    context = current_context()
    if context not in streams:
        streams[context] = stream()
    return streams[context]


class Event:
    """A point in a stream, to wait for or to time."""

    def __init__(self, timing: bool = True) -> None:
        self._timing = timing
        self._marker: Marker | None = None
        self._closed: Closed = []
        self._recorder: threading.Thread | None = None
        self._queue: Queue | None = None
        # By the host's clock: when it was recorded, and roughly when the device reached it.
        self._recorded_at = self._reached_at = 0
        #: The context's count of commands when it was recorded.
        self._submitted = 0

    def record(self, stream: StreamLike = 0) -> None:
        """Place the event after the work submitted to `stream` so far."""
        queue = queue_of(stream)
        reports, closed = queue.context.reports, []
        if reports.pending:
            closed = reports.close([queue, *queue.predecessors()])
        marker = None
        # Another thread's launch that has a sheet may not have been counted yet.
        if closed or not queue.context.is_at_rest():
            queue.order()
            marker = queue.clock.read(queue) if self._timing else queue.mark()
        self._marker, self._queue, self._submitted = marker, queue, queue.context.submitted
        self._closed, self._recorder = closed, threading.current_thread()
        self._recorded_at = self._reached_at = time.monotonic_ns()
        for report, sheets in closed:
            for sheet in sheets:
                sheet.marker = sheet.marker or marker
            report.read_oldest()

    def query(self) -> bool:
        """Whether the work before the event has ended."""
        return self._marker is None or self._marker.is_complete()

    def synchronize(self) -> None:
        """Wait for the work before the event, and deliver what it printed or raised."""
        self.synchronize_for(threading.current_thread())

    def synchronize_for(self, receiver: threading.Thread) -> None:
        """`synchronize` on behalf of a thread. The errors of the event's recorder are shown too."""
        self._wait()
        if self._queue is not None and self._closed:
            self._queue.context.reports.deliver(
                self._closed, lambda report, thread: thread is self._recorder, receiver
            )

    def wait(self, stream: StreamLike = 0) -> None:
        """Make later work on `stream` wait for the event."""
        if self._marker is not None and self._queue is not None:
            queue_of(stream).follow(self._marker, foreign=self._queue.may_be_held())

    def elapsed_time(self, evtend: Event) -> float:
        """The milliseconds from this event to `evtend`, waiting for both if need be."""
        start = self._nanoseconds()
        elapsed: float = evtend._nanoseconds() - start
        if period := self._queue and self._queue.context.device.facts.clock_period:
            # A 32-bit clock wraps every few minutes. The host's clock tells how often it has.
            elapsed += period * round((evtend._reached_at - self._reached_at - elapsed) / period)
            in_order = evtend._queue is self._queue and evtend._recorded_at > self._recorded_at
            if in_order and elapsed < 0:
                elapsed %= period
        return elapsed / 1e6

    def _wait(self) -> None:
        if self._queue is not None and self._marker is not None and not self._marker.is_complete():
            context = self._queue.context
            # The CPU's driver puts a waiting thread to work, perhaps on a later command.
            has_later_work = context.submitted != self._submitted
            self._marker.wait(polls=has_later_work and context.device.target.is_host)
            self._reached_at = time.monotonic_ns()

    def _nanoseconds(self) -> int:
        if self._queue is None or not self._timing:
            reason = "was never recorded" if self._timing else "was made with timing=False"
            raise CudaAPIError(CudaAPIError.INVALID_HANDLE, f"cannot time an event that {reason}")
        if self._marker is None:
            # The CPU device's clock is the host's.
            return self._recorded_at
        self._wait()
        return self._queue.clock.nanoseconds(self._marker)


def event(timing: bool = True) -> Event:
    """A new event."""
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """The milliseconds between two events."""
    return evtstart.elapsed_time(evtend)
