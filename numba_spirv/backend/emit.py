"""Gets SPIR-V from the worker process, and outlives whatever happens to that process."""

from __future__ import annotations

import atexit
import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import llvmlite

from numba_spirv.backend import emit_worker
from numba_spirv.errors import CompileError

_SPIRV_MAGIC = b"\x03\x02\x23\x07"


class _Worker:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        packages = Path(llvmlite.__file__).parent.parent
        # Only with close_fds=False does Python spawn without fork(), which thread pools object to.
        self.process: Any = subprocess.Popen(
            [sys.executable, "-I", "-S", emit_worker.__file__, str(packages)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            close_fds=False,
        )

    def ask(self, request: bytes) -> bytes | None:
        try:
            emit_worker.send(self.process.stdin, request)
        except BrokenPipeError:
            return None
        return emit_worker.receive(self.process.stdout)

    def close_files(self) -> None:
        for file in (self.process.stdin, self.process.stdout, self._log):
            with contextlib.suppress(OSError):
                file.close()

    def stop(self) -> str:
        """Returns what the process had to say."""
        self.process.terminate()
        status = self.process.wait()
        self._log.seek(0)
        said = self._log.read(2000).decode(errors="replace").strip()
        self.close_files()
        return said or f"its process ended with status {status}"


_worker: _Worker | None = None
_lock = threading.RLock()


def warm_up() -> _Worker:
    """Start the worker if there is none, so that its start overlaps other work."""
    global _worker
    with _lock:
        if _worker is None:
            _worker = _Worker()
        return _worker


@atexit.register
def _stop() -> str:
    global _worker
    # At exit, a daemon thread may still be waiting for its reply.
    with _lock:
        worker, _worker = _worker, None
        return worker.stop() if worker else ""


def _forget_in_child() -> None:
    global _worker, _lock
    worker, _worker, _lock = _worker, None, threading.RLock()
    if worker is not None:
        worker.close_files()
        worker.process.returncode = 0


os.register_at_fork(after_in_child=_forget_in_child)


def emit_spirv(llvm_ir: str) -> bytes:
    with _lock:
        # Twice, since a worker may have been killed through no fault of this module.
        for _ in range(2):
            try:
                reply = warm_up().ask(llvm_ir.encode())
            except BaseException:
                _stop()
                raise
            if reply is not None and reply.startswith(_SPIRV_MAGIC):
                return reply
            problem = _stop() if reply is None else reply.decode(errors="replace")
    raise CompileError(
        f"LLVM's SPIR-V back end failed: {problem}\n"
        "Set NUMBA_SPIRV_DUMP=folder to write out every stage of the kernel."
    )
