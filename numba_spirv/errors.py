"""The exceptions and warnings that users can catch."""

from __future__ import annotations

import linecache

from numba.core.errors import NumbaWarning, TypingError

from numba_spirv.abi import SourceLine


def quote_line(where: SourceLine) -> str:
    """The place and text of a source line, laid out as in a traceback."""
    text = linecache.getline(where.filename, where.line).strip()
    return f"  {where}\n    {text}" if text else f"  {where}"


class CompileError(TypingError):
    """A kernel uses something that cannot be compiled for the device."""

    def __init__(self, reason: str, where: SourceLine | None = None) -> None:
        self.reason = reason
        self.where = where
        text = reason if where is None else f"{reason}\n{quote_line(where)}"
        super().__init__(text, highlighting=False)


class DemotionWarning(NumbaWarning):
    """A kernel's float64 arithmetic runs in float32, because the device has no float64."""

    def __init__(self, message: str) -> None:
        super().__init__(message, highlighting=False)
