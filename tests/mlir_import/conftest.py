"""Compiles MLIR text, and runs the binaries with nothing but dpctl."""

import ctypes

import dpctl
import dpctl.memory
import dpctl.program
import numpy as np
import pytest

from numba_spirv.mlir_import.client import Request
from numba_spirv.mlir_import.pipeline import compile_here
from numba_spirv.targets import GENERIC, TARGETS


@pytest.fixture(scope="session")
def queue():
    return dpctl.SyclQueue()


@pytest.fixture(scope="session")
def attempt(queue):
    """Compiles in this process, which saves starting another. Returns the compiler's reply."""

    def attempt(text, stage="spirv", target=None, fp64="auto"):
        default = GENERIC if queue.sycl_device.has_aspect_fp64 else TARGETS["xe-lp"]
        target = TARGETS[target] if target else default
        return compile_here(Request(text.encode(), "test.mlir", target, fp64, stage))

    return attempt


@pytest.fixture(scope="session")
def build(attempt):
    def build(text, **options):
        reply = attempt(text, **options)
        assert reply.output is not None, f"{reply.reason}\n{reply.where}"
        return reply.output

    return build


@pytest.fixture(scope="session")
def launch(queue):
    """Arrays are copied in and back. An int is an `index`, and sizes are given x first."""
    programs = {}

    def launch(binary, name, *arguments, threads=(1,), block=None):
        if binary not in programs:
            programs[binary] = dpctl.program.create_program_from_spirv(queue, binary)
        passed, copies = [], []
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                host = argument.reshape(-1).view(np.uint8)
                argument = dpctl.memory.MemoryUSMShared(host.size, queue=queue)
                argument.copy_from_host(host)
                copies.append((argument, host))
            passed.append(ctypes.c_int64(argument) if isinstance(argument, int) else argument)
        kernel = programs[binary].get_sycl_kernel(name)
        queue.submit(kernel, passed, list(threads)[::-1], list(block or threads)[::-1]).wait()
        for memory, host in copies:
            memory.copy_to_host(host)

    return launch


@pytest.fixture
def run(build, launch):
    """Runs one kernel, given from its argument list on, with constants %c0 to %c9 at hand."""

    def run(signature, body, *arguments, aliases="", before="", target=None, **shape):
        constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(10))
        kernel = f"gpu.func @k{signature} kernel {{\n{constants}{body}\ngpu.return\n}}"
        binary = build(f"{aliases}\ngpu.module @m {{\n{before}\n{kernel}\n}}", target=target)
        launch(binary, "k", *arguments, **shape)

    return run
