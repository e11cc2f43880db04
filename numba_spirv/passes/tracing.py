"""Verifies the IR after each pass, and writes it out if NUMBA_SPIRV_TRACE names a folder."""

from __future__ import annotations

import itertools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from mlir import ir

from numba_spirv.errors import CompileError
from numba_spirv.ir import core
from numba_spirv.ir.text import print_unit
from numba_spirv.ir.unit import Unit

#: It is called with the name of each pass that has run.
Observer = Callable[[Unit, str], None]


def verify(unit: Unit, name: str) -> None:
    try:
        unit.module.verify()
    except ir.MLIRError as error:
        raise CompileError(f"the IR is invalid after {name}, which is a bug: {error}") from None


def tracer(unit: Unit) -> Observer | None:
    """Gives this compilation a new folder, with a numbered file for its input and each pass."""
    if not (root := os.environ.get("NUMBA_SPIRV_TRACE")):
        return None
    os.makedirs(root, exist_ok=True)
    kernel = core.symbol_of(unit.kernels[0].function).removeprefix("kernel_")
    folder, numbers = Path(tempfile.mkdtemp(prefix=f"{kernel[:100]}-", dir=root)), itertools.count()

    def trace(unit: Unit, name: str) -> None:
        (folder / f"{next(numbers):02}-{name}.mlir").write_text(print_unit(unit))
        verify(unit, name)

    trace(unit, "input")
    return trace
