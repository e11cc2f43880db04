"""Runs the CUDA tests of an installed Numba or numba-cuda, with numba.cuda redirected."""

from __future__ import annotations

import contextlib
import importlib.machinery
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from numba_spirv.compat.finder import TESTS_VARIABLE

PACKAGE = "numba.cuda.tests"


class Outcome(NamedTuple):
    """What became of one test."""

    test: str
    #: "passed", "failed", "skipped", "crashed" or "hung".
    status: str
    #: The reason in one line, and in full.
    summary: str = ""
    details: str = ""
    seconds: float = 0.0


def _lines(name: str) -> list[str]:
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def portable_tests() -> list[str]:
    """The ids of the tests that look as if they need nothing of NVIDIA's."""
    return _lines("portable.txt")


def known_failures() -> dict[str, str]:
    """The portable tests that do not pass, with the reason for each."""
    return {test: why for test, _, why in (line.partition(": ") for line in _lines("failures.txt"))}


def numba_cuda_environment(site: str | None = None) -> dict[str, str]:
    """The variables under which a worker takes the tests of numba-cuda, from `site` or sys.path."""
    search = [os.path.abspath(site), *sys.path] if site else sys.path
    # Its `testing` module imports the other two.
    wanted = {"numba-cuda": "numba_cuda", "filecheck": "filecheck", "cuda-pathfinder": "cuda"}
    found = {
        name: importlib.machinery.PathFinder.find_spec(x, search) for name, x in wanted.items()
    }
    if missing := [name for name, spec in found.items() if spec is None]:
        raise ModuleNotFoundError(
            f"numba-cuda's tests need: pip install --no-deps --target {site or 'FOLDER'} "
            + " ".join(missing)
        )
    (package,) = found["numba-cuda"].submodule_search_locations  # type: ignore[union-attr, misc]
    paths = filter(None, [os.environ.get("PYTHONPATH"), site and search[0]])
    return {
        TESTS_VARIABLE: os.path.join(package, "numba", "cuda"),
        "PYTHONPATH": os.pathsep.join(paths),
    }


def matches(test: str, pattern: str) -> bool:
    """Whether `pattern` is a run of whole parts of the id, such as its module or class."""
    return f".{pattern.removeprefix(f'{PACKAGE}.')}." in f".{test}."


class _Worker:
    """A process that answers requests, each with one line of JSON."""

    def __init__(self, folder: str, variables: Mapping[str, str]) -> None:
        self._log: IO[bytes] = open(os.path.join(folder, "output"), "w+b")  # noqa: SIM115
        reader, writer = os.pipe()
        self._answers = open(reader, "rb")  # noqa: SIM115
        # Under the simulator's variable, the tests would skip what it cannot do.
        environment = {k: v for k, v in os.environ.items() if k != "NUMBA_ENABLE_CUDASIM"}
        self._process = subprocess.Popen(
            [sys.executable, "-X", "faulthandler", "-m", f"{__name__}.worker", str(writer)],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[writer],
            env={**environment, **variables},
            process_group=0,
        )
        os.close(writer)

    def ask(self, request: str, timeout: float) -> Any:
        """Raises `TimeoutError` if the worker hangs, and `ChildProcessError` if it dies."""
        assert self._process.stdin is not None
        start = os.fstat(self._log.fileno()).st_size
        with contextlib.suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), f"{request}\n".encode())
        # The worker's children may hold the pipe open after it has died.
        waited = 0.0
        while not select.select([self._answers], [], [], 0.25)[0]:
            waited += 0.25
            if self._process.poll() is not None:
                break
            if waited >= timeout:
                raise TimeoutError(f"no result in {timeout:g} s")
        else:
            if (answer := self._answers.readline()).endswith(b"\n"):
                return json.loads(answer)
        status = self._process.wait()
        output = os.pread(self._log.fileno(), 1 << 16, start).decode(errors="replace")
        raise ChildProcessError(f"the process ended with status {status}\n{output}")

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._answers.close()
        self._log.close()


@contextlib.contextmanager
def _worker(variables: Mapping[str, str] | None) -> Iterator[_Worker]:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(_Worker(folder, variables or {})) as worker,
    ):
        yield worker


def all_tests(timeout: float = 600, variables: Mapping[str, str] | None = None) -> list[str]:
    """The id of every test. A module that does not import counts as one test."""
    with _worker(variables) as worker:
        return worker.ask("list", timeout)


def run_tests(
    tests: Sequence[str], timeout: float = 300, variables: Mapping[str, str] | None = None
) -> Iterator[Outcome]:
    """Run the tests in a worker process, and in a new one after each crash or hang."""
    position = 0
    while position < len(tests):
        with _worker(variables) as worker:
            for test in tests[position:]:
                position += 1
                try:
                    answer = worker.ask(f"run {test}", timeout)
                except (TimeoutError, ChildProcessError) as error:
                    status = "hung" if isinstance(error, TimeoutError) else "crashed"
                    yield Outcome(test, status, str(error).partition("\n")[0], str(error))
                    break
                yield Outcome(test, *answer)
