"""Runs a case on the device, in a process that may crash or hang, and compares the results."""

import contextlib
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

import numba
import numpy as np

from fuzzer.cases import HUGE_SIZE, RESULTS, make_case, mark_huge
from fuzzer.tree import SCALARS, type_name
from numba_spirv import spirv
from numba_spirv.backend import emit
from numba_spirv.targets import TARGETS

#: The device as it is, which `NUMBA_SPIRV_TARGET` may already hold to a target.
DEVICE = "device"
# Processor time tells a hang from a busy machine. The other limit is for a hang that sleeps.
_CPU_SECONDS, _WALL_SECONDS = 30, 1800
# A process keeps the types and programs of the kernels that it has run.
_CASES_PER_PROCESS = 400


class Fault(NamedTuple):
    """Faults of one `kind` are likely to have the same cause."""

    target: str
    kind: str
    detail: str = ""


class InvalidBinary(Exception):
    """spirv-val refused a binary."""


def _validate_every_binary():
    emit_spirv = emit.emit_spirv

    def emit_and_validate(llvm_ir):
        binary = emit_spirv(llvm_ir)
        verdict = subprocess.run(["spirv-val", "-"], input=binary, capture_output=True)
        if verdict.returncode:
            raise InvalidBinary(verdict.stderr.decode())
        return binary

    emit.emit_spirv = emit_and_validate


def _load(source):
    filename = f"<random kernel {hash(source):x}>"
    linecache.cache[filename] = len(source), None, source.splitlines(True), filename
    names = {type_name(kind): getattr(numba, type_name(kind)) for kind in SCALARS}
    names |= {"spirv": spirv, "njit": numba.njit, "math": math, "__name__": __name__}
    exec(compile(source, filename, "exec"), names)
    return names["kernel"]


@contextlib.contextmanager
def _held_to(name):
    """Does what `NUMBA_SPIRV_TARGET` does, so that the targets share one run of type inference."""
    device = spirv.get_current_device()
    original = device.target
    device.target = original if name == DEVICE else original.held_to(TARGETS[name])
    try:
        yield
    finally:
        device.target = original


@functools.cache
def _huge_on_device():
    return mark_huge(spirv.managed_array(HUGE_SIZE, np.uint8))


def _difference(kernel, case, expected):
    for launch, wanted in expected.items():
        arguments = [
            _huge_on_device() if x.size == HUGE_SIZE else x for x in case.arguments(launch)
        ]
        try:
            kernel[case.blocks.stop, case.shape](*arguments)
            spirv.synchronize()
        except AssertionError as error:
            if wanted is None and "in kernel kernel" in str(error):
                continue
            raise
        if wanted is None:
            return f"launch {launch} should fail an assertion"
        for name, got, want in zip(RESULTS, arguments, wanted):
            wrong = np.argwhere((got != want) & ((got == got) | (want == want)))
            if len(wrong):
                at = tuple(wrong[0].tolist())
                inputs = arguments[len(RESULTS) :]
                return (
                    f"launch {launch} of [{case.blocks.stop}, {case.shape}]: {name}{list(at)} is "
                    f"{got[at]}, not {want[at]}; {len(wrong)} differ. Its row of data is "
                    f"{inputs[0][at[0]].tolist()}, and a, m, n, p are {inputs[1:5]}"
                )
    return None


def _faults(seed, source, targets, announce):
    case, expected = make_case(seed)
    if source is None:
        source = str(case.tree)
    else:
        expected = case.expected(source)
    kernel = _load(source)
    for target in targets:
        announce(target)
        try:
            with _held_to(target):
                if difference := _difference(kernel, case, expected):
                    yield Fault(target, "wrong result", difference)
        except Exception as error:
            summary = re.sub(r"\d+", "N", str(error).strip().split("\n")[0])[:70]
            yield Fault(target, f"{type(error).__name__}: {summary}", traceback.format_exc(-4))


def _serve(pipe, cpu_seconds):
    warnings.simplefilter("ignore")
    if shutil.which("spirv-val"):
        _validate_every_binary()
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            request = pipe.recv()
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            pipe.send(list(_faults(*request, pipe.send)))


class Checker:
    """Checks cases in a child process, which it replaces when that dies."""

    def __init__(self, cpu_seconds=_CPU_SECONDS):
        self._cpu_seconds = cpu_seconds
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(other_end, self._cpu_seconds))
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

    def check(self, seed, targets, source=None):
        """The faults of a seed's kernel, or of `source` when it is given that seed's launches."""
        if self._process is None or self._served == _CASES_PER_PROCESS:
            self._stop()
            self._start()
        self._served += 1
        self._pipe.send((seed, source, targets))
        target = None
        with contextlib.suppress(EOFError, ConnectionError):
            while self._pipe.poll(_WALL_SECONDS):
                reply = self._pipe.recv()
                if isinstance(reply, list):
                    return reply
                target = reply
        status = self._stop()
        if target is None:
            raise RuntimeError(f"the generator or the model failed on seed {seed}")
        hung = status in (-signal.SIGPROF, -signal.SIGKILL)
        rest = targets[targets.index(target) + 1 :]
        fault = Fault(target, "hang" if hung else "crash", f"exit status {status}")
        return [fault, *(self.check(seed, rest, source) if rest else [])]
