"""Parses a file, and words MLIR's diagnostics as its own tools do."""

from __future__ import annotations

import re

from mlir import ir

from numba_spirv.errors import CompileError

#: The file name that the parser gives to its input.
UNNAMED = "-"
#: With the name of a symbol, the operations that stand for its uses until `linking`.
CALL, GET_GLOBAL = "unlinked.call.", "unlinked.get_global."

_SEPARATOR = re.compile(rb"^// -----\s*?$", re.MULTILINE)
_NAME = rb'@"?([\w$.-]+)"?'
_USES = (
    (rb"(?<![\w.])(?:func\.)?call\s+" + _NAME, rb'"%b\1"' % CALL.encode()),
    (rb'"func.call"(\(.*?\))\s*<?{callee = ' + _NAME + b"}>?", rb'"%b\2"\1' % CALL.encode()),
    (rb"memref\.get_global\s+" + _NAME + rb"\s*:", rb'"%b\1"() : () ->' % GET_GLOBAL.encode()),
    (rb'"memref.get_global"\(\)\s*<?{name = ' + _NAME + b"}>?", rb'"%b\1"()' % GET_GLOBAL.encode()),
)


def _parse_part(source: bytes) -> ir.Module:
    try:
        return ir.Module.parse(source)
    except ir.MLIRError as error:
        if not any("not reference a valid" in x.message for x in error.error_diagnostics):
            raise
    # The parser always verifies, and its verifier looks for no symbol outside the `gpu.module`.
    for use, stand_in in _USES:
        source = re.sub(use, stand_in, source)
    return ir.Module.parse(source)


def parse(source: bytes, filename: str) -> list[ir.Module]:
    """One module for each part of the file. MLIR's tests put `// -----` between parts."""
    modules, lines = [], 0
    for part in _SEPARATOR.split(source):
        try:
            modules.append(_parse_part(b"\n" * lines + part))
        except UnicodeDecodeError:
            raise CompileError(f"{filename} is neither MLIR text nor MLIR bytecode") from None
        lines += part.count(b"\n")
    return modules


def _describe_one(diagnostic: ir.DiagnosticInfo, source: bytes, filename: str) -> str:
    place, message = diagnostic.location, f"{diagnostic.severity.name.lower()}: "
    message += diagnostic.message
    if not place.is_a_file():
        return f"{filename}: {message}"
    line, column = place.start_line, place.start_col
    if place.filename != UNNAMED:
        return f"{place.filename}:{line}:{column}: {message}"
    text = b"".join(source.split(b"\n")[line - 1 : line]).decode(errors="replace")
    return f"{filename}:{line}:{column}: {message}\n{text}\n{'^':>{column}}"


def describe(error: ir.MLIRError, source: bytes, filename: str) -> str:
    diagnostics = [
        diagnostic
        for first in error.error_diagnostics
        for diagnostic in (first, *first.notes)
        if not diagnostic.message.startswith("see current operation")
    ]
    return "\n".join(_describe_one(x, source, filename) for x in diagnostics) or str(error)
