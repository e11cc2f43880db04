"""Lets Ctrl-C stop a compilation, but not at a moment that would break the next one.

An import of MLIR that is cut short crashes the process when it is tried again, and Numba's
registries cannot resume their loading.
"""

from __future__ import annotations

import _thread
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

_RETRY_SECONDS = 0.02
_UNINTERRUPTIBLE = frozenset(
    {"_find_and_load", "refresh", "install_registry", "__enter__", "__exit__", "__del__"}
)


class _Postponer:
    """A handler of SIGINT that passes the signal on once the code inside `outside` is safe."""

    def __init__(self, handler: Callable[..., Any], outside: FrameType) -> None:
        self._handler = handler
        self._outside = outside
        self.pending = False
        self.raised: BaseException | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.pending = self._is_unsafe(frame)
        if self.pending:
            # `threading` takes locks, which the interrupted code may hold.
            _thread.start_new_thread(self._retry, ())
            return
        try:
            self._handler(number, frame)
        except BaseException as error:
            self.raised = error
            raise

    def _is_unsafe(self, frame: FrameType | None) -> bool:
        while frame is not None and frame is not self._outside:
            if frame.f_code.co_name in _UNINTERRUPTIBLE:
                return True
            frame = frame.f_back
        return False

    def _retry(self) -> None:
        time.sleep(_RETRY_SECONDS)
        if self.pending:
            _thread.interrupt_main()


@contextlib.contextmanager
def safe_interrupts() -> Iterator[None]:
    handler: Any = signal.getsignal(signal.SIGINT)
    elsewhere = threading.current_thread() is not threading.main_thread()
    if elsewhere or not callable(handler) or isinstance(handler, _Postponer):
        yield
        return
    # The frame of the `with` statement, beyond that of contextlib.
    postponer = _Postponer(handler, sys._getframe(2))
    try:
        signal.signal(signal.SIGINT, postponer)
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if postponer.pending:
            postponer.pending = False
            handler(signal.SIGINT, None)
        if postponer.raised is not None:
            # MLIR turns what a callback raises into a RuntimeError.
            raise postponer.raised from None
