"""Keeps the interpreter from ending while a daemon thread compiles.

Python ends such a thread by unwinding its stack, and MLIR's bindings then abort the process.
"""

from __future__ import annotations

import atexit
import os

from numba.core.compiler_lock import global_compiler_lock


class _CompilerGate:
    """`atexit` drops its arguments after all its handlers have run, so those can still compile."""

    def __init__(self) -> None:
        self._process = os.getpid()

    def __del__(self) -> None:
        # In a forked child, the lock's holder may be a thread that only the parent has.
        if os.getpid() == self._process:
            global_compiler_lock.acquire()


def finish_compiling_at_exit() -> None:
    """At exit, wait for the compilation that is under way, and let no other start."""
    atexit.register(id, _CompilerGate())
