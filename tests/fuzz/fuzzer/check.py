"""Runs a case on the device, in a process that may crash or hang, and compares the results."""

import contextlib
import dataclasses
import functools
import linecache
import math
import multiprocessing
import re
import shutil
import signal
import subprocess
import traceback
import warnings
from typing import NamedTuple
from unittest import mock

import numba
import numpy as np

from fuzzer.cases import HUGE_SIZE, mark_huge
from fuzzer.threads.model import ITEM
from fuzzer.tree import SCALARS, type_name
from numba_spirv import spirv
from numba_spirv.backend import emit
from numba_spirv.passes.barriers import budgets, state_machine
from numba_spirv.targets import TARGETS

#: The device as it is, which `NUMBA_SPIRV_TARGET` may already hold to a target.
DEVICE = "device"
# Processor time tells a hang from a busy machine. The other limit is for a hang that sleeps.
_CPU_SECONDS, _WALL_SECONDS = 10, 120
# A process keeps the types and programs of the kernels that it has run.
_CASES_PER_PROCESS = 400
# Some faults show only if a block moves to another core between two phases.
_GRID_RUNS = 8


class Fault(NamedTuple):
    """Faults of one `kind` are likely to have the same cause."""

    target: str
    kind: str
    detail: str = ""


class InvalidBinary(Exception):
    """spirv-val refused a binary."""


def _validate_every_binary():
    emit_spirv, command = emit.emit_spirv, ["spirv-val", "-"]
    # SPIR-V lets a driver take more than 255 parameters, and the CPU's does.
    if spirv.get_current_device().target.is_host:
        command += ["--max-function-args", "65535"]

    def emit_and_validate(*arguments, **options):
        binary = emit_spirv(*arguments, **options)
        verdict = subprocess.run(command, input=binary, capture_output=True)
        if verdict.returncode:
            raise InvalidBinary(verdict.stderr.decode())
        return binary

    emit.emit_spirv = emit_and_validate


@functools.lru_cache(1)
def _load(source):
    filename = f"<random kernel {hash(source):x}>"
    linecache.cache[filename] = len(source), None, source.splitlines(True), filename
    names = {type_name(kind): getattr(numba, type_name(kind)) for kind in SCALARS}
    names |= {"spirv": spirv, "njit": numba.njit, "math": math, "__name__": __name__}
    names |= {"np": np, "item": ITEM}
    exec(compile(source, filename, "exec"), names)
    return names["kernel"]


@contextlib.contextmanager
def _held_to(name, is_scaled_down):
    """Does what `NUMBA_SPIRV_TARGET` does, within one process.

    With limits that are scaled down, a small launch takes the ways that only a large one would: a
    loop outlasts its budget, and a grid fills a GPU many times over.
    """
    device = spirv.get_current_device()
    target = device.target if name == DEVICE else device.target.held_to(TARGETS[name])
    with contextlib.ExitStack() as patches:
        if is_scaled_down:
            target = dataclasses.replace(target, resident_threads=1)
            patches.enter_context(mock.patch.object(budgets, "BUDGET", 2))
            patches.enter_context(mock.patch.object(state_machine, "_QUANTUM", 1))
        patches.enter_context(mock.patch.object(device, "target", target))
        yield


@functools.cache
def _huge_on_device():
    return mark_huge(spirv.managed_array(HUGE_SIZE, np.uint8))


def _difference(kernel, case, launch, wanted):
    arguments = [
        _huge_on_device() if np.size(x) == HUGE_SIZE else x for x in case.arguments(launch)
    ]
    try:
        kernel[case.configuration(launch)](*arguments)
        spirv.synchronize()
    except AssertionError as error:
        if wanted is None and "in kernel kernel" in str(error):
            return None
        raise
    if wanted is None:
        return "an assertion should fail"
    for name, got, want in zip(case.results, arguments, wanted):
        wrong = np.argwhere((got != want) & ((got == got) | (want == want)))
        if len(wrong):
            at = tuple(wrong[0].tolist())
            return f"{name}{list(at)} is {got[at]}, not {want[at]}; {len(wrong)} differ"
    return None


def _faults(case, source, expected, target, announce):
    kernel = _load(source)
    # The targets share type inference. A launcher would go on running an earlier target's code.
    kernel.launchers.clear()
    for launch, wanted in expected.items():
        where = case.describe(launch)
        announce(Fault(target, "unfinished", where))
        try:
            with _held_to(target, case.is_scaled_down):
                runs = range(_GRID_RUNS if "this_grid" in source else 1)
                differences = (_difference(kernel, case, launch, wanted) for _ in runs)
                if difference := next(filter(None, differences), None):
                    yield Fault(target, "wrong result", f"{where}: {difference}")
        except Exception as error:
            summary = re.sub(r"\d+", "N", str(error).strip().split("\n")[0])[:70]
            detail = f"{where}: {traceback.format_exc(-4)}"
            yield Fault(target, f"{type(error).__name__}: {summary}", detail)
            return


def _serve(pipe, cpu_seconds, validate):
    def announce(fault):
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        pipe.send(fault)

    warnings.simplefilter("ignore")
    if validate and shutil.which("spirv-val"):
        _validate_every_binary()
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            for fault in _faults(*pipe.recv(), announce):
                pipe.send(fault)
            pipe.send(None)


class Checker:
    """Checks cases in a child process, which it replaces when that dies."""

    def __init__(self, cpu_seconds=_CPU_SECONDS, validate=True):
        self._options = cpu_seconds, validate
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(other_end, *self._options))
        self._process.start()
        other_end.close()
        self._served = 0

    def _stop(self):
        process, self._process = self._process, None
        if process is None:
            return None
        self._pipe.close()
        process.join(10)
        process.kill()
        process.join()
        return process.exitcode

    def check(self, case, expected, targets, source=None):
        """The faults of a case's kernel, or of `source` when it is given that case's launches."""
        source = source or str(case.tree)
        return [fault for x in targets for fault in self._check(case, source, expected, x)]

    def _check(self, *request):
        if self._process is None or self._served == _CASES_PER_PROCESS:
            self._stop()
            self._start()
        self._served += 1
        self._pipe.send(request)
        current = None
        with contextlib.suppress(EOFError, ConnectionError):
            while self._pipe.poll(_WALL_SECONDS):
                reply = self._pipe.recv()
                if reply is None:
                    return
                if reply.kind == "unfinished":
                    current = reply
                else:
                    yield reply
        status = self._stop()
        if current is None:
            raise RuntimeError(f"the checking process ended with status {status} before a launch")
        hung = status in (-signal.SIGPROF, -signal.SIGKILL)
        detail = f"{current.detail}: exit status {status}"
        yield Fault(current.target, "hang" if hung else "crash", detail)
