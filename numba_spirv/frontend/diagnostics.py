"""Short errors for Python that no kernel can run, and for Numba's long typing errors."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from numba.core import ir
from numba.core.bytecode import ByteCodeInst

from numba_spirv.abi import SourceLine
from numba_spirv.errors import CompileError

_LIBRARIES = ("numba_spirv.", "numba.core.", "numba.cpython.", "numba.np.", "numba.misc.")
_STATEMENTS = {
    "BEFORE_WITH": "a kernel cannot use `with`",
    "PUSH_EXC_INFO": "a kernel cannot catch exceptions. Test for the condition with `if`",
    "YIELD_VALUE": "a kernel cannot use generators. Write the loop where its values are used",
    "IMPORT_NAME": "a kernel cannot import. Move the import to the top of the module",
    "STORE_GLOBAL": "a kernel cannot assign to a global. Write to an array argument",
}
_OBJECTS = {
    "build_list": "a kernel cannot build a list. Use a tuple or spirv.local.array",
    "build_map": "a kernel cannot build a dict. Use a named tuple, or an array as a table",
    "build_set": "a kernel cannot build a set. Use a tuple or spirv.local.array",
}


def source_line(loc: ir.Loc) -> SourceLine:
    return SourceLine(loc.filename, loc.line or 0)


def is_library(py_func: Callable[..., Any]) -> bool:
    """Whether errors in the function are reported at the user's call to it."""
    return (py_func.__module__ or "").startswith(_LIBRARIES)


def first_line(py_func: Callable[..., Any]) -> SourceLine:
    return SourceLine(py_func.__code__.co_filename, py_func.__code__.co_firstlineno)


def refuse_statements(py_func: Callable[..., Any], code: Iterable[ByteCodeInst]) -> None:
    """Refuse by bytecode the statements that Numba would turn into something obscure."""
    for instruction in code:
        if instruction.opname in _STATEMENTS:
            where = SourceLine(py_func.__code__.co_filename, instruction.lineno)
            raise CompileError(_STATEMENTS[instruction.opname], where)


def refuse_objects(function: ir.FunctionIR) -> None:
    """Refuse the containers that need a heap."""
    for block in function.blocks.values():
        for expression in block.find_exprs():
            if expression.op in _OBJECTS:
                raise CompileError(_OBJECTS[expression.op], source_line(expression.loc))


_NOISE = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"\x1b\[[0-9;]*m",
        # Numba's quotation of the source, which ends in a caret if it has the file.
        r'^File ".*", line \d+:\n(<source missing.*|(.*\n){1,6}?\s*\^$)',
        r"^\s*During: .*\n?",
        r"^\s*raised from .*\n?",
        r"^\s*There are \d+ candidate implementations:\n",
        # A candidate that did not apply. One that raised an error of its own is kept.
        r"^\s*- Of which \d+ did not match due to:\n.*\n\s*With argument.*\n"
        r"\s*No match( for registered cases:(\n\s*\* .*)*|\.)\n?",
        r"^\s*- Of which \d+ did not match due to:\n.*\n\s*With argument.*\n",
        r"^\s*Rejected as the implementation raised a specific error:\n",
    )
]


def explain(error: Exception, where: SourceLine) -> CompileError:
    """Numba's error, less its lists of candidates. `where` is the statement or the function."""
    if isinstance(error, CompileError):
        return CompileError(error.reason, error.where or where, error.calls)
    text = str(error)
    for noise in _NOISE:
        text = noise.sub("", text)
    text = re.sub(r"\n\s*\n+", "\n", text).strip()
    loc = getattr(error, "loc", None)
    return CompileError(text, where if loc is None or not loc.line else source_line(loc))
