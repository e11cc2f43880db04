"""The host's end of the buffer through which kernels print and raise. `abi` gives its layout."""

from __future__ import annotations

import sys
import threading
import warnings
from typing import TYPE_CHECKING

import numpy as np

from numba_spirv.abi import REPORT_HEADER_WORDS, REPORT_PRINT_WORDS, REPORT_WORDS, KernelBinary
from numba_spirv.errors import CudaAPIError

if TYPE_CHECKING:
    from numba_spirv.runtime.memory import Memory
    from numba_spirv.runtime.program import Program
    from numba_spirv.runtime.queue import Queue

_WORD = 8


class Report:
    """One queue's report buffer."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._memory: Memory | None = None
        #: Held from `expect` until the launch is submitted, so that no reader clears its report.
        self.lock = threading.RLock()
        #: The kernels launched since the last delivery that can report.
        self.pending: dict[Program, KernelBinary] = {}
        #: What the sanitizer has found since then.
        self.findings: list[Exception] = []

    def expect(self, program: Program, binary: KernelBinary) -> int:
        """Note a kernel that is about to be launched, and return the buffer's address."""
        self.pending[program] = binary
        return (self._memory or self.allocate()).pointer

    def allocate(self) -> Memory:
        """The buffer. Its first clearing is a command on the queue."""
        with self.lock:
            if self._memory is None:
                memory = self._queue.context.allocator.allocate(REPORT_WORDS * _WORD)
                self._queue.memset(memory.pointer, 0, REPORT_HEADER_WORDS * _WORD)
                self._memory = memory
            return self._memory

    def deliver(self) -> BaseException | None:
        """Write out what the kernels printed, and return the first error that one raised."""
        error = self._read_buffer()
        if not self.findings:
            return error
        findings, self.findings = self.findings, []
        # A thread that raises leaves its work undone, so its error is the likelier cause.
        first = error or findings.pop(0)
        for finding in findings:
            first.add_note(f"The sanitizer also found: {finding}")
        return first

    def _read_buffer(self) -> BaseException | None:
        if not self.pending:
            return None
        with self.lock:
            if not self.pending or self._memory is None:
                return None
            header = self._read(self._memory, 0, REPORT_HEADER_WORDS)
            requested, raised = divmod(header[0], 2**32)
            printed = self._read(
                self._memory, REPORT_HEADER_WORDS, min(requested, REPORT_PRINT_WORDS + 1)
            )
            if header[0]:
                self._queue.memset(self._memory.pointer, 0, REPORT_HEADER_WORDS * _WORD)
                self._queue.wait()
            kernels, self.pending = self.pending, {}
        if printed:
            _print_records(printed, list(kernels.values()))
        if requested > REPORT_PRINT_WORDS:
            warnings.warn(
                f"kernels printed more than the {REPORT_PRINT_WORDS} values that a stream holds "
                "between two synchronisations, and the rest was dropped",
                RuntimeWarning,
                stacklevel=5,
            )
        return _build_error(header, kernels) if raised else None

    def _read(self, memory: Memory, first: int, count: int) -> list[int]:
        words = np.empty(count, np.uint64)
        try:
            self._queue.memcpy(words.ctypes.data, memory.pointer + first * _WORD, words.nbytes)
        finally:
            self._queue.wait()
        return words.tolist()


def _print_records(printed: list[int], binaries: list[KernelBinary]) -> None:
    messages = {site: text for binary in binaries for site, text in binary.prints.items()}
    words = iter(printed)
    lines = []
    for site in words:
        if site not in messages:
            break
        lines.append(messages[site].format(words))
    sys.stdout.write("".join(lines))
    sys.stdout.flush()


def _build_error(header: list[int], kernels: dict[Program, KernelBinary]) -> BaseException:
    site = header[1]
    # Kernels that call the same device function share its sites.
    suspects = {p.name: b.errors[site] for p, b in kernels.items() if site in b.errors}
    if not suspects:
        return CudaAPIError(
            CudaAPIError.LAUNCH_FAILED,
            "a kernel wrote outside its arrays. Set NUMBA_SPIRV_BOUNDSCHECK=1 to find where.",
        )
    return next(iter(suspects.values())).build(" or ".join(suspects), header)
