"""Builds and launches the OpenCL C twins with plain dpctl."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.problems import Problem


#: Which of these is faster depends on the device and the kernel.
INDEX_TYPES = ("int", "long")


def source_of(name: str, index: str = "int") -> str:
    pieces = Path(__file__).with_name("twins.cl").read_text().split("\n\n//\n")
    return f"#define index {index}\n" + next(x for x in pieces if f"kernel void {name}(" in x)


def build(queue: Any, name: str, source: str) -> Any:
    import dpctl.program

    return dpctl.program.create_program_from_source(queue, source).get_sycl_kernel(name)


def launcher(
    queue: Any, kernel: Any, problem: Problem, arguments: Sequence[Any]
) -> Callable[[], None]:
    """A function that runs the twin on these device arrays and scalars, and waits for it."""
    import dpctl.memory

    def convert(value: Any) -> Any:
        if isinstance(value, np.generic):
            return np.ctypeslib.as_ctypes_type(value.dtype)(value)
        return dpctl.memory.as_usm_memory(value)

    values = [*map(convert, arguments), *map(ctypes.c_int, problem.extents)]
    # SYCL puts the fastest axis last.
    threads = [blocks * size for blocks, size in zip(problem.grid, problem.block)][::-1]
    block = list(problem.block[::-1])
    return lambda: queue.submit_async(kernel, values, threads, block).wait()
